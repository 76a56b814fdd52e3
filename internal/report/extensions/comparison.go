package extensions

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/stats"
)

const (
	// outcomeTolerance is the relative difference of test losses up to which a task is a tie.
	outcomeTolerance = 0.01
	// linearModel names the model without settings in CSV files.
	linearModel = "linear"
)

// A comparison holds the test losses of some regularizers, tuned together, and those of L2
// under the same tuner.
type comparison struct {
	candidate
	// Title is the candidate's label.
	Title string
	// Tasks is sorted by partition and name.
	Tasks            []taskComparison
	regularizerCount int
}

// A candidate is a set of regularizers on one model, under one tuner.
type candidate struct {
	model, tuner string
	// regularizers lists their names, and then their own settings.
	regularizers string
}

func identifyCandidate(r record) candidate {
	_, settings := splitOverrides(r.Setup)
	names := stats.Map(r.Setup.Regularizers, func(r core.Regularizer) string { return r.Name })
	return candidate{model: r.Custom, tuner: r.Tuner, regularizers: strings.Join(append(names, settings...), " ")}
}

func (c candidate) isBaseline() bool { return c.regularizers == study.Baseline }

// A recordPair holds a candidate's trials and L2's, on the same split.
type recordPair struct{ candidate, baseline record }

// countTrials returns the number of trials that both have. Later ones are ignored.
func (p recordPair) countTrials() int { return min(len(p.candidate.Trials), len(p.baseline.Trials)) }

// listComparisons sorts by model, and then single regularizers before mixes. It includes
// the comparisons of L2 with itself.
func listComparisons(results *study.Results) []comparison {
	type splitKey struct {
		task
		tuner string
		seed  uint64
	}
	getKey := func(r record) splitKey { return splitKey{task: r.task, tuner: r.Tuner, seed: r.Setup.Seed} }
	records := listRecords(results, study.Compare, newSuiteCase)
	baselines := map[splitKey]record{}
	for _, r := range records {
		if identifyCandidate(r).isBaseline() {
			baselines[getKey(r)] = r
		}
	}
	var pairs []recordPair
	for _, r := range records {
		if baseline, found := baselines[getKey(r)]; found {
			pairs = append(pairs, recordPair{candidate: r, baseline: baseline})
		}
	}

	groups := stats.GroupBy(pairs, func(p recordPair) candidate { return identifyCandidate(p.candidate) })
	comparisons := stats.Map(groups, newComparison)
	slices.SortFunc(comparisons, func(a, b comparison) int {
		return cmp.Or(
			cmp.Compare(a.model, b.model),
			cmp.Compare(a.regularizerCount, b.regularizerCount),
			cmp.Compare(a.regularizers, b.regularizers),
			cmp.Compare(a.tuner, b.tuner))
	})
	return comparisons
}

func newComparison(pairs []recordPair) comparison {
	first := pairs[0].candidate
	tasks := stats.Map(stats.GroupBy(pairs, func(p recordPair) task { return p.candidate.task }), newTaskComparison)
	slices.SortFunc(tasks, func(a, b taskComparison) int { return compareTasks(partitions, a.task, b.task) })
	return comparison{
		candidate:        identifyCandidate(first),
		Title:            formatCandidate(first),
		Tasks:            tasks,
		regularizerCount: len(first.Setup.Regularizers),
	}
}

func formatCandidate(r record) string {
	const maxTitleCount = 4
	titles := stats.Map(r.Setup.Regularizers, func(r core.Regularizer) string { return cmp.Or(r.Title, r.Name) })
	label := strings.Join(titles, " + ")
	if len(titles) > maxTitleCount {
		label = fmt.Sprint("Mix of ", len(titles))
	}
	if _, settings := splitOverrides(r.Setup); settings != nil {
		label += " (" + strings.Join(settings, ", ") + ")"
	}
	if !r.isGrid() {
		label += " by " + r.Tuner
	}
	return label
}

