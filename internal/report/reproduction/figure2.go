package reproduction

import (
	"image/color"

	"gonum.org/v1/plot/vg"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/paper/digitized"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// figure2Columns holds the two grids of the paper's Figure 2. Its horizontal axes show the
// regularizer before it is divided by the number of training examples.
var figure2Columns = map[[2]string]struct {
	axisLabel    string
	exampleCount float64
}{
	{paper.Coins, paper.LogitBeta}: {"Σ −log θ − log(1−θ), in thousands", 100},
	{paper.MNIST, paper.L2}:        {"Sum of squared weights", 60_000},
}

// drawFigure2 returns the paper's four panels, on its axes, over the published MNIST models.
func drawFigure2(tables []stats.Table) []render.Figure {
	var grids []grid
	var gapPanels, lossPanels []chart.Panel
	for _, g := range listBoundedGrids(tables...) {
		column, inPaper := figure2Columns[[2]string{g.table.Problem, g.Name}]
		if !inPaper || !g.table.IsStandard() {
			continue
		}
		x := stats.Map(g.Models, func(m stats.Model) float64 { return column.exampleCount * getFeature(m) })
		draw := func(name string, style chart.Style, y func(stats.Model) float64) chart.Series {
			return chart.Series{Name: name, Style: style, X: x, Y: stats.Map(g.Models, y)}
		}
		gaps := chart.Panel{
			Title: g.table.Title + ", " + g.Title + ": generalization gap",
			X:     chart.Axis{Label: column.axisLabel},
			Y:     chart.Axis{Label: "Weighted gap αV − L"},
			Series: []chart.Series{
				draw("Our learned bound", chart.Style{Color: chart.Ink, Line: chart.Dashed}, g.computeBound),
				draw("Our weighted gap", chart.Style{Color: chart.Orange}, g.computeGap),
			},
		}
		losses := chart.Panel{
			Title: g.table.Title + ", " + g.Title + ": losses",
			X:     gaps.X,
			Y:     chart.Axis{Label: "Loss"},
			Series: []chart.Series{
				draw("", gaps.Series[0].Style, g.scaleObjective),
				draw("Our test loss V", chart.Style{Color: chart.Green}, getValidationLoss),
				draw("Our training loss L", chart.Style{Color: chart.Blue}, getTrainingLoss),
			},
		}
		if g.table.Problem == paper.MNIST {
			addPublishedModels(&gaps, &losses)
		}
		grids, gapPanels, lossPanels = append(grids, g), append(gapPanels, gaps), append(lossPanels, losses)
	}
	if len(grids) == 0 {
		return nil
	}
	return []render.Figure{{
		Name: "figure2", Data: listModels(grids),
		Chart: chart.Figure{
			Title: "Figure 2", Panels: labelPanels(append(gapPanels, lossPanels...)), Columns: 2,
			Width: 3.6 * vg.Inch, Height: 2.3 * vg.Inch,
			Note: "Lines are ours, and markers are read from the paper's figure. " +
				"The bound is λ·q above, and (L + λ·q)/α below.",
		},
	}}
}

func getTrainingLoss(m stats.Model) float64 { return m.TrainingLoss }

func addPublishedModels(gaps, losses *chart.Panel) {
	draw := func(name string, c color.NRGBA, y func(digitized.Model) float64) chart.Series {
		return chart.Series{
			Name:  name,
			Style: chart.Style{Color: c, Line: chart.NoLine, Marker: chart.Circle, Hollow: true, Size: 0.8},
			X:     stats.Map(digitized.Figure2(), func(m digitized.Model) float64 { return m.SquaredNorm }),
			Y:     stats.Map(digitized.Figure2(), y),
		}
	}
	bound := draw("Paper's bound", chart.Grey, func(m digitized.Model) float64 {
		return digitized.Figure2Slope * m.SquaredNorm
	})
	objective := draw("", chart.Grey, func(m digitized.Model) float64 {
		return (m.TrainingLoss + digitized.Figure2Slope*m.SquaredNorm) / digitized.Figure2Alpha
	})
	gaps.Series = append(gaps.Series,
		draw("Paper's weighted gap", chart.Orange, func(m digitized.Model) float64 { return m.WeightedGap }), bound)
	losses.Series = append(losses.Series,
		draw("Paper's test loss", chart.Green, digitized.Model.ValidationLoss),
		draw("Paper's training loss", chart.Blue, func(m digitized.Model) float64 { return m.TrainingLoss }), objective)
}
