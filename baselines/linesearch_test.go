package baselines_test

import (
	"math"
	"testing"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/internal/tunertest"
)

var tenDecades = core.Range{Min: 1e-5, Max: 1e5, Log: true}

// computeBowlLoss has its minimum at strength = ideal.
func computeBowlLoss(strength, ideal float64) float64 {
	return 1 + math.Pow(math.Log10(strength/ideal), 2)/10
}

func TestLineSearchFindsAMinimumAnywhereInItsRange(t *testing.T) {
	for _, ideal := range tenDecades.Grid(23) {
		loss := func(lambda []float64) float64 { return computeBowlLoss(lambda[0], ideal) }
		history := tunertest.New("bowl", core.Space{tenDecades}, loss).Run(t, baselines.LineSearch{}, 0, 9)
		if got := history[history.Best()].Lambda[0]; math.Abs(math.Log10(got/ideal)) > 0.1 {
			t.Errorf("the best λ is %.3g, expected %.3g", got, ideal)
		}
	}
}

func TestLineSearchPrefersTheBetterOfTwoRegularizers(t *testing.T) {
	for worse := range 2 {
		loss := func(lambda []float64) float64 {
			strength := lambda[0] + lambda[1]
			return computeBowlLoss(strength, 30) + 0.1*lambda[worse]/strength
		}
		history := tunertest.New("two", core.Space{tenDecades, tenDecades}, loss).Run(t, baselines.LineSearch{}, 0, 12)
		if history.BestLoss() > 1.01 {
			t.Errorf("the best trial is %+v, expected a loss near 1", history[history.Best()])
		}
	}
}

func TestLineSearchProposesNoDuplicates(t *testing.T) {
	level := tunertest.New("level", core.Space{tenDecades, {Max: 1}}, func([]float64) float64 { return 1 })
	for _, p := range []tunertest.Problem{level, tunertest.Informed, tunertest.Branin} {
		history := p.Run(t, baselines.LineSearch{}, 0, 60)
		for i, trial := range history {
			if history[:i].ContainsLambda(trial.Lambda, 0) {
				t.Errorf("%s: trial %d repeats %v", p.Name, i+1, trial.Lambda)
			}
		}
	}
}
