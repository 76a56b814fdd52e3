package tabular

import (
	"math"
	"slices"
)

// maskOutliers returns a copy of the data in which each number outside its column's limits is
// missing. It is part of the benchmark's protocol, on which stored trials depend, and is never
// applied to a user's table.
func (d *Data) maskOutliers(trainingRows []int) *Data {
	masked := *d
	masked.columns = slices.Clone(d.columns)
	for j, column := range d.columns {
		if column.kind != Numbers {
			continue
		}
		limits := fitOutlierLimits(column.appendValues(nil, trainingRows))
		masked.columns[j].values = slices.Clone(column.values)
		for row, value := range column.values {
			if limits.excludes(value) {
				masked.columns[j].values[row] = math.NaN()
			}
		}
	}
	return &masked
}

// fitOutlierLimits extends the central range to all values within a margin of it, until a gap
// stops it. It returns nil if too few values differ.
func fitOutlierLimits(values []float64) *Interval {
	// The margin is ten times the range so far, and more for a long tail.
	const minMargin, marginPerTail = 10, 5
	low, high, found := estimateCentralRange(values)
	if found && isNearlyEqual(low, high) { // as in a column of mostly zeros
		mode := low
		var others []float64
		for _, x := range values {
			if x != mode && !isNearlyEqual(x, mode) {
				others = append(others, x)
			}
		}
		low, high, found = estimateCentralRange(others)
		low, high = min(low, mode), max(high, mode)
	}
	if !found {
		return nil
	}
	minimum, maximum := findMinMax(values)
	centralWidth := high - low
	for {
		tail := (high - low) / centralWidth
		margin := (high - low) * max(minMargin, marginPerTail*tail)
		limits := &Interval{low - margin, high + margin}
		if overflow := limits[1] - limits[0]; math.IsInf(overflow, 0) || math.IsNaN(overflow) {
			return nil
		}
		if low == minimum && high == maximum {
			return limits
		}
		if !limits.excludes(minimum) && !limits.excludes(maximum) {
			low, high = minimum, maximum
			continue
		}
		grown := false
		for _, x := range values {
			if (x < low || x > high) && !limits.excludes(x) {
				low, high, grown = min(low, x), max(high, x), true
			}
		}
		if !grown {
			return limits
		}
	}
}

// estimateCentralRange estimates the range that leaves out a tenth of the values at each end.
func estimateCentralRange(values []float64) (low, high float64, found bool) {
	const sampleSize, minValueCount = 60, 10
	if len(values) < minValueCount {
		return 0, 0, false
	}
	sample := sampleEvenly(values, sampleSize)
	slices.Sort(sample)
	tenth := len(sample) / 10
	return sample[tenth], sample[len(sample)-1-tenth], true
}
