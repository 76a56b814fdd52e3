// Package gp is Gaussian process regression with a constant mean and a
// Matérn 5/2 kernel. Choosing the hyperparameters is left to the caller.
package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Jitter is added to each point's correlation with itself, so that repeated
// points leave the covariance positive definite.
const Jitter = 1e-6

// Hyperparameters holds the hyperparameters. The outputs have the covariance
// Amplitude·(Matérn + Jitter·I) + Noise·I.
type Hyperparameters struct {
	Mean, Amplitude, Noise float64
	// Lengths holds a length scale for each input.
	Lengths []float64
}

// A Process is a Gaussian process conditioned on data. Fit must succeed before
// its other methods are used. It is not safe for concurrent use.
type Process struct {
	columns [][]float64 // the inputs, one slice for each coordinate
	outputs []float64

	hyper          Hyperparameters
	distanceScales []float64   // 5/ℓ², for each coordinate
	correlation    [][]float64 // lower triangle, kept while the lengths stay the same
	cholesky       cholesky    // of the covariance over Amplitude
	whitened       []float64   // L⁻¹(y − Mean)
	weights        []float64   // L⁻ᵀ·whitened, or empty until needed
	work           [blockSize][]float64
}

// New returns a process for one or more points and their outputs.
func New(points [][]float64, outputs []float64) *Process {
	n, k := len(points), len(points[0])
	p := &Process{
		columns: make([][]float64, k), outputs: outputs, distanceScales: make([]float64, k),
		correlation: newTriangle(n), cholesky: cholesky{newTriangle(n), make([]float64, n)},
		whitened: make([]float64, n),
	}
	for d := range p.columns {
		p.columns[d] = make([]float64, n)
		for i, point := range points {
			p.columns[d][i] = point[d]
		}
	}
	for i := range p.work {
		p.work[i] = make([]float64, n)
	}
	return p
}

// Fit sets the hyperparameters, and reports whether they give a valid covariance.
func (p *Process) Fit(h Hyperparameters) bool {
	if !slices.Equal(h.Lengths, p.hyper.Lengths) {
		p.computeCorrelations(h.Lengths)
	}
	h.Lengths = append(p.hyper.Lengths[:0], h.Lengths...)
	p.hyper, p.weights = h, p.weights[:0]
	for i, row := range p.cholesky.rows {
		copy(row, p.correlation[i])
		row[i] = 1 + Jitter + h.Noise/h.Amplitude
		p.whitened[i] = p.outputs[i] - h.Mean
	}
	if !p.cholesky.factor() {
		return false
	}
	p.cholesky.solve(p.whitened, 0)
	return true
}

func (p *Process) computeCorrelations(lengths []float64) {
	for d, length := range lengths {
		p.distanceScales[d] = 5 / (length * length)
	}
	point := make([]float64, len(lengths))
	for i, row := range p.correlation {
		for d, column := range p.columns {
			point[d] = column[i]
		}
		p.computeSquaredDistances(row[:i], point)
		applyMatern(row[:i])
	}
}

// computeSquaredDistances sets squares to the kernel's r² from a point to the first inputs.
func (p *Process) computeSquaredDistances(squares, point []float64) {
	clear(squares)
	for d, column := range p.columns {
		x, scale := point[d], p.distanceScales[d]
		for i, input := range column[:len(squares)] {
			squares[i] += (x - input) * (x - input) * scale
		}
	}
}

// LogLikelihood returns the log density of the outputs.
func (p *Process) LogLikelihood() float64 {
	sum := -0.5 * floats.Dot(p.whitened, p.whitened) / p.hyper.Amplitude
	for reciprocals := range slices.Chunk(p.cholesky.reciprocals, 8) {
		sum += math.Log(floats.Prod(reciprocals)) // few logarithms, and no overflow
	}
	return sum - 0.5*float64(len(p.outputs))*math.Log(2*math.Pi*p.hyper.Amplitude)
}

// A Posterior is the distribution of the function's value at a point, without
// the noise.
type Posterior struct{ Mean, Variance float64 }

// Predict sets posteriors to the posterior at each of the points.
func (p *Process) Predict(posteriors []Posterior, points [][]float64) {
	for first := 0; first < len(points); first += blockSize {
		batch := points[first:min(first+blockSize, len(points))]
		for i, row := range p.work {
			p.computeSquaredDistances(row, batch[i%len(batch)])
			applyMatern(row)
		}
		p.cholesky.solveBlock(p.work[:], len(p.outputs))
		for i := range batch {
			posteriors[first+i] = p.computePosterior(p.work[i])
		}
	}
}

// PredictMeans returns the means that Predict gives, at a fraction of its cost,
// for each of several processes with the same inputs and length scales.
func PredictMeans(points [][]float64, processes ...*Process) [][]float64 {
	means := make([][]float64, len(processes))
	for n, p := range processes {
		p.computeWeights()
		means[n] = make([]float64, len(points))
	}
	first := processes[0]
	correlations := first.work[0]
	for i, point := range points {
		first.computeSquaredDistances(correlations, point)
		applyMatern(correlations)
		for n, p := range processes {
			means[n][i] = p.hyper.Mean + floats.Dot(correlations, p.weights)
		}
	}
	return means
}

