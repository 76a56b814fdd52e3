package reproduction

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/stats"
)

// A DropoutResult tests the claims of §2.1 and §3 on one problem.
type DropoutResult struct {
	Problem string
	// Models has an entry for each of readings.DropoutProbabilities.
	Models []DropoutModel
}

// A DropoutModel is the result of ordinary dropout at one probability.
type DropoutModel struct {
	Probability, ValidationLoss float64
	// AdjustedSlack is the maximum of this probability's regularizer, over the models of all probabilities.
	AdjustedSlack float64
	// InterpolatedLoss is the validation loss under a mix of the two adjacent features, or NaN.
	InterpolatedLoss float64
}

func analyzeDropout(grids []study.Grid) []DropoutResult {
	var results []DropoutResult
	for _, problem := range paper.RealProblems {
		selected := stats.Filter(grids, func(g study.Grid) bool { return g.Setup.Problem == problem })
		if len(selected) != len(readings.DropoutProbabilities) {
			continue
		}
		pool := stats.Map(selected, func(g study.Grid) core.Observation { return g.Trials[0].Observation })
		result := DropoutResult{Problem: problem}
		for j, grid := range selected {
			model := DropoutModel{
				Probability:      readings.DropoutProbabilities[j],
				ValidationLoss:   grid.Trials[0].ValidationLoss,
				InterpolatedLoss: math.NaN(),
			}
			for _, tightness := range (core.Bound{Alpha: 1, Lambda: grid.Trials[0].Lambda}).Measure(pool) {
				model.AdjustedSlack = max(model.AdjustedSlack, tightness.AdjustedSlack)
			}
			if len(grid.Trials) > 1 {
				model.InterpolatedLoss = grid.Trials[1].ValidationLoss
			}
			result.Models = append(result.Models, model)
		}
		results = append(results, result)
	}
	return results
}

// Best returns the model with the minimum validation loss.
func (d DropoutResult) Best() DropoutModel {
	return slices.MinFunc(d.Models, func(a, b DropoutModel) int { return cmp.Compare(a.ValidationLoss, b.ValidationLoss) })
}

// ListTightest returns the probabilities whose regularizers share the minimum adjusted slack.
func (d DropoutResult) ListTightest() []float64 {
	minSlack := slices.Min(stats.Map(d.Models, func(m DropoutModel) float64 { return m.AdjustedSlack }))
	tightest := stats.Filter(d.Models, func(m DropoutModel) bool { return m.AdjustedSlack-minSlack < stats.Epsilon })
	return stats.Map(tightest, func(m DropoutModel) float64 { return m.Probability })
}

// BestIsTightest reports whether the claim of §2.1 holds.
func (d DropoutResult) BestIsTightest() bool {
	return slices.Contains(d.ListTightest(), d.Best().Probability)
}

// MaxInterpolationError returns the largest relative difference between a model's two losses.
func (d DropoutResult) MaxInterpolationError() float64 {
	return stats.SummarizeRange(stats.Map(d.Models, func(m DropoutModel) float64 {
		return math.Abs(stats.ComputeExcess(m.InterpolatedLoss, m.ValidationLoss))
	})).High
}

// InterpolationAgrees reports whether the claim of §3 holds, by the tolerance for a test loss.
func (d DropoutResult) InterpolationAgrees() bool {
	return d.MaxInterpolationError() <= stats.LossTolerance
}
