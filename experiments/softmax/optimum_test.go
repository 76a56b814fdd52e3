package softmax_test

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/experiments/softmax"
)

// A reference computes the objective in float64, independently of the trainer. It takes the
// expectation of dropout over every mask, and does not centre the features.
type reference struct {
	softmax.Examples
	classes int
}

func (r reference) computeLogProbabilities(p []float64, row int, mask uint, scale float64) []float64 {
	logits := slices.Clone(p[r.Width*r.classes:])
	for ; mask != 0; mask &= mask - 1 {
		j := bits.TrailingZeros(mask)
		floats.AddScaled(logits, scale*float64(r.Row(row)[j]), p[j*r.classes:][:r.classes])
	}
	floats.AddConst(-floats.LogSumExp(logits), logits)
	return logits
}

// computeTerms returns L̂ and the paper's four features. smoothing makes |w| differentiable for BFGS.
func (r reference) computeTerms(p []float64, smoothing float64) []float64 {
	n, masks := float64(r.Len()), uint(1)<<r.Width
	var loss, l1, l2, uniform, dropped float64
	for _, w := range p[:r.Width*r.classes] {
		l1, l2 = l1+math.Hypot(w, smoothing), l2+w*w
	}
	for i, label := range r.Labels {
		clean := r.computeLogProbabilities(p, i, masks-1, 1)
		loss, uniform = loss-clean[label], uniform-stat.Mean(clean, nil)
		for mask := range masks {
			dropped -= r.computeLogProbabilities(p, i, mask, 2)[label] / float64(masks)
		}
	}
	return []float64{loss / n, l1 / n, l2 / n, uniform / n, (dropped - loss) / n}
}

func (r reference) minimizeObjective(lambda []float64) []float64 {
	p := make([]float64, (r.Width+1)*r.classes)
	for _, smoothing := range []float64{1e-2, 1e-4} {
		f := func(p []float64) float64 {
			return floats.Dot(append([]float64{1}, lambda...), r.computeTerms(p, smoothing))
		}
		gradient := func(into, p []float64) { fd.Gradient(into, f, p, &fd.Settings{Formula: fd.Central}) }
		// A failed line search means that the precision of the finite differences is exhausted.
		result, _ := optimize.Minimize(optimize.Problem{Func: f, Grad: gradient}, p,
			&optimize.Settings{GradientThreshold: 1e-6}, &optimize.BFGS{})
		p = result.X
	}
	return p
}

func TestAdaGradConvergesToOptimum(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for 20,000 epochs")
	}
	data := generateData(30, 3, 3, 0.8)
	r := reference{data.Training, data.Classes}
	lambdas := [][]float64{{0.5, 0, 0, 0}, {0, 0.5, 0, 0}, {0, 0, 0.2, 0}, {0, 0, 0, 0.7}, {0.2, 0.3, 0.1, 0.5}}
	problem := openProblem(t, data, 0, "epochs", "20000", "averaged_epochs", "10000", "noise_passes", "20000")
	for i, o := range trainModels(t, problem, lambdas...) {
		optimum := r.minimizeObjective(lambdas[i])
		expected, got := r.computeTerms(optimum, 0), append([]float64{o.TrainingLoss}, o.Features...)
		if lambdas[i][0]+lambdas[i][1] == 0 {
			// Adding a constant to a feature's weights changes only their norms.
			copy(expected[1:3], got[1:3])
		}
		if !floats.EqualApprox(got, expected, 5e-3) {
			t.Errorf("λ = %v: loss and features %v, expected %v", lambdas[i], got, expected)
		}
		// Dropout's feature is an estimate, with a standard error of 5e-4.
		weights := append([]float64{1}, lambdas[i]...)
		if gap := floats.Dot(weights, got) - floats.Dot(weights, expected); math.Abs(gap) > 1e-5+2e-3*lambdas[i][3] {
			t.Errorf("λ = %v: the objective is %g from its minimum", lambdas[i], gap)
		}
		expectedLoss := (reference{data.Validation, data.Classes}).computeTerms(optimum, 0)[0]
		if math.Abs(o.ValidationLoss-expectedLoss) > 5e-3 {
			t.Errorf("λ = %v: validation loss %g, expected %g", lambdas[i], o.ValidationLoss, expectedLoss)
		}
	}
}
