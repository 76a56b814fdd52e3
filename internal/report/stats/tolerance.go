package stats

// The tolerances that the reproduction and the extensions share.
const (
	// LossTolerance is the relative difference within which two test losses agree.
	LossTolerance = 0.10
	// LowSlack is the fraction of the best test loss below which a slack is low.
	LowSlack = 0.01
	// ArgminTolerance is the excess over the best validation loss within which the model
	// that a bound selects counts as very close to the best.
	ArgminTolerance = 0.02
)
