package external

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/files/table"
)

// nullCategories are the names of a category that is exported as a missing value.
var nullCategories = []string{"none", "null", "nil", "na", "n/a", "nan"}

// readCoordinates returns a parameter's coordinate in each row, or NaN if the cell is not in r.
func readCoordinates(column *table.Column, r core.Range) ([]float64, error) {
	if r.Categorical() {
		return readCategories(column, r.Names())
	}
	numbers, err := column.Numbers()
	coordinates := make([]float64, len(numbers))
	for row, number := range numbers {
		coordinate, rangeErr := r.Coordinate(strconv.FormatFloat(number, 'g', -1, 64))
		if rangeErr != nil {
			coordinate = math.NaN()
		}
		coordinates[row] = coordinate
	}
	return coordinates, err
}

func readCategories(column *table.Column, names []string) ([]float64, error) {
	text, err := column.Text()
	if err != nil {
		return nil, err
	}
	numbers, _ := column.Numbers() // nil if some cell is text
	coordinates := make([]float64, len(text.Rows))
	for row, index := range text.Rows {
		if index == table.Missing {
			coordinates[row] = findCategory(names, isNullCategory)
			continue
		}
		cell := text.Values[index]
		number := parseFloatOrNaN(cell)
		if numbers != nil {
			number = numbers[row] // which may have a decimal comma
		}
		coordinates[row] = findCategory(names,
			func(name string) bool { return name == cell },
			// tuning.csv escapes a name that looks like a formula.
			func(name string) bool { return sheet.FormatCell(name) == cell },
			func(name string) bool { return strings.EqualFold(name, cell) },
			// pandas writes 4 as 4.0, and 1e-4 as 0.0001.
			func(name string) bool { return parseFloatOrNaN(name) == number },
		)
	}
	return coordinates, nil
}

// findCategory returns the index of the name that the first decisive predicate matches. A
// predicate is decisive if it matches exactly one. The result is NaN if none is.
func findCategory(names []string, predicates ...func(name string) bool) float64 {
	for _, matches := range predicates {
		if i := slices.IndexFunc(names, matches); i >= 0 && !slices.ContainsFunc(names[i+1:], matches) {
			return float64(i)
		}
	}
	return math.NaN()
}

func isNullCategory(name string) bool { return slices.Contains(nullCategories, strings.ToLower(name)) }

func parseFloatOrNaN(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return number
}
