// Package bayesopt holds the code that the Bayesian tuners share. It samples
// the hyperparameters of a Gaussian process over the unit cube with a Chain, or
// finds their posterior mode, and maximizes the expected improvement.
package bayesopt

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt/gp"
)

// Data is what a process is fitted to: points of the unit cube and their outputs.
type Data struct {
	Points  [][]float64
	Outputs []float64
	// fixed marks the coordinates whose range holds a single value.
	fixed []bool
}

// newData returns the trials' points in the unit cube and their validation
// losses. It reports whether two are finite, as a model requires. A diverged
// trial is imputed with the maximum loss: if it were omitted, the acquisition
// value at its λ would not decrease.
func newData(space core.Space, history []core.Trial) (data Data, ok bool) {
	history = core.History(history).MaskOutliers()
	maxLoss, finite := math.Inf(-1), 0
	for _, trial := range history {
		if trial.Finite() {
			maxLoss = max(maxLoss, trial.ValidationLoss)
			finite++
		}
	}
	for _, trial := range history {
		output := maxLoss
		if trial.Finite() {
			output = trial.ValidationLoss
		}
		data.Points, data.Outputs = append(data.Points, space.Unit(trial.Lambda)), append(data.Outputs, output)
	}
	for _, r := range space {
		data.fixed = append(data.fixed, r.Min == r.Max)
	}
	return data, finite >= 2
}

// suggestPoint returns the point with the maximum expected improvement,
// averaged over the samples of hyperparameters, or nil if none of them fits the
// data.
func (d Data) suggestPoint(samples []gp.Hyperparameters, rng *rand.Rand) []float64 {
	ei := d.fitAcquisition(samples)
	if len(ei.processes) == 0 {
		return nil
	}
	return newDefaultMaximizer(len(ei.incumbent)).maximize(ei, rng)
}

// PickCandidate maximizes the expected improvement without local search: it
// returns the best of count quasi-random points, none of which is on a face of
// the cube.
func (d Data) PickCandidate(samples []gp.Hyperparameters, count int, rng *rand.Rand) []float64 {
	ei := d.fitAcquisition(samples)
	if len(ei.processes) == 0 {
		return nil
	}
	coarse := maximizer{globalCount: count, startCount: 1}
	candidates := coarse.generateCandidates(ei, rng)
	return coarse.selectStarts(candidates, ei.evaluatePoints(candidates))[0]
}

// A Cube encodes a space that may hold integers and categories in the unit
// cube. A range of three or more categories is one-hot encoded, so that they
// have no order.
type Cube struct {
	space core.Space
	// axes has the range of each coordinate.
	axes core.Space
}

// NewCube returns the encoding of a space.
func NewCube(space core.Space) Cube {
	cube := Cube{space: space}
	for _, r := range space {
		if count := countCoordinates(r); count > 1 {
			cube.axes = append(cube.axes, slices.Repeat(core.Space{{Max: 1, Integer: true}}, count)...)
		} else {
			cube.axes = append(cube.axes, r)
		}
	}
	return cube
}

func countCoordinates(r core.Range) int {
	if r.Categorical() && r.Max > 1 {
		return int(r.Max) + 1
	}
	return 1
}

// encodeOneHot returns a λ's value on each axis.
func (c Cube) encodeOneHot(lambda []float64) []float64 {
	var values []float64
	for j, r := range c.space {
		encoded := make([]float64, countCoordinates(r))
		if len(encoded) > 1 {
			encoded[int(lambda[j])] = 1
		} else {
			encoded[0] = lambda[j]
		}
		values = append(values, encoded...)
	}
	return values
}

// At returns the λ that is nearest to a point, or nil if point is nil.
func (c Cube) At(point []float64) []float64 {
	if point == nil {
		return nil
	}
	lambda := make([]float64, len(c.space))
	for j, r := range c.space {
		count := countCoordinates(r)
		if count > 1 {
			lambda[j] = float64(floats.MaxIdx(point[:count]))
		} else {
			lambda[j] = r.At(point[0])
		}
		point = point[count:]
	}
	return lambda
}

// EncodeHistory returns the trials in the cube's coordinates. It reports
// whether two are finite, as a model requires.
func (c Cube) EncodeHistory(history []core.Trial) (data Data, ok bool) {
	history = slices.Clone(history)
	for i, trial := range history {
		history[i].Lambda = c.encodeOneHot(trial.Lambda)
	}
	return newData(c.axes, history)
}

// SuggestLambda returns the λ of the space with the maximum expected
// improvement, or nil if none of the samples fits the data. Rounding a
// continuous maximum would repeat trials, as the posterior variance between
// integers never vanishes.
func (c Cube) SuggestLambda(data Data, samples []gp.Hyperparameters, rng *rand.Rand) []float64 {
	if !slices.ContainsFunc(c.axes, func(r core.Range) bool { return r.Integer }) {
		return c.At(data.suggestPoint(samples, rng))
	}
	ei := data.fitAcquisition(samples)
	if len(ei.processes) == 0 {
		return nil
	}
	evaluateContinuous := func(gradient, point []float64) float64 {
		value := ei.evaluateWithGradient(gradient, point)
		for d, axis := range c.axes {
			if axis.Integer {
				gradient[d] = 0
			}
		}
		return value
	}
	m := newDefaultMaximizer(len(c.axes))
	candidates := c.filterUntried(data, slices.Concat(m.generateCandidates(ei, rng), c.listNeighbours(ei.incumbent)))
	var best []float64
	bestValue := math.Inf(-1)
	for _, point := range m.selectStarts(candidates, ei.evaluatePoints(candidates)) {
		value := maximizeBFGS(evaluateContinuous, point, scoreResolution)
		if value > bestValue+scoreResolution && len(c.filterUntried(data, [][]float64{point})) > 0 {
			best, bestValue = point, value
		}
	}
	return c.At(roundToGrid(best))
}

// listNeighbours returns the points that differ from point in one category, or
// in one integer by 1.
func (c Cube) listNeighbours(point []float64) [][]float64 {
	lambda := c.At(point)
	var points [][]float64
	for j, r := range c.space {
		reach := max(1, countCoordinates(r)-1)
		for change := -reach; r.Integer && change <= reach; change++ {
			changed := slices.Clone(lambda)
			changed[j] = r.Clamp(lambda[j] + float64(change))
			points = append(points, c.axes.Unit(c.encodeOneHot(changed)))
		}
	}
	return points
}

// filterUntried rounds points to the space, and omits those that are in data.
func (c Cube) filterUntried(data Data, points [][]float64) [][]float64 {
	var kept [][]float64
	for _, point := range points {
		rounded := c.axes.Unit(c.encodeOneHot(c.At(point)))
		same := func(tried []float64) bool { return floats.EqualApprox(tried, rounded, pointResolution) }
		if !slices.ContainsFunc(data.Points, same) {
			kept = append(kept, rounded)
		}
	}
	return kept
}
