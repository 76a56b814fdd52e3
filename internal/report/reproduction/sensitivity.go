package reproduction

import (
	"slices"

	"gonum.org/v1/plot/vg"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// drawSensitivity shows, for each reading, how many cells of Table 1 agree with the paper,
// and how far each curve is from the published one.
func (r *Report) drawSensitivity() []render.Figure {
	isDecided := func(v Verdict) bool { return v.Outcome != Undecided }
	shown := stats.Filter(r.Readings, func(reading *Reading) bool { return slices.ContainsFunc(reading.Verdicts, isDecided) })
	if len(shown) < 2 {
		return nil
	}
	rows := chart.NewListAxis(stats.Map(shown, func(reading *Reading) string { return reading.Name }))
	cells := chart.Panel{Title: "Table 1", X: chart.Axis{Label: "Cells within the tolerance, of 16", Min: 0, Max: 16}, Y: rows}
	curves := chart.Panel{
		Title: "Figure 3", Y: rows, Rules: []chart.Rule{{X: 1}},
		X: chart.Axis{Label: "Distance of each curve, over its tolerance", Log: true},
	}
	data := sheet.New("reading,problem,measure,space,value")

	problemStyles := []chart.Style{{Color: chart.Ink, Marker: chart.Diamond}, {Color: chart.Purple, Marker: chart.Wedge}}
	for i, problem := range paper.RealProblems {
		s := chart.Series{Name: render.Capitalize(paper.Title(problem)), Style: problemStyles[i]}
		s.Line = chart.NoLine
		for row, reading := range shown {
			if claim := reading.Claim(claimTable).On(problem); len(claim.Verdicts) > 0 && claim.Count(Undecided) == 0 {
				count := claim.CountAgreeing(Reproduced, Calibrated)
				s.X, s.Y = append(s.X, float64(count)), append(s.Y, -float64(row)+0.12-0.24*float64(i))
				data.AddRow(reading.Name, problem, "agreeing_cells", "", count)
			}
		}
		cells.Series = append(cells.Series, s)
	}
	for i, tuner := range paper.Tuners {
		s := chart.Series{Name: render.Capitalize(paper.Title(tuner)), Style: tunerStyles[tuner]}
		s.Line, s.Size = chart.NoLine, 0.8
		for row, reading := range shown {
			for _, v := range stats.Filter(reading.Claim(tuner).Verdicts, isDecided) {
				// A distance far below its tolerance would stretch the axis over many decades.
				const minRatio = 0.05
				s.X, s.Y = append(s.X, max(v.Value/v.Reference, minRatio)), append(s.Y, -float64(row)+0.25-0.25*float64(i))
				data.AddRow(reading.Name, v.Problem, tuner+" distance", v.Case, v.Value)
			}
		}
		curves.Series = append(curves.Series, s)
	}
	return []render.Figure{{
		Name: "readings", Data: data,
		Chart: chart.Figure{
			Title: "Sensitivity to the reading", Panels: labelPanels([]chart.Panel{cells, curves}), Columns: 2,
			Width: 3.7 * vg.Inch, Height: vg.Length(len(shown))*14 + 60,
			Note: "A curve agrees with the paper's left of the dotted line. Ratios below 0.05 are drawn at 0.05.",
		},
	}}
}
