package exact

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Model is the result of a solve. Its inputs are the features minus the Design's Means.
type Model struct {
	// Weights has a row for each class, or one for a regression, and a column for each feature.
	Weights [][]float64
	// Bias has an entry for each row of Weights.
	Bias []float64
	// Loss is the mean training loss, without any penalty.
	Loss float64
	// UniformLoss is a classifier's mean training loss against uniform labels.
	UniformLoss float64
	// Converged is false if the solver stopped before the optimum, or if none exists.
	Converged bool

	parameters []float64
}

// Parameters returns the model in the layout of a Term's argument. The caller must not modify it.
func (m Model) Parameters() []float64 { return m.parameters }

func (d *Design) newModel(f *iterate, converged bool) Model {
	m := Model{Loss: f.loss, Converged: converged, parameters: f.parameters}
	outputs := d.splitByOutput(slices.Clone(f.parameters))
	if d.classes > 0 {
		m.UniformLoss = d.computeMeanLogSum(f)
		for _, output := range outputs {
			m.UniformLoss -= output[d.width] / float64(d.classes)
		}
	}
	if d.firstClass() > 0 {
		floats.Scale(0.5, outputs[0])
		opposite := floats.SubTo(make([]float64, d.width+1), make([]float64, d.width+1), outputs[0])
		outputs = [][]float64{opposite, outputs[0]}
	}
	for _, output := range outputs {
		m.Weights = append(m.Weights, output[:d.width])
		m.Bias = append(m.Bias, output[d.width])
	}
	if d.classes > 0 {
		floats.AddConst(-floats.Sum(m.Bias)/float64(d.classes), m.Bias)
	}
	return m
}

// Scales holds the magnitudes of the loss's derivatives at the constant model.
type Scales struct {
	// MaxGradient is the largest absolute derivative in a weight. For an L1 of at least this,
	// every weight is 0.
	MaxGradient float64
	// Curvature is the loss's curvature in a feature's weight, summed over the features.
	Curvature float64
	// MinVariance is the minimum variance of the features that are not constant.
	MinVariance float64
}

// ComputeScales returns the Scales of the solver's training set.
func (s *Solver) ComputeScales() Scales {
	d := s.design
	perVariance := 2.0
	if d.classes > 0 {
		perVariance = (1 - computeSquaredNorm(d.classFractions)) / float64(d.classes-1)
	}
	scales := Scales{Curvature: perVariance * floats.Sum(d.variances), MinVariance: floats.Min(d.variances)}
	for _, gradient := range d.splitByOutput(s.constant.gradient) {
		scales.MaxGradient = max(scales.MaxGradient, floats.Norm(gradient[:d.width], math.Inf(1)))
	}
	return scales
}
