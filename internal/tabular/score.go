package tabular

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A Score summarises the predictions for some rows.
type Score struct {
	// Rows is their number.
	Rows int `json:"rows"`
	// Loss is the mean cross-entropy or, in a regression, the mean squared error.
	Loss float64 `json:"loss"`
	// StandardError is that of Loss.
	StandardError float64 `json:"standard_error"`
	// Accuracy is the fraction of correct predictions, and nil in a regression.
	Accuracy *float64 `json:"accuracy,omitempty"`
}

// A Prediction is a model's output for a labelled row.
type Prediction struct {
	// Row counts from 0.
	Row int
	// Label and Predicted are quantities, or the indices of classes.
	Label, Predicted float64
	// Loss is the cross-entropy or the squared error.
	Loss float64
}

// computeScore evaluates a predictor on some rows. The result is invalid if ctx is cancelled.
func (d *Data) computeScore(ctx context.Context, predict func(row int) []float64, rows []int) (Score, []Prediction) {
	predictions, losses := make([]Prediction, len(rows)), make([]float64, len(rows))
	correct := 0.0
	for i, row := range rows {
		if ctx.Err() != nil {
			break
		}
		outputs, p := predict(row), Prediction{Row: row}
		if d.IsRegression() {
			p.Label, p.Predicted = d.Targets[row], outputs[0]
			p.Loss = (p.Predicted - p.Label) * (p.Predicted - p.Label)
		} else {
			p.Label, p.Predicted = float64(d.Labels[row]), float64(floats.MaxIdx(outputs))
			p.Loss = 0 - outputs[d.Labels[row]] // never −0
		}
		if p.Label == p.Predicted {
			correct++
		}
		predictions[i], losses[i] = p, p.Loss
	}
	n := float64(len(rows))
	score := Score{Rows: len(rows), Loss: stat.Mean(losses, nil)}
	if len(rows) > 1 {
		score.StandardError = stat.StdErr(stat.StdDev(losses, nil), n)
	}
	if !d.IsRegression() {
		score.Accuracy = new(correct / n)
	}
	return score, predictions
}

// scoreBaseline scores a constant prediction. For a quantity that is split by time, it is the
// better of the mean and the last value: any model that follows a trend beats the mean.
func (d *Data) scoreBaseline(ctx context.Context, training, test []int) (method string, score Score) {
	score, _ = d.computeScore(ctx, d.newBaselinePredictor(training), test)
	if !d.IsRegression() {
		return "class frequencies", score
	}
	if d.times != nil {
		compareTimes := func(a, b int) int { return cmp.Compare(d.times[a], d.times[b]) }
		last := slices.MaxFunc(training, compareTimes)
		lastRows := slices.DeleteFunc(slices.Clone(training), func(row int) bool { return compareTimes(row, last) < 0 })
		if lastScore, _ := d.computeScore(ctx, d.newBaselinePredictor(lastRows), test); lastScore.Loss < score.Loss {
			return "last value", lastScore
		}
	}
	return "mean", score
}

// newBaselinePredictor returns the predictor that ignores the features: it gives the mean of the
// training rows, or the frequency of each class.
func (d *Data) newBaselinePredictor(training []int) func(row int) []float64 {
	baseline := make([]float64, max(1, len(d.Classes)))
	for _, row := range training {
		if d.IsRegression() {
			baseline[0] += d.Targets[row]
		} else {
			baseline[d.Labels[row]]++
		}
	}
	n := float64(len(training))
	if d.IsRegression() {
		baseline[0] /= n
	} else {
		for class, size := range baseline {
			baseline[class] = math.Log(max(size, 0.5) / n) // groups or time can keep a whole class out of training
		}
	}
	return func(int) []float64 { return baseline }
}
