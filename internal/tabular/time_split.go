package tabular

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"example.org/tunereg/core"
)

// newTimeSplit cuts time into periods: −1 only trains, 0 to foldCount−1 are the folds, and
// foldCount is the test set. Each period is scored by a model trained on the earlier ones.
//
// A group is assigned to one of the periods that its rows are in. Only its rows of that period
// are scored, and none of its rows trains a model for that period or an earlier one.
func newTimeSplit(d *Data, foldCount int, seed uint64) (split, error) {
	periods := d.assignPeriods(foldCount)
	s := split{parts: slices.Repeat([]int{unlabelled}, d.RowCount()), periods: make([]int, d.RowCount())}
	scoredRows := make([][]int, foldCount+1) // by period
	firstPeriod := foldCount
	for i, groupPeriod := range d.assignGroupPeriods(periods, seed) {
		for _, row := range d.groups[i] {
			s.parts[row], s.periods[row] = inTraining, max(groupPeriod, periods[row])
			firstPeriod = min(firstPeriod, s.periods[row])
			if periods[row] == groupPeriod && groupPeriod >= 0 {
				scoredRows[groupPeriod] = append(scoredRows[groupPeriod], row)
			} else if s.periods[row] == foldCount {
				s.parts[row] = unused
			}
		}
	}
	for period, rows := range scoredRows[:foldCount] {
		if len(rows) > 0 && period > firstPeriod {
			s.assign(rows, s.foldCount)
			s.foldCount++
		}
	}
	s.assign(scoredRows[foldCount], inTest)
	if s.foldCount == 0 || len(scoredRows[foldCount]) == 0 {
		err := errors.New("there are too few distinct times, or groups of rows, to train, validate and test in order of time")
		return split{}, ChooseSplit.attachTo(ChooseGroup.attachTo(err))
	}
	return s, nil
}

// assignPeriods returns the period of each labelled row. Equal times share a period, and a row
// without a time is in the first.
func (d *Data) assignPeriods(foldCount int) []int {
	const testStart = 1 - heldOutFraction
	// With several folds, the first still trains on half of the rows before the test set.
	validationStart := testStart / 2
	if foldCount == 1 {
		validationStart = testStart * (1 - heldOutFraction)
	}
	compareTimes := func(a, b int) int { return cmp.Compare(d.times[a], d.times[b]) }
	rows := slices.DeleteFunc(d.listLabelledRows(), func(row int) bool { return math.IsNaN(d.times[row]) })
	slices.SortFunc(rows, compareTimes)

	periods := slices.Repeat([]int{-1}, d.RowCount())
	start := 0
	for run := range iterateRuns(rows, compareTimes) {
		quantile := (float64(start) + float64(len(run))/2) / float64(len(rows))
		period := int(math.Floor(float64(foldCount) * (quantile - validationStart) / (testStart - validationStart)))
		period = min(max(period, -1), foldCount)
		if start == 0 {
			period = -1
		} else if start+len(run) == len(rows) {
			period = foldCount
		}
		for _, row := range run {
			periods[row] = period
		}
		start += len(run)
	}
	return periods
}

// assignGroupPeriods returns, for each group, the period of one of its rows. That row's quantile
// in time differs from group to group, so that long groups are spread over all periods.
func (d *Data) assignGroupPeriods(periods []int, seed uint64) []int {
	groupPeriods := make([]int, len(d.groups))
	for rank, i := range core.Stream(seed, "split").Perm(len(d.groups)) {
		var rowPeriods []int
		for _, row := range d.groups[i] {
			rowPeriods = append(rowPeriods, periods[row])
		}
		slices.Sort(rowPeriods)
		groupPeriods[i] = rowPeriods[(2*rank+1)*len(rowPeriods)/(2*len(d.groups))]
	}
	return groupPeriods
}
