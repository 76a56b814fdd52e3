package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// FuzzRead checks that any input gives either a one-line error that names the
// file, or complete columns on increasing lines.
func FuzzRead(f *testing.F) {
	for _, text := range newFileVariants(f) {
		f.Add(text)
	}
	for _, invalid := range invalidFiles {
		f.Add(invalid.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		failed := func(err error) bool {
			if err != nil && (!strings.Contains(err.Error(), "f.csv") || strings.ContainsAny(err.Error(), "\r\n\x1b")) {
				t.Errorf("invalid message %q", err)
			}
			return err != nil
		}
		table, err := Read(strings.NewReader(text), "f.csv", defaultOptions)
		if failed(err) {
			return
		}
		if table.Rows() == 0 || !slices.IsSorted(table.lines) {
			t.Errorf("rows are on lines %v", table.lines)
		}
		if labels, err := table.Column("kind").Text(); !failed(err) && len(labels.Rows) != table.Rows() {
			t.Errorf("%d rows have the labels %v", table.Rows(), labels)
		}
		for _, column := range table.Columns {
			numbers, err := column.Numbers()
			if !failed(err) && len(numbers) != table.Rows() {
				t.Errorf("%d rows have the numbers %v", table.Rows(), numbers)
			}
		}
	})
}

// FuzzParseNumber checks every number against the standard library.
func FuzzParseNumber(f *testing.F) {
	for _, cell := range []string{"0", "-0", "1.", ".5", "-", ".", "0,1", "1.2.3", "1,2.3", "4.35", "1e-3", "9007199254740993", "0.30000000000000004"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		expected, err := strconv.ParseFloat(strings.NewReplacer(",", ".", "−", "-").Replace(cell), 64)
		number, ok := parseNumber(cell)
		got := number.value
		if ok && math.Float64bits(got) != math.Float64bits(expected) || !ok && err == nil && !strings.ContainsAny(cell, "_pP−") {
			t.Errorf("%q: got %v, %v; expected %v, %v", cell, got, ok, expected, err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, size := range []struct{ rows, columns, digits int }{{600_000, 20, 4}, {2_000, 4_096, 8}, {100_000, 20, 17}} {
		b.Run(fmt.Sprintf("%dx%d/%ddigits", size.rows, size.columns, size.digits), func(b *testing.B) {
			text := newRandomTable(b, size.rows, size.columns, size.digits)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := readColumns(bytes.NewReader(text), defaultOptions); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func newRandomTable(b *testing.B, rows, columns, digits int) []byte {
	b.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	cells := make([]string, columns, columns+1)
	for j := range cells {
		cells[j] = fmt.Sprint("x", j)
	}
	var text bytes.Buffer
	w := csv.NewWriter(&text)
	for label := "kind"; rows >= 0; label, rows = fmt.Sprint("class ", rows%7), rows-1 {
		if err := w.Write(append(cells, label)); err != nil {
			b.Fatal(err)
		}
		for j := range cells {
			cells[j] = strconv.FormatFloat(random.NormFloat64(), 'g', digits, 64)
		}
	}
	w.Flush()
	return text.Bytes()
}
