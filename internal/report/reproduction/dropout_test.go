package reproduction

import (
	"math"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/fixture"
)

// makeDropoutGrids returns models whose best probability is 0.3. The regularizer of index j
// prefers the model of index j+shift, and each interpolation is 5% worse than its target.
func makeDropoutGrids(shift int) []study.Grid {
	_, lambdas := readings.PlanDropoutGrids()
	var grids []study.Grid
	for i, gridLambdas := range lambdas {
		grid := study.Grid{Setup: fixture.NewSetup(paper.MNIST, 0)}
		for n, lambda := range gridLambdas {
			model := core.Observation{ValidationLoss: (1 + math.Abs(float64(i-2))) * (1 + 0.05*float64(n))}
			for j := range lambdas {
				model.Features = append(model.Features, 1+math.Abs(float64(i-j-shift)))
			}
			grid.Trials = append(grid.Trials, core.Trial{Proposal: core.Proposal{Lambda: lambda}, Observation: model})
		}
		grids = append(grids, grid)
	}
	return grids
}

func TestDropoutClaims(t *testing.T) {
	for shift, tightest := range []float64{0.3, 0.2} {
		result := analyzeDropout(makeDropoutGrids(shift))[0]
		if !slices.Equal(result.ListTightest(), []float64{tightest}) || result.BestIsTightest() != (shift == 0) {
			t.Errorf("shift %d: the best is %v, and the tightest %v", shift, result.Best(), result.ListTightest())
		}
		if e := result.MaxInterpolationError(); math.Abs(e-0.05) > 1e-12 {
			t.Errorf("the interpolation error is %v, expected 0.05", e)
		}
	}
}
