package reproduction

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/paper/digitized"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// tunerStyles gives a tuner the same style in every figure.
var tunerStyles = map[string]chart.Style{
	paper.TuneReg:  {Color: chart.Blue, Marker: chart.Circle},
	paper.GP:       {Color: chart.Orange, Marker: chart.Square},
	paper.Random:   {Color: chart.Green, Marker: chart.Triangle},
	independentGP:  {Color: chart.Purple, Line: chart.Dashed},
	boundedTuneReg: {Color: chart.Sky, Line: chart.Dashed},
}

// publishedAxes holds the vertical range of each panel of the paper's Figure 3.
var publishedAxes = map[string][]float64{paper.Coins: {0.63, 0.69}, paper.MNIST: {0.02, 0.07}, paper.Flowers: {0.2, 1}}

// addCurves draws the first comparison of each problem in Figure 3, and each further one alone.
func (f *Figures) addCurves(comparisons []stats.Comparison) {
	var first []stats.Comparison
	for _, group := range stats.GroupBy(comparisons, func(c stats.Comparison) string { return c.Problem }) {
		first = append(first, group[0])
		for _, c := range group[1:] {
			name := fmt.Sprintf("%s-seed%d", formatFileName("figure3", c.Case), c.Seeds[0])
			title := fmt.Sprintf("Figure 3 for %s, seed %d", c.Label(), c.Seeds[0])
			f.OtherCurves = append(f.OtherCurves, drawLosses(name, title, c)...)
		}
	}
	f.OtherCurves = numberDuplicates(f.OtherCurves)
	f.Figure3 = drawLosses("figure3", "Figure 3", first...)
	f.Excess = drawExcesses(stats.Filter(first, func(c stats.Comparison) bool {
		return c.IsStandard() && !math.IsNaN(findBestLosses(c).measured)
	}))
}

func drawLosses(name, title string, comparisons ...stats.Comparison) []render.Figure {
	comparisons = slices.Clone(comparisons)
	for i, c := range comparisons {
		// The independent GP has fewer runs, so it is drawn only in the second view.
		c.Curves = stats.Filter(c.Curves, func(curve stats.Curve) bool {
			return curve.Tuner != independentGP || !c.IsStandard()
		})
		comparisons[i] = c
	}
	figure := drawPanels(title, comparisons, func(c stats.Comparison, panel *chart.Panel) {
		var losses []float64
		for _, s := range panel.Series {
			losses = slices.Concat(losses, s.Y, s.Low, s.High)
		}
		panel.Y = chart.NewNearBestAxis("Best validation loss", losses, 0.005)
		if c.IsStandard() {
			extent := stats.SummarizeRange(append(losses, publishedAxes[c.Problem]...))
			panel.Y = chart.Axis{Label: panel.Y.Label, Min: extent.Low, Max: extent.High}
		}
	})
	if len(figure.Panels) == 0 {
		return nil
	}
	return []render.Figure{{Name: name, Chart: figure, Data: listCurves(comparisons)}}
}

func drawExcesses(comparisons []stats.Comparison) []render.Figure {
	data := sheet.New("problem,panel,series,step,percent_above_best")
	figure := drawPanels("Figure 3, relative to the best loss", comparisons, func(c stats.Comparison, panel *chart.Panel) {
		best := findBestLosses(c)
		for i := range panel.Series {
			s, reference := &panel.Series[i], best.measured
			if s.Line == chart.NoLine {
				reference = best.published
			}
			toPercent := func(loss float64) float64 { return 100 * stats.ComputeExcess(loss, reference) }
			s.Y, s.Low, s.High = stats.Map(s.Y, toPercent), stats.Map(s.Low, toPercent), stats.Map(s.High, toPercent)
			for j, step := range s.X {
				data.AddRow(c.Problem, panel.Title, s.Name, step, s.Y[j])
			}
		}
		// The offset of the origin keeps 0 and slightly negative values on the axis.
		panel.Y = chart.Axis{Label: "% above the best loss", Log: true, Origin: -4}
		panel.Y.Ticks = []float64{-2, 0, 2, 5, 10, 20, 50, 100, 200, 500}
		if c.Problem == paper.Coins {
			panel.Y.Origin, panel.Y.Ticks = -0.2, []float64{0, 0.2, 0.5, 1, 2, 5}
		}
	})
	if len(figure.Panels) == 0 {
		return nil
	}
	figure.Note += " Each side's best loss is TuneReg's last informed value."
	return []render.Figure{{Name: "figure3-excess", Chart: figure, Data: data}}
}

