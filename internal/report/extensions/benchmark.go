package extensions

import (
	"slices"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// allTasks names the group of every task.
const allTasks = "all"

// benchmarks is the Section that compares tunereg-plus with other tuners. docs/benchmarks.md
// defines the measure.
type benchmarks struct {
	// Collections holds the held-out and the practice benchmark, if they have runs.
	Collections []benchmark
	// LegacyCount counts the runs and grids of an earlier release's benchmark.
	LegacyCount int
}

// A benchmark is the runs of one collection.
type benchmark struct {
	collection string
	Tasks      []benchmarkTask
	// Overall holds the tasks on which the candidate has a match with another tuner.
	Overall taskGroup
	// Groups holds Overall, its families, and its tasks with and without black-box parameters.
	Groups []taskGroup
	// RunCounts and Budgets hold a value for each task and tuner.
	RunCounts, Budgets []int
	DataSetCount       int
}

func newBenchmarks(results *study.Results) benchmarks {
	legacy := results.FilterByCollection(study.Beyond)
	all := benchmarks{LegacyCount: len(legacy.Runs) + len(legacy.Grids)}
	for _, collection := range []string{study.Benchmark, study.Practice} {
		if tasks := listBenchmarkTasks(results, collection); len(tasks) > 0 {
			all.Collections = append(all.Collections, newBenchmark(collection, tasks))
		}
	}
	return all
}

func newBenchmark(collection string, tasks []benchmarkTask) benchmark {
	compared := stats.Filter(tasks, func(t benchmarkTask) bool { return len(t.matches) > 1 })
	b := benchmark{
		collection:   collection,
		Tasks:        tasks,
		Overall:      newTaskGroup(allTasks, compared),
		DataSetCount: len(listDistinct(tasks, func(t benchmarkTask) string { return t.dataSet })),
	}
	b.Groups = append([]taskGroup{b.Overall}, groupTasks(compared, getFamily)...)
	if groups := groupTasks(compared, classifyParameters); len(groups) > 1 {
		b.Groups = append(b.Groups, groups...)
	}
	for _, t := range tasks {
		b.RunCounts = append(b.RunCounts, stats.Map(t.Curves, stats.Curve.RunCount)...)
		b.Budgets = append(b.Budgets, stats.Map(t.Curves, stats.Curve.StepCount)...)
	}
	return b
}

// IsHeldOut reports whether the tasks are the fixed ones that did not shape the candidate.
func (b benchmark) IsHeldOut() bool { return b.collection == study.Benchmark }

// ListGroupsWithBaseline returns the Groups that have a best baseline.
func (b benchmark) ListGroupsWithBaseline() []taskGroup {
	return stats.Filter(b.Groups, func(g taskGroup) bool { return g.Best != nil })
}

func (all benchmarks) IsEmpty() bool { return len(all.Collections) == 0 && all.LegacyCount == 0 }

func (all benchmarks) Figures() []render.Figure {
	var figures []render.Figure
	for _, b := range all.Collections {
		figures = append(figures, b.PlotCurves())
		if len(b.Overall.Tasks) > 0 {
			figures = append(figures, b.PlotStepCounts())
		}
	}
	return figures
}

func (all benchmarks) Sheets() map[string]*sheet.Table {
	matches := sheet.New("collection,problem,space,family,table,parameters,black_box,tuner,runs,budget," +
		"our_validation_loss,trainings_needed,censored,our_test_loss,its_test_loss,custom")
	summaries := sheet.New("collection,group,tasks,tuner,ratio,ratio_low,ratio_high,censored,lost," +
		"test_ratio,test_ratio_low,test_ratio_high")
	for _, b := range all.Collections {
		b.addMatches(matches)
		b.addSummaries(summaries)
	}
	return map[string]*sheet.Table{"beyond.csv": matches, "beyond-summary.csv": summaries}
}

func (b benchmark) addMatches(output *sheet.Table) {
	for _, t := range b.Tasks {
		for _, m := range t.matches {
			output.AddRow(b.collection, t.Problem, t.Space, t.family, t.dataSet,
				len(t.Setup.Regularizers), len(t.Setup.Featureless), m.tuner, m.runCount, m.budget,
				m.target, m.stepCount, m.censored, m.candidateTestLoss, m.testLoss, t.Custom)
		}
	}
}

func (b benchmark) addSummaries(output *sheet.Table) {
	for _, g := range b.Groups {
		for _, s := range append(slices.Clone(g.summaries), g.Hindsight) {
			if s != nil {
				output.AddRow(b.collection, g.Name, len(g.Tasks), s.Tuner,
					s.StepRatio.Value, s.StepRatio.Low, s.StepRatio.High, s.CensoredCount, len(s.FasterTasks),
					s.testRatio.Value, s.testRatio.Low, s.testRatio.High)
			}
		}
	}
}
