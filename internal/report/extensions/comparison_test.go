package extensions

import (
	"math"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/stats"
)

func newSuiteSetup(problem, partition string, seed int, regularizers ...string) *study.Setup {
	s := &study.Setup{Problem: problem, Seed: uint64(seed), Groups: []string{core.SuiteGroup, partition}}
	for _, name := range regularizers {
		s.Regularizers = append(s.Regularizers, core.Regularizer{Name: name})
	}
	return s
}

// newComparisonGrids returns a split for each test loss of a regularizer. L2's is always 1.
// The first model of each grid has a lower test loss, but a higher validation loss.
func newComparisonGrids(problem, partition, regularizer string, testLosses ...float64) []study.Grid {
	var grids []study.Grid
	for seed, loss := range testLosses {
		for name, testLoss := range map[string]float64{regularizer: loss, study.Baseline: 1} {
			grids = append(grids, study.Grid{
				Setup:      newSuiteSetup(problem, partition, seed, name),
				Collection: study.Compare,
				Trials:     []core.Trial{newTrial(0, 2, 0.1), newTrial(1, 1, testLoss)},
			})
		}
	}
	return grids
}

func mustCompare(t *testing.T, results *study.Results) ComparisonReport {
	t.Helper()
	r, err := Compare(results)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOutcomeDependsOnToleranceAndInterval(t *testing.T) {
	for name, c := range map[string]struct {
		losses   []float64
		expected string
	}{
		"significantly lower":  {losses: []float64{0.90, 0.91, 0.92}, expected: outcomeWin},
		"significantly higher": {losses: []float64{1.10, 1.11, 1.12}, expected: outcomeLoss},
		"within the tolerance": {losses: []float64{0.995, 0.995, 0.995}, expected: outcomeTie},
		"not significant":      {losses: []float64{0.5, 1.1, 0.9}, expected: outcomeTie},
		"one split":            {losses: []float64{0.98}, expected: outcomeWin},
	} {
		results := &study.Results{Grids: newComparisonGrids("a", core.ReportGroup, "l1", c.losses...)}
		if outcome := mustCompare(t, results).Tasks[0].Outcome(); outcome != c.expected {
			t.Errorf("%s: the outcome is %s, expected %s", name, outcome, c.expected)
		}
	}
}

func TestScoreboardUsesTheReportPartition(t *testing.T) {
	results := &study.Results{Grids: newComparisonGrids("a", core.DevelopmentGroup, "l1", 9, 9)}
	for name, ratio := range map[string]float64{"b": 0.5, "c": 1, "d": 0.25} {
		results.Grids = append(results.Grids, newComparisonGrids(name, core.ReportGroup, "l1", ratio, ratio)...)
	}
	// The log ratios are 0, −1 and −2 times log 2, and t(2) is 4.3027: 0.5 × 2^±(4.3027/√3).
	assertRenders(t, Analyze(results), "| l1 | 0.500 (0.089 to 2.797) | 2 / 1 / 0 |")

	r := mustCompare(t, results)
	const expected = "task,test_loss,baseline_test_loss\nb,0.5,1\nc,1,1\nd,0.25,1\na,9,1\n"
	if csv := string(r.Sheet().EncodeCSV()); csv != expected {
		t.Errorf("compare.csv is:\n%s", csv)
	}
	taskCounts := stats.Map(r.Summaries, func(s comparisonSummary) int { return len(s.Tasks) })
	if !slices.Equal(taskCounts, []int{3, 1, 4}) {
		t.Errorf("the summaries cover %v tasks", taskCounts)
	}
}

func TestPairsShareTunerBudgetAndModel(t *testing.T) {
	newRun := func(tuner string, setup *study.Setup, trials ...core.Trial) study.Run {
		return study.Run{Setup: setup, Tuner: tuner, Collection: study.Compare, Trials: trials}
	}
	baseline := newSuiteSetup("a", core.ReportGroup, 0, study.Baseline)
	hidden := newSuiteSetup("a", core.ReportGroup, 0, study.Baseline)
	hidden.Overrides = map[string]string{core.HiddenSetting: "32"}
	mix := newSuiteSetup("a", core.ReportGroup, 0, "l1", "dropout")
	results := &study.Results{Runs: []study.Run{
		newRun("tuner", mix, newTrial(0, 3, 6), newTrial(0, 2, 4), newTrial(0, 1, 0.1)),
		newRun("tuner", baseline, newTrial(0, 3, 3), newTrial(0, 2, 2)),
		newRun("tuner", newSuiteSetup("a", core.ReportGroup, 1, "l1", "dropout"), newTrial(0, 1, 100)),
		newRun("random", baseline, newTrial(0, 1, 100)),
		newRun("tuner", hidden, newTrial(0, 1, 100)),
	}}
	if c := mustCompare(t, results).Tasks[0]; c.Loss != 4 || c.BaselineLoss != 2 {
		t.Errorf("the losses are %v and %v, expected 4 and 2", c.Loss, c.BaselineLoss)
	}
}

func TestCompareRejectsSeveralCandidates(t *testing.T) {
	grids := slices.Concat(newComparisonGrids("a", core.ReportGroup, "l1", 1), newComparisonGrids("a", core.ReportGroup, "mixup", 1))
	if _, err := Compare(&study.Results{Grids: grids}); err == nil {
		t.Error("two candidates give no error")
	}
}

func TestDivergenceIsALoss(t *testing.T) {
	grids := slices.Concat(newComparisonGrids("a", core.ReportGroup, "l1", 1, 1), newComparisonGrids("b", core.ReportGroup, "l1", 1, 1))
	for i, grid := range grids {
		if grid.Setup.Problem == "a" && grid.Setup.Regularizers[0].Name == "l1" {
			grids[i].Trials = []core.Trial{{Observation: core.Diverged(1)}}
		}
	}
	results := &study.Results{Grids: grids}
	assertRenders(t, Analyze(results), "| l1 | +Inf | 0 / 1 / 1 |")

	r := mustCompare(t, results)
	if !math.IsInf(r.Overall.Ratio.Value, 1) {
		t.Errorf("the mean ratio is %v", r.Overall.Ratio.Value)
	}
	if text, err := r.Format(); err != nil || !strings.Contains(text, "0 wins, 1 tie, 1 loss; mean ratio +Inf") {
		t.Errorf("the error is %v, and the text is:\n%s", err, text)
	}
	if plot, err := r.Plot(); err != nil || strings.Contains(plot.RenderSVG(), "NaN") {
		t.Errorf("the forest plot has NaN, or the error %v", err)
	}
}

func TestWinIsShownWithTheDevelopmentRatio(t *testing.T) {
	r := Analyze(&study.Results{Grids: slices.Concat(
		newComparisonGrids("a", core.DevelopmentGroup, "l1", 2),
		newComparisonGrids("b", core.ReportGroup, "l1", 0.80),
		newComparisonGrids("c", core.ReportGroup, "l1", 0.81))})
	f := r.Scoreboard.Classify("")
	if f.CandidateCount != 1 || len(f.Better) != 1 || len(f.Worse) != 0 || !slices.Equal(f.RangeLimited, []string{"l1"}) {
		t.Errorf("the findings are %+v", f)
	}
	assertRenders(t, r, "2.000")
}
