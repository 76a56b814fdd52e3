package table

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Column holds a cell for each row, which can be read as numbers or as text.
type Column struct {
	// Name is the header's cell, and Key is NormalizeName(Name).
	Name, Key string
	// Filled counts the cells that are not missing.
	Filled int
	// Words counts the filled cells that are no numbers.
	Words int

	table    *Table
	position int // in the file, from 1
	cells    strings.Builder

	numbers []float64
	marks   markEvidence
	// format is that of the cells, and expected the one in Options.Formats.
	format, expected NumberFormat
	// hasQuantities is true if the cells are parsed with a unit or thousands separators.
	hasQuantities bool

	nameError   error
	numberError error // about the numbers as a whole, such as their decimal mark
}

// String is how messages name the column.
func (c *Column) String() string {
	if c.Name == "" {
		return fmt.Sprintf("column %d", c.position)
	}
	return fmt.Sprintf("column %d (%s)", c.position, quote(c.Name))
}

// Errorf formats an error about the cell in a row.
func (c *Column) Errorf(row int, format string, args ...any) error {
	return c.errorAt(c.table.Line(row), format, args...)
}

func (c *Column) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s, line %d, %s: %w", c.table.Name, line, c, fmt.Errorf(format, args...))
}

// cellEnd follows each stored cell. None holds one, as the source turns them into line feeds.
const cellEnd = '\r'

func (c *Column) add(cell string) {
	c.cells.Grow(len(cell) + 1) // which doubles, where a write would grow by a quarter
	c.cells.WriteString(cell)
	c.cells.WriteByte(cellEnd)
}

// all yields each row and its cell.
func (c *Column) all() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for row, rest := 0, c.cells.String(); rest != ""; row++ {
			end := strings.IndexByte(rest, cellEnd)
			if !yield(row, rest[:end]) {
				return
			}
			rest = rest[end+1:]
		}
	}
}

// Text is a column read as text.
type Text struct {
	// Values are the different cells, in the order in which they first appear, in
	// Unicode's composed form and without surrounding space.
	Values []string
	// Rows holds an index into Values for each row, or Missing.
	Rows []int
}

// Missing stands in Text.Rows for a cell without a value.
const Missing = -1

// Text returns the cells as they were typed.
func (c *Column) Text() (Text, error) {
	if c.nameError != nil {
		return Text{}, c.nameError
	}
	text, invalidRow := newText(c.all())
	if invalidRow >= 0 {
		return Text{}, c.Errorf(invalidRow, "%s is %w", quote(text.Values[text.Rows[invalidRow]]), ErrNotUTF8)
	}
	return text, nil
}

// ParseText reads cells from elsewhere as a column's are read.
func ParseText(cells []string) (Text, error) {
	text, invalidRow := newText(slices.All(cells))
	if invalidRow >= 0 {
		return Text{}, fmt.Errorf("%s is not UTF-8", quote(cells[invalidRow]))
	}
	return text, nil
}

// newText stops after the first row that is not UTF-8 and returns it, or else −1.
func newText(cells iter.Seq2[int, string]) (text Text, invalidRow int) {
	indices := map[string]int{}
	for row, cell := range cells {
		if isMissingText(cell) {
			text.Rows = append(text.Rows, Missing)
			continue
		}
		cell = norm.NFC.String(cell)
		index, known := indices[cell]
		if !known {
			index = len(text.Values)
			indices[cell] = index
			text.Values = append(text.Values, strings.Clone(cell))
		}
		text.Rows = append(text.Rows, index)
		if !known && !utf8.ValidString(cell) {
			return text, row
		}
	}
	return text, -1
}

// Share returns the fraction of the filled cells that match, and 0 if there are none.
func (c *Column) Share(match func(cell string) bool) float64 {
	matches := 0
	for _, cell := range c.all() {
		if !isMissingNumber(cell) && match(cell) {
			matches++
		}
	}
	return float64(matches) / float64(max(1, c.Filled))
}
