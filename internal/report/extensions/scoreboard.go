package extensions

import (
	"cmp"
	"slices"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// rangeLimitFraction is the fraction of grids that select their maximum λ, above which a
// regularizer may be limited by its range.
const rangeLimitFraction = 0.2

// scoreboard is the Section that compares every candidate with L2.
type scoreboard struct {
	// Rows holds single regularizers by ascending ratio, and then mixes.
	Rows   []scoreboardRow
	Models []string
	// Partition is the first that has a task. The table and the findings are on it.
	Partition string
	// Overall covers every task of every comparison.
	Overall     comparisonSummary
	comparisons []comparison
}

// A scoreboardRow holds the comparisons that differ only in their model.
type scoreboardRow []comparison

// Find returns the comparison under a model, which has no tasks if there is none.
func (r scoreboardRow) Find(model string) comparison {
	for _, c := range r {
		if c.model == model {
			return c
		}
	}
	return comparison{}
}

func newScoreboard(results *study.Results) scoreboard {
	b := scoreboard{comparisons: slices.DeleteFunc(listComparisons(results), comparison.isBaseline)}
	if b.IsEmpty() {
		return b
	}
	var tasks []taskComparison
	for _, c := range b.comparisons {
		tasks = append(tasks, c.Tasks...)
	}
	b.Overall = summarizeTasks("", tasks)
	b.Partition = listPartitions(stats.Map(tasks, func(t taskComparison) task { return t.task }))[0]
	b.Models = listDistinct(b.comparisons, func(c comparison) string { return c.model })

	getRowKey := func(c comparison) [2]string { return [2]string{c.regularizers, c.tuner} }
	for _, row := range stats.GroupBy(b.comparisons, getRowKey) {
		b.Rows = append(b.Rows, row)
	}
	computeRatio := func(c comparison) float64 { return c.Summarize(c.Tasks[0].Partition).Ratio.Value }
	slices.SortStableFunc(b.Rows, func(x, y scoreboardRow) int {
		return cmp.Or(
			cmp.Compare(x[0].regularizerCount, y[0].regularizerCount),
			cmp.Compare(computeRatio(x[0]), computeRatio(y[0])))
	})
	return b
}

// modelFindings classifies the candidates under one model.
type modelFindings struct {
	CandidateCount int
	// Better and Worse hold those whose interval lies below 1 and above 1.
	Better, Worse []comparison
	// RangeLimited holds the titles of those that exceed rangeLimitFraction.
	RangeLimited []string
}

// Classify returns the findings under a model, on the scoreboard's Partition.
func (b scoreboard) Classify(model string) modelFindings {
	var f modelFindings
	for _, row := range b.Rows {
		c := row.Find(model)
		s := c.Summarize(b.Partition)
		if len(s.Tasks) == 0 {
			continue
		}
		f.CandidateCount++
		if s.Ratio.High < 1 {
			f.Better = append(f.Better, c)
		}
		if s.Ratio.Low > 1 {
			f.Worse = append(f.Worse, c)
		}
		if float64(s.MaxLambdaCount)/float64(len(s.TrialCounts)) > rangeLimitFraction {
			f.RangeLimited = append(f.RangeLimited, c.Title)
		}
	}
	return f
}

func (b scoreboard) IsEmpty() bool { return len(b.comparisons) == 0 }

// Sheets has a row for each comparison and task.
func (b scoreboard) Sheets() map[string]*sheet.Table {
	s := sheet.New("model,regularizers,tuner,half,task,splits,test_loss,baseline_test_loss," +
		"ratio,ci_low,ci_high,outcome,chose_least,chose_greatest")
	for _, c := range b.comparisons {
		for _, t := range c.Tasks {
			s.AddRow(cmp.Or(c.model, linearModel), c.regularizers, c.tuner, t.Partition, t.Problem, len(t.trialCounts),
				t.Loss, t.BaselineLoss, t.Ratio.Value, t.Ratio.Low, t.Ratio.High,
				t.Outcome(), t.minLambdaCount, t.maxLambdaCount)
		}
	}
	return map[string]*sheet.Table{"scoreboard.csv": s}
}

// Figures shows each candidate's mean ratio, in a panel for each model. The panels share one axis.
func (b scoreboard) Figures() []render.Figure {
	panels := stats.Map(b.Models, b.plotModel)
	extent := []float64{1}
	for _, panel := range panels {
		for _, p := range panel.points {
			extent = append(extent, p.Value, p.Low, p.High)
		}
	}
	for i := range panels {
		panels[i].axis = fitLogAxis(lossRatioLabel, extent)
	}
	plot := plotIntervals("Each regularizer's test loss relative to L2's", panels...)
	return []render.Figure{{Name: "lab-scoreboard", Chart: plot, Data: b.tabulateMeans()}}
}

func (b scoreboard) plotModel(model string) intervalPanel {
	panel := intervalPanel{title: formatModel(model), reference: 1}
	for i, row := range b.Rows {
		c := row.Find(model)
		for _, partition := range c.listPartitions() {
			s := c.Summarize(partition)
			style := chart.SelectStyle(slices.Index(slices.Concat(partitions, []string{""}), partition))
			panel.points = append(panel.points, point{
				Estimate: s.Ratio,
				row:      plotRow{label: c.Title, id: i},
				series:   legendKey{name: s.Label, style: style},
			})
		}
	}
	return panel
}

func (b scoreboard) tabulateMeans() *sheet.Table {
	means := sheet.New("model,regularizers,tuner,half,tables,wins,ties,losses,ratio,ci_low,ci_high")
	for _, c := range b.comparisons {
		for _, partition := range c.listPartitions() {
			s := c.Summarize(partition)
			means.AddRow(cmp.Or(c.model, linearModel), c.regularizers, c.tuner, partition, len(s.Tasks),
				s.WinCount, s.TieCount, s.LossCount, s.Ratio.Value, s.Ratio.Low, s.Ratio.High)
		}
	}
	return means
}
