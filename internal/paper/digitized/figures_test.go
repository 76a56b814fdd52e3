package digitized

import (
	"math"
	"slices"
	"testing"

	"example.org/tunereg/internal/paper"
)

func TestEveryCurveHasAscendingSteps(t *testing.T) {
	for _, problem := range paper.Problems {
		for _, tuner := range paper.Tuners {
			for _, space := range paper.Spaces {
				points := Curve(problem, tuner, space)
				isSorted := slices.IsSortedFunc(points, func(a, b Point) int { return a.Step - b.Step })
				if len(points) < 9 || !isSorted {
					t.Errorf("%s, %s, %s: %v", problem, tuner, space, points)
				}
			}
		}
	}
}

// The two were published separately, so they check the digitization and the order of the models.
func TestFigure2AgreesWithTable1(t *testing.T) {
	models := Figure2()
	minLoss := math.Inf(1)
	for _, m := range models {
		minLoss = min(minLoss, m.ValidationLoss())
	}
	if expected := paper.FindRow(paper.MNIST, paper.L2).Loss; math.Abs(minLoss-expected) > 5e-4 {
		t.Errorf("the best loss in Figure 2 is %v, and in Table 1 %v", minLoss, expected)
	}
	if len(models) != 50 || models[0].SquaredNorm < models[49].SquaredNorm {
		t.Errorf("got %d models, the first with ‖W‖² = %v", len(models), models[0].SquaredNorm)
	}
}
