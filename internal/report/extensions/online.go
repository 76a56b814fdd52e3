package extensions

import (
	"cmp"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/onlinerule"
	"example.org/tunereg/internal/report/stats"
)

// The methods that come from the grid of fixed strengths: its first point, λ = 0, and its best.
const (
	noPenalty = "none"
	bestFixed = "grid"
)

// onlineMethods lists those that are compared with bestFixed, the gap rule first.
var onlineMethods = slices.Concat(onlinerule.Names, []string{noPenalty})

// onlineTuning is the Section that compares the rules which adjust λ within one training.
type onlineTuning struct {
	// Groups is sorted by model. Under each, single problems precede the partitions.
	Groups  []onlineGroup
	Methods []string
	// SplitCounts holds a value for each task.
	SplitCounts []int
	// GridSize and MaxLambda describe the grid of fixed strengths.
	GridSize  int
	MaxLambda float64
	// MaxLambdaGrids counts the grids whose best λ is their last.
	MaxLambdaGrids proportion
	tasks          []onlineTask
}

// An onlineTask holds, for each split, the record of each method.
type onlineTask struct {
	task
	splits []map[string]record
}

// An onlineGroup is one partition of the suite, or one problem outside it, under one model.
type onlineGroup []onlineTask

func newOnlineTuning(results *study.Results) onlineTuning {
	o := onlineTuning{Methods: onlineMethods}
	newCase := func(s *study.Setup) stats.Case { return stats.NewCase(omitOverrides(s, onlinerule.Setting)) }
	for _, records := range groupByTask(listRecords(results, study.Online, newCase)) {
		// A split needs every method, so that the comparisons are paired.
		isComplete := func(split map[string]record) bool { return len(split) == len(onlineMethods)+1 }
		if splits := stats.Filter(stats.Map(groupBySeed(records), indexByMethod), isComplete); len(splits) > 0 {
			o.tasks = append(o.tasks, onlineTask{task: records[0].task, splits: splits})
		}
	}
	slices.SortFunc(o.tasks, func(a, b onlineTask) int { return compareTasks([]string{"", core.ReportGroup}, a.task, b.task) })

	for _, t := range o.tasks {
		o.SplitCounts = append(o.SplitCounts, len(t.splits))
		for _, split := range t.splits {
			grid := split[bestFixed]
			o.GridSize = len(grid.Trials)
			o.MaxLambda = grid.Trials[o.GridSize-1].Lambda[0]
			o.MaxLambdaGrids.Total++
			if grid.findBestIndex() == o.GridSize-1 {
				o.MaxLambdaGrids.Count++
			}
		}
	}
	getGroupKey := func(t onlineTask) [2]string { return [2]string{t.Custom, cmp.Or(t.Partition, "problem "+t.Problem)} }
	for _, group := range stats.GroupBy(o.tasks, getGroupKey) {
		o.Groups = append(o.Groups, group)
	}
	return o
}

// indexByMethod keys the records of one split by their method.
func indexByMethod(records []record) map[string]record {
	split := map[string]record{}
	for _, r := range records {
		if rule := r.Setup.Settings[onlinerule.Setting]; rule != "" {
			split[rule] = r.truncate(1)
		} else {
			split[noPenalty] = r.truncate(1)
			split[bestFixed] = r
		}
	}
	return split
}

// computeMeanLoss averages a method's score over the splits.
func (t onlineTask) computeMeanLoss(method string, score stats.Score) float64 {
	sum := 0.0
	for _, split := range t.splits {
		sum += split[method].scoreBest(score)
	}
	return sum / float64(len(t.splits))
}

// computeExcess returns the excess of a method's mean score over that of a reference method.
func (t onlineTask) computeExcess(method, reference string, score stats.Score) float64 {
	return stats.ComputeExcess(t.computeMeanLoss(method, score), t.computeMeanLoss(reference, score))
}

// computeMedianLambda returns the median over the splits of a method's final λ.
func (t onlineTask) computeMedianLambda(method string) float64 {
	return computeMedian(t.splits, func(split map[string]record) float64 {
		trial := split[method].Trials[max(0, split[method].findBestIndex())]
		if lambda, adjusted := trial.Metrics[onlinerule.LastLambda]; adjusted {
			return lambda
		}
		return trial.Lambda[0]
	})
}

func (g onlineGroup) listExcesses(method, reference string, score stats.Score) []float64 {
	return stats.Map(g, func(t onlineTask) float64 { return t.computeExcess(method, reference, score) })
}

// EstimateTestExcess returns the median over the tasks of a method's excess over the best fixed strength.
func (g onlineGroup) EstimateTestExcess(method string) stats.Estimate {
	return estimateMedian(g.listExcesses(method, bestFixed, stats.TestLoss))
}

// EstimateValidationExcess is EstimateTestExcess for the validation loss.
func (g onlineGroup) EstimateValidationExcess(method string) stats.Estimate {
	return estimateMedian(g.listExcesses(method, bestFixed, stats.ValidationLoss))
}

// A methodComparison holds the gap rule's test loss relative to another method's.
type methodComparison struct {
	Method string
	// Excess is the median over the tasks.
	Excess stats.Estimate
	// LowerCount counts the tasks on which the gap rule's loss is lower.
	LowerCount int
}

// CompareMethods compares the gap rule with each other method.
func (g onlineGroup) CompareMethods() []methodComparison {
	return stats.Map(onlineMethods[1:], func(method string) methodComparison {
		excesses := g.listExcesses(onlinerule.Gap, method, stats.TestLoss)
		lower := stats.Filter(excesses, func(excess float64) bool { return excess < 0 })
		return methodComparison{Method: method, Excess: estimateMedian(excesses), LowerCount: len(lower)}
	})
}

// ListMultiTaskGroups returns the Groups that have several tasks.
func (o onlineTuning) ListMultiTaskGroups() []onlineGroup {
	return stats.Filter(o.Groups, func(g onlineGroup) bool { return len(g) > 1 })
}

func (o onlineTuning) IsEmpty() bool { return len(o.tasks) == 0 }
