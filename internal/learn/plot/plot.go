// Package plot draws a learned bound. It is separate from package learn, so that a program
// that does not plot links no fonts.
package plot

import (
	"errors"
	"fmt"
	"slices"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/learn"
)

// ErrNoBound means that α is 0, which requires core.LearnOptions.NoAlphaFloor.
var ErrNoBound = errors.New("α is 0, so there is no bound to plot")

// maxLambdaTextLength is how many characters of λ fit under the panels.
const maxLambdaTextLength = 70

// Render draws the bound, in the one of chart.Formats that name ends in.
func Render(r learn.Result, name string) ([]byte, error) {
	if r.Alpha == 0 {
		return nil, ErrNoBound
	}
	return newFigure(r).Render(name)
}

func newFigure(r learn.Result) chart.Figure {
	var training, validation, bound []float64
	for _, model := range r.Models {
		training = append(training, model.TrainingLoss)
		validation = append(validation, model.ValidationLoss)
		bound = append(bound, r.Objective(model)/r.Alpha)
	}
	lossStyle := chart.Style{Color: chart.Blue, Line: chart.NoLine, Marker: chart.Circle}
	boundStyle := chart.Style{Color: chart.Orange, Line: chart.NoLine, Marker: chart.Triangle, Hollow: true}
	markSelected := func(x, y []float64) chart.Series {
		return chart.Series{
			Name:  fmt.Sprintf("Selected: row %d", r.Rows[r.Selected]),
			Style: chart.Style{Color: chart.Ink, Line: chart.NoLine, Marker: chart.Diamond, Size: 1.3},
			X:     x[r.Selected : r.Selected+1], Y: y[r.Selected : r.Selected+1],
		}
	}
	lossRange := []float64{slices.Min(validation), slices.Max(validation)}
	note := fmt.Sprintf("Bound = (training loss + λ·features)/α, with α = %.4g", r.Alpha)
	if lambda := r.List(r.Lambda); len(lambda) <= maxLambdaTextLength {
		note += " and λ: " + lambda
	}
	return chart.Figure{
		Title:   "The learned bound on the validation loss",
		Note:    note,
		Columns: 2,
		Panels: []chart.Panel{{
			Title: "From weak to strong regularization",
			X:     newLossAxis("Training loss", training),
			Y:     newLossAxis("Loss", slices.Concat(validation, bound)),
			Series: []chart.Series{
				markSelected(training, bound),
				{Name: "Validation loss", Style: lossStyle, X: training, Y: validation},
				{Name: "Bound", Style: boundStyle, X: training, Y: bound},
			},
		}, {
			Title: "Slack: the height above the line",
			X:     newLossAxis("Validation loss", validation),
			Y:     newLossAxis("Bound", slices.Concat(validation, bound)),
			Series: []chart.Series{
				markSelected(validation, bound),
				{Name: "Bound", Style: boundStyle, X: validation, Y: bound},
				{Name: "No slack", Style: chart.Style{Color: chart.Grey, Line: chart.Dashed}, X: lossRange, Y: lossRange},
			},
		}},
	}
}

// newLossAxis is logarithmic if the losses are positive.
func newLossAxis(label string, losses []float64) chart.Axis {
	return chart.Axis{Label: label, Log: slices.Min(losses) > 0}
}
