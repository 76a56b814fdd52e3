// Package sheet writes numbers as CSV, at full precision.
package sheet

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Table is a table of strings, integers and floats.
type Table struct {
	Header []string
	Rows   [][]any
}

// New starts a sheet with the given comma-separated columns.
func New(columns string) *Table { return &Table{Header: strings.Split(columns, ",")} }

// AddRow appends a row.
func (s *Table) AddRow(cells ...any) { s.Rows = append(s.Rows, cells) }

// EncodeCSV encodes the sheet. A NaN is an empty cell.
func (s *Table) EncodeCSV() []byte {
	records := [][]string{s.Header}
	for _, row := range s.Rows {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = FormatCell(cell)
		}
		records = append(records, record)
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(records) // a Buffer never fails
	return out.Bytes()
}

// FormatCell formats one cell, for a caller that streams rows.
func FormatCell(cell any) string {
	switch v := cell.(type) {
	case float64:
		if math.IsNaN(v) {
			return ""
		}
		return strconv.FormatFloat(v, 'g', -1, 64)
	case string:
		// The apostrophe prevents a spreadsheet from evaluating the text as a
		// formula.
		if text := strings.TrimSpace(v); len(text) > 1 && strings.ContainsAny(text[:1], "=+-@") {
			return "'" + v
		}
	}
	return fmt.Sprint(cell)
}
