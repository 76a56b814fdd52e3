package commands_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/tabular"
)

// tuneWithDefaults runs the default search on the file that starts flags.
func tuneWithDefaults(t *testing.T, flags string, arguments ...string) tableSummary {
	t.Helper()
	return runCommand(t, "tune --json --data "+flags, arguments...).decodeJSON[tableSummary](t)
}

// predictValues returns the predictions of a regression.
func predictValues(t *testing.T, flags string) []float64 {
	t.Helper()
	var values []float64
	for _, record := range parseCSV(t, runCommand(t, "predict "+flags).stdout)[1:] {
		values = append(values, parseNumber(record[1]))
	}
	return values
}

// formatSchema returns each column as name:kind.
func formatSchema(schema []tabular.ColumnSchema) string {
	var columns []string
	for _, column := range schema {
		columns = append(columns, column.Name+":"+string(column.Kind))
	}
	return strings.Join(columns, " ")
}

func TestRegressionsReadTheUsersValues(t *testing.T) {
	enterTableFixtures(t)
	for _, c := range []struct {
		flags, schema    string
		arguments        []string
		minLoss, maxLoss float64
	}{
		{flags: "sentinel-common.csv --label heating", minLoss: 14.1, maxLoss: 14.3},
		{flags: "sentinel-common.csv --label heating --missing=", minLoss: 40, maxLoss: 50},
		{flags: "sentinel-label.csv --label heating", maxLoss: 2},
		{flags: "half-star-ratings.csv --label rating", maxLoss: 0.2},
		{flags: "amount-paid.csv --label points", minLoss: 3.1, maxLoss: 3.3},
		{flags: "temperature-sweep.csv --label yield", schema: "batch:categories temperature:numbers", maxLoss: 1},
		{flags: "unit-in-feature.csv --label rent --categorical floor", schema: "area:numbers floor:categories", maxLoss: 200},
		{flags: "unit-in-label.csv --label life", maxLoss: 2},
		{flags: "percent-currency.csv --label cost", schema: "price:numbers rate:numbers", maxLoss: 0.4},
		{flags: "dot-thousands.csv --label price --decimal-mark comma", maxLoss: 1e5},
		{flags: "names-case.csv --label growth", schema: "T:numbers t:numbers", maxLoss: 0.2},
		{flags: "names-case.csv --label growth --ignore T", schema: "t:numbers", minLoss: 5, maxLoss: 20},
		{flags: "name-with-comma.csv --label y", arguments: []string{"--ignore", "size, m2"}, schema: "b:numbers", maxLoss: 1},
	} {
		s := tuneWithDefaults(t, c.flags, c.arguments...)
		hasSchema := c.schema == "" || formatSchema(s.Columns) == c.schema
		if s.Task != "regression" || !hasSchema || s.Test.Loss < c.minLoss || s.Test.Loss > c.maxLoss {
			t.Errorf("%s: got %+v", c.flags, s)
		}
	}
}

func TestTrailingCommaInTheHeader(t *testing.T) {
	enterTableFixtures(t)
	s := tuneTable(t, "--data header-trailing-comma.csv --label kind")
	if formatSchema(s.Columns) != "depth:numbers width:numbers" || s.Refit.Rows+s.Test.Rows != 30 {
		t.Errorf("got %+v", s)
	}
}

func TestAmbiguousThousandsNameTheFlag(t *testing.T) {
	enterTableFixtures(t)
	r := runCommand(t, "tune --data dot-thousands.csv --label price")
	if r.status != 1 || !strings.Contains(r.stderr, "--decimal-mark") {
		t.Errorf("got %+v", r)
	}
}

func TestLargeValuesArePredicted(t *testing.T) {
	enterTableFixtures(t)
	tuneWithDefaults(t, "large-values.csv --label fee")
	got := predictValues(t, "--data large-values-new.csv")
	if len(got) != 4 || floats.Distance(got, []float64{1.2, 75, 150, 240}, math.Inf(1)) > 0.1 {
		t.Errorf("got %v", got)
	}
}

