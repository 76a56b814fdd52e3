// Package table reads CSV and TSV files as spreadsheets and scripts save them.
//
// Byte-order marks, line ends, the separator (comma, semicolon or tab), decimal
// commas, blank rows, lines above the header and a pandas index make no
// difference to the result. Whatever could be read in two ways is an error that
// names the file, the line and the column.
//
// An error in a column is reported only when that column is asked for, so a file
// may carry anything in the columns that its reader does not use.
package table

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The limits past which a file is refused.
const (
	MaxRows     = 10_000_000
	MaxColumns  = 65_536
	MaxCells    = 250_000_000 // a cell takes 8 bytes of memory, and its text
	MaxRowBytes = 16 << 20
	MaxBytes    = 8 << 30
)

// Options say what the caller knows about a table.
type Options struct {
	// Need names one or more columns that the table must have. They tell the
	// header from a title above it, and determine the separator.
	Need []string
	// Encoding is a name that a web browser knows, such as windows-1252. It is not
	// needed for UTF-8, nor for a file with a byte-order mark.
	Encoding string
	// EmptyRows keeps the rows that have cells but no values, for a caller that
	// must answer each row. A line with nothing on it is no row, unless the
	// table has one column.
	EmptyRows bool
	// MaxRows, if not zero, lowers the limit on data rows.
	MaxRows int
	// Optional names further columns that the caller may ask for. They are kept even if
	// they look like a pandas index.
	Optional []string
	// ExactNames allows columns whose names differ only in case or spacing.
	ExactNames bool
	// Missing lists further cells that mean a missing value.
	Missing []string
	// Units reads a column as numbers if all its cells have one unit, currency or percent
	// sign. It also allows thousands separators.
	Units bool
	// DecimalMark, if set, decides the numbers like 1.234 that their column leaves ambiguous.
	DecimalMark Mark
	// Formats holds the NumberFormat that columns had in another file, by name. It decides
	// ambiguous numbers unless this file contradicts it.
	Formats map[string]NumberFormat
	// AssumePoint reads 3.120 beside 850 as a decimal number in a comma-separated file.
	AssumePoint bool
}

// A Table holds one or more data rows, by column.
type Table struct {
	// Name is what messages call the file.
	Name string
	// Columns are in the file's order, without a pandas index and without
	// columns that have neither a name nor values.
	Columns []*Column

	options    Options
	separator  rune
	byName     map[string]*Column
	byKey      map[string][]*Column
	headerLine int
	lines      []int   // the line on which each row starts
	rowErrors  []error // of whole rows
}

// Check returns, as one error, the errors of the table's rows and those that the
// caller found in its columns. No value may be used before it has returned nil.
func (t *Table) Check(columnErrors ...error) error {
	return Join(slices.Concat(t.rowErrors, columnErrors)...)
}

// Rows returns the number of data rows.
func (t *Table) Rows() int { return len(t.lines) }

// Line returns the line of the file on which a row starts. Rows count from 0
// and lines from 1.
func (t *Table) Line(row int) int { return t.lines[row] }

// Column returns the column with exactly this name or, failing that, the one whose Key is
// that of name. It is nil if there is none, and not nil for a name in Options.Need
// unless Options.ExactNames lets several columns have its Key.
func (t *Table) Column(name string) *Column {
	if column := t.byName[normalizeName(name)]; column != nil {
		return column
	}
	if matches := t.byKey[NormalizeName(name)]; len(matches) == 1 || len(matches) > 1 && !t.options.ExactNames {
		return matches[0]
	}
	return nil
}

// NewMissingColumnError returns the error for names that the table does not have.
func (t *Table) NewMissingColumnError(names ...string) error {
	err := &MissingColumnError{File: t.Name, Names: names, Line: t.headerLine}
	for _, column := range t.Columns {
		err.Header = append(err.Header, column.Name)
	}
	return err
}

// SharesKey reports whether another column's name differs from c's only in case or spacing.
func (c *Column) SharesKey() bool { return len(c.table.byKey[c.Key]) > 1 }

// HasName reports whether name is the column's in the same case and spacing.
func (c *Column) HasName(name string) bool { return normalizeName(c.Name) == normalizeName(name) }

func normalizeName(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

// NormalizeName returns the form in which column names are compared: in lower case, with
// an underscore between words.
func NormalizeName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return norm.NFC.String(strings.ToLower(strings.Join(words, "_")))
}
