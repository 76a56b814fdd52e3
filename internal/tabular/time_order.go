package tabular

import (
	"fmt"
	"regexp"
	"slices"

	"example.org/tunereg/internal/files/table"
)

// timestampName matches the columns whose numbers are times, such as 20240131 or Unix seconds.
var timestampName = regexp.MustCompile(`(^|_)(date|datetime|timestamp)(_|$)`)

// findTimeColumns returns the columns of dates, including ignored ones.
func findTimeColumns(t *table.Table, roles map[*table.Column]role) []*table.Column {
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c *table.Column) bool {
		switch {
		case roles[c] == labelRole || c.Filled == 0:
			return true
		case c.Words == 0:
			return !timestampName.MatchString(toSnakeCase(c.Name))
		default:
			return 2*c.Words <= c.Filled || c.Share(table.IsDateLike) <= 0.5
		}
	})
	slices.SortFunc(columns, func(a, b *table.Column) int { return compareNames(a.Name, b.Name) })
	return columns
}

// readTimes returns nil if most cells have no date, as in a column of times of day.
func readTimes(column *table.Column) ([]float64, error) {
	if column.Words == 0 {
		return column.Numbers()
	}
	times, err := column.Times()
	if err != nil || 2*len(dropMissing(times)) <= column.Filled {
		return nil, err
	}
	return times, nil
}

// setTimes orders the rows for a split by time, if the method or the labels call for one.
// Of several columns, it uses the one in whose order the labels are most autocorrelated.
func (d *Data) setTimes(rows []int, columns []*table.Column, method SplitMethod) error {
	if method == RandomSplit {
		return nil
	}
	var best autocorrelation
	var bestName string
	for _, column := range columns {
		times, err := readTimes(column)
		if err != nil {
			return ChooseSplit.attachTo(err)
		}
		if times == nil {
			d.addNote(ChooseSplit, "%q has no date in a known format, such as YYYY-MM-DD, so it does not order the rows.",
				column.Name)
			continue
		}
		candidate := d.measureAutocorrelation(rows, times)
		if (method == TimeSplit || candidate.isSignificant) && (d.times == nil || candidate.kappa > best.kappa) {
			d.times, best, bestName = times, candidate, fmt.Sprintf("%q", column.Name)
		}
	}
	switch {
	case d.times != nil && method == TimeSplit:
		d.addNote(NoRemedy, "The rows are split by time, in the order of %s.", bestName)
	case d.times != nil:
		d.addNote(ChooseSplit, "The rows are split by time, since neighbours in %s have similar labels.", bestName)
	case method == TimeSplit:
		d.addNote(NoRemedy, "There is no column of dates, so the rows are split in the file's order.")
		d.times = make([]float64, d.RowCount())
		for row := range d.times {
			d.times[row] = float64(row)
		}
	}
	return nil
}