func TestModelKeepsTheFormatOfItsColumns(t *testing.T) {
	enterTableFixtures(t)
	for _, c := range []struct {
		flags, accepted, rejected string
		expected                  float64
	}{
		{"decimal-mark.csv --label catch", "hours;people\n12.375;2\n", "hours;people\n12,375;2\n", 26.8},
		{"percent-currency.csv --label cost", "rate,price\n7.7%,2126.21\n", "rate,price\n0.077,$2126.21\n", 29},
		{"unit-in-feature.csv --label rent", "area,floor\n480 sqft,1\n", "area,floor\n45 m2,1\n", 730},
		{"names-case.csv --label growth", "T,t\n28.9,1.21\n", "t\n1.21\n", 30},
	} {
		tuneWithDefaults(t, c.flags)
		writeFile(t, "accepted.csv", c.accepted)
		writeFile(t, "rejected.csv", c.rejected)
		if got := predictValues(t, "--data accepted.csv")[0]; !(math.Abs(got/c.expected-1) < 0.03) {
			t.Errorf("%s: got %g, expected %g", c.flags, got, c.expected)
		}
		if r := runCommand(t, "predict --data rejected.csv"); r.status != 1 {
			t.Errorf("%s: %q gave %+v", c.flags, c.rejected, r)
		}
	}
}

func TestRepeatedIDGroupsTheSplit(t *testing.T) {
	enterTableFixtures(t)
	writeRows(t, "patients.csv", "y,patient_id", 600, func(row int) ([]any, []float64) {
		features := sampleNormal(row%60, 70)
		floats.AddScaled(features, 0.25, sampleNormal(1000+row, 70))
		return []any{row % 2, 1000 + row%60}, features
	})
	for _, flags := range []string{"", "--ignore patient_id"} {
		s := tuneTable(t, "--data patients.csv --label y "+flags)
		parts := readCSV(t, "results/latest/split.csv")[1:]
		isSplitByPatient := slices.EqualFunc(parts[60:], parts[:540], func(a, b []string) bool { return a[1] == b[1] })
		if !isSplitByPatient || s.Test.Accuracy > 0.8 {
			t.Errorf("%q: got %+v", flags, s.Test)
		}
	}
}

func TestRandomWalksAreSplitByTime(t *testing.T) {
	enterTableFixtures(t)
	s := tuneWithDefaults(t, "random-walks.csv --label level")
	parts := readCSV(t, "results/latest/split.csv")[1:]
	firstTestRow := slices.IndexFunc(parts, func(record []string) bool { return record[1] == "test" })
	if s.Split != "time" || firstTestRow != 96 || s.Test.Rows != 24 || s.Test.Loss < s.Baseline.Loss {
		t.Errorf("the test set starts at row %d: %+v", firstTestRow, s)
	}
	if s := tuneTable(t, "--data random-walks.csv --label level --split random"); s.Split != "random" {
		t.Errorf("got %+v", s)
	}
}

func TestEveryOneOfManyCategoriesHasAWeight(t *testing.T) {
	enterTableFixtures(t)
	const shopCount, rowCount = 2000, 30_000
	effects, xs, errs := sampleNormal(1, shopCount), sampleNormal(2, rowCount), sampleNormal(3, rowCount)
	writeRows(t, "shops.csv", "y,shop", rowCount, func(row int) ([]any, []float64) {
		shop := row % shopCount
		return []any{effects[shop]+xs[row]+errs[row] > 0, fmt.Sprint("s", shop)}, xs[row : row+1]
	})
	s := tuneWithDefaults(t, "shops.csv --label y")
	model, err := tabular.ReadModel("results/latest/model.json")
	requireNoError(t, err)
	if categoryCount := len(model.Columns[0].Categories); categoryCount != shopCount || s.Test.Loss > 0.48 {
		t.Errorf("%d categories give %+v", categoryCount, s.Test)
	}
}

func TestMaxMemoryFlag(t *testing.T) {
	enterTableFixtures(t)
	for limit, expectedStatus := range map[string]int{"0": 2, "1e-6": 1} {
		r := runCommand(t, "tune --data unscaled.csv --label kind --max-memory "+limit)
		if r.status != expectedStatus || !strings.Contains(r.stderr, "--max-memory") {
			t.Errorf("%s: got %+v", limit, r)
		}
	}
}

// The release that wrote each model also wrote its predictions.
func TestFormat2And3PredictionsAreUnchanged(t *testing.T) {
	enterTableFixtures(t)
	// Other processors round a product and a sum once, not twice.
	approximate := cmp.Comparer(func(a, b string) bool { return a == b || math.Abs(parseNumber(a)-parseNumber(b)) < 1e-13 })
	for _, name := range []string{"format2-regression", "format2-classes", "format3-hidden"} {
		got := parseCSV(t, runCommand(t, "predict --data new-rows.csv --model "+name+".json").stdout)
		if diff := cmp.Diff(readCSV(t, name+".csv"), got, approximate); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
