package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// separators is in order of preference, which matters only to one-column files.
	separators = ",;\t"
	// headLines is how far into the file the header is looked for.
	headLines = 50
)

// A head is the start of a file, split into lines.
type head [][]byte

func readHead(r *bufio.Reader) (head, error) {
	var lines head
	for size := 0; len(lines) < headLines && size < MaxRowBytes/4; {
		line, err := r.ReadBytes('\n')
		lines = append(lines, line)
		size += len(line)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// newReaderAt returns the text from the start of lines[i].
func (h head) newReaderAt(i int) io.Reader {
	readers := make([]io.Reader, 0, len(h)-i)
	for _, line := range h[i:] {
		readers = append(readers, bytes.NewReader(line))
	}
	return io.MultiReader(readers...)
}

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // or it would swallow empty cells
	reader.ReuseRecord = true
	return reader
}

// A headerCandidate is one line of the head, split at one of the separators.
type headerCandidate struct {
	lineIndex int // the number of lines above it
	separator rune
	cells     []string
	words     int // cells that are neither blank nor numbers
	numbers   int
}

func (r headerCandidate) filledCount() int { return r.words + r.numbers }

// splitLines splits every line at every separator that it can be split at.
func (h head) splitLines() []headerCandidate {
	var candidates []headerCandidate
	for i, line := range h {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		for _, separator := range separators {
			cells, err := newCSVReader(h.newReaderAt(i), separator).Read()
			if err != nil {
				continue
			}
			r := headerCandidate{lineIndex: i, separator: separator, cells: cells}
			for _, cell := range cells {
				cell = strings.TrimSpace(cell)
				if _, ok := parseNumber(cell); ok {
					r.numbers++
				} else if cell != "" {
					r.words++
				}
			}
			candidates = append(candidates, r)
		}
	}
	return candidates
}

// findMissing returns the names that no cell has.
func (r headerCandidate) findMissing(names []string) []string {
	keys := make(map[string]bool, len(r.cells))
	for _, cell := range r.cells {
		keys[NormalizeName(cell)] = true
	}
	var missing []string
	for _, name := range names {
		if key := NormalizeName(name); key == "" || !keys[key] {
			missing = append(missing, name)
		}
	}
	return missing
}

// findHeader returns the fullest line that has all the needed names. A title
// may mention them too, but is shorter.
func (h head) findHeader(file string, required []string) (headerCandidate, error) {
	candidates := h.splitLines()
	var header headerCandidate
	for _, r := range candidates {
		if r.filledCount() > header.filledCount() && r.findMissing(required) == nil {
			header = r
		}
	}
	if header.cells == nil {
		return header, h.explainMissingHeader(file, candidates, required)
	}
	if len(header.cells) > MaxColumns {
		return header, errorAt(file, header.lineIndex+1,
			"%d columns are more than the limit of %d", len(header.cells), MaxColumns)
	}
	for _, r := range candidates {
		// Sorting a sheet can move the header in among the rows.
		isRow := r.separator == header.separator && r.filledCount() >= header.filledCount() && r.numbers >= max(r.words, 1)
		if isRow && r.lineIndex < header.lineIndex {
			return header, errorAt(file, r.lineIndex+1,
				"this looks like a data row, but the header is below it, on line %d, "+
					"or there is no header", header.lineIndex+1)
		}
	}
	return header, nil
}

const missingHeaderAdvice = "there is no header; add a first line that names the columns"

func (h head) explainMissingHeader(file string, candidates []headerCandidate, required []string) error {
	text := bytes.Join(h, nil)
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return fmt.Errorf("%s: the file is empty", file)
	case bytes.IndexByte(text, 0) >= 0:
		return fmt.Errorf("%s: not a text file; save it as CSV in UTF-8", file)
	case bytes.Contains(bytes.ToLower(text), []byte("@attribute")):
		return fmt.Errorf("%s: this is ARFF, not a CSV or TSV table", file)
	case len(candidates) == 0:
		return fmt.Errorf("%s: no header can be read; a quote is misplaced", file)
	}
	// Of the widest lines, the one with the most words.
	best := slices.MaxFunc(candidates, func(a, b headerCandidate) int {
		return a.filledCount() + a.words - b.filledCount() - b.words
	})
	missing := &MissingColumnError{
		File: file, Names: best.findMissing(required), Line: best.lineIndex + 1, Header: best.cells,
	}
	switch {
	case !utf8.Valid(h[best.lineIndex]):
		return fmt.Errorf("%w: the line is %w", missing, ErrNotUTF8)
	case len(best.cells) == 1 && strings.Contains(best.cells[0], " "):
		return fmt.Errorf("%s: this is not a CSV or TSV table with the column %s: no comma, semicolon or tab divides %s",
			file, List(missing.Names), quote(best.cells[0]))
	case best.numbers >= best.words:
		return fmt.Errorf("%w: it seems that %s", missing, missingHeaderAdvice)
	}
	return missing
}

// CheckHeader refuses a table that has no header, and in which the given column was
// found by a value in the first row: its name, like most, could be one of its cells.
func (t *Table) CheckHeader(named *Column) error {
	if !named.nameIsCell() {
		return nil
	}
	cells := 0
	var numbers []float64
	for _, c := range t.Columns {
		if c.nameIsCell() {
			cells++
		}
		if x, ok := ParseFloat(c.Name); ok {
			numbers = append(numbers, x)
		}
	}
	// Positions, years and wavelengths do name columns, and they increase.
	increasing := len(numbers) > 2 && slices.IsSorted(numbers) && numbers[0] < numbers[1]
	if 2*cells <= len(t.Columns) || increasing && named.Words == 0 {
		return nil
	}
	return errorAt(t.Name, t.headerLine, "this looks like a data row, so %s", missingHeaderAdvice)
}

// nameIsCell reports whether the name is a number above numbers, or is also a value.
func (c *Column) nameIsCell() bool {
	if c.Words == 0 {
		_, isNumber := ParseFloat(c.Name)
		return isNumber
	}
	return c.Share(func(cell string) bool { return cell == c.Name }) > 0
}
