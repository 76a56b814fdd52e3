package tabular

import (
	"fmt"
	"math"
	"slices"

	"example.org/tunereg/internal/files/table"
)

// An outlier is a column's minimum or maximum that is far from all its other values.
type outlier struct {
	value float64
	count int
}

// isSentinel reports whether the outlier is a code for a missing value, such as -999.
// A value that occurs once is a measurement, however large.
func (o outlier) isSentinel() bool { return o.count > 1 }

// findOutliers returns the minimum, the maximum, both or neither. It ignores NaN.
func findOutliers(values []float64) []outlier {
	const (
		// The gap to the other values must exceed these multiples of their range and of their mean spacing.
		minGapPerRange, minGapPerSpacing = 5, 30
		// With fewer other values, 0 is the usual value of a sparse column.
		minDistinctBesideZero = 10
	)
	low, high := findNextExtremes(values, outlier{value: math.Inf(-1)}, outlier{value: math.Inf(1)})
	nextLow, nextHigh := findNextExtremes(values, low, high)
	for _, candidate := range []struct {
		outliers []outlier
		others   Interval
	}{
		{[]outlier{low, high}, Interval{nextLow.value, nextHigh.value}},
		{[]outlier{low}, Interval{nextLow.value, high.value}},
		{[]outlier{high}, Interval{low.value, nextHigh.value}},
	} {
		others, gap, hasZero := candidate.others, math.Inf(1), false
		for _, o := range candidate.outliers {
			gap = min(gap, max(others[0]-o.value, o.value-others[1]))
			hasZero = hasZero || o.value == 0
		}
		width := others[1] - others[0]
		if nextLow.count == 0 || isNearlyEqual(others[0], others[1]) || gap <= minGapPerRange*width {
			continue
		}
		otherCount := countDistinct(values) - len(candidate.outliers)
		if gap > minGapPerSpacing*width/float64(otherCount-1) && (!hasZero || otherCount >= minDistinctBesideZero) {
			return candidate.outliers
		}
	}
	return nil
}

// findNextExtremes returns the minimum and the maximum of the values strictly between two
// bounds. Their counts are 0 if there are none.
func findNextExtremes(values []float64, lowerBound, upperBound outlier) (low, high outlier) {
	low.value, high.value = math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if !(lowerBound.value < x && x < upperBound.value) {
			continue
		}
		if x < low.value {
			low = outlier{value: x}
		}
		if x > high.value {
			high = outlier{value: x}
		}
		if x == low.value {
			low.count++
		}
		if x == high.value {
			high.count++
		}
	}
	return low, high
}

// parseNumericCodes returns those codes for a missing value that are numbers.
func parseNumericCodes(codes []string) []float64 {
	var numbers []float64
	for _, code := range codes {
		if number, isNumber := table.ParseFloat(code); isNumber {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func replaceWithNaN(values []float64, codes ...float64) {
	for _, code := range codes {
		for row, value := range values {
			if value == code {
				values[row] = math.NaN()
			}
		}
	}
}

// replaceSentinels sets the declared codes and each column's sentinels to NaN, and notes the outliers.
func (f *Features) replaceSentinels(declaredCodes []string) {
	var replaced, kept []string
	codes := parseNumericCodes(declaredCodes)
	for j := range f.columns {
		column := &f.columns[j]
		if column.kind != Numbers {
			continue
		}
		replaceWithNaN(column.values, slices.Concat(codes, column.sentinels)...)
		if !column.detectsSentinels {
			continue
		}
		values := column.values
		if column.trainingRange != nil {
			values = slices.Concat(values, column.trainingRange[:])
		}
		for _, o := range findOutliers(values) {
			switch {
			case column.trainingRange != nil && !column.trainingRange.excludes(o.value):
			case o.isSentinel():
				replaced = append(replaced, fmt.Sprintf("%g in %s (%s)", o.value, f.formatColumn(j), formatRowCount(o.count)))
				column.sentinels = append(column.sentinels, o.value)
				replaceWithNaN(column.values, o.value)
			default:
				location := f.formatLocation(slices.Index(values, o.value))
				kept = append(kept, fmt.Sprintf("%g in %s on %s", o.value, f.formatColumn(j), location))
			}
		}
	}
	f.noteOutliers(replaced, kept)
}

func (f *Features) noteOutliers(replaced, kept []string) {
	if replaced != nil {
		f.addNote(DeclareMissing, "Read as missing, being repeated and far from all other values: %s.", formatList(replaced))
	}
	if kept != nil {
		f.addNote(DeclareMissing, "Used as it is, though far from all other values: %s.", formatList(kept))
	}
}

// replaceLabelSentinels sets the sentinels among numeric labels to NaN, and returns them.
// A label of 0 is always a value: an amount is often either 0 or large.
func (d *Data) replaceLabelSentinels(labels []float64) (sentinels []float64) {
	var replaced, kept []string
	for _, o := range findOutliers(labels) {
		switch {
		case o.value == 0:
		case o.isSentinel():
			replaced = append(replaced, fmt.Sprintf("%g in the label (%s)", o.value, formatRowCount(o.count)))
			sentinels = append(sentinels, o.value)
		default:
			kept = append(kept, fmt.Sprintf("%g in the label on %s", o.value, d.formatLocation(slices.Index(labels, o.value))))
		}
	}
	replaceWithNaN(labels, sentinels...)
	d.noteOutliers(replaced, kept)
	return sentinels
}
