package core

import (
	"math"
	"slices"
)

// AccuracyMetric is the key in Observation.Metrics of the fraction of validation
// examples that are classified correctly.
const AccuracyMetric = "accuracy"

// UnconvergedMetric is a key in Observation.Metrics. It is present only if a solver
// stopped before convergence.
const UnconvergedMetric = "unconverged"

// TestLossMetric is the key in Observation.Metrics of the mean loss on the test set.
const TestLossMetric = "test_loss"

// An Observation is LearnLinReg's input for one trained model: the paper's
// tuple (V, L̂, q).
type Observation struct {
	// ValidationLoss is the mean loss on held-out data, which tuning minimises.
	ValidationLoss float64
	// TrainingLoss is the mean loss on the training set, without any penalty.
	TrainingLoss float64
	// Features holds, for each regularizer, the term that its λ multiplies.
	Features []float64
	// Metrics holds further measurements, which are reported but never tuned on.
	Metrics map[string]float64
	// Featureless lists the coordinates of λ that multiply no term, such as a
	// learning rate. Their entries of Features are 0.
	Featureless []int
	// Checkpoints are other models of the same training, from which LearnLinReg may
	// learn as well.
	Checkpoints []Observation
	// Failure is the reason why the trainer returned no model, as in "ended with
	// exit status 1". Unlike a divergence, a failure may be transient, so a
	// resumed study retries it.
	Failure string
}

// Diverged returns the observation of a diverged training with k regularizers:
// both losses are NaN.
func Diverged(k int) Observation {
	return Observation{ValidationLoss: math.NaN(), TrainingLoss: math.NaN(), Features: make([]float64, k)}
}

// LacksAnyFeature reports whether one of the coordinates is Featureless.
func (o Observation) LacksAnyFeature(coordinates []int) bool {
	return slices.ContainsFunc(coordinates, func(j int) bool { return slices.Contains(o.Featureless, j) })
}

// project restricts the features to the given coordinates.
func (o Observation) project(coordinates []int) Observation {
	projected := o
	projected.Features = selectIndices(o.Features, coordinates)
	projected.Featureless = nil
	projected.Checkpoints = nil
	for _, checkpoint := range o.Checkpoints {
		projected.Checkpoints = append(projected.Checkpoints, checkpoint.project(coordinates))
	}
	return projected
}

// Finite reports whether both losses and all features are finite. A training
// that diverged or failed is not finite.
func (o Observation) Finite() bool {
	for _, q := range o.Features {
		if !isFinite(q) {
			return false
		}
	}
	return o.Failure == "" && isFinite(o.ValidationLoss) && isFinite(o.TrainingLoss)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
