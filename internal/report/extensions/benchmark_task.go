package extensions

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/stats"
)

const (
	// candidateTuner is the tuner that the benchmark measures. Its ablations have it as a prefix.
	candidateTuner = "tunereg-plus"
	// ablationTuner is the candidate without features.
	ablationTuner = candidateTuner + "-featureless"
	// candidateStep is the step whose mean validation loss a baseline has to match.
	candidateStep = 10
	// baselineStep is the step whose test loss is compared with the candidate's at candidateStep.
	baselineStep = 40
)

// A benchmarkTask holds the runs of all tuners on one task, in one space.
type benchmarkTask struct {
	stats.Comparison
	Space           string
	family, dataSet string
	// matches has one for each tuner, the candidate included. It is empty if the candidate
	// has fewer than candidateStep steps.
	matches []match
}

// A match compares a tuner with the candidate on one task, over their paired runs.
type match struct {
	taskName, dataSet, tuner string
	runCount, budget         int
	// target is the candidate's mean best validation loss at candidateStep.
	target float64
	// stepCount is the number of trainings that the tuner's mean needs to match the target.
	// If it never does, stepCount is the budget and the match is censored.
	stepCount int
	censored  bool
	// candidateTestLoss is at candidateStep, and testLoss at baselineStep. Both are NaN if either is unknown.
	candidateTestLoss, testLoss float64
}

func (m match) computeStepRatio() float64 { return float64(m.stepCount) / candidateStep }

func (m match) computeTestRatio() float64 { return m.candidateTestLoss / m.testLoss }

func listBenchmarkTasks(results *study.Results, collection string) []benchmarkTask {
	newCase := func(s *study.Setup) stats.Case { return stats.NewRunCase(omitOverrides(s)) }
	var tasks []benchmarkTask
	for _, records := range groupByTask(slices.DeleteFunc(listRecords(results, collection, newCase), record.isGrid)) {
		spaces := stats.GroupBy(records, func(r record) string { return r.Space })
		tasks = append(tasks, stats.Map(spaces, newBenchmarkTask)...)
	}
	families := []string{"linear", "hidden", "trees", "networks", "regressions"}
	slices.SortFunc(tasks, func(a, b benchmarkTask) int {
		return cmp.Or(
			stats.CompareNames(families, a.family, b.family),
			a.Compare(b.Case),
			stats.CompareNames(paper.Spaces, a.Space, b.Space))
	})
	return tasks
}

func newBenchmarkTask(records []record) benchmarkTask {
	runs := stats.Map(selectPairedRecords(records), moveRepeatsToEnd)
	t := benchmarkTask{Comparison: stats.NewComparison(records[0].Case, runs), Space: records[0].Space}
	t.family, t.dataSet = study.SplitTaskName(t.Problem)
	slices.SortFunc(t.Curves, func(a, b stats.Curve) int { return compareTuners(a.Tuner, b.Tuner) })
	if t.Curve(candidateTuner, t.Space).StepCount() < candidateStep {
		return t
	}
	for _, curve := range t.Curves {
		if m, paired := t.computeMatch(curve); paired {
			t.matches = append(t.matches, m)
		}
	}
	return t
}

// selectPairedRecords keeps the runs whose ID the candidate also has, or all if it has no runs.
func selectPairedRecords(records []record) []record {
	getID := func(r record) stats.RunID { return stats.RunID{Seed: r.Setup.Seed, Number: r.Number} }
	ids := stats.Map(stats.Filter(records, func(r record) bool { return r.Tuner == candidateTuner }), getID)
	return stats.Filter(records, func(r record) bool { return len(ids) == 0 || slices.Contains(ids, getID(r)) })
}

// moveRepeatsToEnd reorders a run, because a repeated λ costs no training.
func moveRepeatsToEnd(r record) study.Run {
	var unique, repeats []core.Trial
	seen := map[string]bool{}
	for _, trial := range r.Trials {
		key := fmt.Sprint(trial.Lambda)
		if seen[key] {
			repeats = append(repeats, trial)
		} else {
			unique = append(unique, trial)
		}
		seen[key] = true
	}
	r.Trials = slices.Concat(unique, repeats)
	return r.Run
}

func (t benchmarkTask) computeMatch(curve stats.Curve) (m match, paired bool) {
	candidate := t.Curve(candidateTuner, t.Space)
	candidateLosses, losses := stats.PairSamples(candidate.Sample, curve.Sample)
	if losses.RunCount() == 0 {
		return match{}, false
	}
	m = match{
		taskName:          t.Name(),
		dataSet:           t.dataSet,
		tuner:             curve.Tuner,
		runCount:          losses.RunCount(),
		budget:            losses.StepCount(),
		target:            candidateLosses.Means()[candidateStep-1],
		candidateTestLoss: math.NaN(),
		testLoss:          math.NaN(),
	}
	step := 1 // any loss matches an infinite target
	if !math.IsInf(m.target, 1) {
		step = stats.FindMatchingStep(losses.Means(), m.target, stats.TieTolerance)
	}
	m.stepCount, m.censored = min(step, m.budget), step > m.budget

	candidateLosses, losses = stats.PairSamples(
		candidate.ScoreStep(candidateStep, stats.TestLoss),
		curve.ScoreStep(baselineStep, stats.TestLoss))
	if losses.RunCount() > 0 {
		m.candidateTestLoss, m.testLoss = candidateLosses.Means()[0], losses.Means()[0]
	}
	return m, true
}

// Name labels the task, with its space unless that is the default.
func (t benchmarkTask) Name() string {
	if t.Space == paper.Informed {
		return t.Label()
	}
	return t.Label() + ", " + t.Space + " space"
}

// A stepTable holds each tuner's mean score at a few steps.
type stepTable struct {
	IsTestLoss bool
	Steps      []int
	// Means has a row for each of the task's Curves. It is NaN past the end of a curve.
	Means [][]float64
}

// TabulateSteps returns the validation losses, and the test losses if there are any. The
// steps are those around TuneReg's jump, the powers of two from 8, and the last.
func (t benchmarkTask) TabulateSteps() []stepTable {
	last := t.StepCount()
	steps := []int{min(t.JumpStep()-1, last), min(t.JumpStep(), last), last}
	for step := 8; step < last; step *= 2 {
		steps = append(steps, step)
	}
	steps = slices.Compact(slices.Sorted(slices.Values(steps)))

	tabulate := func(score stats.Score) [][]float64 {
		return stats.Map(t.Curves, func(curve stats.Curve) []float64 {
			means := curve.Rescore(score).Means()
			return stats.Map(steps, func(step int) float64 { return getAtStep(means, step) })
		})
	}
	tables := []stepTable{{Steps: steps, Means: tabulate(stats.ValidationLoss)}}
	if _, measured := t.Curves[0].Runs[0].Best().Metrics[core.TestLossMetric]; measured {
		tables = append(tables, stepTable{IsTestLoss: true, Steps: steps, Means: tabulate(stats.TestLoss)})
	}
	return tables
}

// getAtStep returns a curve's value at a step, counted from 1, or NaN past its end.
func getAtStep(values []float64, step int) float64 {
	if step > len(values) {
		return math.NaN()
	}
	return values[step-1]
}

// isBaseline is false for the candidate and its ablations.
func isBaseline(tuner string) bool { return !strings.HasPrefix(tuner, candidateTuner) }

// compareTuners sorts by name, the baselines first.
func compareTuners(a, b string) int {
	switch {
	case isBaseline(a) == isBaseline(b):
		return cmp.Compare(a, b)
	case isBaseline(a):
		return -1
	default:
		return 1
	}
}
