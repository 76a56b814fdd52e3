package tabular

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/files/table"
	"example.org/tunereg/internal/printable"
)

// Predict streams CSV: each row's number and prediction and, for classes,
// all their probabilities. On a terminal, the classes are made printable.
func (m *Model) Predict(ctx context.Context, w io.Writer, f Features) error {
	classes := m.Classes
	if printable.IsTerminal(w) {
		classes = printable.EscapeAll(classes)
	}
	record := []string{"row", "prediction"}
	for _, class := range classes {
		record = append(record, "p_"+class)
	}
	out := csv.NewWriter(w)
	if err := out.Write(record); err != nil {
		return err
	}
	predict := m.newPredictor(f)
	for row := range f.RowCount() {
		outputs := predict(row)
		clear(record)
		record[0] = strconv.Itoa(row + 1)
		switch {
		case math.IsNaN(outputs[0]):
		case m.TaskType == Regression:
			record[1] = sheet.FormatCell(outputs[0])
		default:
			record[1] = sheet.FormatCell(toClassCell(classes[floats.MaxIdx(outputs)]))
			for class, log := range outputs {
				record[2+class] = sheet.FormatCell(math.Exp(log))
			}
		}
		if err := cmp.Or(ctx.Err(), out.Write(record)); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// toClassCell keeps a label such as -1 or +1 as it is, where a sheet would mark it as text.
func toClassCell(class string) any {
	if _, isNumber := table.ParseFloat(class); isNumber {
		return json.Number(class)
	}
	return class
}

// ListNotes says which cells of new rows the model does not use as they are.
func (m *Model) ListNotes(f Features) []Note {
	var missing, outOfLimits []string
	for j, column := range m.Columns {
		values := f.columns[j].values
		if row := slices.IndexFunc(values, math.IsNaN); row >= 0 && !column.MarksMissing {
			missing = append(missing, fmt.Sprintf("%s (first on %s)", f.formatColumn(j), f.formatLocation(row)))
		}
		for row, value := range values {
			if column.Limits.excludes(value) {
				outOfLimits = append(outOfLimits, fmt.Sprintf("%g in %s on %s", value, f.formatColumn(j), f.formatLocation(row)))
			}
		}
	}
	notes := slices.Concat(f.Notes, m.noteUnknownCategories(f))
	if outOfLimits != nil {
		notes = append(notes, newNote(NoRemedy, "A model of format %d reads a number outside its limits as missing: %s. "+
			"Tune again for a model without limits.", m.Format, formatList(outOfLimits)))
	}
	switch {
	case missing != nil && m.Format == 1:
		notes = append(notes, newNote(NoRemedy, "A model of format 1 predicts no row with a missing cell: %s.",
			formatList(missing)))
	case missing != nil:
		notes = append(notes, newNote(NoRemedy, "Missing cells count as average ones: %s.", formatList(missing)))
	}
	return notes
}

// noteUnknownCategories names the categories of a file that have no input in the model.
func (m *Model) noteUnknownCategories(f Features) []Note {
	var unknown []string
	for j, column := range m.Columns {
		for _, category := range f.columns[j].categories {
			if _, known := slices.BinarySearch(column.Categories, category); !known {
				unknown = append(unknown, fmt.Sprintf("%.40q in %s", category, f.formatColumn(j)))
			}
		}
	}
	if unknown == nil {
		return nil
	}
	return []Note{newNote(NoRemedy, "Categories on fewer than %d training rows have no effect: %s.",
		minRepeatCount, formatList(unknown))}
}
