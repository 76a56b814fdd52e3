package bayesopt

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/internal/bayesopt/gp"
)

const (
	burnInSweeps = 100
	keptSweeps   = 10
	maxLength    = 2   // of a length scale, whose prior is flat
	noiseScale   = 0.1 // of the horseshoe prior on the noise
)

// A Chain samples the posterior of a GP's hyperparameters, under Spearmint's
// priors. One chain lasts a whole run, and continues from its last state on new
// data.
type Chain struct {
	// Noiseless fixes the noise at its small initial value, as Spearmint does for
	// exact outputs.
	Noiseless bool

	state   gp.Hyperparameters // without Lengths until the chain starts
	density float64            // the log posterior at state

	process              *gp.Process
	minOutput, maxOutput float64
}

// Sample returns the states after each of the next sweeps. It returns none if
// the outputs are so large that their likelihood overflows.
func (c *Chain) Sample(data Data, rng *rand.Rand) []gp.Hyperparameters {
	points, outputs := data.Points, data.Outputs
	c.process, c.minOutput, c.maxOutput = gp.New(points, outputs), floats.Min(outputs), floats.Max(outputs)
	if c.state.Lengths == nil || !c.resumeState() {
		mean, deviation := stat.PopMeanStdDev(outputs, nil)
		c.state = gp.Hyperparameters{
			Mean: mean, Amplitude: deviation + 1e-4, Noise: 1e-3,
			Lengths: slices.Repeat([]float64{1}, len(points[0])),
		}
		if !c.resumeState() {
			return nil
		}
		for range burnInSweeps {
			c.sweep(rng)
		}
	}
	samples := make([]gp.Hyperparameters, keptSweeps)
	for i := range samples {
		c.sweep(rng)
		samples[i] = c.state
		samples[i].Lengths = slices.Clone(c.state.Lengths)
	}
	return samples
}

// resumeState clamps the mean to the support of its prior, which depends on the
// data, and reports whether the state then has a positive density.
func (c *Chain) resumeState() bool {
	c.state.Mean = min(max(c.state.Mean, c.minOutput), c.maxOutput)
	c.density = c.computeLogPosterior(c.state)
	return c.density > math.Inf(-1)
}

func (c *Chain) computeLogPosterior(h gp.Hyperparameters) float64 {
	inSupport := h.Mean >= c.minOutput && h.Mean <= c.maxOutput && h.Amplitude > 0 && h.Noise > 0 &&
		floats.Min(h.Lengths) > 0 && floats.Max(h.Lengths) <= maxLength
	if !inSupport || !c.process.Fit(h) {
		return math.Inf(-1)
	}
	logScale, ratio := math.Log(math.Sqrt(h.Amplitude)), noiseScale/h.Noise
	return c.process.LogLikelihood() - 0.5*logScale*logScale + math.Log(math.Log1p(ratio*ratio))
}

// sweep moves the mean, amplitude and noise together along a random direction,
// and then each length scale in turn.
func (c *Chain) sweep(rng *rand.Rand) {
	direction := []float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}
	if c.minOutput == c.maxOutput {
		direction[0] = 0 // the mean's prior is a point mass, which would block every move
	}
	if c.Noiseless {
		direction[2] = 0
	}
	floats.Scale(1/floats.Norm(direction, 2), direction)
	start := c.state
	c.sampleAlongLine(rng, func(distance float64) {
		c.state.Mean = start.Mean + distance*direction[0]
		c.state.Amplitude = start.Amplitude + distance*direction[1]
		c.state.Noise = start.Noise + distance*direction[2]
	})
	for _, d := range rng.Perm(len(c.state.Lengths)) {
		length := c.state.Lengths[d]
		c.sampleAlongLine(rng, func(distance float64) { c.state.Lengths[d] = length + distance })
	}
}

// sampleAlongLine makes one slice sampling move along the line that setState
// parameterizes.
func (c *Chain) sampleAlongLine(rng *rand.Rand, setState func(distance float64)) {
	var distance float64
	distance, c.density = sampleSlice(func(distance float64) float64 {
		setState(distance)
		return c.computeLogPosterior(c.state)
	}, c.density, rng)
	setState(distance)
}

const (
	// maxStepsOut bounds the width of a slice, in steps of 1.
	maxStepsOut = 1000
	// maxShrinks is enough to narrow any interval to the machine precision.
	maxShrinks = 200
)

// sampleSlice is one move of slice sampling along a line, with stepping out and
// shrinkage (Neal 2003, "Slice sampling"). The chain is at 0, where the log
// density is current. It returns the next position and the log density there.
//
// Densities are only compared, and positions come from the random numbers alone,
// so rounding errors in a density do not carry into the chain.
func sampleSlice(logDensity func(float64) float64, current float64, rng *rand.Rand) (position, density float64) {
	level := current - rng.ExpFloat64()
	left := -rng.Float64()
	right := left + 1
	// Dividing the steps at random keeps the move reversible when the limit is
	// reached.
	stepsLeft := rng.IntN(maxStepsOut)
	stepsRight := maxStepsOut - 1 - stepsLeft
	for ; stepsLeft > 0 && logDensity(left) > level; stepsLeft-- {
		left--
	}
	for ; stepsRight > 0 && logDensity(right) > level; stepsRight-- {
		right++
	}
	for range maxShrinks {
		position = left + rng.Float64()*(right-left)
		if density = logDensity(position); density > level {
			return position, density
		}
		if position < 0 {
			left = position
		} else {
			right = position
		}
	}
	return 0, current
}
