package tabular

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
)

// A cellFunc returns the cell of each row.
type cellFunc func(row int) any

func cycleValues(values ...any) cellFunc { return func(row int) any { return values[row%len(values)] } }

// generateMeasurement is a different fraction in every row.
func generateMeasurement(row int) any { return math.Sin(float64(row + 1)) }

// replaceRow returns the cells with one row's changed.
func (c cellFunc) replaceRow(changed int, value any) cellFunc {
	return func(row int) any {
		if row == changed {
			return value
		}
		return c(row)
	}
}

// formatTable returns CSV with the given columns.
func formatTable(rows int, columns map[string]cellFunc) string {
	names := slices.Sorted(maps.Keys(columns))
	lines := []string{strings.Join(names, ",")}
	for row := range rows {
		var line []string
		for _, name := range names {
			line = append(line, `"`+fmt.Sprint(columns[name](row))+`"`)
		}
		lines = append(lines, strings.Join(line, ","))
	}
	return strings.Join(lines, "\n") + "\n"
}

func readWithOptions(text string, opts ReadOptions) (*Data, error) {
	opts.Label = "kind"
	return ReadTable("-", strings.NewReader(text), opts)
}

func read(t *testing.T, text string) *Data {
	t.Helper()
	data, err := readWithOptions(text, ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestColumnKinds(t *testing.T) {
	const rows, refused = 120, Kind("refused")
	shuffled := core.Stream(0).Perm(rows)
	from := func(first int) cellFunc { return func(row int) any { return first + shuffled[row] } }
	format := func(layout string) cellFunc { return func(row int) any { return fmt.Sprintf(layout, row*37%rows+10) } }
	for _, c := range []struct {
		name     string
		cells    cellFunc
		expected Kind
	}{
		{"size", cellFunc(generateMeasurement).replaceRow(3, "NA").replaceRow(4, "?").replaceRow(5, ""), Numbers},
		{"smoker", cycleValues("True", "False", "NA"), Numbers},
		{"colour", cycleValues("red", "None", ""), Categories},
		{"doors", cycleValues(2, 3, 4, "5more"), Categories},
		{"term", cycleValues("1. Yes", "2. No"), Categories},
		{"age", cycleValues("10-19", "20-29"), Categories},
		{"blank", cycleValues("", "NA"), Empty},
		{"name", format("Person %d"), FreeText},
		{"ticket", func(row int) any { return []any{format("PC %d")(row), 3 * row, 3*row + 1}[row%3] }, FreeText},
		{"seen", cycleValues("2025-03-04", "2025-03-05"), Dates},
		{"size", cellFunc(generateMeasurement).replaceRow(7, "broken"), refused},
		{"size", func(row int) any { return []any{"unknown", "unknown", row}[row%3] }, refused},
		{"count", cycleValues(1, 2, 3).replaceRow(7, "x"), refused},
		{"price", format("$%d"), Numbers},
		{"price", format("$%d").replaceRow(7, "€3"), refused},
		{"time", func(row int) any { return format([]string{"%d days", "%d weeks"}[row%2])(row) }, refused},
		{"size", cellFunc(generateMeasurement).replaceRow(7, "inf"), refused},

		{"PassengerId", from(1).replaceRow(7, 500), Identifier},
		{"patient_id", cycleValues(101, 205, 309, 411), Identifier},
		{"Customer ID", format("c%d"), Identifier},
		{"amount_paid", format("%d000"), Numbers},
		{"Sample code number", format("%d000"), Identifier},
		{"X", from(1), Identifier},
		{"temperature", from(20), Numbers},
		{"week", from(1), Numbers},
		{"year", from(1900), Numbers},
		{"Jahr", from(1900), Numbers},
		{"income", format("%d000"), Numbers},
		{"has_id", cycleValues(0, 1), Numbers},
		{"price_index", generateMeasurement, Numbers},
		{"room_number", cycleValues(1, 2, 3), Numbers},
	} {
		text := formatTable(rows, map[string]cellFunc{c.name: c.cells, "zinc": generateMeasurement, "kind": cycleValues("a", "b")})
		got := refused
		data, err := readWithOptions(text, ReadOptions{})
		if err == nil {
			got = data.Schema[0].Kind
		} else if !errors.Is(err, IgnoreColumn) || !strings.Contains(err.Error(), "line ") {
			t.Errorf("%s: got %v", c.name, err)
		}
		if got != c.expected {
			t.Errorf("%s, which starts with %v, is %s, not %s (%v)", c.name, c.cells(0), got, c.expected, err)
		}
	}
}

func TestCategoriesThatLookAlikeAreNamed(t *testing.T) {
	data := read(t, formatTable(30, map[string]cellFunc{"sex": cycleValues("male", "female", "Male"), "kind": cycleValues("a", "b")}))
	if !strings.Contains(fmt.Sprint(data.Notes), `"male" and "Male" are two categories`) {
		t.Errorf("got %v", data.Notes)
	}
}

func TestKeepOverridesInference(t *testing.T) {
	text := formatTable(30, map[string]cellFunc{
		"id": func(row int) any { return row }, "stray": cycleValues(1, 2).replaceRow(7, "x"), "kind": cycleValues("a", "b"),
	})
	data, err := readWithOptions(text, ReadOptions{Keep: []string{"ID", "stray"}})
	if err != nil {
		t.Fatal(err)
	}
	expected := []ColumnSchema{{Name: "id", Kind: Numbers}, {Name: "stray", Kind: Categories, Categories: 3}}
	if diff := cmp.Diff(expected, data.Schema); diff != "" {
		t.Error(diff)
	}
}

func TestAllErrorsAreReportedAtOnce(t *testing.T) {
	text := formatTable(30, map[string]cellFunc{
		"a":    cellFunc(generateMeasurement).replaceRow(3, "x"),
		"b":    cellFunc(generateMeasurement).replaceRow(5, "y"),
		"kind": cycleValues("same"),
	})
	_, err := readWithOptions(text+"1,2\n", ReadOptions{})
	for _, expected := range []string{"4 problems", "line 5, column 1", "line 7, column 2", "same label", "line 32"} {
		if !strings.Contains(fmt.Sprint(err), expected) || strings.Contains(fmt.Sprint(err), "--") {
			t.Errorf("got %v, expected %s and no flag", err, expected)
		}
	}
}

func TestLabels(t *testing.T) {
	steps := func(n, from, step int) cellFunc { return func(row int) any { return from + row%n*step } }
	for _, c := range []struct {
		labels   cellFunc
		taskType TaskType
		expected string
	}{
		{labels: cycleValues(10, 9, -1, "+1"), expected: "[-1 +1 9 10]"},
		{labels: cycleValues("0.5", "1.0"), expected: "[0.5 1.0]"},
		{labels: cycleValues("b", "a", "A", "None", "NA"), expected: "[A None a b]"},
		{labels: cycleValues("TRUE", "FALSE", ""), expected: "[FALSE TRUE]"},
		{labels: cycleValues(0, 1, "None"), expected: "[0 1]"},
		{labels: cycleValues("a", "b").replaceRow(0, "typo"), expected: "[a b typo]"},
		{labels: cycleValues("12345678901234567890", "12345678901234567891"), expected: "891]"},
		{labels: steps(30, 0, 1), expected: "[0 1 2"},
		{labels: steps(30, 25, 7), expected: "regression"},
		{labels: steps(30, 25, 7), taskType: Classification, expected: "[25 32"},
		{labels: steps(5, 1, 1), taskType: Regression, expected: "regression"},
		{labels: generateMeasurement, expected: "regression"},
		{labels: cycleValues(1, 1.5, 2), expected: "regression"},
		{labels: cycleValues("1 day", "2 days", "3 days"), expected: "regression"},
		{labels: cellFunc(generateMeasurement).replaceRow(4, "oops"), expected: `line 6, column 1 ("kind"): "oops" is not a number`},
		{labels: cycleValues("a", "b"), taskType: Regression, expected: "not a number"},
		{labels: cycleValues("1.1", "1.10"), expected: "one class or two"},
		{labels: cycleValues("1.1", "1.10"), taskType: Classification, expected: "[1.1 1.10]"},
		{labels: cycleValues("Setosa", "setosa"), expected: "one class or two"},
		{labels: cycleValues(">50K", "<=50K", ">50K."), expected: "one class or two"},
		{labels: cycleValues("x", "NA"), expected: "same label"},
	} {
		text := formatTable(120, map[string]cellFunc{"x": generateMeasurement, "kind": c.labels})
		data, err := readWithOptions(text, ReadOptions{TaskType: c.taskType})
		got := fmt.Sprint(err)
		if err == nil && data.IsRegression() {
			got = "regression"
		} else if err == nil {
			got = fmt.Sprint(data.Classes)
		}
		if !strings.Contains(got, c.expected) {
			t.Errorf("got %.200s, expected %s", got, c.expected)
		}
	}
	many := make([]string, MaxClasses+1)
	for i := range many {
		many[i] = fmt.Sprint("class ", i)
	}
	text, _ := table.ParseText(many)
	if err := new(Data).setLabels(labelColumn{text: text}, ReadOptions{}); !strings.Contains(fmt.Sprint(err), "the limit is 1000") {
		t.Errorf("got %v", err)
	}
}

func TestLeakageIsNoted(t *testing.T) {
	logOfLabel := func(row int) any { return math.Log(2 + generateMeasurement(row).(float64)) }
	noise := func(row int) any { return math.Sin(float64(row * row)) }
	for _, c := range []struct {
		label, leak cellFunc
	}{
		{label: cycleValues("a", "b", "c"), leak: cycleValues(7, 2, 5).replaceRow(0, 2)},
		{label: cycleValues(0, 1), leak: cycleValues("no", "yes", "never", "always")},
		{label: cycleValues(0, 1), leak: cycleValues("", "cancelled")},
		{label: generateMeasurement, leak: logOfLabel},
	} {
		data := read(t, formatTable(200, map[string]cellFunc{"kind": c.label, "leak": c.leak, "noise": noise}))
		if len(data.Notes) != 1 || !strings.Contains(data.Notes[0].Text, `determined by "leak" alone`) {
			t.Errorf("%v: got %v", c.leak(1), data.Notes)
		}
	}
}

func TestTheChecksumCoversAllThatChangesTraining(t *testing.T) {
	text := formatTable(40, map[string]cellFunc{
		"id": cycleValues(1, 2, 3, 4, 5), "x": generateMeasurement, "site": cycleValues("p", "q", "r"), "kind": cycleValues(0, 1),
	})
	seen := map[string]bool{read(t, strings.Replace(text, `"p"`, `"q"`, 1)).Checksum(): true}
	for _, opts := range []ReadOptions{{}, {TaskType: Regression}, {NoIDGroups: true}, {Split: TimeSplit}, {Keep: []string{"id"}}, {Ignore: []string{"site"}}} {
		data, err := readWithOptions(text, opts)
		if err != nil || seen[data.Checksum()] {
			t.Fatalf("%+v: the checksum is not new, or %v", opts, err)
		}
		seen[data.Checksum()] = true
	}
	if !seen[read(t, strings.ReplaceAll(text, ",", ";")).Checksum()] {
		t.Error("the separator changed the checksum")
	}
}
