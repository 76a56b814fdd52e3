package table

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

var defaultOptions = Options{Need: []string{"kind"}}

// readColumns returns every column by key, or the errors.
func readColumns(r io.Reader, opts Options) (map[string]any, error) {
	t, err := Read(r, "f.csv", opts)
	if err != nil {
		return nil, err
	}
	columns := map[string]any{}
	errs := []error{t.CheckHeader(t.Column(opts.Need[0]))}
	for _, c := range t.Columns {
		if c.Key == "kind" {
			columns[c.Key], err = c.Text()
		} else {
			columns[c.Key], err = c.Numbers()
		}
		errs = append(errs, err)
	}
	return columns, t.Check(errs...)
}

const clean = "petal_width,mass,kind\n0.25,1.234,café\n-1.5,20,菊\n3,1e-3,01\n"

func newFileVariants(tb testing.TB) map[string]string {
	tb.Helper()
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	if err != nil {
		tb.Fatal(err)
	}
	return map[string]string{
		"clean":                   clean,
		"byte-order mark":         "\ufeff" + clean,
		"Excel Unicode text":      utf16,
		"CRLF":                    replace("\n", "\r\n"),
		"CR":                      replace("\n", "\r"),
		"no last line end":        strings.TrimSpace(clean),
		"tabs":                    replace(",", "\t"),
		"semicolons":              replace(",", ";"),
		"decimal commas":          replace(",", ";", ".", ","),
		"tabs, commas":            replace(",", "\t", ".", ","),
		"quoted commas":           replace("0.25", `"0,25"`, "1.234", `"1,234"`, "-1.5", `"-1,5"`),
		"spaces":                  replace(",", " , "),
		"space before quote":      replace(",café", `, "café"`),
		"header as words":         replace("petal_width", " Petal\u00a0 Width", "kind", "KIND "),
		"header on two lines":     replace("petal_width", "\"Petal\nwidth\""),
		"blank rows":              "\n" + replace("\n", "\n\n  \n,,\n"),
		"title":                   "Flowers; the 5\" ones, by kind\n\n" + clean,
		"title names column":      "Kind\nsorted by,kind\n" + clean,
		"Excel's separator":       "sep=;\n" + replace(",", ";"),
		"trailing separators":     replace("\n", ",,\n"),
		"trailing in rows only":   strings.Replace(replace("\n", ",\n"), "kind,", "kind", 1),
		"trailing in header only": replace("kind", "kind,"),
		"decomposed accent":       replace("é", "e\u0301"),
		"minus sign":              replace("-1.5", "−1.5"),
		"pandas index":            ",petal_width,mass,kind\n7,0.25,1.234,café\n2,-1.5,20,菊\n5,3,1e-3,01\n",
		"pandas index, twice":     ",Unnamed: 0,petal_width,mass,kind\n0,7,0.25,1.234,café\n1,2,-1.5,20,菊\n2,5,3,1e-3,01\n",
		"row names and tabs":      "\tpetal_width\tmass\tkind\na\t0.25\t1.234\tcafé\nb\t-1.5\t20\t菊\nc\t3\t1e-3\t01\n",
	}
}

