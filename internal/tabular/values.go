package tabular

import (
	"math"
	"slices"
)

// An Interval is a minimum and a maximum.
type Interval [2]float64

// excludes reports whether x is outside the interval. A nil interval excludes nothing.
func (i *Interval) excludes(x float64) bool { return i != nil && (x < i[0] || x > i[1]) }

// findMinMax returns the minimum and the maximum of one or more values.
func findMinMax(values []float64) (low, high float64) {
	low, high = values[0], values[0]
	for _, x := range values {
		if x < low {
			low = x
		} else if x > high {
			high = x
		}
	}
	return low, high
}

// isNearlyEqual reports whether two numbers differ by no more than a rounding error.
func isNearlyEqual(x, y float64) bool {
	const float64Tolerance, float32Tolerance = 1e-13, 3e-7
	isFloat32 := func(x float64) bool { return float64(float32(x)) == x }
	tolerance := float64Tolerance
	if isFloat32(x) && isFloat32(y) && math.Abs(x) < 1<<16 { // larger ones may be exact, as counts are
		tolerance = float32Tolerance
	}
	return math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y))
}

// isFractional is false for integers and NaN.
func isFractional(x float64) bool { return math.Abs(x-math.Trunc(x)) > 0 }

// dropMissing returns a copy of the values that are not NaN.
func dropMissing(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}

// countDistinct counts the different values that are not NaN.
func countDistinct(values []float64) int {
	sorted := dropMissing(values)
	slices.Sort(sorted)
	return len(slices.Compact(sorted))
}

// sampleEvenly returns a copy of at most n items, evenly spaced.
func sampleEvenly[T any](items []T, n int) []T {
	sample := make([]T, min(n, len(items)))
	for i := range sample {
		sample[i] = items[i*len(items)/len(sample)]
	}
	return sample
}
