package table

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// readColumn returns column "a" of a comma-separated file, whose column "b" repeats one cell.
// A bar separates the cells of "a".
func readColumn(t *testing.T, cells, otherCell string, opts Options) *Column {
	t.Helper()
	text := "a,b\n"
	for cell := range strings.SplitSeq(cells, "|") {
		text += `"` + cell + `","` + otherCell + "\"\n"
	}
	opts.Need, opts.Units, opts.EmptyRows = []string{"a"}, true, true
	table, err := Read(strings.NewReader(text), "f.csv", opts)
	if err != nil {
		t.Fatal(err)
	}
	return table.Column("a")
}

func TestUnitsAndThousandsSeparators(t *testing.T) {
	for cells, expected := range map[string][]float64{
		"480 sqft|5.5 sqft":               {480, 5.5},
		"1 day|2 days|NA":                 {1, 2, math.NaN()},
		"7.7%|-3 %":                       {7.7, -3},
		"$2,126.21|$1,200|-$5|$-6|($7.5)": {2126.21, 1200, -5, -6, -7.5},
		"1.234,5 €|2.000 €":               {1234.5, 2000},
		"CHF 1'200.50|CHF 3":              {1200.5, 3},
		"1\u202f234,5|12":                 {1234.5, 12},
		"12,34,567|1,000":                 {1234567, 1000},
		"1e-3 m2|−2 m2":                   {0.001, -2},
		"1.234|5.670":                     {1.234, 5.67},
	} {
		got, err := readColumn(t, cells, "", Options{}).Numbers()
		if err != nil || !cmp.Equal(got, expected, cmpopts.EquateNaNs()) {
			t.Errorf("%s: got %v, %v", cells, got, err)
		}
	}
	for _, cells := range []string{"3 kg|4 kg|500 g", "$3|$4|5", "2 m|3 m|4 ms", "SKU 1|SKU 2", "s1|s2", "1,23,4|5"} {
		if got, err := readColumn(t, cells, "", Options{}).Numbers(); err == nil {
			t.Errorf("%s: got %v, expected an error", cells, got)
		}
	}
}

func TestAmbiguousDecimalMarks(t *testing.T) {
	withFormat := func(format NumberFormat) Options { return Options{Formats: map[string]NumberFormat{"a": format}} }
	for _, c := range []struct {
		cells, otherCell string
		opts             Options
		expected         []float64 // nil for ErrAmbiguousMark
	}{
		{cells: "3.121|850"},
		{cells: "$1,200|$850"},
		{cells: "0.5|1,234"},
		{cells: "3.120|850", otherCell: "0.5"},
		{cells: "3.121|850", otherCell: "0.5", expected: []float64{3.121, 850}},
		{cells: "3,120|850", otherCell: "0.5", expected: []float64{3120, 850}},
		{cells: "3.120|850", opts: Options{DecimalMark: Comma}, expected: []float64{3120, 850}},
		{cells: "3.120|850", opts: Options{DecimalMark: Point}, expected: []float64{3.12, 850}},
		{cells: "3.120|850", opts: Options{AssumePoint: true}, expected: []float64{3.12, 850}},
		{cells: "3,120", opts: withFormat(NumberFormat{DecimalMark: Comma}), expected: []float64{3.12}},
		{cells: "3.120", opts: withFormat(NumberFormat{DecimalMark: Comma, Grouped: true}), expected: []float64{3120}},
		{cells: "3,120", opts: withFormat(NumberFormat{DecimalMark: Point})},
		{cells: "3.120", otherCell: "0,5", opts: withFormat(NumberFormat{DecimalMark: Point})},
	} {
		got, err := readColumn(t, c.cells, c.otherCell, c.opts).Numbers()
		if !slices.Equal(got, c.expected) || errors.Is(err, ErrAmbiguousMark) != (c.expected == nil) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestTimes(t *testing.T) {
	const day = 86400
	for cells, expected := range map[string][]float64{
		"1970-01-02|1970-02|unknown":                    {day, 31 * day, math.NaN()},
		"1970-01-01T01:00:00.5Z|1970-01-01 03:00+01:00": {3600.5, 7200},
		"13.01.1970|02.01.1970":                         {12 * day, day},
		"1/13/70 1:00 pm|1/2/70":                        {12*day + 13*3600, day},
		"2-Jan-70|January 3, 1970":                      {day, 2 * day},
		"1/2/1970|2/1/1970|2/2/1970":                    {day, 31 * day, 32 * day},
	} {
		got, err := readColumn(t, cells, "", Options{}).Times()
		if err != nil || !cmp.Equal(got, expected, cmpopts.EquateNaNs()) {
			t.Errorf("%s: got %v, %v", cells, got, err)
		}
	}
	if _, err := readColumn(t, "1/2/1970|3/3/1970|2/1/1970", "", Options{}).Times(); !errors.Is(err, ErrAmbiguousDates) {
		t.Errorf("unsorted dates without a day above 12 gave %v", err)
	}
}