func TestFileVariantsReadLikeTheCleanFile(t *testing.T) {
	expected := map[string]any{
		"petal_width": []float64{0.25, -1.5, 3},
		"mass":        []float64{1.234, 20, 0.001},
		"kind":        Text{Values: []string{"café", "菊", "01"}, Rows: []int{0, 1, 2}},
	}
	for name, text := range newFileVariants(t) {
		t.Run(name, func(t *testing.T) {
			for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				got, err := readColumns(r, defaultOptions)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(expected, got); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

var invalidFiles = []struct{ text, expected string }{
	{"", "f.csv: the file is empty"},
	{"PK\x03\x04\x00\x00", "f.csv: not a text file"},
	{"Flowers\na,kind\n", "line 2: there are no rows below the header"},
	{"Flowers\na,b\n1,2\n", `line 2: no column "kind" among "a", "b"`},
	{"1,2,x\n3,4,y\n", "it seems that there is no header"},
	{"7,0.5,kind\n3,0.2,y\n4,0.1,kind\n", "line 1: this looks like a data row, so there is no header"},
	{"% made up\n@RELATION r\n@ATTRIBUTE kind {a,b}\n@DATA\n", "not a CSV or TSV table"},
	{"0 1:1.5 2:3\n1 1:2.5\n", "not a CSV or TSV table"},
	{"a\tkind\n2.500\tx\n987\ty\n", `the point in "2.500" could mark`},
	{"a,kind\n1,x\n2.5,x\nTrue,y\n", `line 4, column 1 ("a"): "True" is not a number`},
	{"a,kind\none,x\n2,x\nthree,y\n", `"one" is not a number, nor is "three" on line 4`},
	{"T\r\n\r\na,kind\r\n1,\"x\r\ny\"\r\n\r\nno,y\r\n", `line 7, column 1 ("a"): "no" is not a number`},
	{"a,kind\n#DIV/0!,x\n", `"#DIV/0!" is not a number`},
	{"a,kind\n2024_01,x\n", `"2024_01" is not a number`},
	{"a,kind\n0x1p3,x\n", `"0x1p3" is not a number`},
	{"a,kind\n1,x\na,kind\n", "line 3: this row repeats the header"},
	{"a,kind\n\"1,234.5\",x\n", `"1,234.5" has thousands separators`},
	{"a;kind\n1\u00a0234,5;x\n", "has thousands separators"},
	{"a,kind\n\"1,234\",x\n987,y\n", `line 2, column 1 ("a"): the comma in "1,234" could mark decimals or thousands`},
	{"a,b,kind\n\"1,234\",0.5,x\n", `"1,234" has thousands separators`},
	{"a;kind\n1.234;x\n987;y\n", `the point in "1.234" could mark`},
	{"a\tb\tkind\n1.234\t0,5\tx\n", `"1.234" has thousands separators`},
	{"a;kind\n0,5;x\n1.25;y\n", `line 3, column 1 ("a"): "1.25" has a decimal point, but "0,5" on line 2`},
	{"a,kind,\n1,x\n1,5,x\n", "line 3: the row has 3 cells, but the first row has 2"},
	{"a,b,kind\n1,2,x\n1\n", `line 3: the row ends before column 2 ("b")`},
	{"a,kind\n1,x\n1,5,x\n", `line 3: the row goes on past column 2 ("kind")`},
	{"a,kind\n1,x\n1,5,\n", `line 3: the row goes on past column 2`},
	{"a,kind\n1,x,\n1,5,x\n", `line 3: the row goes on past column 2`},
	{"a,kind\n1,x,\n1,x\n", "line 3: the row has 2 cells, but the first row has 3"},
	{"a,kind\n1,\"x\n2,y\n", "line 2, column 2: a quote is misplaced or never closed"},
	{"a,A ,kind\n1,2,x\n", `line 1, column 1 ("a"): column 2 ("A") has the same name`},
	{"a,,kind\n1,2,x\n", "line 1, column 2: it has values but no name"},
	{",a,kind\n0.5,2,x\n", "line 1, column 1: it has values but no name"},
	{"a,kind\n1,caf\xe9\n", `line 2, column 2 ("kind"): "caf\xe9" is not UTF-8`},
	{"gr\xf6\xdfe,kind\n1,x\n", "the name is not UTF-8"},
	{"1,x\na,kind\n2,y\n", "line 1: this looks like a data row, but the header is below it, on line 2"},
	{"kind,a,b\nx,1,0.25\ny,2,0.5\nx,4,1\nSumme,7,1.75\n", "line 5: this row holds the totals"},
}

func TestErrorsNameTheirCause(t *testing.T) {
	for _, invalid := range invalidFiles {
		_, err := readColumns(strings.NewReader(invalid.text), defaultOptions)
		if err == nil || !strings.Contains(err.Error(), "f.csv") || !strings.Contains(err.Error(), invalid.expected) {
			t.Errorf("%q: got %v, expected %s", invalid.text, err, invalid.expected)
		}
	}
}

func TestAllErrorsAreReportedAtOnce(t *testing.T) {
	_, err := readColumns(strings.NewReader("a,b,kind\n1,x,p\n2\ny,3,q\n4,5,6,7\n"), defaultOptions)
	for _, expected := range []string{"4 problems", "line 2, column 2", "line 3: the row ends", "line 4, column 1", "line 5"} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestMissingCellsAndBooleans(t *testing.T) {
	const text = "a,b,kind\n,True,None\nNA,FALSE,NA\n,,\n\n?,1,Na\n#N/A,nan,?\nNone,false,None\n"
	nan := math.NaN()
	expected := map[string]any{
		"a":    []float64{nan, nan, nan, nan, nan, nan},
		"b":    []float64{1, 0, nan, 1, nan, 0},
		"kind": Text{Values: []string{"None", "Na"}, Rows: []int{0, Missing, Missing, 1, Missing, 0}},
	}
	got, err := readColumns(strings.NewReader(text), Options{Need: defaultOptions.Need, EmptyRows: true})
	if diff := cmp.Diff(expected, got, cmpopts.EquateNaNs()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAnEmptyLineIsARowOfOneColumn(t *testing.T) {
	got, err := readColumns(strings.NewReader("a\n\n1\n\"\"\n\n2\n\n"), Options{Need: []string{"a"}, EmptyRows: true})
	nan := math.NaN()
	if err != nil || !cmp.Equal(got["a"], []float64{nan, 1, nan, nan, 2}, cmpopts.EquateNaNs()) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNumbersMayNameColumns(t *testing.T) {
	for text, label := range map[string]string{
		"0,1,2\n5,4,0\n3,9,1\n":               "2",
		"400.5,401,y\n0.1,0.2,0\n0.3,0.1,1\n": "y",
		"size,spam\n1,spam\n2,ham\n":          "spam",
	} {
		table, err := Read(strings.NewReader(text), "f.csv", Options{Need: []string{label}})
		if err != nil || table.CheckHeader(table.Column(label)) != nil {
			t.Errorf("%q is refused", text)
		}
	}
}

func TestEncodings(t *testing.T) {
	const text = "dur\xe9e;kind\n1,5;caf\xe9\n"
	for encoding, expected := range map[string]error{"": ErrNotUTF8, "utf-8": ErrNotUTF8, "morse": ErrUnknownEncoding} {
		if _, err := readColumns(strings.NewReader(text), Options{Need: defaultOptions.Need, Encoding: encoding}); !errors.Is(err, expected) {
			t.Errorf("%q: got %v", encoding, err)
		}
	}
	expected := map[string]any{"durée": []float64{1.5}, "kind": Text{Values: []string{"café"}, Rows: []int{0}}}
	got, err := readColumns(strings.NewReader(text), Options{Need: defaultOptions.Need, Encoding: "windows-1252"})
	if err != nil || !cmp.Equal(got, expected) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNumberLikeAndDateLike(t *testing.T) {
	for shape, cells := range map[[2]bool][]string{
		{true, false}:  {"1", "12%", "$1,200.50", "1.234,5 €", "(12)", "3 kg", "tensor(0.31)", "np.float64(-2.0)"},
		{false, true}:  {"2025-03-04", "2025-03-04T10:00:00Z", "3/4/25", "04.03.2025", "4-Mar-25", "Mar 4, 2025", "9:30 PM"},
		{false, false}: {"10-19", "3+", "5more", "C85", "2 GPUs", "1st", "red", "2010-19", "2. No"},
	} {
		for _, cell := range cells {
			if got := [2]bool{IsNumberLike(cell), IsDateLike(cell)}; got != shape {
				t.Errorf("%q is like a number: %v, a date: %v", cell, got[0], got[1])
			}
		}
	}
}

func TestUnusedColumnsMayHoldAnything(t *testing.T) {
	const text = "Runs\nnote,share,loss,none,note\nfine,12%,0.5,,\n\ncaf\xe9,9%,0.25,,\n"
	table, err := Read(strings.NewReader(text), "f.csv", Options{Need: []string{"Loss"}})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := table.Column("LOSS").Numbers(); err != nil || !cmp.Equal(got, []float64{0.5, 0.25}) {
		t.Errorf("loss = %v, %v", got, err)
	}
	if table.Line(0) != 3 || table.Line(1) != 5 {
		t.Errorf("lines = %v, expected 3 and 5", table.lines)
	}
	for name, expected := range map[string]float64{"note": 0, "share": 1, "loss": 1, "none": 0} {
		if got := table.Column(name).Share(IsNumberLike); got != expected {
			t.Errorf("%s: a fraction of %v is like numbers", name, got)
		}
	}
}

// endlessReader repeats its text for ever.
type endlessReader string

func (e endlessReader) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), max(1, len(p)/len(e)))), nil
}

func TestLimits(t *testing.T) {
	after := func(start string, rest endlessReader) io.Reader {
		return io.MultiReader(strings.NewReader(start), rest)
	}
	for expected, r := range map[string]io.Reader{
		"line 1002: more rows than the limit of 1000":    after("a,kind\n", "1,x\n"),
		"after line 2: a row is longer than the limit":   after("a,kind\n1,x\n2,\"", "some more text\n"),
		"f.csv: a row is longer than the limit":          endlessReader("\x00"),
		"65537 columns are more than the limit of 65536": strings.NewReader(strings.Repeat("a,", MaxColumns) + "kind\n"),
	} {
		if _, err := Read(r, "f.csv", Options{Need: defaultOptions.Need, MaxRows: 1000}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestReadFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "flowers.csv")
	if _, err := ReadFile(path, nil, defaultOptions); !os.IsNotExist(err) {
		t.Errorf("a missing file gave %v", err)
	}
	if err := os.WriteFile(path, []byte(clean), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, expected := range map[string]string{path: path, "-": "standard input"} {
		if table, err := ReadFile(path, strings.NewReader(clean), defaultOptions); err != nil || table.Name != expected || table.Rows() != 3 {
			t.Errorf("%s: got %+v, %v", path, table, err)
		}
	}
}
