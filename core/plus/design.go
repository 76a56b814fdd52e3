package plus

// A Design holds the hyperparameters of the tuner. They are the same for every
// problem, and are exported so that other values can be benchmarked: see
// docs/library.md.
type Design struct {
	// LargestWeight is the weight, in a geometric mean, of a feature's maximum
	// against its value at the best trial. An excessive strength shrinks its
	// feature, which would inflate the estimate of its unit.
	LargestWeight float64
	// Knee, in units, is the strength at which the scale changes from linear to
	// logarithmic.
	Knee float64
	// Reach is the upper limit of a strength: this many units, or this multiple
	// of its best value.
	Reach float64

	// StrengthLength and TotalLength are length scales in the logarithm of one
	// strength, and in that of their total. Regularizers substitute for each
	// other, so the total matters more.
	StrengthLength, TotalLength float64
	// NumberLength is the length scale of any other number, as a fraction of its
	// range.
	NumberLength float64
	// CategoryDistance is the distance between two categories, in length scales.
	CategoryDistance float64

	// Balance is the weight of the prior that the strengths sum to one unit, and
	// Centre of the prior that any other number is at the midpoint of its range.
	// Both are in standard deviations of the loss per squared distance.
	Balance, Centre float64
	// PartsWeight is the weight of the prediction from the training loss and the
	// generalization gap.
	PartsWeight float64

	// LearnFrom is the number of results from which the length scales, the noise
	// and the units are estimated from data. Fewer would be overfitted.
	LearnFrom int
	// AlwaysJump proposes LearnLinReg's λ at step k+2 even if its bound has
	// slack.
	AlwaysJump bool
}

// DefaultDesign returns the design of tunereg-plus.
func DefaultDesign() Design {
	return Design{
		LargestWeight:    0.4,
		Knee:             0.1,
		Reach:            4,
		StrengthLength:   4,
		TotalLength:      1.5,
		NumberLength:     0.6,
		CategoryDistance: 0.7,
		Balance:          0.35,
		Centre:           5,
		PartsWeight:      0.5,
		LearnFrom:        12,
	}
}
