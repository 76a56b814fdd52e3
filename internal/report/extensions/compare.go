package extensions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/report/stats"
)

const lossRatioLabel = "Test loss / L2's test loss (lower is better)"

// A ComparisonReport is the output of the compare command: one candidate against L2.
type ComparisonReport struct {
	comparison
	// Heading names the candidate and the model.
	Heading string
	// Summaries has one for each partition, and then Overall if there are several.
	Summaries []comparisonSummary
	// Overall covers every task.
	Overall comparisonSummary
}

// Compare analyses results that hold the trials of one set of regularizers, and those of L2.
func Compare(results *study.Results) (ComparisonReport, error) {
	comparisons := listComparisons(results)
	if len(comparisons) > 1 {
		comparisons = slices.DeleteFunc(comparisons, comparison.isBaseline)
	}
	if len(comparisons) != 1 {
		return ComparisonReport{}, fmt.Errorf("the trials hold %d comparisons with L2, expected 1", len(comparisons))
	}
	c := comparisons[0]
	r := ComparisonReport{
		comparison: c,
		Heading:    fmt.Sprintf("%s against L2 (%s)", c.Title, cmp.Or(c.model, linearModel)),
		Summaries:  stats.Map(c.listPartitions(), c.Summarize),
		Overall:    summarizeTasks("All tables", c.Tasks),
	}
	if len(r.Summaries) > 1 {
		r.Summaries = append(r.Summaries, r.Overall)
	}
	return r, nil
}

// Format renders each task's losses and the summaries for a terminal.
func (r ComparisonReport) Format() (string, error) { return formatText("compare.tmpl", r) }

// Sheet returns compare.csv, which has a row for each task.
func (r ComparisonReport) Sheet() *sheet.Table {
	s := sheet.New("task,test_loss,baseline_test_loss")
	for _, t := range r.Tasks {
		s.AddRow(t.Problem, t.Loss, t.BaselineLoss)
	}
	return s
}

var (
	outcomeKeys = map[string]legendKey{
		outcomeWin:  {name: "Win, 95% over splits", style: chart.Style{Color: chart.Blue, Marker: chart.Triangle}},
		outcomeTie:  {name: "Tie, 95% over splits", style: chart.Style{Color: chart.Grey, Marker: chart.Circle}},
		outcomeLoss: {name: "Loss, 95% over splits", style: chart.Style{Color: chart.Orange, Marker: chart.Wedge}},
	}
	meanKey = legendKey{name: "Mean, 95% over tables", style: chart.Style{Color: chart.Ink, Marker: chart.Diamond, Size: 1.4}}
)

// Plot draws the forest plot: each partition's tasks by ascending ratio, and then their mean.
func (r ComparisonReport) Plot() (chart.Figure, error) {
	outcomes, err := formatText("outcomes", r.Overall)
	if err != nil {
		return chart.Figure{}, err
	}
	panel := intervalPanel{title: r.Heading, subtitle: strings.TrimSpace(outcomes), reference: 1}

	// The axis ignores the tasks' intervals, as that of a small table would compress the rest.
	extent := []float64{0.95, 1.05}
	tasks := slices.SortedStableFunc(slices.Values(r.Tasks), func(a, b taskComparison) int {
		return cmp.Or(stats.CompareNames(partitions, a.Partition, b.Partition), cmp.Compare(a.Ratio.Value, b.Ratio.Value))
	})
	for _, t := range tasks {
		row := plotRow{group: formatPartition(t.Partition), label: t.Problem}
		panel.points = append(panel.points, point{Estimate: t.Ratio, row: row, series: outcomeKeys[t.Outcome()]})
		extent = append(extent, t.Ratio.Value)
	}
	for _, s := range r.Summaries {
		row := plotRow{group: s.Label, label: s.Label}
		panel.points = append(panel.points, point{Estimate: s.Ratio, row: row, series: meanKey})
		extent = append(extent, s.Ratio.Low, s.Ratio.High)
	}
	panel.axis = fitLogAxis(lossRatioLabel, extent)

	figure := plotIntervals(r.Heading, panel)
	figure.Note, err = formatText("comparison method", r.Overall)
	return figure, err
}