// drawPanels returns a figure with a row for each space, and a column for each comparison.
// finish sets a panel's vertical axis.
func drawPanels(title string, comparisons []stats.Comparison, finish func(stats.Comparison, *chart.Panel)) chart.Figure {
	figure := chart.Figure{Title: title, Columns: min(max(len(comparisons), 2), 3), Height: 1.95 * vg.Inch}
	figure.Width = 7.5 * vg.Inch / vg.Length(figure.Columns)
	figure.Note = "Lines are our means, with 95% bootstrap bands."
	if slices.ContainsFunc(comparisons, stats.Comparison.IsStandard) {
		figure.Note += " Markers are read from the paper's figure."
	}
	figure.Note += " The dotted line is step k+2."
	styles := assignStyles(comparisons)
	for _, space := range paper.Spaces {
		for _, c := range comparisons {
			if panel := drawPanel(c, space, styles); len(panel.Series) > 0 {
				finish(c, &panel)
				figure.Panels = append(figure.Panels, panel)
			}
		}
	}
	return figure
}

func drawPanel(c stats.Comparison, space string, styles map[string]chart.Style) chart.Panel {
	panel := chart.Panel{
		Title: c.Label() + ", " + space + " space",
		X:     chart.NewStepAxis("Models trained", 1, c.StepCount()),
		Rules: []chart.Rule{{X: float64(c.JumpStep())}},
	}
	if c.StepCount() >= paper.Budget {
		panel.X.Ticks = nil
	}
	for _, curve := range stats.Filter(c.Curves, func(curve stats.Curve) bool { return curve.Space == space }) {
		line := chart.Series{Name: render.Capitalize(paper.Title(curve.Tuner)), Style: styles[curve.Tuner]}
		if !slices.Contains(paper.Tuners, curve.Tuner) {
			line.Name = curve.Tuner
		}
		markers := chart.Series{Name: line.Name + " in the paper", Style: line.Style}
		markers.Line, markers.Hollow, markers.Size = chart.NoLine, true, 0.85
		for i, mean := range curve.Band() {
			line.X, line.Y = append(line.X, float64(i+1)), append(line.Y, mean.Value)
			line.Low, line.High = append(line.Low, mean.Low), append(line.High, mean.High)
		}
		for _, point := range digitized.Curve(c.Problem, curve.Tuner, space) {
			if c.IsStandard() && point.Step <= curve.StepCount() {
				markers.X, markers.Y = append(markers.X, float64(point.Step)), append(markers.Y, point.Loss)
			}
		}
		if c.IsStandard() && len(line.X) > 1 {
			line.Marker = chart.NoMarker
		}
		line.Marked = func(i int) bool { return (i+1)&i == 0 } // the powers of two
		panel.Series = append(panel.Series, line)
		if len(markers.X) > 0 {
			panel.Series = append(panel.Series, markers)
		}
	}
	return panel
}

func assignStyles(comparisons []stats.Comparison) map[string]chart.Style {
	styles := maps.Clone(tunerStyles)
	for _, c := range comparisons {
		for _, curve := range c.Curves {
			if _, assigned := styles[curve.Tuner]; !assigned {
				style := chart.SelectStyle(len(styles) + 3)
				style.Line = chart.Dashed
				styles[curve.Tuner] = style
			}
		}
	}
	return styles
}
