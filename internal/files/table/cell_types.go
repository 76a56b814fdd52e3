package table

import "regexp"

// isMissingText reports whether a cell is what R, pandas, Excel, a database or the
// UCI repository writes for no value. Case matters, as Na is sodium.
func isMissingText(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "?":
		return true
	}
	return false
}

// isMissingNumber adds Python's and SAS's markers, which among words are categories.
func isMissingNumber(cell string) bool {
	return isMissingText(cell) || cell == "None" || cell == "."
}

// formattedNumber matches a number with separators, a currency or a unit, and one
// that Python printed with its type.
var formattedNumber = regexp.MustCompile(`^[-+−(]?\p{Sc}?\pZ?-?\pN([\pN.,'’\pZ]*\pN)?(\pZ?[%)\p{Sc}]|\pZ\pL{1,3})?$|` +
	`^[\w.]+\(-?\d.*\)$`)

// IsNumberLike reports whether a cell is a number or was probably meant as one, as
// "12%", "$1,200", "3 kg" and "tensor(0.3)" are.
func IsNumberLike(cell string) bool {
	_, ok := parseNumber(cell)
	return ok || formattedNumber.MatchString(cell) && !IsDateLike(cell)
}

var datePattern = regexp.MustCompile(`^(` +
	`\d{4}[-/](0[1-9]|1[0-2])|` + // 2025-03
	`(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?)([T ].*)?|` + // 2025-03-04, 4.3.25 10:30
	`(\d\d?\.?[- ]\pL{3,9}\.?|\pL{3,9}\.? \d\d?,?)[- ]\d\d(\d\d)?( .*)?|` + // 4-Mar-25, March 4, 2025
	`\d\d?:\d\d(:[\d.]+)?( ?[AaPp][Mm])?` + // 10:30
	`)$`)

// IsDateLike reports whether a cell is a date or a time of day.
func IsDateLike(cell string) bool { return datePattern.MatchString(cell) }
