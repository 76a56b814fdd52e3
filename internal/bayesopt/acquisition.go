package bayesopt

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/bayesopt/gp"
)

// An acquisition is the logarithm of the expected improvement (EI) on the best
// output, summed over several fitted processes. It has the same maximiser as
// the mean EI, but stays finite, with a nonzero gradient, where EI underflows.
type acquisition struct {
	processes []*gp.Process
	points    [][]float64 // that they were fitted to
	incumbent []float64   // the point with the best output
	best      float64
}

func (d Data) fitAcquisition(samples []gp.Hyperparameters) acquisition {
	ei := acquisition{points: d.Points, incumbent: d.Points[floats.MinIdx(d.Outputs)], best: floats.Min(d.Outputs)}
	for _, hyper := range samples {
		hyper.Lengths = slices.Clone(hyper.Lengths)
		for j, fixed := range d.fixed {
			if fixed {
				hyper.Lengths[j] = math.Inf(1) // there is nothing to explore along it
			}
		}
		if process := gp.New(d.Points, d.Outputs); process.Fit(hyper) {
			ei.processes = append(ei.processes, process)
		}
	}
	return ei
}

// evaluatePoints returns the value at each of the points.
func (ei acquisition) evaluatePoints(points [][]float64) []float64 {
	n := len(ei.processes)
	posteriors, logs := make([]gp.Posterior, len(points)), make([]float64, len(points)*n)
	for s, process := range ei.processes {
		process.Predict(posteriors, points)
		for i, posterior := range posteriors {
			logs[i*n+s], _ = computeLogEIWithPartials(posterior, ei.best)
		}
	}
	scores := make([]float64, len(points))
	for i := range scores {
		scores[i] = floats.LogSumExp(logs[i*n:][:n])
	}
	return scores
}

// evaluateWithGradient returns the value at a point, and sets gradient.
func (ei acquisition) evaluateWithGradient(gradient, point []float64) float64 {
	k := len(point)
	logs, changes := make([]float64, len(ei.processes)), make([]gp.Posterior, len(ei.processes)*(k+1))
	for s, process := range ei.processes {
		posterior := process.PredictGradient(changes[s*(k+1):][:k], point)
		logs[s], changes[s*(k+1)+k] = computeLogEIWithPartials(posterior, ei.best)
	}
	total := floats.LogSumExp(logs)
	clear(gradient)
	for s, value := range logs {
		weight, partial := math.Exp(value-total), changes[s*(k+1)+k]
		for d, change := range changes[s*(k+1):][:k] {
			gradient[d] += weight * (partial.Mean*change.Mean + partial.Variance*change.Variance)
		}
	}
	return total
}

// tailStart is the z below which the normal density nears underflow, and an
// asymptotic series is accurate instead.
const tailStart = -30

// computeLogEIWithPartials returns log E[max(0, best − y)] for a normal y, and its partial
// derivatives. With z = (best − μ)/σ, the expectation is σ·(φ(z) + z·Φ(z)).
func computeLogEIWithPartials(y gp.Posterior, best float64) (value float64, partial gp.Posterior) {
	sigma := math.Sqrt(y.Variance)
	z := (best - y.Mean) / sigma
	logDensity := -0.5*z*z - 0.5*(math.Ln2+logPi)
	var densityRatio, massRatio float64 // φ and Φ, over φ + z·Φ
	if z > tailStart {
		density, mass := math.Exp(logDensity), 0.5*math.Erfc(-z/math.Sqrt2)
		gain := density + z*mass
		value, densityRatio, massRatio = math.Log(sigma*gain), density/gain, mass/gain
	} else {
		u := 1 / (z * z)
		densityRatio = 1 / (u * (1 - 3*u*(1-5*u*(1-7*u*(1-9*u)))))
		value, massRatio = logDensity+math.Log(sigma/densityRatio), (1-densityRatio)/z
	}
	return value, gp.Posterior{Mean: -massRatio / sigma, Variance: densityRatio / (2 * y.Variance)}
}

var logPi = math.Log(math.Pi)

// ComputeLogEI returns log E[max(0, best − y)] for a normal y.
func ComputeLogEI(y gp.Posterior, best float64) float64 {
	value, _ := computeLogEIWithPartials(y, best)
	return value
}
