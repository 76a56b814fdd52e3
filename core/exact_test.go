package core_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/tunertest"
)

var caseFactor = flag.Int("case-factor", 1, "multiplies the number of cases in the solver's property tests")

func scaleCaseCount(n int) int {
	if testing.Short() {
		return n / 5
	}
	return n * *caseFactor
}

func TestLearnLinRegMatchesExactArithmetic(t *testing.T) {
	for kind, mutate := range modelMutators {
		for seed := range uint64(scaleCaseCount(40)) {
			t.Run(fmt.Sprintf("%s/%d", kind, seed), func(t *testing.T) {
				rng := core.Stream(seed, kind)
				k := 1 + rng.IntN(4)
				models := sampleModels(rng, 1+rng.IntN(12), k)
				mutate(rng, models)
				checkExact(t, models, sampleOptions(rng, k))
			})
		}
	}
}

func checkExact(t *testing.T, models []core.Observation, opts core.LearnOptions) {
	t.Helper()
	selected, slack := learnExactly(models, opts)
	if selected < 0 {
		if bound, err := core.LearnLinReg(models, opts); !errors.Is(err, core.ErrInfeasible) {
			t.Fatalf("got %+v and error %v, expected ErrInfeasible", bound, err)
		}
		return
	}
	bound, size := mustLearn(t, models, opts), 0.0
	for _, o := range models {
		size += sumAbsSlackTerms(bound, o)
	}
	if bound.Selected != selected || !isNear(bound.TotalSlack, slack, 1e-8*size+1e-14) {
		t.Errorf("selected %d with slack %g, expected %d with %g", bound.Selected, bound.TotalSlack, selected, slack)
	}
}

// Rational arithmetic is too slow for these sizes, so only feasibility is checked.
func TestLearnLinRegHasNoNumericalFailures(t *testing.T) {
	for kind := range modelMutators {
		for seed := range uint64(scaleCaseCount(100)) {
			checkNoNumericalFailure(t, kind, seed)
		}
	}
	// This case fails unless vertices are refined in extra precision.
	checkNoNumericalFailure(t, "duplicate", 2731)
}

func checkNoNumericalFailure(t *testing.T, kind string, seed uint64) {
	t.Helper()
	rng := core.Stream(seed, kind, "large")
	k := 1 + rng.IntN(1+rng.IntN(20))
	models, opts := sampleModels(rng, 1+rng.IntN(100), k), sampleOptions(rng, k)
	modelMutators[kind](rng, models)
	for range rng.IntN(1 + rng.IntN(2*len(models))) {
		models[rng.IntN(len(models))] = perturbModel(rng, models[rng.IntN(len(models))], sampleLogUniform(rng, -16, -4))
	}
	bound, err := core.LearnLinReg(models, opts)
	if err == nil {
		checkFeasible(t, bound, models, opts)
	}
	if t.Failed() || err != nil && !errors.Is(err, core.ErrInfeasible) {
		t.Fatalf("%s, seed %d: error %v", kind, seed, err)
	}
}

// One feature is four times another in all rows but the first, so the proof that
// the best model is infeasible comes from a nearly singular basis.
func TestLearnLinRegOnNearlyCollinearFeatures(t *testing.T) {
	inf := math.Inf(1)
	opts := core.LearnOptions{Bounds: []core.Range{{Max: inf}, {Min: -inf, Max: inf}, {Min: -inf, Max: -0.1}}}
	for seed := range uint64(scaleCaseCount(300)) {
		rng := core.Stream(seed, "nearly collinear")
		models := sampleModels(rng, 7, 3)
		modelMutators["collinear"](rng, models)
		models[0] = perturbModel(rng, models[0], 1e-9)
		mustLearn(t, models, opts)
	}
}

// shrinkage is a denoising problem with a closed form. Each coordinate of θ
// estimates a true value from a noisy one, under an L1 penalty and three weighted
// L2 penalties. Like a real trainer, it works in single precision.
type shrinkage struct{ truth, noisy []float64 }

func newShrinkage(seed uint64) shrinkage {
	var s shrinkage
	rng := core.Stream(seed, "shrinkage")
	for range 30 {
		truth := rng.NormFloat64()
		s.truth, s.noisy = append(s.truth, truth), append(s.noisy, truth+0.7*rng.NormFloat64())
	}
	return s
}

func (s shrinkage) train(lambda []float64) core.Observation {
	o := newModel(0, 0, 0, 0, 0, 0)
	for i, y := range s.noisy {
		l1, l2 := 0.03, []float64{0.01, float64(i % 2), 0.9 + float64(i)/300}
		theta := math.Copysign(max(0, math.Abs(y)-l1*lambda[0]/2), y)
		theta = float64(float32(theta / (1 + l2[0]*lambda[1] + l2[1]*lambda[2] + l2[2]*lambda[3])))
		o.ValidationLoss += (theta - s.truth[i]) * (theta - s.truth[i])
		o.TrainingLoss += (theta - y) * (theta - y)
		o.Features[0] += l1 * math.Abs(theta)
		for j, weight := range l2 {
			o.Features[j+1] += weight * theta * theta
		}
	}
	return o
}

var paperSpace = core.Space{{Min: 0.1, Max: 100, Log: true}, {Min: 0.1, Max: 100, Log: true}, {Max: 0.1}, {Max: 1}}

// TuneReg converges to a fixed point, so its programs have rows that differ by
// little more than the trainer's rounding error.
func TestLearnLinRegOnTuneRegsOwnTrials(t *testing.T) {
	for seed := range uint64(scaleCaseCount(60)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tuner, opts := core.TuneReg{Box: seed%2 == 1}, core.LearnOptions{}
			if tuner.Box {
				opts.Bounds = paperSpace
			}
			var models []core.Observation
			for _, trial := range tunertest.Run(t, tuner.Start(paperSpace, seed), 64, newShrinkage(seed).train) {
				models = append(models, trial.Observation)
			}
			if seed%10 < 2 {
				checkExact(t, models[:20], opts)
			}
		})
	}
}
