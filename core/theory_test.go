package core_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"

	"example.org/tunereg/core"
)

// computeMinimiserLoss returns the validation loss of the model that minimises
// f.
func computeMinimiserLoss(b core.Bound, models []core.Observation) float64 {
	best := models[0]
	for _, o := range models {
		if b.Objective(o) < b.Objective(best) {
			best = o
		}
	}
	return best.ValidationLoss
}

// Proposition 1 follows from this: any regularizer's excess loss is its maximum
// adjusted slack, so the one that minimises the second minimises the first.
func TestProposition1(t *testing.T) {
	for seed := range uint64(200) {
		rng := core.Stream(seed, "proposition 1")
		models := sampleModels(rng, 20, 3)
		bound := core.Bound{Alpha: 0.1 + rng.Float64(), Lambda: sampleUniform(rng, 3)}
		measures := bound.Measure(models)

		var minimiser core.Tightness
		minLoss, maxAdjusted := math.Inf(1), math.Inf(-1)
		for i, m := range measures {
			if m.Suboptimality == 0 {
				minimiser = m
			}
			minLoss = min(minLoss, models[i].ValidationLoss)
		}
		for _, m := range measures {
			adjusted := m.Slack - minimiser.Slack - m.Suboptimality
			if !isNear(m.AdjustedSlack, adjusted, 1e-12) {
				t.Fatalf("seed %d: adjusted slack %g, but its definition gives %g", seed, m.AdjustedSlack, adjusted)
			}
			maxAdjusted = max(maxAdjusted, adjusted)
		}
		if excess := computeMinimiserLoss(bound, models) - minLoss; !isNear(maxAdjusted, excess, 1e-12) {
			t.Errorf("seed %d: maximum adjusted slack %g, excess loss %g", seed, maxAdjusted, excess)
		}
	}
}

// Proposition 2: no λ picks a better model than the learned one does.
func TestProposition2(t *testing.T) {
	for seed := range uint64(100) {
		rng := core.Stream(seed, "proposition 2")
		models := sampleModels(rng, 15, 2)
		learned := mustLearn(t, models, core.LearnOptions{NoAlphaFloor: true})
		for range 300 {
			baseline := core.Bound{Lambda: []float64{sampleLogUniform(rng, -3, 3), sampleLogUniform(rng, -3, 3)}}
			if loss := computeMinimiserLoss(baseline, models); loss < models[learned.Selected].ValidationLoss {
				t.Fatalf("seed %d: λ = %v picks loss %g, which beats %+v", seed, baseline.Lambda, loss, learned)
			}
		}
	}
}

// The optimum usually ties the selected model with others, up to rounding.
func TestMeasureBreaksTiesAsLearnLinRegDoes(t *testing.T) {
	for seed := range uint64(200) {
		models := sampleModels(core.Stream(seed, "ties"), 30, 3)
		bound := mustLearn(t, models, core.LearnOptions{})
		measures, total := bound.Measure(models), 0.0
		for _, m := range measures {
			total += bound.Alpha * m.Slack
		}
		if m := measures[bound.Selected]; m.AdjustedSlack != 0 || !isNear(total, bound.TotalSlack, 1e-9) {
			t.Errorf("seed %d: the selected model has %+v, and slacks add to %g for %+v", seed, m, total, bound)
		}
	}
}

// Theorem 1: k+1 models are enough to recover a perfect regularizer.
func TestTheorem1(t *testing.T) {
	for seed := range uint64(200) {
		rng := core.Stream(seed, "theorem 1")
		k := 1 + rng.IntN(12)
		models := sampleModels(rng, k+1, k)
		expected := makePerfect(rng, models)
		got := mustLearn(t, models, core.LearnOptions{})
		if !isNear(got.Alpha, expected.Alpha, 1e-9) || !floats.EqualApprox(got.Lambda, expected.Lambda, 1e-9) {
			t.Errorf("seed %d: got %+v, expected %+v", seed, got, expected)
		}
	}
}