// A taskComparison is a comparison on one task.
type taskComparison struct {
	task
	// Loss and BaselineLoss are mean test losses over the splits.
	Loss, BaselineLoss float64
	// Ratio is Loss/BaselineLoss, with an interval over the splits.
	Ratio stats.Estimate
	// trialCounts holds a value for each split.
	trialCounts []int
	// minLambdaCount and maxLambdaCount count the grids whose best λ is an end of the range.
	minLambdaCount, maxLambdaCount int
}

func newTaskComparison(pairs []recordPair) taskComparison {
	slices.SortFunc(pairs, func(a, b recordPair) int { return cmp.Compare(a.candidate.Setup.Seed, b.candidate.Setup.Seed) })
	t := taskComparison{task: pairs[0].candidate.task, trialCounts: stats.Map(pairs, recordPair.countTrials)}
	var logRatios []float64
	for _, p := range pairs {
		loss := p.candidate.truncate(p.countTrials()).scoreBest(stats.TestLoss)
		baselineLoss := p.baseline.truncate(p.countTrials()).scoreBest(stats.TestLoss)
		t.Loss += loss / float64(len(pairs))
		t.BaselineLoss += baselineLoss / float64(len(pairs))
		logRatios = append(logRatios, math.Log(loss/baselineLoss))

		if p.candidate.isGrid() {
			switch p.candidate.findBestIndex() {
			case 0:
				t.minLambdaCount++
			case len(p.candidate.Trials) - 1:
				t.maxLambdaCount++
			}
		}
	}
	t.Ratio = estimateRatio(t.Loss/t.BaselineLoss, logRatios)
	return t
}

// The outcomes of a candidate on a task.
const (
	outcomeWin  = "win"
	outcomeTie  = "tie"
	outcomeLoss = "loss"
)

// Outcome is a tie if the interval includes 1, or if the ratio is within outcomeTolerance of 1.
func (t taskComparison) Outcome() string {
	switch {
	case t.Ratio.Low <= 1 && 1 <= t.Ratio.High:
		return outcomeTie
	case t.Ratio.Value < 1-outcomeTolerance:
		return outcomeWin
	case t.Ratio.Value > 1+outcomeTolerance:
		return outcomeLoss
	default:
		return outcomeTie
	}
}

// A comparisonSummary aggregates some taskComparisons.
type comparisonSummary struct {
	// Label names the tasks.
	Label                         string
	Tasks                         []taskComparison
	WinCount, TieCount, LossCount int
	// Ratio is the geometric mean of the tasks' ratios, with an interval over the tasks.
	Ratio stats.Estimate
	// SplitCounts holds a value for each task, and TrialCounts one for each split.
	SplitCounts, TrialCounts []int
	// MinLambdaCount and MaxLambdaCount are sums over the tasks.
	MinLambdaCount, MaxLambdaCount int
}

func summarizeTasks(label string, tasks []taskComparison) comparisonSummary {
	s := comparisonSummary{Label: label, Tasks: tasks}
	outcomeCounts := map[string]int{}
	var logRatios []float64
	for _, t := range tasks {
		outcomeCounts[t.Outcome()]++
		logRatios = append(logRatios, math.Log(t.Ratio.Value))
		s.SplitCounts = append(s.SplitCounts, len(t.trialCounts))
		s.TrialCounts = append(s.TrialCounts, t.trialCounts...)
		s.MinLambdaCount += t.minLambdaCount
		s.MaxLambdaCount += t.maxLambdaCount
	}
	s.WinCount, s.TieCount, s.LossCount = outcomeCounts[outcomeWin], outcomeCounts[outcomeTie], outcomeCounts[outcomeLoss]
	s.Ratio = estimateRatio(math.Exp(stat.Mean(logRatios, nil)), logRatios)
	return s
}

// Summarize aggregates the tasks of one partition, of which there may be none.
func (c comparison) Summarize(partition string) comparisonSummary {
	tasks := stats.Filter(c.Tasks, func(t taskComparison) bool { return t.Partition == partition })
	return summarizeTasks(formatPartition(partition), tasks)
}

func (c comparison) listPartitions() []string {
	return listDistinct(c.Tasks, func(t taskComparison) string { return t.Partition })
}
