package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// An Estimate is a value with the ends of its interval, which are NaN if they are unknown.
// The interval is a 95% confidence interval, unless its source says otherwise.
type Estimate struct{ Value, Low, High float64 }

// NewPointEstimate returns a value without an interval.
func NewPointEstimate(value float64) Estimate {
	return Estimate{Value: value, Low: math.NaN(), High: math.NaN()}
}

// HasInterval reports whether the estimate has an interval of nonzero width.
func (e Estimate) HasInterval() bool { return e.Low < e.High }

// SummarizeRange returns the median of the values that are not NaN, with their minimum and maximum.
func SummarizeRange(values []float64) Estimate {
	sorted := slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(values), math.IsNaN)))
	n := len(sorted)
	if n == 0 {
		return NewPointEstimate(math.NaN())
	}
	return Estimate{Value: (sorted[(n-1)/2] + sorted[n/2]) / 2, Low: sorted[0], High: sorted[n-1]}
}

// UpperQuantile bounds a two-sided 95% interval.
const UpperQuantile = 0.975

// EstimateRatio returns a ratio with Student's interval, given the standard error of its
// logarithm over independent units. With a dozen tables or a few splits, a bootstrap
// interval would be too narrow.
func EstimateRatio(ratio, standardError float64, unitCount int) Estimate {
	if unitCount < 2 {
		return NewPointEstimate(ratio)
	}
	quantile := distuv.StudentsT{Sigma: 1, Nu: float64(unitCount - 1)}.Quantile(UpperQuantile)
	factor := math.Exp(quantile * standardError)
	return Estimate{Value: ratio, Low: ratio / factor, High: ratio * factor}
}

// Bootstrap returns a value with the percentile interval of a statistic, which is
// evaluated on the i-th of a Sample's Resamples.
func Bootstrap(value float64, statistic func(i int) float64) Estimate {
	var lower, upper tail
	for i := range resampleCount {
		resampled := statistic(i)
		lower = lower.insert(resampled, cmp.Compare)
		upper = upper.insert(resampled, func(a, b float64) int { return cmp.Compare(b, a) })
	}
	return Estimate{Value: value, Low: lower[tailSize-1], High: upper[tailSize-1]}
}

// A tail is the first tailSize values in some order: the 2.5% outside an interval,
// and its end. Keeping only those is several times faster than sorting all.
type tail []float64

const tailSize = resampleCount/40 + 1

func (t tail) insert(value float64, compare func(a, b float64) int) tail {
	if len(t) == tailSize {
		if compare(value, t[tailSize-1]) >= 0 {
			return t
		}
		t = t[:tailSize-1]
	}
	i, _ := slices.BinarySearchFunc(t, value, compare)
	return slices.Insert(t, i, value)
}

// Epsilon is the magnitude below which a slack, or a relative difference, is rounding error.
const Epsilon = 1e-12

// ComputeExcess returns how far a loss lies above a reference, as a fraction of the reference.
func ComputeExcess(loss, reference float64) float64 {
	if loss == 0 && reference == 0 {
		return 0
	}
	return (loss - reference) / math.Abs(reference)
}
