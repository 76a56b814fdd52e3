package report

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
)

// A Tuning is one search for the best λ, as study.Study.Tune returns it.
type Tuning struct {
	// Regularizers are the coordinates of λ. Their Informed ranges were searched.
	Regularizers []core.Regularizer
	// History holds the trials.
	History core.History
}

// Artifacts returns the tuning plot and its numbers, by file name.
func (t Tuning) Artifacts() (map[string][]byte, error) {
	files := map[string][]byte{"tuning.csv": t.tabulateTrials().EncodeCSV()}
	if t.History.Best() < 0 {
		return files, nil
	}
	figure := t.plotTrials()
	for _, format := range chart.Formats {
		var err error
		if files["tuning"+format], err = figure.Render(format); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (t Tuning) tabulateTrials() *sheet.Table {
	featured := t.History.FeatureIndices(len(t.Regularizers))
	numbers := sheet.New("trial,origin,validation_loss,training_loss,failure")
	for _, r := range t.Regularizers {
		numbers.Header = append(numbers.Header, "lambda_"+r.Name)
	}
	for _, j := range featured {
		numbers.Header = append(numbers.Header, "feature_"+t.Regularizers[j].Name)
	}
	for i, trial := range t.History {
		row := []any{i + 1, string(trial.Origin), trial.ValidationLoss, trial.TrainingLoss, ""}
		if !trial.Finite() {
			row = []any{i + 1, string(trial.Origin), math.NaN(), math.NaN(), cmp.Or(trial.Failure, "diverged")}
		}
		for j, r := range t.Regularizers {
			row = append(row, r.Informed.Value(trial.Lambda[j]))
		}
		for _, j := range featured {
			feature := math.NaN()
			if trial.Finite() && !slices.Contains(trial.Featureless, j) {
				feature = trial.Features[j]
			}
			row = append(row, feature)
		}
		numbers.AddRow(row...)
	}
	return numbers
}

// plotTrials plots the validation loss against the trial and against each parameter.
func (t Tuning) plotTrials() chart.Figure {
	var losses []float64
	for _, trial := range t.History.Finite() {
		losses = append(losses, trial.ValidationLoss)
	}
	loss := chart.NewNearBestAxis("Validation loss", losses, 0.01)

	byTrial := t.groupByOrigin(func(i int) float64 { return float64(i + 1) })
	panels := []chart.Panel{{X: chart.Axis{Label: "Trial"}, Y: loss, Series: append(byTrial, t.traceBestLoss())}}
	for j, r := range t.Regularizers {
		byValue := t.groupByOrigin(func(i int) float64 { return t.History[i].Lambda[j] })
		panels = append(panels, chart.Panel{X: newParameterAxis(r), Y: loss, Series: byValue})
	}
	return chart.Figure{Title: "Tuning", Panels: panels, Columns: min(len(panels), 3)}
}

// mostTicks is how many whole numbers an axis can name one by one.
const mostTicks = 12

func newParameterAxis(r core.Regularizer) chart.Axis {
	axis, span := chart.Axis{Label: r.Name, Log: r.Informed.Log}, r.Informed
	if span.Categorical() || span.Integer && span.Max-span.Min < mostTicks {
		axis.Min, axis.Max = span.Relaxed().Min, span.Relaxed().Max
		for x := span.Min; x <= span.Max; x++ {
			axis.Ticks = append(axis.Ticks, x)
			axis.TickNames = append(axis.TickNames, span.Format(x, -1))
		}
	}
	return axis
}

// traceBestLoss returns the best loss so far, as a line that drops at each improvement.
func (t Tuning) traceBestLoss() chart.Series {
	line := chart.Series{Name: "Best so far", Style: chart.Style{Color: chart.Ink}}
	for i, best := range t.History.BestSoFar() {
		if best < 0 {
			continue
		}
		if len(line.Y) > 0 {
			line.X = append(line.X, float64(i+1))
			line.Y = append(line.Y, line.Y[len(line.Y)-1])
		}
		line.X = append(line.X, float64(i+1))
		line.Y = append(line.Y, t.History[best].ValidationLoss)
	}
	return line
}

var originLooks = []struct {
	origin core.Origin
	name   string
	style  chart.Style
}{
	{core.FromLP, "From the LP", chart.Style{Color: chart.Blue, Marker: chart.Circle}},
	{core.FromSurrogate, "From the GP", chart.Style{Color: chart.Orange, Marker: chart.Triangle}},
	{core.FromDesign, "From the opening", chart.Style{Color: chart.Green, Marker: chart.Diamond, Hollow: true}},
	{core.FromLine, "From the line search", chart.Style{Color: chart.Green, Marker: chart.Circle}},
	{core.FromRandom, "Random", chart.Style{Color: chart.Grey, Marker: chart.Square, Hollow: true}},
	{core.FromEarlier, "From earlier runs", chart.Style{Color: chart.Grey, Marker: chart.Circle}},
}

// groupByOrigin returns the results as one series for each origin.
func (t Tuning) groupByOrigin(x func(trial int) float64) []chart.Series {
	var all []chart.Series
	for _, look := range originLooks {
		series := chart.Series{Name: look.name, Style: look.style}
		series.Line = chart.NoLine
		for i, trial := range t.History {
			if trial.Origin == look.origin && trial.Finite() {
				series.X = append(series.X, x(i))
				series.Y = append(series.Y, trial.ValidationLoss)
			}
		}
		if len(series.X) > 0 {
			all = append(all, series)
		}
	}
	return all
}
