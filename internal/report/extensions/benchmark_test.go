package extensions

import (
	"math"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/fixture"
)

const testBudget = 80

// newStepRuns returns two runs whose losses are 2 before dropStep, and 1 from then on.
func newStepRuns(problem, tuner string, dropStep int) []study.Run {
	runs := fixture.NewRuns(fixture.NewSetup(problem, 1), tuner, paper.Informed, 2, testBudget, func(_, step int) float64 {
		if step < dropStep {
			return 2
		}
		return 1
	})
	for _, run := range runs {
		for i, trial := range run.Trials {
			run.Trials[i] = newTrial(float64(i), trial.ValidationLoss, trial.ValidationLoss)
		}
	}
	return fixture.SetCollection(study.Benchmark, runs)
}

// newBenchmarkRuns drops the candidate's loss at candidateStep, and each other tuner's at its
// step for that problem.
func newBenchmarkRuns(problems []string, dropSteps map[string][]int) []study.Run {
	var runs []study.Run
	for i, problem := range problems {
		runs = append(runs, newStepRuns(problem, candidateTuner, candidateStep)...)
		for tuner, steps := range dropSteps {
			runs = append(runs, newStepRuns(problem, tuner, steps[i])...)
		}
	}
	return runs
}

func analyzeRuns(runs ...[]study.Run) *Report {
	return Analyze(&study.Results{Runs: slices.Concat(runs...)})
}

func getOverall(r *Report) taskGroup { return r.Benchmarks.Collections[0].Overall }

func TestBestBaselineHasTheMinimumGeometricMean(t *testing.T) {
	r := analyzeRuns(newBenchmarkRuns([]string{"linear-a", "linear-b", "trees-c", "trees-d"}, map[string][]int{
		"constant":    {30, 30, 30, 30},
		"variable":    {5, 20, 20, testBudget + 1},
		ablationTuner: {1, 1, 1, 1},
	}))
	overall := getOverall(r)
	best := overall.Best
	if best.Tuner != "variable" || best.CensoredCount != 1 || !slices.Equal(best.FasterTasks, []string{"linear-a"}) {
		t.Errorf("the best baseline is %+v", best)
	}
	assertClose(t, "the best ratio", overall.Best.StepRatio.Value, 2)
	assertClose(t, "the ratio in hindsight", overall.Hindsight.StepRatio.Value, math.Pow(0.5*2*2*3, 0.25))
	assertClose(t, "the ablation's ratio", overall.FindAblation().StepRatio.Value, 0.1)
	assertRenders(t, r, "| All (4) | variable | ≥ 2.00 (", "| Trees (2) | constant | 3.00 (3.00 to 3.00) | 0 |")

	for name, expected := range map[string]int{"beyond.csv": 4 * 4, "beyond-summary.csv": 3 * 5} {
		if rowCount := len(r.Sheets()[name].Rows); rowCount != expected {
			t.Errorf("%s has %d rows, expected %d", name, rowCount, expected)
		}
	}
}

func TestStepCountToMatchTheCandidate(t *testing.T) {
	for name, c := range map[string]struct {
		edit     func(candidate, baseline []core.Trial)
		expected int
	}{
		"equal":             {expected: 30, edit: func(_, _ []core.Trial) {}},
		"within tolerance":  {expected: 20, edit: func(_, baseline []core.Trial) { baseline[19].ValidationLoss = 1.0009 }},
		"outside tolerance": {expected: 30, edit: func(_, baseline []core.Trial) { baseline[19].ValidationLoss = 1.0011 }},
		"later improvement": {expected: 30, edit: func(candidate, _ []core.Trial) { candidate[10].ValidationLoss = 0.5 }},
		"repeated λ":        {expected: 29, edit: func(_, baseline []core.Trial) { baseline[5] = baseline[4] }},
		"diverged candidate": {expected: 1, edit: func(candidate, _ []core.Trial) {
			for i := range candidateStep {
				candidate[i].ValidationLoss = math.NaN()
			}
		}},
	} {
		candidate, baseline := newStepRuns("a", candidateTuner, 3), newStepRuns("a", "baseline", 30)
		for i := range candidate {
			c.edit(candidate[i].Trials, baseline[i].Trials)
		}
		if m := getOverall(analyzeRuns(candidate, baseline)).Tasks[0].matches[0]; m.stepCount != c.expected {
			t.Errorf("%s: %s needs %d steps, expected %d", name, m.tuner, m.stepCount, c.expected)
		}
	}
}