// A family is an exponential family with one positive parameter θ, under a
// Gamma(shape, rate) prior that is conjugate to it.
type family struct {
	sample func(theta float64, rng *rand.Rand) float64
	loss   func(z, theta float64) float64
	// expectedLoss is the mean loss of θ on data from the true parameter, up to a
	// term without θ.
	expectedLoss func(theta, truth float64) float64
	// logWeight is the coefficient of −log θ in −log P(η), the prior density of the
	// natural parameter. That of θ is the rate.
	logWeight func(shape float64) float64
}

var families = map[string]family{
	"Poisson": { // η = log θ, whose density gains a factor θ
		sample:       func(theta float64, rng *rand.Rand) float64 { return distuv.Poisson{Lambda: theta, Src: rng}.Rand() },
		loss:         func(z, theta float64) float64 { return -distuv.Poisson{Lambda: theta}.LogProb(z) },
		expectedLoss: func(theta, truth float64) float64 { return theta - truth*math.Log(theta) },
		logWeight:    func(shape float64) float64 { return shape },
	},
	"exponential": { // η = −θ
		sample:       func(theta float64, rng *rand.Rand) float64 { return rng.ExpFloat64() / theta },
		loss:         func(z, theta float64) float64 { return -distuv.Exponential{Rate: theta}.LogProb(z) },
		expectedLoss: func(theta, truth float64) float64 { return theta/truth - math.Log(theta) },
		logWeight:    func(shape float64) float64 { return shape - 1 },
	},
}

// computeObservation returns θ's training loss, its features (−log θ, θ, 1)/n, and its test
// loss averaged over the posterior by quadrature, which assumes no conjugacy.
func (f family) computeObservation(theta float64, data []float64, prior distuv.Gamma) core.Observation {
	totalLoss := func(theta float64) (sum float64) {
		for _, z := range data {
			sum += f.loss(z, theta)
		}
		return sum
	}
	integrate := func(g func(truth float64) float64) float64 {
		return quad.Fixed(func(truth float64) float64 {
			return g(truth) * math.Exp(prior.LogProb(truth)-totalLoss(truth))
		}, 0, 40, 400, quad.Legendre{}, 0)
	}
	conditional := integrate(func(truth float64) float64 { return f.expectedLoss(theta, truth) }) /
		integrate(func(float64) float64 { return 1 })
	n := float64(len(data))
	return newModel(conditional, totalLoss(theta)/n, -math.Log(theta)/n, theta/n, 1/n)
}

// Theorem 2: −log P(η)/n is a perfect regularizer for the conditional expected
// loss. That holds up to a constant, which a third feature of free sign absorbs.
func TestTheorem2(t *testing.T) {
	free := core.Range{Min: math.Inf(-1), Max: math.Inf(1)}
	for name, f := range families {
		for seed := range uint64(10) {
			rng := core.Stream(seed, name)
			prior := distuv.Gamma{Alpha: 3 + 3*rng.Float64(), Beta: 1 + rng.Float64(), Src: rng}
			truth, data := prior.Rand(), make([]float64, 2+rng.IntN(5))
			for i := range data {
				data[i] = f.sample(truth, rng)
			}
			var models []core.Observation
			for _, theta := range (core.Range{Min: 0.2, Max: 9, Log: true}).Grid(8) {
				models = append(models, f.computeObservation(theta, data, prior))
			}

			// The loss and both features span only two functions of θ besides the
			// constant, so the data fix a line of perfect bounds. The prior's
			// rate picks one, whose other weight must then be the prior's too.
			rate := core.Range{Min: prior.Beta, Max: prior.Beta}
			got := mustLearn(t, models, core.LearnOptions{Bounds: []core.Range{free, rate, free}})
			if expected := f.logWeight(prior.Alpha); got.TotalSlack > 1e-8 || !isNear(got.Lambda[0], expected, 1e-6) {
				t.Errorf("%s, seed %d: got %+v, expected no slack and λ[0] = %g", name, seed, got, expected)
			}
		}
	}
}
