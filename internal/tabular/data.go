// Package tabular tunes a linear model on a user's own data, with a test set that
// tuning never sees, and applies the saved model to new rows.
//
// A file becomes Data, in which every feature is numbers or categories. An Encoding,
// fitted on training rows alone, turns those into the model's inputs. The Model keeps
// it, and so reads new rows as it read the old.
package tabular

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"example.org/tunereg/internal/files/table"
)

// A Kind is the way in which a column is read.
type Kind string

// Numbers and Categories are features. The other kinds are not used.
const (
	Numbers    Kind = "numbers"
	Categories Kind = "categories"
	Identifier Kind = "id"
	Dates      Kind = "dates"
	FreeText   Kind = "text"
	Empty      Kind = "empty"
)

func (k Kind) isFeature() bool { return k == Numbers || k == Categories }

// A feature is one column of a user's data.
type feature struct {
	name string // empty in a .npy file
	// caseSensitive is true if another column's name differs only in case or spacing.
	caseSensitive bool
	kind          Kind
	// values holds a number for each row, or an index into categories. NaN is missing.
	values     []float64
	categories []string
	format     table.NumberFormat

	// sentinels are the numbers that stood for a missing value.
	sentinels        []float64
	detectsSentinels bool
	// trainingRange is that of the model's training rows, if these rows are new.
	trainingRange *Interval
}

// Features describe each row of a file.
type Features struct {
	// Notes say what the user should know of the file.
	Notes []Note

	columns []feature
	lines   []int // on which each row starts; nil for a .npy file
}

// RowCount returns the number of rows.
func (f Features) RowCount() int { return len(f.columns[0].values) }

// formatLocation returns a row's line in a table, or its number in an array.
func (f Features) formatLocation(row int) string {
	if f.lines == nil {
		return fmt.Sprint("row ", row+1)
	}
	return fmt.Sprint("line ", f.lines[row])
}

// formatColumn returns a column's quoted name, or its number in an array.
func (f Features) formatColumn(j int) string {
	if f.columns[j].name == "" {
		return fmt.Sprint("column ", j+1)
	}
	return fmt.Sprintf("%q", f.columns[j].name)
}

// Data is a labelled table. It has every row of its file, even those without a label.
type Data struct {
	Features
	// Classes are the labels as they were typed. A regression has none.
	Classes []string
	// Labels index Classes, and are table.Missing in a row without one.
	Labels []int
	// Targets are a regression's labels, and NaN in a row without one.
	Targets []float64
	// Schema says how each of the file's other columns was read.
	Schema []ColumnSchema

	// groups lists the labelled rows, with those that must stay in one part together.
	groups [][]int
	// times holds each row's time, or NaN. It is nil for a random split.
	times []float64
	// missingCodes is FileOptions.Missing.
	missingCodes []string
}

// A ColumnSchema says how a column was read.
type ColumnSchema struct {
	// Name is the header's cell.
	Name string `json:"name"`
	// Kind says whether it is a feature, and of what.
	Kind Kind `json:"kind"`
	// Unit is that of a column of numbers, if it has one.
	Unit string `json:"unit,omitempty"`
	// Categories counts those in the whole file.
	Categories int `json:"categories,omitempty"`
	// Missing counts a feature's cells without a value, in the rows that have a label.
	Missing int `json:"missing,omitempty"`
}

// IsRegression reports whether the label is a quantity, and not a class.
func (d *Data) IsRegression() bool { return d.Targets != nil }

func (d *Data) hasLabel(row int) bool {
	if d.IsRegression() {
		return !math.IsNaN(d.Targets[row])
	}
	return d.Labels[row] != table.Missing
}

// listLabelledRows lists the rows that have a label.
func (d *Data) listLabelledRows() []int {
	var rows []int
	for row := range d.RowCount() {
		if d.hasLabel(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Checksum covers all that training depends on: the features with their kinds, the
// labels, the groups and the times.
func (d *Data) Checksum() string {
	hash := xxhash.New() // SHA-256 would take as long as a small table's training
	buffer := make([]byte, 8*d.RowCount())
	writeRows := func(values []float64) {
		for row, value := range values {
			binary.LittleEndian.PutUint64(buffer[8*row:], math.Float64bits(value))
		}
		_, _ = hash.Write(buffer[:8*len(values)]) // a hash never fails
	}
	for _, column := range d.columns {
		fmt.Fprintf(hash, "%s %q\n", column.kind, column.categories)
		writeRows(column.values)
	}
	labels, groups := make([]float64, len(d.Labels)), make([]float64, d.RowCount())
	for row, label := range d.Labels {
		labels[row] = float64(label)
	}
	for row, index := range d.listGroupIndices() {
		groups[row] = float64(index)
	}
	fmt.Fprintln(hash, len(d.Classes))
	writeRows(labels)
	writeRows(d.Targets)
	writeRows(groups)
	writeRows(d.times)
	return hex.EncodeToString(hash.Sum(nil))
}
