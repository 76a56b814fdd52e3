package core_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/toy"
	"example.org/tunereg/internal/tunertest"
)

// newPerfectTrainer returns a trainer for which the given λ is a perfect
// regularizer.
func newPerfectTrainer(perfect []float64) func([]float64) core.Observation {
	return toy.Shrinker{Ideal: perfect}.Train
}

func listOrigins(history []core.Trial) []core.Origin {
	var list []core.Origin
	for _, trial := range history {
		list = append(list, trial.Origin)
	}
	return list
}

func TestTuneRegProposesLPSolutionThenRandomPoints(t *testing.T) {
	perfect := []float64{3, 0.5, 0.4, 0.2} // the third is outside the space
	expected := slices.Repeat([]core.Origin{core.FromRandom}, 9)
	expected[5] = core.FromLP
	for seed := range uint64(50) {
		history := tunertest.Run(t, core.TuneReg{}.Start(paperSpace, seed), len(expected), newPerfectTrainer(perfect))
		if got := listOrigins(history); !slices.Equal(got, expected) || !floats.EqualApprox(history[5].Lambda, perfect, 1e-7) {
			t.Errorf("seed %d: origins %v, and step k+2 tried %v", seed, got, history[5].Lambda)
		}
	}
}

func TestBoxedTuneRegProposesExactBound(t *testing.T) {
	space := core.Space{{Min: 0.1, Max: 0.7}}
	for perfect, expected := range map[float64]float64{0.01: 0.1, 5: 0.7} {
		history := tunertest.Run(t, core.TuneReg{Box: true}.Start(space, 1), 3, newPerfectTrainer([]float64{perfect}))
		if got := history[2]; got.Origin != core.FromLP || got.Lambda[0] != expected {
			t.Errorf("with λ = %g perfect, proposed %+v, expected %g", perfect, got.Proposal, expected)
		}
	}
}

func TestDivergedTrialIsNotRepeated(t *testing.T) {
	train := func(lambda []float64) core.Observation {
		if isNear(lambda[0], 2, 1e-3) {
			return newModel(math.NaN(), math.NaN())
		}
		return newPerfectTrainer([]float64{2})(lambda)
	}
	got := listOrigins(tunertest.Run(t, core.TuneReg{}.Start(paperSpace[:1], 1), 5, train))
	if expected := []core.Origin{"random", "random", "lp", "random", "random"}; !slices.Equal(got, expected) {
		t.Errorf("got origins %v, expected %v", got, expected)
	}
}

func TestTuneRegSamplesAtRandomWithoutAFeasibleProgram(t *testing.T) {
	unboundable := func([]float64) core.Observation { return newModel(1, -1, 0) }
	if got := listOrigins(tunertest.Run(t, core.TuneReg{}.Start(paperSpace[:1], 1), 4, unboundable)); slices.Contains(got, core.FromLP) {
		t.Errorf("got origins %v, expected only random ones", got)
	}
}
