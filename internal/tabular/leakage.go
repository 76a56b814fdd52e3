package tabular

import (
	"cmp"
	"iter"
	"slices"
)

// noteLeakage names the features that determine the label alone. Such a
// column is usually made from the label, and will not be known for new rows.
func (d *Data) noteLeakage(rows []int) {
	const (
		sampleSize = 100
		tolerance  = 0.02 // of the errors of always predicting the most frequent class
	)
	getClass, classCount := d.newDiscretizer(rows)
	labels, sizes := make([]int, d.RowCount()), make([]int, classCount)
	for _, row := range rows {
		labels[row] = getClass(row)
		sizes[labels[row]]++
	}
	baselineErrors := len(rows) - slices.Max(sizes)
	// In the order of a perfect feature, the label still changes from class to class.
	maxErrors := classCount - 1 + int(tolerance*float64(baselineErrors))
	if 4*maxErrors > baselineErrors {
		return // too few rows to decide
	}
	// Half of the sample is of the most frequent class, or any column would do well on a skewed table.
	var majorityRows, others []int
	mostFrequent := slices.Index(sizes, slices.Max(sizes))
	for _, row := range rows {
		if labels[row] == mostFrequent {
			majorityRows = append(majorityRows, row)
		} else {
			others = append(others, row)
		}
	}
	sample := slices.Concat(sampleEvenly(majorityRows, sampleSize/2), sampleEvenly(others, sampleSize/2))
	all := slices.Clone(rows)
	var names []string
	for j, column := range d.columns {
		// The sample rules out most columns, cheaply.
		if column.kind == Numbers && countErrors(column.values, sample, labels, classCount) > classCount+len(sample)/10 {
			continue
		}
		if countErrors(column.values, all, labels, classCount) <= maxErrors {
			names = append(names, d.formatColumn(j))
		}
	}
	if len(names) > 0 {
		d.addNote(IgnoreColumn,
			"The label is determined by %s alone. If that is not known before the label is, the scores are invalid.",
			formatList(names))
	}
}

// countErrors counts the rows whose label is not the most frequent among those of the same
// value or, for a value on one row, among those of the value below. It sorts rows.
func countErrors(values []float64, rows, labels []int, classCount int) int {
	byValue := func(a, b int) int { return cmp.Compare(values[a], values[b]) }
	slices.SortFunc(rows, byValue)
	sizes := make([]int, classCount)
	errorCount, previous := 0, labels[rows[0]]
	for run := range iterateRuns(rows, byValue) {
		mostFrequent := labels[run[0]]
		for _, row := range run {
			if sizes[labels[row]]++; sizes[labels[row]] > sizes[mostFrequent] {
				mostFrequent = labels[row]
			}
		}
		errorCount += len(run) - sizes[mostFrequent]
		if len(run) == 1 && mostFrequent != previous {
			errorCount++
		}
		previous = mostFrequent
		for _, row := range run {
			sizes[labels[row]] = 0
		}
	}
	return errorCount
}

// iterateRuns yields the runs of sorted rows that compare as equal.
func iterateRuns(sorted []int, compare func(a, b int) int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for start, end := 0, 0; start < len(sorted); start = end {
			for end < len(sorted) && compare(sorted[start], sorted[end]) == 0 {
				end++
			}
			if !yield(sorted[start:end]) {
				return
			}
		}
	}
}

// newDiscretizer returns a function from one of the rows to a class: its own, or the quartile
// of its target among those rows.
func (d *Data) newDiscretizer(rows []int) (getClass func(row int) int, classCount int) {
	if !d.IsRegression() {
		return func(row int) int { return d.Labels[row] }, len(d.Classes)
	}
	const quartileCount = 4
	sorted := feature{values: d.Targets}.appendValues(nil, rows)
	slices.Sort(sorted)
	return func(row int) int {
		rank, _ := slices.BinarySearch(sorted, d.Targets[row])
		return quartileCount * rank / len(rows)
	}, quartileCount
}
