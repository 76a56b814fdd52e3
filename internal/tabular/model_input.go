package tabular

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"example.org/tunereg/internal/files/table"
)

// ErrUnitMismatch marks a column whose unit is not the one that the model was tuned on.
var ErrUnitMismatch = errors.New("the unit differs from the model's")

// ReadTable reads the model's columns, by name, from a CSV or TSV file, or from stdin
// if path is "-".
func (m *Model) ReadTable(path string, stdin io.Reader, opts FileOptions) (Features, error) {
	if !m.hasColumnNames() {
		return Features{}, UseArray.attachTo(errors.New("the model was tuned on a .npy file and has no column names"))
	}
	tableOptions := opts.newTableOptions()
	tableOptions.Missing = slices.Concat(m.Missing, opts.Missing)
	tableOptions.AssumePoint = m.Format < 4 // which stored no number formats
	tableOptions.Formats = map[string]table.NumberFormat{}
	for _, column := range m.Columns {
		tableOptions.Need = append(tableOptions.Need, column.Name)
		tableOptions.Formats[column.Name] = column.NumberFormat
	}
	t, err := table.ReadFile(path, stdin, tableOptions)
	if err != nil {
		return Features{}, err
	}
	f := Features{lines: listLines(t)}
	var errs []error
	for _, column := range m.Columns {
		feature, err := column.readFrom(t)
		f.columns, errs = append(f.columns, feature), append(errs, err)
	}
	if err := t.Check(errs...); err != nil {
		return Features{}, err
	}
	m.replaceSentinels(&f, opts)
	return f, nil
}

func (c *Column) readFrom(t *table.Table) (feature, error) {
	source := t.Column(c.Name)
	if source == nil || c.CaseSensitive && !source.HasName(c.Name) {
		return feature{}, t.NewMissingColumnError(c.Name)
	}
	f, err := readColumnAs(c.Kind, source)
	if err != nil {
		return f, err
	}
	// A bare number is in the model's unit, except that a percentage could be 7.5 or 0.075.
	isBare := f.format.Unit == "" && (c.Unit != "%" || source.Filled == 0)
	if f.format.Unit != c.Unit && !isBare {
		return f, fmt.Errorf("%s, %s: %w: it is %q, and the model has %q", t.Name, source, ErrUnitMismatch, f.format.Unit, c.Unit)
	}
	return f, nil
}

// ReadArray reads the model's columns from a .npy file. Of the options, only Missing applies.
func (m *Model) ReadArray(path string, opts FileOptions) (Features, error) {
	if m.hasColumnNames() {
		return Features{}, UseTable.attachTo(errors.New("the model was tuned on named columns, which a .npy file lacks"))
	}
	f, err := readArray(path)
	if err != nil {
		return Features{}, err
	}
	if len(f.columns) != len(m.Columns) {
		return Features{}, fmt.Errorf("%s has %d features, but the model has %d", path, len(f.columns), len(m.Columns))
	}
	m.replaceSentinels(&f, opts)
	if m.Format == 1 { // which was trained on rounded arrays
		for _, column := range f.columns {
			for row, value := range column.values {
				column.values[row] = float64(float32(value))
			}
		}
	}
	return f, nil
}

// replaceSentinels applies the model's codes for a missing value, and the options', to new rows.
func (m *Model) replaceSentinels(f *Features, opts FileOptions) {
	for j, column := range m.Columns {
		f.columns[j].sentinels, f.columns[j].trainingRange = slices.Clone(column.Sentinels), column.Range
		f.columns[j].detectsSentinels = column.Range != nil && opts.Missing == nil
	}
	f.replaceSentinels(slices.Concat(m.Missing, opts.Missing))
}
