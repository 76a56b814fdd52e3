package core

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
)

// A History is the trials of one run, in order of completion. Any that are
// Pending come last.
type History []Trial

// Finite returns the trials that have a usable result.
func (h History) Finite() History {
	return slices.DeleteFunc(slices.Clone(h), func(t Trial) bool { return !t.Finite() })
}

// Completed returns the trials before those that are Pending.
func (h History) Completed() History {
	ended := len(h)
	for ended > 0 && h[ended-1].Pending {
		ended--
	}
	return h[:ended:ended]
}

// CountOrigin returns how many trials have the given origin.
func (h History) CountOrigin(origin Origin) int {
	count := 0
	for _, trial := range h {
		if trial.Origin == origin {
			count++
		}
	}
	return count
}

// BestSoFar returns, for each step, the index of the first trial with the
// minimum validation loss up to that step. The index is −1 until a trial is
// finite.
func (h History) BestSoFar() []int {
	indices := make([]int, len(h))
	best := -1
	for i, trial := range h {
		if trial.Finite() && (best < 0 || trial.ValidationLoss < h[best].ValidationLoss) {
			best = i
		}
		indices[i] = best
	}
	return indices
}

// Best returns the index of the first trial with the minimum validation loss,
// or −1 if none is finite.
func (h History) Best() int {
	if len(h) == 0 {
		return -1
	}
	return h.BestSoFar()[len(h)-1]
}

// BestLoss returns the minimum validation loss, or +Inf if no trial is finite.
func (h History) BestLoss() float64 {
	if best := h.Best(); best >= 0 {
		return h[best].ValidationLoss
	}
	return math.Inf(1)
}

// A loss above outlierFactor·max(|best loss|, 1) is an outlier.
const outlierFactor = 1e6

// MaskOutliers returns a copy of the history in which each outlier's validation
// loss is NaN, as after a divergence. An outlier is finite, but would dominate
// any fit.
func (h History) MaskOutliers() History {
	threshold := outlierFactor * max(math.Abs(h.BestLoss()), 1)
	masked := slices.Clone(h)
	for i, trial := range h {
		if trial.ValidationLoss > threshold {
			masked[i].ValidationLoss = math.NaN()
		}
	}
	return masked
}

// lambdaTolerance is the relative difference within which two values of a λ are
// equal.
const lambdaTolerance = 1e-9

// ContainsLambda reports whether some trial, pending or not, has the given λ: within
// lambdaTolerance, or within a Euclidean distance of radius.
func (h History) ContainsLambda(lambda []float64, radius float64) bool {
	same := func(a, b float64) bool { return scalar.EqualWithinRel(a, b, lambdaTolerance) }
	return slices.ContainsFunc(h, func(trial Trial) bool {
		return slices.EqualFunc(trial.Lambda, lambda, same) || floats.Distance(trial.Lambda, lambda, 2) <= radius
	})
}

// Models returns the input of LearnLinReg: each finite trial, followed by its
// checkpoints.
func (h History) Models() []Observation {
	var models []Observation
	for _, trial := range h {
		if trial.Finite() {
			models = append(models, trial.Observation)
			models = append(models, trial.Checkpoints...)
		}
	}
	return models
}

// FeatureIndices lists those of the k coordinates of λ that have a feature in
// some finite trial, or all k if no trial is finite.
func (h History) FeatureIndices(k int) []int {
	finite := h.Finite()
	var featureIndices []int
	for j := range k {
		hasFeature := func(t Trial) bool { return !slices.Contains(t.Featureless, j) }
		if len(finite) == 0 || slices.ContainsFunc(finite, hasFeature) {
			featureIndices = append(featureIndices, j)
		}
	}
	return featureIndices
}

// Project returns the history with λ and the features restricted to the given
// coordinates. It omits a trial that lacks one of those features, as an
// imported one may.
func (h History) Project(coordinates []int) History {
	projected := slices.DeleteFunc(slices.Clone(h), func(t Trial) bool { return t.LacksAnyFeature(coordinates) })
	for i, trial := range projected {
		projected[i].Lambda = selectIndices(trial.Lambda, coordinates)
		if trial.Finite() {
			projected[i].Observation = trial.project(coordinates)
		}
	}
	return projected
}

func selectIndices[T any](values []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, j := range indices {
		picked[i] = values[j]
	}
	return picked
}