func TestTestExcessComparesStep10WithStep40(t *testing.T) {
	candidate := newStepRuns("a", candidateTuner, 5)
	for _, run := range candidate {
		run.Trials[4].Metrics[core.TestLossMetric] = 1.03
	}
	r := analyzeRuns(candidate, newStepRuns("a", "baseline", baselineStep))
	assertClose(t, "the test excess", getOverall(r).Best.TestExcess().Value, 0.03)
}

func TestShortRunsAreCensoredAtTheirBudget(t *testing.T) {
	runs := newBenchmarkRuns([]string{"linear-a", "linear-b"}, map[string][]int{"baseline": {30, 30}})
	for i := range runs {
		runs[i].Trials = runs[i].Trials[:20]
	}
	assertRenders(t, analyzeRuns(runs), "| baseline | ≥ 2.00 (2.00 to 2.00) | 2 | – | +100.0% | – |")
}

func TestIncompleteBenchmark(t *testing.T) {
	complete := newBenchmarkRuns([]string{"linear-a", "linear-b"}, map[string][]int{"baseline": {20, 20}})
	r := analyzeRuns(complete, newStepRuns("linear-a", "partial", 1))
	if g := getOverall(r); g.Best.Tuner != "baseline" || !slices.Equal(g.ListIncompleteTuners(), []string{"partial"}) {
		t.Errorf("the best is %s, and the incomplete tuners are %q", g.Best.Tuner, g.ListIncompleteTuners())
	}
	assertRenders(t, r, "tasks: partial.")
	assertRenders(t, analyzeRuns(newBenchmarkRuns([]string{"a"}, map[string][]int{ablationTuner: {20}})), "| 2.00 | 0 |")

	withoutCandidate := analyzeRuns(newStepRuns("linear-a", "baseline", 7))
	assertRenders(t, withoutCandidate, "needs runs of tunereg-plus")
	text, _ := withoutCandidate.FormatBenchmark()
	if !strings.Contains(strings.Join(strings.Fields(text), " "), "baseline 2 2.000 2.000 1.000") {
		t.Errorf("the losses at steps 5, 6 and 8 are not in:\n%s", text)
	}
}

func TestUnpairedRunsAreIgnored(t *testing.T) {
	paired := newBenchmarkRuns([]string{"linear-a"}, map[string][]int{"baseline": {20}})
	unpaired := newStepRuns("linear-a", "baseline", 1)[:1]
	unpaired[0].Number = 2
	actual, _ := analyzeRuns(paired, unpaired).FormatBenchmark()
	expected, err := analyzeRuns(paired).FormatBenchmark()
	if err != nil || actual != expected {
		t.Errorf("the error is %v, and the text is\n%s\nexpected\n%s", err, actual, expected)
	}
}

func TestCollectionsAreSeparate(t *testing.T) {
	runs := newBenchmarkRuns([]string{"linear-a"}, map[string][]int{"baseline": {20}})
	assertRenders(t, analyzeRuns(fixture.SetCollection(study.Practice, runs)), "support no claim", "beyond-practice-tasks.svg")

	legacy := analyzeRuns(fixture.SetCollection(study.Beyond, runs))
	assertRenders(t, legacy, " 4 runs")
	if count := len(legacy.Figures()) + len(legacy.Sheets()); count > 0 {
		t.Errorf("an earlier release's runs give %d figures and sheets", count)
	}
}
