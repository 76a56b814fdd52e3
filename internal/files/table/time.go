package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ErrAmbiguousDates marks a column whose rows are in different orders if its dates are
// read with the day or the month first.
var ErrAmbiguousDates = errors.New("the dates could have the day or the month first; write them as YYYY-MM-DD")

// The date layouts are for text in which a space has replaced each separator.
var (
	unambiguousLayouts = []string{
		"2006 1 2", "2006 1", "2006 Jan 2", "2 Jan 2006", "2 January 2006", "2 Jan 06", "2 January 06",
		"Jan 2 2006", "January 2 2006", "Jan 2 06",
	}
	dayFirstLayouts   = append([]string{"2 1 2006", "2 1 06"}, unambiguousLayouts...)
	monthFirstLayouts = append([]string{"1 2 2006", "1 2 06"}, unambiguousLayouts...)
	clockLayouts      = []string{
		"15:04:05", "15:04", "15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04Z07:00", "15:04:05UTC",
		"3:04:05PM", "3:04PM",
	}

	clockSuffix    = regexp.MustCompile(`[T ]\d\d?:\d\d.*$`)
	dateSeparators = regexp.MustCompile(`[-/., ]+`)
)

// Times returns each row's date and time in Unix seconds, or NaN if the cell is no date.
func (c *Column) Times() ([]float64, error) {
	text, err := c.Text()
	if err != nil {
		return nil, err
	}
	dayFirst, dayFirstCount := parseTimes(text, dayFirstLayouts)
	monthFirst, monthFirstCount := parseTimes(text, monthFirstLayouts)
	switch {
	case dayFirstCount > monthFirstCount:
		return dayFirst, nil
	case monthFirstCount > dayFirstCount:
		return monthFirst, nil
	case isMonotonic(dayFirst) || haveSameOrder(dayFirst, monthFirst):
		return dayFirst, nil
	case isMonotonic(monthFirst):
		return monthFirst, nil
	}
	return nil, fmt.Errorf("%s, %s: %w", c.table.Name, c, ErrAmbiguousDates)
}

// parseTimes returns the time of each row, and how many distinct cells have one.
func parseTimes(text Text, dateLayouts []string) (times []float64, parsedCount int) {
	byValue := make([]float64, len(text.Values))
	for i, cell := range text.Values {
		if byValue[i] = parseTime(cell, dateLayouts); !math.IsNaN(byValue[i]) {
			parsedCount++
		}
	}
	times = slices.Repeat([]float64{math.NaN()}, len(text.Rows))
	for row, index := range text.Rows {
		if index != Missing {
			times[row] = byValue[index]
		}
	}
	return times, parsedCount
}

func parseTime(cell string, dateLayouts []string) float64 {
	clock := clockSuffix.FindString(cell)
	dateText := dateSeparators.ReplaceAllString(strings.TrimSuffix(cell, clock), " ")
	date, ok := parseWithLayouts(strings.TrimSpace(dateText), dateLayouts)
	if !ok {
		return math.NaN()
	}
	seconds := float64(date.Unix())
	if clock != "" {
		// A time of day in an unknown format leaves the date, which still orders the rows.
		if parsed, ok := parseWithLayouts(strings.ToUpper(strings.ReplaceAll(clock[1:], " ", "")), clockLayouts); ok {
			seconds += parsed.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)).Seconds()
		}
	}
	return seconds
}

func parseWithLayouts(text string, layouts []string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}

func isMonotonic(times []float64) bool {
	known := slices.DeleteFunc(slices.Clone(times), math.IsNaN)
	return slices.IsSorted(known) || slices.IsSortedFunc(known, func(a, b float64) int { return cmp.Compare(b, a) })
}

func haveSameOrder(first, second []float64) bool {
	rows := make([]int, len(first))
	for row := range rows {
		rows[row] = row
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(first[a], first[b]) })
	return slices.IsSortedFunc(rows, func(a, b int) int { return cmp.Compare(second[a], second[b]) })
}