// computePosterior takes L⁻¹ times a point's correlations with the inputs.
func (p *Process) computePosterior(solved []float64) Posterior {
	return Posterior{
		Mean: p.hyper.Mean + floats.Dot(solved, p.whitened),
		// Only rounding can take the variance below the jitter.
		Variance: p.hyper.Amplitude * max(1+Jitter-floats.Dot(solved, solved), Jitter),
	}
}

func (p *Process) computeWeights() {
	if len(p.weights) == 0 {
		p.weights = append(p.weights, p.whitened...)
		p.cholesky.solveTransposed(p.weights)
	}
}

// PredictGradient returns the posterior at a point, and sets gradient to its
// derivatives along each coordinate.
func (p *Process) PredictGradient(gradient []Posterior, point []float64) Posterior {
	p.computeWeights()
	solved, derivatives := p.work[0], p.work[1]
	p.computeSquaredDistances(solved, point)
	for i, square := range solved {
		derivatives[i] = computeMaternDerivative(square)
	}
	applyMatern(solved)
	p.cholesky.solve(solved, 0)
	posterior := p.computePosterior(solved)
	p.cholesky.solveTransposed(solved)

	for d, column := range p.columns {
		var mean, variance float64
		for i, input := range column {
			change := derivatives[i] * (point[d] - input)
			mean += change * p.weights[i]
			variance += change * solved[i]
		}
		gradient[d] = Posterior{2 * p.distanceScales[d] * mean, -4 * p.distanceScales[d] * p.hyper.Amplitude * variance}
	}
	return posterior
}

// ComputeLikelihoodGradient returns the derivatives of LogLikelihood with
// respect to the logarithms of the hyperparameters, except the Mean.
func (p *Process) ComputeLikelihoodGradient() Hyperparameters {
	n, h := len(p.outputs), p.hyper
	p.computeWeights()
	derivatives := Hyperparameters{Lengths: make([]float64, len(p.columns))}
	// With K the covariance over Amplitude and w = K⁻¹(y − Mean), a change dK adds
	// ½·Σ (w·wᵀ/Amplitude − K⁻¹) ∘ dK.
	inverse, squares, point := p.work[0], p.work[1], make([]float64, len(p.columns))
	for i := range n {
		clear(inverse)
		inverse[i] = 1
		p.cholesky.solve(inverse, i)
		p.cholesky.solveTransposed(inverse)
		derivatives.Noise += 0.5 * (p.weights[i]*p.weights[i]/h.Amplitude - inverse[i]) * h.Noise / h.Amplitude

		for d, column := range p.columns {
			point[d] = column[i]
		}
		p.computeSquaredDistances(squares[:i], point)
		for j, square := range squares[:i] {
			squares[j] = (p.weights[i]*p.weights[j]/h.Amplitude - inverse[j]) * computeMaternDerivative(square)
		}
		for d, column := range p.columns {
			sum := 0.0
			for j, weight := range squares[:i] {
				sum += weight * (point[d] - column[j]) * (point[d] - column[j])
			}
			derivatives.Lengths[d] -= 2 * p.distanceScales[d] * sum
		}
	}
	// To scale Amplitude and Noise together is to scale the whole covariance.
	derivatives.Amplitude = 0.5*(floats.Dot(p.whitened, p.whitened)/h.Amplitude-float64(n)) - derivatives.Noise
	return derivatives
}

// applyMatern replaces each r² by the Matérn 5/2 correlation (1 + r + r²/3)·exp(−r),
// where r is √5 times the distance in length scales.
func applyMatern(squares []float64) {
	for i, square := range squares {
		r := math.Sqrt(square)
		squares[i] = (1 + r + square*(1.0/3)) * computeExpDecay(r)
	}
}

// computeMaternDerivative returns the derivative of the correlation with respect to r².
func computeMaternDerivative(square float64) float64 {
	r := math.Sqrt(square)
	return (1 + r) * computeExpDecay(r) * (-1.0 / 6)
}

const (
	decaySteps = 64 // table entries per unit of r
	decayRange = 48 // beyond this r, the correlation is below the machine precision
)

var decayTable = func() (table [decaySteps * decayRange]float64) {
	for i := range table {
		table[i] = math.Exp(-(float64(i) + 0.5) / decaySteps)
	}
	return table
}()

// computeExpDecay is exp(−r) for r ≥ 0, from a table and a short Taylor series. It is as
// accurate as math.Exp, which would take most of a tuner's time, and inlines.
func computeExpDecay(r float64) float64 {
	if r < decayRange {
		i := int(r * decaySteps)
		x := (float64(i)+0.5)/decaySteps - r
		return decayTable[i] * (1 + x + x*x*(1.0/2+x*(1.0/6)+x*x*(1.0/24+x*(1.0/120))))
	}
	return 0
}
