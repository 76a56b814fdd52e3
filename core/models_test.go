package core_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.org/tunereg/core"
)

func newModel(validation, training float64, features ...float64) core.Observation {
	return core.Observation{ValidationLoss: validation, TrainingLoss: training, Features: features}
}

func sampleModels(rng *rand.Rand, m, k int) []core.Observation {
	models := make([]core.Observation, m)
	for i := range models {
		models[i] = newModel(0.2+rng.Float64(), rng.Float64(), sampleUniform(rng, k)...)
	}
	return models
}

func sampleUniform(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.Float64()
	}
	return values
}

// makePerfect sets validation losses so that α·V = L̂ + λ·q, and returns that bound.
func makePerfect(rng *rand.Rand, models []core.Observation) core.Bound {
	truth := core.Bound{Alpha: 0.5 + rng.Float64(), Lambda: sampleUniform(rng, len(models[0].Features))}
	for i := range models {
		models[i].ValidationLoss = truth.Objective(models[i]) / truth.Alpha
	}
	return truth
}

// perturbModel returns a copy with Gaussian relative noise of the given size on
// every number.
func perturbModel(rng *rand.Rand, o core.Observation, amount float64) core.Observation {
	values := slices.Concat([]float64{o.ValidationLoss, o.TrainingLoss}, o.Features)
	for j := range values {
		values[j] *= 1 + amount*rng.NormFloat64()
	}
	return newModel(values[0], values[1], values[2:]...)
}

func sampleLogUniform(rng *rand.Rand, lower, upper float64) float64 {
	return math.Pow(10, lower+(upper-lower)*rng.Float64())
}

// modelMutators holds functions that make random models degenerate or
// ill-conditioned.
var modelMutators = map[string]func(*rand.Rand, []core.Observation){
	"plain":   func(*rand.Rand, []core.Observation) {},
	"perfect": func(rng *rand.Rand, models []core.Observation) { makePerfect(rng, models) },
	"duplicate": func(rng *rand.Rand, models []core.Observation) {
		for range models {
			models[rng.IntN(len(models))] = models[rng.IntN(len(models))]
		}
	},
	"nearly duplicate": func(rng *rand.Rand, models []core.Observation) {
		for range models {
			models[rng.IntN(len(models))] = perturbModel(rng, models[rng.IntN(len(models))], sampleLogUniform(rng, -9, -3))
		}
	},
	"collinear": func(_ *rand.Rand, models []core.Observation) {
		for _, o := range models {
			o.Features[0] = 4 * o.Features[len(o.Features)-1]
		}
	},
	"zero feature": func(_ *rand.Rand, models []core.Observation) {
		for _, o := range models {
			o.Features[0] = 0
		}
	},
	"zero training loss": func(_ *rand.Rand, models []core.Observation) {
		for i := range models {
			models[i].TrainingLoss = 0
		}
	},
	"signed": func(_ *rand.Rand, models []core.Observation) {
		for _, o := range models {
			o.Features[0] -= 0.5
		}
	},
	"small integers": func(rng *rand.Rand, models []core.Observation) {
		for i, o := range models {
			for j := range o.Features {
				o.Features[j] = float64(rng.IntN(3))
			}
			models[i] = newModel(float64(1+rng.IntN(3)), float64(rng.IntN(3)), o.Features...)
		}
	},
	"badly scaled columns": func(rng *rand.Rand, models []core.Observation) {
		for j := range models[0].Features {
			scale := sampleLogUniform(rng, -9, 9)
			for _, o := range models {
				o.Features[j] *= scale
			}
		}
	},
	"badly scaled entries": func(rng *rand.Rand, models []core.Observation) {
		for i, o := range models {
			models[i].TrainingLoss *= sampleLogUniform(rng, -5, 0)
			for j := range o.Features {
				o.Features[j] *= sampleLogUniform(rng, -3, 3)
			}
		}
	},
}

func sampleOptions(rng *rand.Rand, k int) core.LearnOptions {
	opts := core.LearnOptions{NoAlphaFloor: rng.IntN(4) == 0}
	if rng.IntN(2) == 0 {
		inf := math.Inf(1)
		choices := []core.Range{
			{Max: inf}, {Max: 1}, {Min: 0.1, Max: 100}, {Min: 0.3, Max: 0.3},
			{Min: -inf, Max: inf}, {Min: -2, Max: 3}, {Min: -inf, Max: -0.1},
		}
		for range k {
			opts.Bounds = append(opts.Bounds, choices[rng.IntN(len(choices))])
		}
	}
	return opts
}

func resolveBounds(opts core.LearnOptions, k int) []core.Range {
	if opts.Bounds == nil {
		return slices.Repeat([]core.Range{{Max: math.Inf(1)}}, k)
	}
	return opts.Bounds
}

func computeMinAlpha(models []core.Observation, opts core.LearnOptions) float64 {
	var training, validation float64
	for _, o := range models {
		training += math.Abs(o.TrainingLoss)
		validation += math.Abs(o.ValidationLoss)
	}
	switch {
	case opts.NoAlphaFloor:
		return 0
	case training == 0:
		return 0.01
	}
	return 0.01 * training / validation
}

// sumAbsSlackTerms returns the sum of the absolute terms that cancel in a
// model's slack.
func sumAbsSlackTerms(b core.Bound, o core.Observation) float64 {
	size := math.Abs(o.TrainingLoss) + b.Alpha*math.Abs(o.ValidationLoss)
	for j, q := range o.Features {
		size += math.Abs(b.Lambda[j] * q)
	}
	return size
}

// checkFeasible checks a bound against every constraint of its program.
func checkFeasible(t *testing.T, b core.Bound, models []core.Observation, opts core.LearnOptions) {
	t.Helper()
	if lower := computeMinAlpha(models, opts); b.Alpha < lower*(1-1e-12) {
		t.Errorf("α = %g is below its floor %g", b.Alpha, lower)
	}
	for j, r := range resolveBounds(opts, len(b.Lambda)) {
		if b.Lambda[j] < r.Min || b.Lambda[j] > r.Max {
			t.Errorf("λ[%d] = %g is outside %v", j, b.Lambda[j], r)
		}
	}
	best := models[b.Selected]
	for i, o := range models {
		tolerance := 1e-9*(sumAbsSlackTerms(b, o)+sumAbsSlackTerms(b, best)) + 1e-14
		if f := b.Objective(o); f < b.Alpha*o.ValidationLoss-tolerance || f < b.Objective(best)-tolerance {
			t.Errorf("model %d has f = %g, below α·V = %g or the selected model's %g",
				i, f, b.Alpha*o.ValidationLoss, b.Objective(best))
		}
	}
}

func mustLearn(t *testing.T, models []core.Observation, opts core.LearnOptions) core.Bound {
	t.Helper()
	bound, err := core.LearnLinReg(models, opts)
	if err != nil {
		t.Fatal(err)
	}
	checkFeasible(t, bound, models, opts)
	return bound
}

func isNear(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance }
