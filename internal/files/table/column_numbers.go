package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A NumberFormat says how a column writes its numbers.
type NumberFormat struct {
	// Unit is the unit, currency or percent sign of every cell, in the singular.
	Unit string `json:"unit,omitempty"`
	// DecimalMark is NoMark if no cell shows it.
	DecimalMark Mark `json:"decimal_mark,omitzero"`
	// Grouped is true if the opposite mark separates thousands.
	Grouped bool `json:"thousands_separators,omitempty"`
}

// NumberFormat returns the format of the column's Numbers.
func (c *Column) NumberFormat() NumberFormat { return c.format }

// parse follows the last add. The slower parser of units runs only if the plain one leaves words.
func (c *Column) parse() {
	c.numbers = make([]float64, c.table.Rows())
	c.parseCells()
	if c.Words > 0 && c.table.options.Units {
		if c.format.Unit, c.hasQuantities = c.findUnit(); c.hasQuantities {
			c.parseCells()
		}
	}
}

// parseCell parses a number in the column's unit.
func (c *Column) parseCell(cell string) (literal, bool) {
	if !c.hasQuantities {
		return parseNumber(cell)
	}
	number, unit, ok := parseQuantity(cell)
	return number, ok && (unit == c.format.Unit || math.IsNaN(number.value))
}

// parseCells counts the cells, and stores those that are numbers.
func (c *Column) parseCells() {
	c.Filled, c.Words, c.marks = 0, 0, markEvidence{}
	booleanCount, isBinary := 0, true
	for row, cell := range c.all() {
		number, isNumber := c.parseCell(cell)
		switch {
		case isNumber && !math.IsNaN(number.value):
			c.marks.add(number, cell, c.table.Line(row))
			isBinary = isBinary && (number.value == 0 || number.value == 1)
		case isNumber || isMissingNumber(cell):
			c.numbers[row] = math.NaN()
			continue
		case strings.EqualFold(cell, "true"):
			number.value, booleanCount = 1, booleanCount+1
		case strings.EqualFold(cell, "false"):
			number.value, booleanCount = 0, booleanCount+1
		default:
			number.value = math.NaN()
			c.Words++
		}
		c.numbers[row] = number.value
		c.Filled++
	}
	if !isBinary {
		c.Words += booleanCount // among measurements, they are words like any other
	}
}

// Numbers returns the column's own slice of values, one for each row: NaN where a
// cell is missing, and 1 and 0 in a column of True and False. They may be infinite.
// If some cells are words, the error names them.
func (c *Column) Numbers() ([]float64, error) {
	switch {
	case c.nameError != nil:
		return nil, c.nameError
	case c.Words > 0:
		return nil, c.newWordsError()
	case c.numberError != nil:
		return nil, c.numberError
	}
	return c.numbers, nil
}

func (c *Column) newWordsError() error {
	const maxListed = 5
	var first cellLocation
	var others []string
	for row, cell := range c.all() {
		if _, isNumber := c.parseCell(cell); isNumber || isMissingNumber(cell) {
			continue
		}
		switch line := c.table.Line(row); {
		case !first.exists():
			first = cellLocation{cell: cell, line: line}
		case len(others) < maxListed:
			others = append(others, fmt.Sprintf("%s on line %d", quote(cell), line))
		}
	}
	if _, unit, ok := parseQuantity(first.cell); ok && unit == "" && !c.table.options.Units {
		return c.newGroupingError(first)
	}
	message := quote(first.cell) + " is not a number"
	if c.format.Unit != "" {
		message += " in the column's unit " + quote(c.format.Unit)
	}
	if unlisted := c.Words - 1 - len(others); unlisted > 0 {
		others = append(others, strconv.Itoa(unlisted)+" more")
	}
	if len(others) > 0 {
		message += ", nor is " + strings.Join(others, ", ")
	}
	return c.errorAt(first.line, "%s", message)
}
