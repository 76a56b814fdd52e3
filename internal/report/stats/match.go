package stats

import "sort"

// TieTolerance is the fraction by which a loss may exceed another and still match it.
const TieTolerance = 0.001

// FindMatchingStep returns the first step, counted from 1, at which a non-increasing curve
// is within a tolerance of a target. It is len(losses)+1 if there is none.
func FindMatchingStep(losses []float64, target, tolerance float64) int {
	return 1 + sort.Search(len(losses), func(i int) bool { return ComputeExcess(losses[i], target) <= tolerance })
}

// A StepCount is the number of steps that a curve needs to match a loss. A count above
// Limit, the length of the curve, is censored: the true one is at least that.
type StepCount struct {
	Estimate
	Limit int
}

// IsCensored reports whether the curve ends before it matches.
func (c StepCount) IsCensored() bool { return c.Value > float64(c.Limit) }

// IsHighCensored reports the same of the upper end of the interval.
func (c StepCount) IsHighCensored() bool { return c.High > float64(c.Limit) }

// CountStepsToMatch returns how long a baseline's mean curve takes to match a candidate's
// mean at a step. The samples must be paired.
func CountStepsToMatch(candidate, baseline Sample, step int, tolerance float64) StepCount {
	count := func(candidate, baseline []float64) float64 {
		return float64(FindMatchingStep(baseline, candidate[step-1], tolerance))
	}
	estimate := Bootstrap(count(candidate.Means(), baseline.Means()), func(i int) float64 {
		return count(candidate.Resamples()[i], baseline.Resamples()[i])
	})
	return StepCount{Estimate: estimate, Limit: baseline.StepCount()}
}
