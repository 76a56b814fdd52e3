package tabular

import (
	"maps"
	"math"
	"slices"

	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/files/table"
)

// minRepeatCount is the number of training rows that a category, or a missing value, needs
// to get an input. From one row, an input could only learn that row.
const minRepeatCount = 2

// A Column says how a column's cell becomes inputs of the model. In order, those are
// its number or a 0 or 1 for each of its categories, and then any indicator of a missing cell.
type Column struct {
	// Name is empty for a column of a .npy file.
	Name string `json:"name,omitempty"`
	// CaseSensitive is true if only a column of exactly this name matches.
	CaseSensitive bool `json:"case_sensitive,omitempty"`
	// Kind is Numbers or Categories.
	Kind Kind `json:"kind"`
	// Fill replaces a missing number.
	Fill float64 `json:"fill,omitempty"`
	table.NumberFormat
	// Sentinels are the numbers that mean a missing value.
	Sentinels []float64 `json:"sentinels,omitempty"`
	// Range is that of the training rows. If it is set, new rows are searched for sentinels outside it.
	Range *Interval `json:"range,omitempty"`
	// Limits are those outside which a number counts as missing, in a model of format 2 or 3.
	Limits *Interval `json:"limits,omitempty"`
	// Categories are those that have an input. Any other leaves them all 0.
	Categories []string `json:"categories,omitempty"`
	// MarksMissing says that there is an input which is 1 for a missing cell.
	MarksMissing bool `json:"marks_missing,omitempty"`
}

func (c *Column) countInputs() int {
	count := len(c.Categories)
	if c.Kind == Numbers {
		count++
	}
	if c.MarksMissing {
		count++
	}
	return count
}

func (c *Column) isMissing(value float64) bool { return math.IsNaN(value) || c.Limits.excludes(value) }

// listInputNames names the column's inputs.
func (c *Column) listInputNames() []string {
	var names []string
	if c.Kind == Numbers {
		names = append(names, c.Name)
	}
	for _, category := range c.Categories {
		names = append(names, c.Name+"="+category)
	}
	if c.MarksMissing {
		names = append(names, c.Name+" is missing")
	}
	return names
}

// An Encoding turns a row of Features into the inputs of a model.
type Encoding struct {
	// Columns are in the order of their inputs.
	Columns []Column `json:"columns"`
	// Scalings has one for each input. Those of categories and indicators change nothing.
	Scalings []Scaling `json:"scalings"`
}

// Width returns the number of inputs.
func (e Encoding) Width() int { return len(e.Scalings) }

// fitEncoding learns the encoding from the given rows alone. Unless it is to
// standardise them, numbers stay as they are.
func (f Features) fitEncoding(rows []int, standardise bool) Encoding {
	var e Encoding
	buffer := make([]float64, 0, len(rows))
	for _, feature := range f.columns {
		values := feature.appendValues(buffer, rows)
		column := Column{Name: feature.name, CaseSensitive: feature.caseSensitive, Kind: feature.kind}
		if feature.kind == Numbers {
			column.NumberFormat, column.Sentinels = feature.format, feature.sentinels
			if feature.detectsSentinels && len(values) > 0 {
				low, high := findMinMax(values)
				column.Range = &Interval{low, high}
			}
			scaling := fitScaling(values)
			column.Fill = scaling.Mean
			if !standardise {
				scaling = unscaled
			}
			e.Scalings = append(e.Scalings, scaling)
		} else {
			column.Categories = selectCategories(feature.categories, values)
			e.Scalings = append(e.Scalings, slices.Repeat([]Scaling{unscaled}, len(column.Categories))...)
		}
		if column.MarksMissing = len(rows)-len(values) >= minRepeatCount; column.MarksMissing {
			e.Scalings = append(e.Scalings, unscaled)
		}
		e.Columns = append(e.Columns, column)
	}
	return e
}

// appendValues appends the values of the given rows that are not missing.
func (f feature) appendValues(values []float64, rows []int) []float64 {
	for _, row := range rows {
		if value := f.values[row]; !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	return values
}

// selectCategories returns, sorted, the categories that get an input: those that repeat or,
// if none does, the first.
func selectCategories(categories []string, indices []float64) []string {
	counts := make(map[string]int, len(categories))
	for _, index := range indices {
		counts[categories[int(index)]]++
	}
	present := slices.Sorted(maps.Keys(counts))
	repeated := slices.DeleteFunc(slices.Clone(present), func(category string) bool {
		return counts[category] < minRepeatCount
	})
	if len(repeated) == 0 {
		return present[:min(1, len(present))]
	}
	return repeated
}

// An encoder applies an Encoding to the rows of one file.
type encoder struct {
	Encoding
	features Features
	// positions holds, for each column and each of the file's categories, its
	// position among the Column's, or −1.
	positions [][]int
}

func (e Encoding) newEncoder(f Features) encoder {
	positions := make([][]int, len(e.Columns))
	for j, column := range e.Columns {
		for _, category := range f.columns[j].categories {
			position, known := slices.BinarySearch(column.Categories, category)
			if !known {
				position = -1
			}
			positions[j] = append(positions[j], position)
		}
	}
	return encoder{Encoding: e, features: f, positions: positions}
}

// findCategoryInput returns the index, among those of column j, of the input that is 1 in a
// row. It is −1 if all are 0.
func (e *encoder) findCategoryInput(j, row int) int {
	column, value := &e.Columns[j], e.features.columns[j].values[row]
	switch {
	case !math.IsNaN(value):
		return e.positions[j][int(value)]
	case column.MarksMissing:
		return len(column.Categories)
	default:
		return -1
	}
}

// encode calls set with each input of the rows that may be nonzero: i indexes rows. The inputs
// of a row come in ascending order.
func (e *encoder) encode(rows []int, set func(i, input int, value float64)) {
	first := 0 // of the column's inputs
	for j := range e.Columns {
		column, values := &e.Columns[j], e.features.columns[j].values
		for i, row := range rows {
			switch {
			case column.Kind == Categories:
				if input := e.findCategoryInput(j, row); input >= 0 {
					set(i, first+input, 1)
				}
			case column.isMissing(values[row]):
				set(i, first, e.Scalings[first].apply(column.Fill))
				if column.MarksMissing {
					set(i, first+1, 1)
				}
			default:
				set(i, first, e.Scalings[first].apply(values[row]))
			}
		}
		first += column.countInputs()
	}
}

// encodeExamples returns the given rows, encoded, for the trainer.
func (d *Data) encodeExamples(rows []int, encoding Encoding) softmax.Examples {
	const batchSize = 32 // rows whose inputs stay in the cache
	width, encoder := encoding.Width(), encoding.newEncoder(d.Features)
	examples := softmax.Examples{Width: width, Features: make([]float32, len(rows)*width)}
	for start := 0; start < len(rows); start += batchSize {
		inputs := examples.Features[start*width:]
		encoder.encode(rows[start:min(start+batchSize, len(rows))], func(i, input int, value float64) {
			inputs[i*width+input] = float32(value)
		})
	}
	for _, row := range rows {
		if d.IsRegression() {
			examples.Targets = append(examples.Targets, d.Targets[row])
		} else {
			examples.Labels = append(examples.Labels, d.Labels[row])
		}
	}
	return examples
}
