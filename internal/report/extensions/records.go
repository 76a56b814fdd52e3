package extensions

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/stats"
)

// partitions lists those of the suite, in the order in which they are shown.
var partitions = []string{core.ReportGroup, core.DevelopmentGroup}

// A task is one problem under one model, whose settings are in Custom.
type task struct {
	stats.Case
	// Partition is core.Report, core.Development, or empty for a problem in neither.
	Partition string
}

// compareTasks sorts by model, then by partition in a given order, then by problem.
func compareTasks(partitionOrder []string, a, b task) int {
	return cmp.Or(
		cmp.Compare(a.Custom, b.Custom),
		stats.CompareNames(partitionOrder, a.Partition, b.Partition),
		a.Compare(b.Case))
}

// A record is one row of the table that every section reads: the trials of one method on
// one task and seed, indexed by step. A grid is a run whose tuner is study.GridSearch.
type record struct {
	task
	study.Run
	// regularizer is the one that a grid varies. It is empty for any other tuner.
	regularizer string
}

// listRecords returns the grids and runs of a collection that have trials. newCase
// decides which settings of a setup belong to the model.
func listRecords(results *study.Results, collection string, newCase func(*study.Setup) stats.Case) []record {
	results = results.FilterByCollection(collection)
	var records []record
	add := func(run study.Run, regularizer string) {
		if len(run.Trials) > 0 {
			t := task{Case: newCase(run.Setup), Partition: findPartition(run.Setup)}
			records = append(records, record{task: t, Run: run, regularizer: regularizer})
		}
	}
	for _, grid := range results.Grids {
		add(study.Run{Setup: grid.Setup, Tuner: study.GridSearch, Trials: grid.Trials}, grid.Regularizer)
	}
	for _, run := range results.Runs {
		add(run, "")
	}
	return records
}

func (r record) isGrid() bool { return r.Tuner == study.GridSearch }

// truncate returns the record of the first steps.
func (r record) truncate(stepCount int) record {
	r.Trials = r.Trials[:stepCount]
	return r
}

// findBestIndex returns the index of the minimum validation loss, or −1 if every training diverged.
func (r record) findBestIndex() int { return core.History(r.Trials).Best() }

// scoreBest scores the trial with the minimum validation loss. It returns +Inf if every
// training diverged, so that divergence counts against a method.
func (r record) scoreBest(score stats.Score) float64 {
	best := r.findBestIndex()
	if best < 0 {
		return math.Inf(1)
	}
	return score(r.Setup.Seed, r.Trials[best])
}

func groupByTask(records []record) [][]record {
	return stats.GroupBy(records, func(r record) task { return r.task })
}

func groupBySeed(records []record) [][]record {
	return stats.GroupBy(records, func(r record) uint64 { return r.Setup.Seed })
}

// listDistinct returns the distinct keys of some items, in order of first appearance.
func listDistinct[T any, K comparable](items []T, key func(T) K) []K {
	return stats.Map(stats.GroupBy(items, key), func(group []T) K { return key(group[0]) })
}

// listPartitions returns the partitions that some tasks are in, the report partition first.
func listPartitions(tasks []task) []string {
	names := listDistinct(tasks, func(t task) string { return t.Partition })
	slices.SortFunc(names, func(a, b string) int { return stats.CompareNames(partitions, a, b) })
	return names
}

func findPartition(s *study.Setup) string {
	for _, partition := range partitions {
		if slices.Contains(s.Groups, partition) {
			return partition
		}
	}
	return ""
}

// newSuiteCase identifies a table of the suite by the settings that all regularizers share.
func newSuiteCase(s *study.Setup) stats.Case {
	modelSettings, _ := splitOverrides(s)
	return stats.Case{Problem: s.Problem, Custom: strings.Join(modelSettings, ", ")}
}

// splitOverrides separates the model's settings from those of a regularizer, such as "dropout.p".
func splitOverrides(s *study.Setup) (modelSettings, regularizerSettings []string) {
	for _, key := range slices.Sorted(maps.Keys(s.Overrides)) {
		setting := key + "=" + s.Overrides[key]
		switch {
		case setting == study.CompareFloor:
		case strings.Contains(key, "."):
			regularizerSettings = append(regularizerSettings, setting)
		default:
			modelSettings = append(modelSettings, setting)
		}
	}
	return modelSettings, regularizerSettings
}

// omitOverrides copies a setup without the overrides that a command adds by itself: the
// default test set, and the given keys.
func omitOverrides(s *study.Setup, keys ...string) *study.Setup {
	setup := *s
	setup.Overrides = maps.Clone(s.Overrides)
	maps.DeleteFunc(setup.Overrides, func(key, value string) bool {
		return slices.Contains(keys, key) || key == core.TestFractionSetting && value == study.DefaultTestFraction
	})
	return &setup
}
