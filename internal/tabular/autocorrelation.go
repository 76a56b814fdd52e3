package tabular

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/core"
)

// An autocorrelation measures how similar the labels of neighbours in time are.
type autocorrelation struct {
	// kappa is Cohen's κ between the classes, or the quartiles, of consecutive rows.
	kappa         float64
	isSignificant bool
}

// measureAutocorrelation treats the rows as one series or, if that shows nothing, as one series
// for each category of a column, as in a table with a row for each site and day.
func (d *Data) measureAutocorrelation(rows []int, times []float64) autocorrelation {
	const minDistinctTimes = 3 // to train, validate and test
	timeCount := countDistinct(times)
	if timeCount < minDistinctTimes {
		return autocorrelation{}
	}
	ordered := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return math.IsNaN(times[row]) })
	// The file may be sorted by label, which must not order the rows of one date.
	core.Stream(0, "time ties").Shuffle(len(ordered), func(i, j int) { ordered[i], ordered[j] = ordered[j], ordered[i] })
	slices.SortStableFunc(ordered, func(a, b int) int { return cmp.Compare(times[a], times[b]) })

	result := d.measureAgreement([][]int{ordered})
	for _, column := range d.columns {
		if result.isSignificant || timeCount >= len(ordered) {
			break
		}
		if series := splitIntoSeries(ordered, times, column); series != nil {
			result = d.measureAgreement(series)
		}
	}
	return result
}

// splitIntoSeries returns the rows of each category, or nil if a category has two rows at one time.
func splitIntoSeries(ordered []int, times []float64, column feature) [][]int {
	if column.kind != Categories {
		return nil
	}
	series := make([][]int, len(column.categories))
	for _, row := range ordered {
		if math.IsNaN(column.values[row]) {
			continue
		}
		rows := &series[int(column.values[row])]
		if len(*rows) > 0 && times[(*rows)[len(*rows)-1]] == times[row] {
			return nil
		}
		*rows = append(*rows, row)
	}
	return series
}

// measureAgreement compares the consecutive rows of each series with a random order of it. It
// skips neighbours of one group, which no split separates.
func (d *Data) measureAgreement(series [][]int) autocorrelation {
	const minKappa, minStandardErrors = 0.05, 3
	groupIndices := d.listGroupIndices()
	// These are numbers of pairs that agree, beyond those expected by chance.
	var excess, maxExcess, variance float64
	for _, rows := range series {
		if len(rows) < 2 {
			continue
		}
		getClass, classCount := d.newDiscretizer(rows)
		classSizes := make([]float64, classCount)
		var pairCount, agreementCount float64
		for i, row := range rows {
			classSizes[getClass(row)]++
			if i > 0 && groupIndices[row] != groupIndices[rows[i-1]] {
				pairCount++
				if getClass(row) == getClass(rows[i-1]) {
					agreementCount++
				}
			}
		}
		n := float64(len(rows))
		var chance, squares, cubes float64
		for _, size := range classSizes {
			fraction := size / n
			chance += fraction * (size - 1) / (n - 1)
			squares += fraction * fraction
			cubes += fraction * fraction * fraction
		}
		excess += agreementCount - pairCount*chance
		maxExcess += pairCount * (1 - chance)
		variance += pairCount * (squares + squares*squares - 2*cubes)
	}
	if maxExcess == 0 {
		return autocorrelation{}
	}
	threshold := max(minKappa*maxExcess, minStandardErrors*math.Sqrt(variance))
	return autocorrelation{kappa: excess / maxExcess, isSignificant: excess > threshold}
}
