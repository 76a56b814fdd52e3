package reproduction

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// overshoot multiplies the learned λ in Figure 1. At the learned λ itself the two
// minima usually coincide, which leaves no adjusted slack to point at.
const overshoot = 5

// drawFigure1 explains the three quantities on one grid, L2's on flowers if it is there.
func drawFigure1(tables []stats.Table) []render.Figure {
	grids := listBoundedGrids(tables...)
	preference := func(g grid) int {
		return slices.Index([]string{paper.MNIST + paper.L2, paper.Flowers + paper.L2}, g.table.Problem+g.Name)
	}
	slices.SortStableFunc(grids, func(a, b grid) int { return cmp.Compare(preference(b), preference(a)) })
	for _, g := range grids {
		strong := grid{table: g.table, Row: g.WithLambda(overshoot * g.Lambda)}
		if strong.Alpha > 0 && strong.Best().Suboptimality > 0 {
			return []render.Figure{drawSlackFigure(strong, g)}
		}
	}
	return nil
}

func drawSlackFigure(strong, g grid) render.Figure {
	numbers := sheet.New("problem,regularizer,seed,alpha,lambda,grid_lambda,feature,validation_loss," +
		"scaled_objective,slack,suboptimality,adjusted_slack")
	for _, g := range []grid{strong, g} {
		for _, m := range g.Models {
			numbers.AddRow(g.table.Problem, g.Name, g.table.Seed, g.Alpha, g.Lambda, m.Lambda,
				getFeature(m), m.ValidationLoss, g.scaleObjective(m), m.Slack, m.Suboptimality, m.AdjustedSlack)
		}
	}
	panels := []chart.Panel{
		strong.drawSlackPanel(fmt.Sprintf("A λ that is %d times too large", overshoot), strong),
		g.drawSlackPanel("The learned λ", strong),
	}
	strong.annotate(&panels[0])
	return render.Figure{
		Name: "figure1", Data: numbers,
		Chart: chart.Figure{
			Title: "Figure 1", Panels: labelPanels(panels), Columns: 2, Width: 3.6 * vg.Inch, Height: 3 * vg.Inch,
			Note: fmt.Sprintf("%s, %s, seed %d. Each point is a trained model; f is its training loss plus λ·q.",
				g.table.Label(), g.Title, g.table.Seed),
		},
	}
}

// drawSlackPanel shows the two losses, cropped to the two minima of the frame.
func (g grid) drawSlackPanel(title string, frame grid) chart.Panel {
	best := g.Best()
	p := g.drawPanel(getValidationLoss, g.scaleObjective)
	p.Title = title
	p.Subtitle = fmt.Sprintf("λ = %s, max adjusted slack %s",
		render.FormatDigits(3, g.Lambda), render.FormatDigits(2, best.AdjustedSlack))
	p.Series[0].Name, p.Series[1].Name = "Validation loss V", "Bound f/α"
	p.Series = append(p.Series, g.markMinima()...)

	p.Y = chart.Axis{Label: "Loss", Min: best.ValidationLoss, Max: best.ValidationLoss + 1.1*frame.Best().Slack}
	left, right := getFeature(frame.Selected()), getFeature(best)
	const surround = 0.7 // of the distance between the minima, on either side
	if p.X.Log {
		ratio := math.Pow(right/left, surround)
		p.X.Min, p.X.Max = left/ratio, right*ratio
	} else {
		p.X.Min, p.X.Max = left-surround*(right-left), right+surround*(right-left)
	}
	return p
}

// annotate splits the best model's slack into its three parts.
func (g grid) annotate(p *chart.Panel) {
	best, selected := g.Best(), g.Selected()
	for _, m := range []stats.Model{best, selected} {
		for _, level := range []float64{m.ValidationLoss, g.scaleObjective(m)} {
			p.Series = append(p.Series, chart.Series{
				Style: chart.Style{Color: chart.Ink, Line: chart.Dotted},
				X:     []float64{getFeature(m), 2 * p.X.Max}, Y: []float64{level, level}, // to the panel's edge
			})
		}
	}
	x := getFeature(best)
	p.Brackets = []chart.Bracket{
		{X: x, From: best.ValidationLoss, To: g.scaleObjective(best), Label: "slack"},
		{X: x, From: g.scaleObjective(selected), To: g.scaleObjective(best), Label: "suboptimality", Outside: true},
		{X: x, From: selected.ValidationLoss, To: g.scaleObjective(selected), Label: "slack of selected", Outside: true},
		{X: x, From: best.ValidationLoss, To: selected.ValidationLoss, Label: "adjusted slack", Outside: true},
	}
}
