package table

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// ReadFile reads the table at path, or in stdin if path is "-".
func ReadFile(path string, stdin io.Reader, opts Options) (*Table, error) {
	if path == "-" {
		return Read(stdin, "standard input", opts)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // only read
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return Read(file, path, opts)
}

// Read reads a table from r, which messages call name. See Table.Check.
func Read(r io.Reader, name string, opts Options) (*Table, error) {
	source, err := newSource(r, opts.Encoding)
	if err != nil {
		return nil, err
	}
	rest := bufio.NewReader(source)
	head, err := readHead(rest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	header, err := head.findHeader(name, opts.Need)
	if err != nil {
		return nil, err
	}

	t := &Table{Name: name, options: opts, separator: header.separator, headerLine: header.lineIndex + 1}
	t.addColumns(header.cells)
	rows := &rowReader{
		file: name, source: source, skippedLines: header.lineIndex,
		csv: newCSVReader(io.MultiReader(head.newReaderAt(header.lineIndex), rest), header.separator),
	}
	maxRows := min(cmp.Or(opts.MaxRows, MaxRows), MaxCells/len(t.Columns))
	if err := t.readRows(rows, maxRows); err != nil {
		return nil, t.Check(err)
	}
	if t.Rows() == 0 {
		return nil, cmp.Or(t.Check(), errorAt(name, t.headerLine, "there are no rows below the header"))
	}
	t.parseColumns()
	if t.endsWithTotals() {
		totals := errorAt(name, t.Line(t.Rows()-1), "this row holds the totals of the rows above; delete it")
		t.rowErrors = append(t.rowErrors, totals)
	}
	return t, nil
}

func (t *Table) addColumns(names []string) {
	t.byName = make(map[string]*Column, len(names))
	t.byKey = make(map[string][]*Column, len(names))
	for i, name := range names {
		c := &Column{Name: strings.TrimSpace(name), Key: NormalizeName(name), table: t, position: i + 1}
		duplicate := t.byName[normalizeName(name)]
		if sameKey := t.byKey[c.Key]; len(sameKey) > 0 && !t.options.ExactNames {
			duplicate = sameKey[0]
		}
		if !utf8.ValidString(name) {
			c.nameError = c.errorAt(t.headerLine, "the name is %w", ErrNotUTF8)
		} else if duplicate != nil && c.Key != "" {
			duplicate.nameError = duplicate.errorAt(t.headerLine, "%s has the same name", c)
			c.nameError = duplicate.nameError
		}
		t.byName[normalizeName(name)] = c
		t.byKey[c.Key] = append(t.byKey[c.Key], c)
		t.Columns = append(t.Columns, c)
	}
}

func (t *Table) parseColumns() {
	for name, format := range t.options.Formats {
		if column := t.Column(name); column != nil {
			column.expected = format
		}
	}
	for _, column := range t.Columns {
		column.parse()
	}
	t.dropUnnamed()
	evidence := t.collectMarkEvidence()
	for _, column := range t.Columns {
		column.resolveDecimalMark(evidence)
	}
}

// A rowReader reads the rows from the header on.
type rowReader struct {
	file         string
	source       *source
	csv          *csv.Reader
	skippedLines int // lines that csv never sees
	line         int // on which the last row started
}

// next returns the trimmed cells of a row, or nil after the last.
func (r *rowReader) next() ([]string, error) {
	cells, err := r.csv.Read()
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf("%s, line %d, column %d: a quote is misplaced or never closed",
			r.file, r.skippedLines+syntax.StartLine, len(cells)+1)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, after line %d: %w", r.file, r.line, err)
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	line, _ := r.csv.FieldPos(0)
	r.line = r.skippedLines + line
	r.source.endRow()
	return cells, nil
}

// maxRowErrors is the number of malformed rows at which reading stops.
const maxRowErrors = 10

func (t *Table) readRows(rows *rowReader, limit int) error {
	header, err := rows.next()
	if err != nil {
		return err
	}
	header = slices.Clone(header)
	lastLine := rows.line + strings.Count(header[0], "\n")
	width := 0 // until the first row has settled it
	for len(t.rowErrors) < maxRowErrors {
		cells, err := rows.next()
		if cells == nil {
			return err
		}
		// In a table of one column, an empty line is all that a sheet writes for an empty row.
		for line := lastLine + 1; t.options.EmptyRows && len(header) == 1 && line < rows.line && t.Rows() < limit; line++ {
			t.addRow([]string{""}, line)
		}
		lastLine = rows.line + strings.Count(cells[0], "\n")

		empty := isBlank(cells)
		if empty && (!t.options.EmptyRows || len(cells) < chooseRowWidth(header, cells)) {
			continue
		}
		if width == 0 && !empty {
			width = chooseRowWidth(header, cells)
		}
		switch {
		case !empty && (len(cells) != width || width > len(header) && cells[width-1] != ""):
			t.rowErrors = append(t.rowErrors, t.newRowWidthError(rows, cells, width))
		case len(header) > 1 && slices.Equal(cells, header):
			t.rowErrors = append(t.rowErrors, errorAt(t.Name, rows.line, "this row repeats the header; delete it"))
		case t.Rows() == limit:
			return errorAt(t.Name, rows.line, "more rows than the limit of %d", limit)
		default:
			t.addRow(cells, rows.line)
		}
	}
	return errorAt(t.Name, rows.line, "the rest of the file was not read")
}

// chooseRowWidth returns the number of cells that every row must have. Some programs write
// a trailing separator in only the rows, or only the header. The first row decides, since
// tolerance in the others would hide shifted cells.
func chooseRowWidth(header, firstRow []string) int {
	switch width := len(firstRow); {
	case width == len(header)+1 && firstRow[width-1] == "", width < len(header) && isBlank(header[width:]):
		return width
	default:
		return len(header)
	}
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func (t *Table) addRow(cells []string, line int) {
	t.lines = append(t.lines, line)
	for i, column := range t.Columns {
		if i >= len(cells) || slices.Contains(t.options.Missing, cells[i]) {
			column.add("")
		} else {
			column.add(cells[i])
		}
	}
}

func (t *Table) newRowWidthError(rows *rowReader, cells []string, width int) error {
	n, columns := len(cells), len(t.Columns)
	switch {
	case n < min(columns, width):
		return errorAt(t.Name, rows.line, "the row ends before %s, with %s: it has %d of %d cells",
			t.Columns[n], quote(cells[n-1]), n, columns)
	case n < width || n <= columns:
		return errorAt(t.Name, rows.line, "the row has %d cells, but the first row has %d", n, width)
	default:
		return errorAt(t.Name, rows.line,
			"the row goes on past %s, the last: it has %d cells; is there a %q inside one?",
			t.Columns[columns-1], n, rows.csv.Comma)
	}
}

// dropUnnamed removes the row names that pandas and R write, and the columns
// that trailing separators make. Any other column without a name is an error.
func (t *Table) dropUnnamed() {
	requested := slices.Concat(t.options.Need, t.options.Optional)
	leading := true // each round trip through pandas adds an index, and names the last one
	t.Columns = slices.DeleteFunc(t.Columns, func(c *Column) bool {
		hasFractions := c.Words == 0 && (c.marks.findFirst(Point).exists() || c.marks.findFirst(Comma).exists())
		isRequested := slices.ContainsFunc(requested, func(name string) bool { return NormalizeName(name) == c.Key })
		leading = leading && (c.Key == "" && !hasFractions || strings.HasPrefix(c.Key, "unnamed:_0") && !isRequested)
		if c.Key == "" {
			c.nameError = c.errorAt(t.headerLine, "it has values but no name")
		}
		isDropped := leading || c.Key == "" && c.Filled == 0
		if isDropped {
			delete(t.byName, normalizeName(c.Name))
			delete(t.byKey, c.Key)
		}
		return isDropped
	})
}

// endsWithTotals reports whether the last row is the sum of the others in every
// column of numbers. Unlike the word "Total", that is the same in all languages.
func (t *Table) endsWithTotals() bool {
	const (
		rounding     = 1e-3 // a sheet saves numbers as it shows them
		minTermCount = 3    // with fewer of either, it could be chance
		minSumCount  = 2
	)
	last, sums := t.Rows()-1, 0
	for _, c := range t.Columns {
		if c.Words > 0 || math.IsNaN(c.numbers[last]) {
			continue
		}
		sum, terms := 0.0, 0
		for _, x := range c.numbers[:last] {
			if x != 0 && !math.IsNaN(x) {
				sum += x
				terms++
			}
		}
		if math.IsInf(sum, 0) || math.Abs(c.numbers[last]-sum) > rounding*math.Abs(sum) {
			return false
		}
		if terms >= minTermCount {
			sums++
		}
	}
	return sums >= minSumCount
}
