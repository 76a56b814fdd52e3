package extensions

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/onlinerule"
	"example.org/tunereg/internal/report/stats"
)

// newOnlineGrids returns a split whose best fixed strength has losses of 1. Another strength
// has a lower test loss.
func newOnlineGrids(problem string, seed uint64, gapRule core.Trial, groups ...string) []study.Grid {
	newGrid := func(rule string, trials ...core.Trial) study.Grid {
		settings := map[string]string{}
		if rule != "" {
			settings[onlinerule.Setting] = rule
		}
		setup := &study.Setup{Problem: problem, Seed: seed, Groups: groups, Overrides: settings}
		setup.Settings = settings
		return study.Grid{Setup: setup, Collection: study.Online, Trials: trials}
	}
	return []study.Grid{
		newGrid("", newTrial(0, 2, 3), newTrial(1, 1, 1), newTrial(10, 1.5, 0.5), newTrial(100, math.NaN(), math.NaN())),
		newGrid(onlinerule.Gap, gapRule),
		newGrid(onlinerule.LP, newTrial(0, 1.1, 1.2)),
		newGrid(onlinerule.Stop, newTrial(0, 1.3, 1.4)),
	}
}

func TestFixedStrengthIsSelectedOnValidationData(t *testing.T) {
	r := Analyze(&study.Results{Grids: slices.Concat(
		newOnlineGrids("flowers", 0, newTrial(0, 1, 1.02)),
		newOnlineGrids("flowers", 1, newTrial(0, 1.02, 1.04)))})
	assertRenders(t, r,
		"| flowers | +3.0% | +20.0% | +40.0% | +200.0% |",
		"| flowers | +1.0% | +10.0% | +30.0% | +100.0% |")
	if grids := r.Online.MaxLambdaGrids; grids != (proportion{Count: 0, Total: 2}) {
		t.Errorf("the maximum λ is the best in %+v grids", grids)
	}
	assertClose(t, "the best fixed λ", r.Online.tasks[0].computeMedianLambda(bestFixed), 1)
}

func TestPartitionIsSummarizedByItsMedian(t *testing.T) {
	var grids []study.Grid
	for i := range 14 {
		gapRule := newTrial(0, 1, 1+0.02*float64(i))
		grids = append(grids, newOnlineGrids(fmt.Sprint("table", i), 0, gapRule, core.SuiteGroup, core.ReportGroup)...)
	}
	r := Analyze(&study.Results{Grids: grids})
	group := r.Online.Groups[0]
	// The sign test's interval for 14 values is from the third to the twelfth.
	assertEstimate(t, group.EstimateTestExcess(onlinerule.Gap), stats.Estimate{Value: 0.13, Low: 0.04, High: 0.22})

	lowerCounts := stats.Map(group.CompareMethods(), func(c methodComparison) int { return c.LowerCount })
	if !slices.Equal(lowerCounts, []int{10, 14, 14}) {
		t.Errorf("the gap rule's loss is lower on %v tasks", lowerCounts)
	}
	if rowCount := len(r.Figures()[0].Data.Rows); rowCount != 15*len(onlinerule.Names) {
		t.Errorf("the figure has %d points", rowCount)
	}
	assertRenders(t, r, "| +13.0% (+4.0% to +22.0%) |", "| 10 of 14 |")
}

func TestDivergedOnlineTrainingIsMarked(t *testing.T) {
	grids := newOnlineGrids("flowers", 0, newTrial(0, math.NaN(), math.NaN()))
	assertRenders(t, Analyze(&study.Results{Grids: grids}), "| flowers | diverged | +20.0% |")
}

func TestSplitWithoutEveryMethodIsOmitted(t *testing.T) {
	grids := newOnlineGrids("flowers", 0, newTrial(0, 1, 1))[:3]
	if r := Analyze(&study.Results{Grids: grids}); !r.IsEmpty() {
		t.Errorf("the report has the tasks %+v", r.Online.tasks)
	}
}
