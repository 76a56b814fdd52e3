package bayesopt

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt/gp"
)

// Standardize gives the outputs a mean of 0 and, unless all are equal, a standard
// deviation of 1.
func (d Data) Standardize() {
	floats.AddConst(-floats.Min(d.Outputs), d.Outputs)
	if spread := floats.Max(d.Outputs); spread > 0 {
		for i := range d.Outputs {
			d.Outputs[i] /= spread // so that no square overflows
		}
		mean, deviation := stat.PopMeanStdDev(d.Outputs, nil)
		floats.AddConst(-mean, d.Outputs)
		floats.Scale(1/deviation, d.Outputs)
	}
}

// The search for the mode covers these ranges, which hold nearly all of the
// prior's mass.
var (
	amplitudes = core.Range{Min: 1e-3, Max: 1e3, Log: true}
	noises     = core.Range{Min: 1e-6, Max: 1, Log: true}
	lengths    = core.Range{Min: 1e-3, Max: 1e3, Log: true}
)

// modeTolerance is the increase in log posterior below which the search stops.
const modeTolerance = 1e-4

// A LengthPrior returns the log density of a length scale, up to a constant, and
// its derivative in the logarithm of the length.
type LengthPrior func(length float64) (value, derivative float64)

// FindMode returns the most probable hyperparameters of standardized data. The priors
// are Gamma(2, 1) on the amplitude and Gamma(1.1, 30) on the noise.
func (d Data) FindMode(prior LengthPrior) gp.Hyperparameters {
	space, start := core.Space{amplitudes, noises}, []float64{1, 1e-3}
	for range d.Points[0] {
		space, start = append(space, lengths), append(start, 1)
	}
	hyper := func(unit []float64) gp.Hyperparameters {
		values := space.At(unit)
		return gp.Hyperparameters{Amplitude: values[0], Noise: values[1], Lengths: values[2:]}
	}
	process, unit := gp.New(d.Points, d.Outputs), space.Unit(start)
	maximizeBFGS(func(gradient, unit []float64) float64 {
		value := computeLogPosterior(gradient, process, hyper(unit), prior)
		for i, r := range space {
			gradient[i] *= math.Log(r.Max / r.Min)
		}
		return value
	}, unit, modeTolerance)
	return hyper(roundToGrid(unit))
}

// computeLogPosterior also sets the gradient in the logarithms of the
// amplitude, the noise and each length scale.
func computeLogPosterior(gradient []float64, process *gp.Process, h gp.Hyperparameters, prior LengthPrior) float64 {
	if !process.Fit(h) {
		return math.Inf(-1)
	}
	derivatives := process.ComputeLikelihoodGradient()
	value := process.LogLikelihood() + math.Log(h.Amplitude) - h.Amplitude + 0.1*math.Log(h.Noise) - 30*h.Noise
	gradient[0], gradient[1] = derivatives.Amplitude+1-h.Amplitude, derivatives.Noise+0.1-30*h.Noise
	for d, length := range h.Lengths {
		density, derivative := prior(length)
		value, gradient[2+d] = value+density, derivatives.Lengths[d]+derivative
	}
	return value
}
