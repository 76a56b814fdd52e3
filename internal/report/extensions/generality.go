package extensions

import (
	"cmp"
	"slices"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// generality is the Section that tests the paper's claims on each table of the suite.
type generality struct {
	// Models and Partitions list those that have a task.
	Models, Partitions []string
	// RunCounts and SplitCounts hold a value for each task.
	RunCounts, SplitCounts []int
	replications           []replication
}

// A replication holds the paper's experiments on one task.
type replication struct {
	task
	splits []replicationSplit
}

// A replicationSplit holds Table 1 and the first steps of Figure 3 on one seed.
type replicationSplit struct {
	table  stats.Table
	curves stats.Comparison
	// bestLoss is the minimum validation loss of any run or grid.
	bestLoss float64
}

func newGenerality(results *study.Results) generality {
	var g generality
	for _, records := range groupByTask(listRecords(results, study.Generality, newSuiteCase)) {
		r := replication{task: records[0].task}
		for _, seedRecords := range groupBySeed(records) {
			if split, complete := newReplicationSplit(seedRecords); complete {
				r.splits = append(r.splits, split)
			}
		}
		if len(r.splits) > 0 {
			g.replications = append(g.replications, r)
			g.RunCounts = append(g.RunCounts, r.splits[0].curves.Curves[0].RunCount())
			g.SplitCounts = append(g.SplitCounts, len(r.splits))
		}
	}
	slices.SortFunc(g.replications, func(a, b replication) int { return compareTasks(partitions, a.task, b.task) })
	g.Models = listDistinct(g.replications, func(r replication) string { return r.Custom })
	g.Partitions = listPartitions(stats.Map(g.replications, func(r replication) task { return r.task }))
	return g
}

// newReplicationSplit reports false unless the records hold runs, and a grid for each regularizer.
func newReplicationSplit(records []record) (split replicationSplit, complete bool) {
	var grids []study.Grid
	var runs []study.Run
	for _, r := range records {
		if r.isGrid() {
			grids = append(grids, study.Grid{Setup: r.Setup, Regularizer: r.regularizer, Trials: r.Trials})
		} else {
			runs = append(runs, r.Run)
		}
	}
	if len(runs) == 0 || len(grids) < max(1, len(records[0].Setup.Regularizers)) {
		return replicationSplit{}, false
	}
	return replicationSplit{
		table:    stats.NewTables(grids, readings.Reading{})[0],
		curves:   stats.NewComparison(records[0].Case, runs),
		bestLoss: slices.Min(stats.Map(records, func(r record) float64 { return r.scoreBest(stats.ValidationLoss) })),
	}, true
}

// CountTasks returns, for each claim by name, the tasks of a partition on which it holds
// under each of the Models.
func (g generality) CountTasks(partition string) map[string][]proportion {
	counts := map[string][]proportion{}
	for _, model := range g.Models {
		tasks := stats.Filter(g.replications, func(r replication) bool {
			return r.Custom == model && r.Partition == partition
		})
		for _, c := range claims {
			count := len(stats.Filter(stats.Map(tasks, c.measure), c.holds))
			counts[c.name] = append(counts[c.name], proportion{Count: count, Total: len(tasks)})
		}
	}
	return counts
}

func (g generality) IsEmpty() bool { return len(g.replications) == 0 }

func (g generality) Sheets() map[string]*sheet.Table { return nil }

// Figures shows the measures behind three of the claims, on each task.
func (g generality) Figures() []render.Figure {
	plot := plotIntervals("The paper's claims on each table",
		g.plotClaim(informedJump, "(a) TuneReg's jump", chart.Axis{Label: "Gap closed at step k+2, %", Min: 50, Max: 100}),
		g.plotClaim(slackRanking, "(b) Ranking by slack", chart.Axis{Label: "Pairs in the right order, %", Max: 100}),
		g.plotClaim(l2Slack, "(c) L2's adjusted slack", chart.Axis{Label: "% of the best loss", Log: true, Min: 0.1, Max: 100}))
	return []render.Figure{{Name: "lab-claims", Chart: plot, Data: g.tabulateClaims()}}
}

func (g generality) plotClaim(c claim, title string, axis chart.Axis) intervalPanel {
	panel := intervalPanel{title: title, axis: axis, reference: convertToPercent(c.threshold)}
	for _, r := range g.replications {
		panel.points = append(panel.points, point{
			Estimate: stats.NewPointEstimate(convertToPercent(c.measure(r))),
			row:      plotRow{group: r.Partition, label: r.Problem},
			series:   legendKey{name: formatModel(r.Custom), style: chart.SelectStyle(slices.Index(g.Models, r.Custom))},
		})
	}
	return panel
}

func (g generality) tabulateClaims() *sheet.Table {
	s := sheet.New("model,half,task,splits")
	for _, c := range claims {
		s.Header = append(s.Header, c.name)
	}
	for _, r := range g.replications {
		cells := []any{cmp.Or(r.Custom, linearModel), r.Partition, r.Problem, len(r.splits)}
		for _, c := range claims {
			cells = append(cells, c.measure(r))
		}
		s.AddRow(cells...)
	}
	return s
}
