package core

import "math"

// A Bound is a learned regularizer: f = L̂ + λ·q is at least α·V at every model
// that it was learned from.
type Bound struct {
	// Alpha is the factor α on the validation loss.
	Alpha float64
	// Lambda holds the strength of each feature.
	Lambda []float64
	// Selected is the index, in LearnLinReg's input, of the model that minimises f.
	Selected int
	// TotalSlack is the sum of f − α·V over those models.
	TotalSlack float64
}

// Objective returns the regularized training loss f = L̂ + λ·q.
func (b Bound) Objective(o Observation) float64 {
	f := o.TrainingLoss
	for j, lambda := range b.Lambda {
		f += lambda * o.Features[j]
	}
	return f
}

// Tightness measures the fit of a Bound at one model (§2 of the paper), in
// units of validation loss. θ̂ is the model that minimises f.
type Tightness struct {
	// Slack is f/α − V.
	Slack float64
	// Suboptimality is (f − f(θ̂))/α.
	Suboptimality float64
	// AdjustedSlack is Slack − Slack(θ̂) − Suboptimality, which equals V(θ̂) − V.
	// Its maximum is the excess validation loss of θ̂.
	AdjustedSlack float64
}

// tieTolerance is the relative difference up to which two values of f are
// equal. Ties are common, as a linear program's optimum lies on its
// constraints.
const tieTolerance = 1e-9

// Measure returns the tightness at each of the models, which need not be those
// that the bound was learned from. Of several that minimise f, θ̂ is the one
// with the minimum validation loss, as in LearnLinReg. A model that is not
// Finite gets NaNs and does not affect the others. Alpha must be positive.
func (b Bound) Measure(models []Observation) []Tightness {
	minObjective := math.Inf(1)
	for _, model := range models {
		if model.Finite() {
			minObjective = min(minObjective, b.Objective(model))
		}
	}
	minimiserLoss := math.Inf(1)
	for _, model := range models {
		if model.Finite() && b.Objective(model)-minObjective <= tieTolerance*b.sumAbsTerms(model) {
			minimiserLoss = min(minimiserLoss, model.ValidationLoss)
		}
	}
	measures := make([]Tightness, len(models))
	for i, model := range models {
		if !model.Finite() {
			measures[i] = Tightness{math.NaN(), math.NaN(), math.NaN()}
			continue
		}
		f := b.Objective(model)
		measures[i] = Tightness{
			Slack:         f/b.Alpha - model.ValidationLoss,
			Suboptimality: (f - minObjective) / b.Alpha,
			AdjustedSlack: minimiserLoss - model.ValidationLoss,
		}
	}
	return measures
}

// sumAbsTerms returns the sum of the absolute terms of f, which scales its
// rounding error.
func (b Bound) sumAbsTerms(o Observation) float64 {
	size := math.Abs(o.TrainingLoss)
	for j, lambda := range b.Lambda {
		size += math.Abs(lambda * o.Features[j])
	}
	return size
}
