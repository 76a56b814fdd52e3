package lenet

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"
)

// sgd is stochastic gradient descent, with momentum as TensorFlow defines it.
type sgd struct {
	// The rate is multiplied by epochDecay after each epoch.
	rate, epochDecay float64
	momentum         float32
	velocity         []float32
}

func (s sgd) newOptimizer(size int) optimizer {
	if s.momentum != 0 {
		s.velocity = make([]float32, size)
	}
	return s
}

func (s sgd) step(values, sum []float32, count int, at progress) {
	rate := float32(s.rate * math.Pow(s.epochDecay, float64(at.epoch)))
	scale := 1 / float32(count)
	if s.momentum == 0 {
		addScaled(values, -rate*scale, sum)
		return
	}
	for i, total := range sum {
		velocity := s.momentum*s.velocity[i] + scale*total
		s.velocity[i] = velocity
		values[i] -= rate * velocity
	}
}

// addScaled adds factor·x to y.
func addScaled(y []float32, factor float32, x []float32) {
	blas32.Implementation().Saxpy(len(y), factor, x, 1, y, 1)
}

// The one-cycle schedule (Smith and Topin, 2019), with PyTorch's default shape.
const (
	peakRate       = 3e-3
	firstRate      = peakRate / 25
	lastRate       = firstRate / 1e4
	warmupFraction = 0.3
	highMomentum   = 0.95
	lowMomentum    = 0.85
)

// computeOneCycle returns the learning rate and momentum when the fraction done
// of training is complete.
func computeOneCycle(done float64) (rate, momentum float64) {
	if done < warmupFraction {
		t := done / warmupFraction
		return interpolateCosine(firstRate, peakRate, t), interpolateCosine(highMomentum, lowMomentum, t)
	}
	t := (done - warmupFraction) / (1 - warmupFraction)
	return interpolateCosine(peakRate, lastRate, t), interpolateCosine(lowMomentum, highMomentum, t)
}

// computeConstantRate returns Adam's default learning rate and momentum, at
// every step.
func computeConstantRate(float64) (rate, momentum float64) { return 1e-3, 0.9 }

// interpolateCosine follows half a cosine as t goes from 0 to 1.
func interpolateCosine(from, to, t float64) float64 { return to + (from-to)*(1+math.Cos(math.Pi*t))/2 }

const (
	squareDecay = 0.999
	adamEpsilon = 1e-8
)

// A schedule maps the completed fraction of training to Adam's learning rate and momentum.
type schedule func(done float64) (rate, momentum float64)

// adam is the optimizer of Kingma and Ba (2015). Its moments are float64, since in
// float32 those of an inactive unit soon decay to subnormal numbers, which are slow.
type adam struct {
	schedule     schedule
	mean, square []float64
	steps        int
}

func (s schedule) newAdam(size int) optimizer {
	return &adam{schedule: s, mean: make([]float64, size), square: make([]float64, size)}
}

func (a *adam) step(values, sum []float32, count int, at progress) {
	rate, momentum := a.schedule(at.done)
	a.applyUpdate(values, sum, count, rate, momentum)
}

func (a *adam) applyUpdate(values, sum []float32, count int, rate, momentum float64) {
	a.steps++
	rate /= 1 - math.Pow(momentum, float64(a.steps))
	unbias, scale := 1/(1-math.Pow(squareDecay, float64(a.steps))), 1/float64(count)
	for i := range values {
		g := scale * float64(sum[i])
		mean, square := momentum*a.mean[i]+(1-momentum)*g, squareDecay*a.square[i]+(1-squareDecay)*g*g
		a.mean[i], a.square[i] = mean, square
		values[i] -= float32(rate * mean / (math.Sqrt(unbias*square) + adamEpsilon))
	}
}
