package extensions

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"example.org/tunereg/internal/report/stats"
)

// A taskGroup aggregates the matches on some benchmark tasks.
type taskGroup struct {
	Name  string
	Tasks []benchmarkTask
	// Best is the baseline with the minimum StepRatio. It is nil if no baseline ran on every task.
	Best *tunerSummary
	// Hindsight takes the best baseline of each task. It is nil if a task has no baseline.
	Hindsight *tunerSummary
	// summaries has one for each tuner that ran on every task.
	summaries []*tunerSummary
}

// A tunerSummary aggregates one match on each task of a group.
type tunerSummary struct {
	Tuner string
	// StepRatio is the geometric mean of the tuner's step counts, divided by candidateStep.
	StepRatio stats.Estimate
	// testRatio is the geometric mean of the candidate's test loss over the tuner's.
	testRatio stats.Estimate
	// CensoredCount counts the censored matches. Any makes StepRatio a lower bound.
	CensoredCount int
	// FasterTasks names those on which the tuner needs fewer than candidateStep trainings.
	FasterTasks []string
}

func newTaskGroup(name string, tasks []benchmarkTask) taskGroup {
	g := taskGroup{Name: name, Tasks: tasks}
	for _, tuner := range listTuners(tasks) {
		if s := summarizeMatches(tuner, tasks, func(other string) bool { return other == tuner }); s != nil {
			g.summaries = append(g.summaries, s)
		}
	}
	if ranked := g.Rank(); len(ranked) > 0 && isBaseline(ranked[0].Tuner) {
		g.Best = ranked[0]
	}
	g.Hindsight = summarizeMatches("hindsight", tasks, isBaseline)
	return g
}

// summarizeMatches takes on each task the fastest of the tuners that accept selects. It
// returns nil if a task has none of them.
func summarizeMatches(name string, tasks []benchmarkTask, accept func(tuner string) bool) *tunerSummary {
	if len(tasks) == 0 {
		return nil
	}
	s := &tunerSummary{Tuner: name}
	var matches []match
	for _, t := range tasks {
		accepted := stats.Filter(t.matches, func(m match) bool { return accept(m.tuner) })
		if len(accepted) == 0 {
			return nil
		}
		fastest := slices.MinFunc(accepted, func(a, b match) int { return cmp.Compare(a.stepCount, b.stepCount) })
		matches = append(matches, fastest)
		if fastest.censored {
			s.CensoredCount++
		} else if fastest.stepCount < candidateStep {
			s.FasterTasks = append(s.FasterTasks, fastest.taskName)
		}
	}
	getDataSet := func(m match) string { return m.dataSet }
	s.StepRatio = estimateGeometricMean(matches, match.computeStepRatio, getDataSet)
	s.testRatio = estimateGeometricMean(matches, match.computeTestRatio, getDataSet)
	return s
}

// TestExcess returns the candidate's test loss at candidateStep relative to the tuner's at baselineStep.
func (s *tunerSummary) TestExcess() stats.Estimate {
	return transformEstimate(s.testRatio, func(ratio float64) float64 { return ratio - 1 })
}

// Rank returns the baselines by ascending StepRatio, and then the candidate and its ablations.
func (g taskGroup) Rank() []*tunerSummary {
	return slices.SortedStableFunc(slices.Values(g.summaries), func(a, b *tunerSummary) int {
		if isBaseline(a.Tuner) && isBaseline(b.Tuner) {
			return cmp.Compare(a.StepRatio.Value, b.StepRatio.Value)
		}
		return compareTuners(a.Tuner, b.Tuner)
	})
}

// FindAblation returns the summary of the candidate without features, or nil.
func (g taskGroup) FindAblation() *tunerSummary { return g.findSummary(ablationTuner) }

func (g taskGroup) findSummary(tuner string) *tunerSummary {
	for _, s := range g.summaries {
		if s.Tuner == tuner {
			return s
		}
	}
	return nil
}

// ListIncompleteTuners returns those that ran on only some of the tasks.
func (g taskGroup) ListIncompleteTuners() []string {
	return stats.Filter(listTuners(g.Tasks), func(tuner string) bool { return g.findSummary(tuner) == nil })
}

// HasSharedStart reports whether a baseline was given the candidate's first trials.
func (g taskGroup) HasSharedStart() bool {
	return slices.ContainsFunc(listTuners(g.Tasks), func(tuner string) bool { return strings.HasSuffix(tuner, "+start") })
}

// ComputeExcessAt returns one step of computeExcessCurve.
func (g taskGroup) ComputeExcessAt(tuner string, step int) float64 {
	return getAtStep(g.computeExcessCurve(tuner), step)
}

// computeExcessCurve returns the excess of a tuner's validation loss over the best of any trial,
// from the geometric mean over the tasks. It has a value for each step that the tuner took on
// every task, which is NaN until every run has a finite loss.
func (g taskGroup) computeExcessCurve(tuner string) []float64 {
	curves := stats.Map(g.Tasks, func(t benchmarkTask) []float64 {
		return t.Curve(tuner, t.Space).Rescore(t.ExcessScore()).Means()
	})
	means := make([]float64, slices.Min(stats.Map(curves, func(curve []float64) int { return len(curve) })))
	for step := range means {
		sum := 0.0
		for _, curve := range curves {
			sum += math.Log1p(curve[step])
		}
		means[step] = math.Expm1(sum / float64(len(curves)))
		if math.IsInf(sum, 0) {
			means[step] = math.NaN()
		}
	}
	return means
}

// listTuners returns those that ran on any of the tasks.
func listTuners(tasks []benchmarkTask) []string {
	var tuners []string
	for _, t := range tasks {
		tuners = append(tuners, stats.Map(t.Curves, func(c stats.Curve) string { return c.Tuner })...)
	}
	slices.SortFunc(tuners, compareTuners)
	return slices.Compact(tuners)
}

// groupTasks returns a group for each distinct name.
func groupTasks(tasks []benchmarkTask, getName func(benchmarkTask) string) []taskGroup {
	return stats.Map(stats.GroupBy(tasks, getName), func(members []benchmarkTask) taskGroup {
		return newTaskGroup(getName(members[0]), members)
	})
}

func getFamily(t benchmarkTask) string { return t.family }

// classifyParameters returns the name of a task's group in beyond-summary.csv.
func classifyParameters(t benchmarkTask) string {
	if len(t.Setup.Featureless) > 0 {
		return "with black-box parameters"
	}
	return "strengths only"
}
