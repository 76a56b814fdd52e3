package reproduction

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// What was measured is orange points, and what was learned is a blue line.
var (
	measuredStyle = chart.Style{Color: chart.Orange, Line: chart.NoLine, Marker: chart.Circle, Size: 0.8}
	learnedStyle  = chart.Style{Color: chart.Blue}
	bestStyle     = chart.Style{Color: chart.Orange, Line: chart.NoLine, Marker: chart.Square, Hollow: true, Size: 2}
	selectedStyle = chart.Style{Color: chart.Blue, Line: chart.NoLine, Marker: chart.Wedge, Size: 1.5}
)

// A grid is a row of Table 1 with the table it is from.
type grid struct {
	table stats.Table
	stats.Row
}

func listBoundedGrids(tables ...stats.Table) []grid {
	var grids []grid
	for _, t := range tables {
		for _, row := range t.Rows {
			if row.HasBound() {
				grids = append(grids, grid{table: t, Row: row})
			}
		}
	}
	return grids
}

// drawBounds returns, for each table, Figure 2's pair of panels for every regularizer.
func drawBounds(tables []stats.Table) []render.Figure {
	var figures []render.Figure
	for _, t := range tables {
		if grids := listBoundedGrids(t); len(grids) > 0 && (t.Problem != paper.Coins || !t.IsStandard()) {
			figures = append(figures, drawBoundsFigure(t, grids))
		}
	}
	return figures
}

func drawBoundsFigure(t stats.Table, grids []grid) render.Figure {
	var panels []chart.Panel
	for _, g := range grids {
		panels = append(panels, g.drawGapPanel(), g.drawLossPanel())
	}
	return render.Figure{
		Name: formatFileName("figure2", t.Case), Data: listModels(grids),
		Chart: chart.Figure{
			Title: "Figure 2 for " + t.Label(), Panels: labelPanels(panels), Columns: 2, Height: 2.15 * vg.Inch,
			Note: "Each point is a trained model: V is its validation loss, L its training loss, and f = L + λ·q. " +
				"Loss axes are stretched near the best loss.",
		},
	}
}

func listModels(grids []grid) *sheet.Table {
	s := sheet.New("problem,regularizer,seed,grid_lambda,feature,training_loss,validation_loss," +
		"weighted_gap,bound,scaled_objective")
	for _, g := range grids {
		for _, m := range g.Models {
			s.AddRow(g.table.Problem, g.Name, g.table.Seed, m.Lambda,
				getFeature(m), m.TrainingLoss, m.ValidationLoss, g.computeGap(m), g.computeBound(m), g.scaleObjective(m))
		}
	}
	return s
}

func getFeature(m stats.Model) float64        { return m.Features[0] }
func getValidationLoss(m stats.Model) float64 { return m.ValidationLoss }

func (g grid) computeGap(m stats.Model) float64     { return g.Alpha*m.ValidationLoss - m.TrainingLoss }
func (g grid) computeBound(m stats.Model) float64   { return g.Lambda * getFeature(m) }
func (g grid) scaleObjective(m stats.Model) float64 { return m.Objective / g.Alpha }

// drawPanel plots a measured and a learned quantity against the regularizer's value.
func (g grid) drawPanel(points, line func(stats.Model) float64) chart.Panel {
	models := slices.SortedStableFunc(
		slices.Values(g.Models),
		func(a, b stats.Model) int { return cmp.Compare(getFeature(a), getFeature(b)) },
	)
	q := stats.Map(models, getFeature)
	return chart.Panel{
		Title: g.table.Label() + ", " + g.Title,
		X:     chart.Axis{Label: "Regularizer value q", Log: q[0] > 0 && q[len(q)-1] > 10*q[0]},
		Series: []chart.Series{
			{Name: "Measured: αV − L, or V", Style: measuredStyle, X: q, Y: stats.Map(models, points)},
			{Name: "Learned bound: λ·q, or f/α", Style: learnedStyle, X: q, Y: stats.Map(models, line)},
		},
	}
}

func (g grid) drawGapPanel() chart.Panel {
	p := g.drawPanel(g.computeGap, g.computeBound)
	p.Subtitle = fmt.Sprintf("seed %d: λ = %s, α = %s",
		g.table.Seed, render.FormatDigits(3, g.Lambda), render.FormatDigits(3, g.Alpha))
	p.Y = chart.Axis{Label: "Weighted gap αV − L"}
	// λ·q is known between the models too, where a log axis bends it.
	line := &p.Series[1]
	line.X = core.Range{Min: line.X[0], Max: line.X[len(line.X)-1], Log: p.X.Log}.Grid(40)
	line.Y = stats.Map(line.X, func(q float64) float64 { return g.Lambda * q })
	return p
}

func (g grid) drawLossPanel() chart.Panel {
	p := g.drawPanel(getValidationLoss, g.scaleObjective)
	best, selected := g.Best(), g.Selected()
	p.Subtitle = fmt.Sprintf("V: best %s, selected %s",
		render.FormatDigits(4, best.ValidationLoss), render.FormatDigits(4, selected.ValidationLoss))
	p.Y = chart.Axis{Label: "Loss"}
	if minLoss := best.ValidationLoss; minLoss != 0 {
		// Any finer, and the noise between neighbouring models would fill the panel.
		p.Y.Log, p.Y.Origin = true, minLoss-0.1*math.Abs(minLoss)
	}
	p.Series = append(p.Series, g.markMinima()...)
	return p
}

func (g grid) markMinima() []chart.Series {
	best, selected := g.Best(), g.Selected()
	return []chart.Series{
		{
			Name:  "Selected model (minimum f)",
			Style: selectedStyle,
			X:     []float64{getFeature(selected)},
			Y:     []float64{g.scaleObjective(selected)},
		},
		{Name: "Best model (minimum V)", Style: bestStyle, X: []float64{getFeature(best)}, Y: []float64{best.ValidationLoss}},
	}
}
