package extensions

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/vg"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// minPlottedExcess is the lower end of the curves' logarithmic axis.
const minPlottedExcess = stats.TieTolerance / 10

const bestBaselineLabel = "Best baseline"

func (b benchmark) getFileName() string {
	if b.IsHeldOut() {
		return "beyond"
	}
	return "beyond-" + b.collection
}

// getTunerKey returns how both figures draw a tuner. Baselines share one key, except for the
// group's best, unless the group has none.
func (g taskGroup) getTunerKey(tuner string) legendKey {
	switch {
	case tuner == candidateTuner:
		return legendKey{name: tuner, style: chart.Style{Color: chart.Ink}}
	case !isBaseline(tuner):
		return legendKey{name: tuner, style: chart.Style{Color: chart.Sky, Line: chart.Dashed, Marker: chart.Diamond}}
	case g.Best == nil:
		return legendKey{name: tuner, style: chart.SelectStyle(slices.Index(listTuners(g.Tasks), tuner))}
	case tuner == g.Best.Tuner:
		return legendKey{name: bestBaselineLabel, style: chart.Style{Color: chart.Orange, Marker: chart.Square}}
	default:
		return legendKey{name: "Other baselines", style: chart.Style{Color: chart.Grey, Line: chart.Dotted, Marker: chart.Circle}}
	}
}

func (g taskGroup) formatBest() string {
	if g.Best == nil {
		return ""
	}
	return bestBaselineLabel + ": " + g.Best.Tuner
}

// compareLegendNames orders the series so that the other baselines are drawn underneath.
func compareLegendNames(a, b string) int {
	return stats.CompareNames([]string{candidateTuner, ablationTuner, bestBaselineLabel}, a, b)
}

// PlotCurves draws each tuner's excess loss by step, on all tasks and on each family.
func (b benchmark) PlotCurves() render.Figure {
	groups := groupTasks(b.Tasks, getFamily)
	if len(groups) > 1 {
		groups = slices.Insert(groups, 0, newTaskGroup(allTasks, b.Tasks))
	}
	data := sheet.New("group,tasks,tuner,step,excess")
	figure := chart.Figure{
		Title:   "Validation loss by number of trainings",
		Columns: min(len(groups), maxColumnCount),
		Height:  2.5 * vg.Inch,
	}
	figure.Width = figureWidth / vg.Length(figure.Columns)
	for _, g := range groups {
		figure.Panels = append(figure.Panels, g.plotCurves(data))
	}
	return render.Figure{Name: b.getFileName(), Chart: figure, Data: data}
}

// plotCurves also appends the panel's values to data.
func (g taskGroup) plotCurves(data *sheet.Table) chart.Panel {
	panel := chart.Panel{
		Title:    fmt.Sprintf("%s (%s)", render.Capitalize(g.Name), render.FormatCount(len(g.Tasks), "task")),
		Subtitle: g.formatBest(),
		Y:        chart.Axis{Label: "Loss above the best, %", Log: true},
	}
	stepCount := 1
	for _, tuner := range listTuners(g.Tasks) {
		key := g.getTunerKey(tuner)
		series := chart.Series{Name: key.name, Style: key.style}
		series.Marker = chart.NoMarker
		for i, excess := range g.computeExcessCurve(tuner) {
			series.X = append(series.X, float64(i+1))
			series.Y = append(series.Y, convertToPercent(max(excess, minPlottedExcess)))
			data.AddRow(g.Name, len(g.Tasks), tuner, i+1, excess)
		}
		if len(series.X) > 0 {
			panel.Series = append(panel.Series, series)
			stepCount = max(stepCount, len(series.X))
		}
	}
	slices.SortStableFunc(panel.Series, func(a, b chart.Series) int { return compareLegendNames(a.Name, b.Name) })
	panel.X = chart.NewStepAxis("Trainings", 1, stepCount)
	if stepCount > candidateStep {
		panel.Rules = []chart.Rule{{X: candidateStep, Label: fmt.Sprint(candidateStep)}}
	}
	return panel
}

// PlotStepCounts draws the trainings that each tuner needs to match the candidate, on each task.
func (b benchmark) PlotStepCounts() render.Figure {
	g := b.Overall
	data := sheet.New("task,tuner,trainings_needed,censored")
	label := fmt.Sprintf("Trainings to match %s after %d (further right favours %[1]s)", candidateTuner, candidateStep)
	panel := intervalPanel{
		title:     g.formatBest(),
		axis:      fitLogAxis(label, []float64{1, candidateStep, float64(slices.Max(b.Budgets))}),
		reference: candidateStep,
	}
	for _, t := range g.Tasks {
		row := plotRow{group: t.family, label: t.Name()}
		if count := len(t.Setup.Featureless); count > 0 {
			row.label += fmt.Sprintf(" (%d black-box)", count)
		}
		first := len(panel.points)
		for _, m := range stats.Filter(t.matches, func(m match) bool { return m.tuner != candidateTuner }) {
			data.AddRow(m.taskName, m.tuner, m.stepCount, m.censored)
			panel.points = append(panel.points, point{
				Estimate: stats.NewPointEstimate(float64(m.stepCount)),
				row:      row,
				series:   g.getTunerKey(m.tuner),
				censored: m.censored,
			})
		}
		slices.SortStableFunc(panel.points[first:], func(a, b point) int {
			return compareLegendNames(a.series.name, b.series.name)
		})
	}
	plot := plotIntervals("Trainings needed on each task", panel)
	return render.Figure{Name: b.getFileName() + "-tasks", Chart: plot, Data: data}
}
