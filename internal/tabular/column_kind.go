package tabular

import (
	"errors"
	"math"
	"regexp"
	"slices"

	"example.org/tunereg/internal/files/table"
)

// readColumnAs reads a column as a feature of a known kind.
func readColumnAs(kind Kind, column *table.Column) (feature, error) {
	f := feature{name: column.Name, kind: kind, caseSensitive: column.SharesKey()}
	if kind == Categories {
		text, err := column.Text()
		f.values, f.categories = convertIndices(text.Rows), text.Values
		return f, err
	}
	var err error
	f.values, err = readFiniteNumbers(column)
	f.format = column.NumberFormat()
	return f, err
}

// convertIndices returns category indices as a feature's values.
func convertIndices(indices []int) []float64 {
	values := make([]float64, len(indices))
	for row, index := range indices {
		values[row] = float64(index)
		if index == table.Missing {
			values[row] = math.NaN()
		}
	}
	return values
}

func readFiniteNumbers(column *table.Column) ([]float64, error) {
	values, err := column.Numbers()
	if errors.Is(err, table.ErrAmbiguousMark) {
		return nil, DeclareDecimalMark.attachTo(err)
	}
	if row := slices.IndexFunc(values, func(x float64) bool { return math.IsInf(x, 0) }); row >= 0 {
		return nil, column.Errorf(row, "%v is not a finite number", values[row])
	}
	return values, err
}

// readKeptColumn reads a column as categories if it has any word, and otherwise as numbers.
func readKeptColumn(column *table.Column) (feature, error) {
	if column.Words > 0 {
		return readColumnAs(Categories, column)
	}
	f, err := readColumnAs(Numbers, column)
	return f, IgnoreColumn.attachTo(err)
}

// inferColumn reads a column as the kind that its name and cells suggest.
func inferColumn(column *table.Column) (feature, error) {
	f, err := readKeptColumn(column)
	switch {
	case err != nil:
		return f, err
	case column.Filled == 0:
		f.kind = Empty
	case isIdentifier(f):
		f.kind = Identifier
	case f.kind == Numbers:
	case column.Share(table.IsDateLike) > 0.5:
		f.kind = Dates
	case isMalformedNumeric(column, f.categories):
		_, err = column.Numbers()
		return f, IgnoreColumn.attachTo(ReadAsCategories.attachTo(DeclareMissing.attachTo(err)))
	case 2*len(f.categories) > column.Filled:
		f.kind = FreeText // on average, a value is on fewer than two rows
	}
	return f, nil
}

var numberWithUnit = regexp.MustCompile(`^-?\d[\d.,]* \pL+$`)

// isMalformedNumeric tells numbers with stray words or mixed units from categories of which
// some are numbers, such as 0, 1, 2 and 3+. distinctCells are the column's different cells.
func isMalformedNumeric(column *table.Column, distinctCells []string) bool {
	const (
		strayFraction    = 0.01
		maxNumericCodes  = 12 // more distinct numbers are measurements
		maxDistinctWords = 10 // with more distinct words, the numbers are names too
	)
	maxStrayCount := max(1, int(strayFraction*float64(column.Filled)))
	if column.Words <= maxStrayCount && column.Filled > 2*column.Words {
		return true
	}
	numberCount, hasFractions := 0, false
	for _, cell := range distinctCells {
		if table.IsNumberLike(cell) || numberWithUnit.MatchString(cell) {
			numberCount++
		}
		if x, isNumber := table.ParseFloat(cell); isNumber && isFractional(x) {
			hasFractions = true
		}
	}
	wordCount := len(distinctCells) - numberCount
	return wordCount <= maxDistinctWords && numberCount > 2*wordCount && (numberCount > maxNumericCodes || hasFractions)
}
