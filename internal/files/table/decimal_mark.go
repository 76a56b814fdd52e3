package table

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// A Mark is the character before a number's fraction.
type Mark uint8

// The marks.
const (
	NoMark Mark = iota
	Point
	Comma
)

var bothMarks = [...]Mark{Point, Comma}

func (m Mark) opposite() Mark { return Point + Comma - m }

func (m Mark) String() string { return [...]string{"", "point", "comma"}[m] }

// MarshalText implements encoding.TextMarshaler.
func (m Mark) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mark) UnmarshalText(text []byte) error {
	for _, mark := range bothMarks {
		if mark.String() == string(text) {
			*m = mark
			return nil
		}
	}
	return fmt.Errorf("the decimal mark must be point or comma, not %s", quote(string(text)))
}

// ErrAmbiguousMark marks a number such as 1.234 that needs Options.DecimalMark.
var ErrAmbiguousMark = errors.New("could mark decimals or thousands")

// A cellLocation is a cell and its line. The zero value is no cell.
type cellLocation struct {
	cell string
	line int
}

func (l cellLocation) exists() bool { return l.line > 0 }

// markEvidence is what the cells of a column show about its decimal mark. Arrays are indexed by Mark.
type markEvidence struct {
	// proof is the first cell that is a number with this decimal mark only.
	proof [Comma + 1]cellLocation
	// ambiguous is the first cell in which this mark could also separate thousands.
	ambiguous [Comma + 1]cellLocation
	// grouped is true if some cell has a point or a comma that can only separate thousands.
	grouped bool
	// A fixed number of decimals gives no bare integers, and a variable number no trailing
	// zeros. So 3.120 beside 850 suggests a thousands separator.
	hasInteger, hasTrailingZero bool
}

func (e *markEvidence) add(number literal, cell string, line int) {
	first := &e.proof[number.mark]
	switch {
	case number.mark == NoMark:
		e.hasInteger = e.hasInteger || number.value != 0
		return
	case number.ambiguous:
		first = &e.ambiguous[number.mark]
		e.hasTrailingZero = e.hasTrailingZero || int(math.Round(1000*number.value))%10 == 0
	}
	e.grouped = e.grouped || number.grouped
	if !first.exists() {
		*first = cellLocation{cell: strings.Clone(cell), line: line}
	}
}

// findFirst returns the first cell that has the mark, preferring one that proves it.
func (e *markEvidence) findFirst(m Mark) cellLocation {
	if e.proof[m].exists() {
		return e.proof[m]
	}
	return e.ambiguous[m]
}

// fileEvidence is what a whole file shows about its decimal mark.
type fileEvidence struct {
	// mark is the one that its columns prove, and NoMark if they prove neither or both.
	mark Mark
	// defaultsToPoint is true for a comma-separated file without a decimal comma. The
	// locales that write 1.234 for 1234 separate cells with semicolons or tabs.
	defaultsToPoint bool
}

func (t *Table) collectMarkEvidence() fileEvidence {
	var proven [Comma + 1]bool
	for _, c := range t.Columns {
		for _, m := range bothMarks {
			proven[m] = proven[m] || c.Words == 0 && c.marks.proof[m].exists()
		}
	}
	file := fileEvidence{defaultsToPoint: t.separator == ',' && !proven[Comma]}
	for _, m := range bothMarks {
		if proven[m] && !proven[m.opposite()] {
			file.mark = m
		}
	}
	return file
}

// resolveDecimalMark sets the column's decimal mark, or its error if the mark is unknown.
func (c *Column) resolveDecimalMark(file fileEvidence) {
	mark, err := c.chooseDecimalMark(file)
	c.format.DecimalMark, c.numberError = mark, err
	if err != nil || mark == NoMark {
		return
	}
	separated := c.marks.ambiguous[mark.opposite()]
	c.format.Grouped = c.marks.grouped || separated.exists()
	switch {
	case !separated.exists():
	case !c.table.options.Units:
		c.numberError = c.newGroupingError(separated)
	default:
		for row, cell := range c.all() {
			if number, _ := c.parseCell(cell); number.mark == mark.opposite() {
				c.numbers[row] = math.Round(1000 * number.value)
			}
		}
	}
}

func (c *Column) chooseDecimalMark(file fileEvidence) (Mark, error) {
	e, declared := &c.marks, c.table.options.DecimalMark
	point, comma := e.findFirst(Point), e.findFirst(Comma)
	if point.exists() && comma.exists() {
		for _, m := range bothMarks {
			isKnown := m == declared || e.grouped && e.proof[m].exists() || c.expected.Grouped && m == c.expected.DecimalMark
			if isKnown && !e.proof[m.opposite()].exists() {
				return m, nil
			}
		}
		return NoMark, c.newMixedMarksError()
	}
	used := Point
	if comma.exists() {
		used = Comma
	}
	switch {
	case !e.findFirst(used).exists():
		return NoMark, nil
	case e.proof[used].exists():
		return used, nil
	case declared != NoMark:
		return declared, nil
	}
	if mark := c.inferDecimalMark(used, file); mark != NoMark {
		return mark, nil
	}
	return NoMark, c.newAmbiguityError(used)
}

// inferDecimalMark decides a column whose cells all have three digits after the used mark.
// It returns NoMark if there is no evidence, or if the evidence conflicts.
func (c *Column) inferDecimalMark(used Mark, file fileEvidence) Mark {
	e, expected := &c.marks, c.expected.DecimalMark
	switch {
	case expected == used || c.expected.Grouped:
		if file.mark == expected.opposite() {
			return NoMark
		}
		return expected
	case c.table.options.AssumePoint && file.defaultsToPoint && used == Point:
		return Point
	case file.mark == used && e.hasInteger && e.hasTrailingZero:
		return NoMark
	case file.defaultsToPoint && used == Point && !e.hasInteger:
		return Point
	}
	return file.mark
}

func (c *Column) newAmbiguityError(m Mark) error {
	first := c.marks.ambiguous[m]
	return c.errorAt(first.line, "the %s in %s %w; add a decimal place or remove the thousands separators",
		m, quote(first.cell), ErrAmbiguousMark)
}

func (c *Column) newMixedMarksError() error {
	later := Point
	if c.marks.findFirst(Comma).line > c.marks.findFirst(Point).line {
		later = Comma
	}
	for _, m := range []Mark{later, later.opposite()} {
		if !c.marks.proof[m].exists() && c.table.options.DecimalMark == NoMark {
			return c.newAmbiguityError(m)
		}
	}
	second, first := c.marks.findFirst(later), c.marks.findFirst(later.opposite())
	return c.errorAt(second.line, "%s has a decimal %s, but %s on line %d has a decimal %s; use one decimal mark",
		quote(second.cell), later, quote(first.cell), first.line, later.opposite())
}

func (c *Column) newGroupingError(at cellLocation) error {
	return c.errorAt(at.line, "%s has thousands separators; save the numbers without them", quote(at.cell))
}
