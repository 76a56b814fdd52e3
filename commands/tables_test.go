package commands_test

import (
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/tabular"
)

// enterTableFixtures moves to an empty directory with a copy of the small tables.
func enterTableFixtures(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	for _, fixture := range []string{"tables", "format1", "models", "runs"} {
		if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", fixture))); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
}

type tableScore struct {
	Rows           int
	Loss, Accuracy float64
}

type tableSummary struct {
	Task, Split           string
	Columns               []tabular.ColumnSchema
	ValidationLoss        float64 `json:"validation_loss"`
	Refit, Test, Baseline tableScore
	Notes                 []string
}

func (s tableSummary) joinNotes() string { return strings.Join(s.Notes, "\n") }

// tuneTable runs a short search.
func tuneTable(t *testing.T, flags string) tableSummary {
	t.Helper()
	return runCommand(t, "tune --json --regularizer l2 --budget 8 --folds 2 "+flags).decodeJSON[tableSummary](t)
}

func parseNumber(cell string) float64 {
	value, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// writeRows writes a table with the given first columns, and then x0, x1 and so on.
func writeRows(t *testing.T, name, header string, rows int, cells func(row int) ([]any, []float64)) {
	t.Helper()
	var text strings.Builder
	for row := range rows {
		first, features := cells(row)
		var line []string
		for _, cell := range first {
			line = append(line, fmt.Sprint(cell))
		}
		for j, x := range features {
			line = append(line, fmt.Sprint(x))
			if row == 0 {
				header += fmt.Sprint(",x", j)
			}
		}
		text.WriteString(strings.Join(line, ",") + "\n")
	}
	writeFile(t, name, header+"\n"+text.String())
}

// sampleNormal returns the same n normal numbers for the same key.
func sampleNormal(key, n int) []float64 {
	random, values := core.Stream(uint64(key), "noise"), make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

// sampleBernoulli returns 1 with the odds of a logit, the same for the same key.
func sampleBernoulli(key int, logit float64) int {
	if core.Stream(uint64(key), "coin").Float64() < 1/(1+math.Exp(-logit)) {
		return 1
	}
	return 0
}

func TestTablesWithLeakageOrImbalance(t *testing.T) {
	if testing.Short() {
		t.Skip("runs eight searches")
	}
	enterTableFixtures(t)
	writeRows(t, "copies.csv", "y", 600, func(row int) ([]any, []float64) {
		return []any{sampleBernoulli(row%150, 0)}, sampleNormal(row%150, 150)
	})
	writeRows(t, "visits.csv", "y,patient_id", 600, func(row int) ([]any, []float64) {
		patient := row / 6
		features := sampleNormal(patient, 100)
		floats.AddScaled(features, 0.3, sampleNormal(1000+row, 100))
		return []any{sampleBernoulli(patient, 0), 100 + patient*7%100}, features
	})
	writeRows(t, "id-with-gap.csv", "y,PassengerId", 300, func(row int) ([]any, []float64) {
		return []any{row / 100, row + 1 + min(1, row/77)}, sampleNormal(row, 3)
	})
	writeRows(t, "year.csv", "y,year", 120, func(row int) ([]any, []float64) {
		return []any{sampleBernoulli(row, float64(row-60)/3), 1900 + row}, sampleNormal(row, 2)
	})
	writeRows(t, "label-copy.csv", "y,y_code", 300, func(row int) ([]any, []float64) {
		return []any{row % 3, row % 3}, sampleNormal(row, 3)
	})
	writeRows(t, "rare.csv", "y", 600, func(row int) ([]any, []float64) {
		return []any{[]string{"good", "bad"}[row%20/19]}, sampleNormal(row, 2)
	})
	for _, c := range []struct {
		flags, note string
		low, high   float64 // around the test accuracy
	}{
		{flags: "copies.csv", note: "450 rows with the same features", low: 0.25, high: 0.75},
		{flags: "visits.csv --group patient_id", low: 0.2, high: 0.8},
		{flags: "visits.csv --group=", low: 0.9, high: 1},
		{flags: "id-with-gap.csv", note: `"PassengerId" (id)`, low: 0.15, high: 0.5},
		{flags: "id-with-gap.csv --keep PassengerId", low: 0.9, high: 1},
		{flags: "year.csv", low: 0.9, high: 1},
		{flags: "label-copy.csv", note: `determined by "y_code"`, low: 1, high: 1},
		{flags: "rare.csv", note: `finds 0 of the 6 test rows of "bad"`, low: 0.95, high: 0.95},
	} {
		s := tuneTable(t, "--label y --data "+c.flags)
		if s.Test.Accuracy < c.low || s.Test.Accuracy > c.high || !strings.Contains(s.joinNotes(), c.note) {
			t.Errorf("%s: got %+v", c.flags, s)
		}
		if c.flags == "rare.csv" && s.Baseline.Accuracy != 0.95 {
			t.Errorf("the baseline scores %+v", s.Baseline)
		}
	}
}

func TestUnprocessedTables(t *testing.T) {
	enterTableFixtures(t)
	for _, c := range []struct {
		file, flags, header, note string
		rows                      int
	}{
		{file: "labels-leading-zeros.csv", header: "p_007,p_010,p_100", rows: 45},
		{file: "labels-1.1-and-1.10.csv", flags: "--task classification", header: "p_1.1,p_1.10,p_1.2", rows: 45},
		{file: "labels-0-1-NA.csv", header: "p_0,p_1", rows: 41, note: "4 rows without a label"},
		{file: "get-dummies.csv", header: "p_ant,p_bee,p_cat", rows: 45},
		{file: "one-missing-cell.csv", header: "p_ant,p_bee,p_cat", rows: 45},
		{file: "windows-1252.csv --encoding windows-1252", header: "p_café,p_crème,p_thé", rows: 45},
	} {
		s := tuneTable(t, "--label kind --data "+c.file+" "+c.flags)
		if s.Refit.Rows+s.Test.Rows != c.rows || s.Test.Accuracy < 0.75 || !strings.Contains(s.joinNotes(), c.note) {
			t.Errorf("%s: got %+v", c.file, s)
		}
		predictions := parseCSV(t, runCommand(t, "predict --data "+c.file).stdout)
		if strings.Join(predictions[0][2:], ",") != c.header || !slices.Contains(predictions[0], "p_"+predictions[1][1]) {
			t.Errorf("%s: predict begins with %q", c.file, predictions[:2])
		}
		if parts := readCSV(t, "results/latest/split.csv"); len(parts) != 46 || len(predictions) != 46 {
			t.Errorf("%s: %d lines of parts and %d of answers", c.file, len(parts), len(predictions))
		}
	}
}

func TestInvalidTablesAreRejected(t *testing.T) {
	enterTableFixtures(t)
	writeFile(t, "marks.tsv", "a\tkind\n2.500\tx\n17\ty\n")
	for flags, expected := range map[string]string{
		"labels-1.1-and-1.10.csv --label kind":           "--task classification",
		"no-header.data --label ant":                     "there is no header",
		"windows-1252.csv --label kind":                  "--encoding",
		"windows-1252.csv --label kind --encoding morse": `unknown encoding "morse"`,
		"tiny.arff --label kind":                         "not a CSV or TSV table",
		"tiny.libsvm --label kind":                       "not a CSV or TSV table",
		"marks.tsv --label kind":                         "could mark decimals or thousands",
		"unscaled.csv --label kind --task ranking":       "classification or regression",
		"unscaled.csv --label kind --task regression":    `"ant" is not a number`,
		"unscaled.csv --label kind --keep a --ignore a":  "cannot be both",
		"unscaled.csv --label kind --group c --ignore d": `no column "d", "c"`,
		"unscaled.csv --label kind --folds 40":           "--folds",
	} {
		if r := runCommand(t, "tune --data "+flags); r.status == 0 || !strings.Contains(r.stderr, expected) {
			t.Errorf("%s: got %+v, expected %s", flags, r, expected)
		}
	}
}

func TestNearConstantColumnDoesNotAffectPredictions(t *testing.T) {
	enterTableFixtures(t)
	tuneTable(t, "--data near-constant.csv --label kind")
	var got []string
	for _, prediction := range parseCSV(t, runCommand(t, "predict --data near-constant-new.csv").stdout)[1:] {
		got = append(got, prediction[1])
	}
	if !slices.Equal(got, []string{"bee", "bee", "bee"}) {
		t.Errorf("got %q", got)
	}
}

func TestArraysMatchTable(t *testing.T) {
	enterTableFixtures(t)
	expected := tuneTable(t, "--data unscaled.csv --label kind").ValidationLoss
	for _, labels := range []string{"y.npy", "text-y.npy"} {
		if got := tuneTable(t, "--features offset-X.npy --labels "+labels).ValidationLoss; math.Abs(got-expected) > 0.01*expected {
			t.Errorf("%s: the validation loss is %g, not %g", labels, got, expected)
		}
	}
	if r := runCommand(t, "predict --features offset-X.npy"); !strings.HasPrefix(r.stdout, "row,prediction,p_ant,p_bee,p_cat\n") {
		t.Errorf("%+v", r)
	}
}

func TestRegressionOnARawTable(t *testing.T) {
	enterTableFixtures(t)
	writeRows(t, "rents.csv", "rent,town", 300, func(row int) ([]any, []float64) {
		x := sampleNormal(row, 2)
		return []any{1000 + 200*x[0] + 300*float64(row%2) + 10*x[1], []string{"Ely", "Rye"}[row%2]}, x[:1]
	})
	s := tuneTable(t, "--data rents.csv --label rent")
	if s.Task != "regression" || s.Test.Loss < 50 || s.Test.Loss > 200 || s.Baseline.Loss < 40_000 {
		t.Errorf("got %+v, where the noise has a variance of 100", s)
	}
	worst := readCSV(t, "results/latest/worst-rows.csv")[1]
	if miss := parseNumber(worst[1]) - parseNumber(worst[2]); !(math.Abs(miss*miss-parseNumber(worst[3])) < 1e-6) {
		t.Errorf("the worst row is %q", worst)
	}

	writeFile(t, "new.csv", "x0,town\n0,Ely\n,\n1,Rye\n0,Looe\n")
	r := runCommand(t, "predict --data new.csv")
	predictions := parseCSV(t, r.stdout)
	if len(predictions) != 5 || len(predictions[0]) != 2 || !strings.Contains(r.stderr, `"Looe" in "town"`) {
		t.Fatalf("%+v", r)
	}
	for row, expected := range []float64{1000, 1150, 1500, 1150} {
		if prediction := predictions[row+1]; prediction[0] != strconv.Itoa(row+1) || !(math.Abs(parseNumber(prediction[1])-expected) < 30) {
			t.Errorf("got %q, expected about %g", prediction, expected)
		}
	}
	text := runCommand(t, "tune --regularizer l2 --budget 2 --data rents.csv --label rent").stdout
	if !strings.Contains(text, "Baseline (mean)") || !strings.Contains(text, "town (2)") || strings.Contains(text, "%") {
		t.Errorf("got %s", text)
	}
}

// The released program wrote both the models and the answers.
func TestFormat1PredictionsAreUnchanged(t *testing.T) {
	enterTableFixtures(t)
	// Other processors round a product and a sum once, not twice.
	same := cmp.Comparer(func(a, b string) bool { return a == b || math.Abs(parseNumber(a)-parseNumber(b)) < 1e-13 })
	for predictions, flags := range map[string]string{
		"table-unscaled.csv":    "--model table.json --data unscaled.csv",
		"table-get-dummies.csv": "--model table.json --data get-dummies.csv",
		"array-offset.csv":      "--model array.json --features offset-X.npy",
	} {
		if diff := cmp.Diff(readCSV(t, predictions), parseCSV(t, runCommand(t, "predict "+flags).stdout), same); diff != "" {
			t.Errorf("%s: %s", flags, diff)
		}
	}
	r := runCommand(t, "predict --model table.json --data one-missing-cell.csv")
	if !strings.Contains(r.stdout, "\n7,,,,\n8,") || !strings.Contains(r.stderr, "line 8") {
		t.Errorf("%+v", r)
	}
}

func TestTablesOfRuns(t *testing.T) {
	enterTableFixtures(t)
	const optuna = " --validation-loss value --training-loss user_attrs_train_loss --columns user_attrs_l2_term"
	const lightning = " --validation-loss val_loss --training-loss train_loss --columns l2_penalty"
	for _, c := range []struct {
		flags, stdout, stderr string
	}{
		{flags: "dropout-feature.csv", stdout: "dropout=0.1096,l1=0,l2=0,label_smoothing=0.001235"},
		{flags: "accuracy-as-loss.csv --validation-loss val_accuracy", stderr: "this is an accuracy"},
		{flags: "lambda-as-feature.csv --columns weight_decay", stderr: "the λ that was tried"},
		{flags: "optuna-pruned.csv" + optuna, stdout: "=0.7677", stderr: "Skipped 1 of 6 runs"},
		{flags: "lightning-metrics.csv" + lightning, stderr: "separate rows"},
		{flags: "notes-empty.csv", stdout: "l2=0.7677", stderr: `"notes"`},
		{flags: "notes-digit.csv", stdout: "l2=0.7677", stderr: `"notes"`},
	} {
		r := runCommand(t, "learn "+c.flags)
		wrongStatus := (r.status == 0) != (c.stdout != "")
		wrongMessage := !strings.Contains(r.stderr, c.stderr) || c.stderr == "" && r.stderr != ""
		if wrongStatus || wrongMessage || !strings.Contains(r.stdout, c.stdout) {
			t.Errorf("%s: got %+v", c.flags, r)
		}
	}
}

// escapes would clear the screen, in seven bits and in eight, and reverse the line.
const escapes = "\x1b[2J\u009b2J\u202e"

func hasEscape(text string) bool { return strings.ContainsAny(text, "\x1b\u009b\u202e") }

// writeEscapes writes escapes.csv, with them in a label, a category and every name but the label's.
func writeEscapes(t *testing.T) {
	t.Helper()
	writeRows(t, "escapes.csv", "y,site"+escapes+",id"+escapes, 40, func(row int) ([]any, []float64) {
		return []any{fmt.Sprint(row%2, escapes), fmt.Sprint("s", row%2, escapes), row}, sampleNormal(row, 1)
	})
}

func TestEscapesAreNeverPrintedRaw(t *testing.T) {
	enterTableFixtures(t)
	writeEscapes(t)
	writeFile(t, "runs"+escapes[4:]+".csv", "validation_loss,training_loss,l2"+escapes+"\n.6,.1,1\n.4,.2,1\n.5,.4,1\n")
	for _, args := range [][]string{
		{"tune", "--data", "escapes.csv", "--label", "y", "--budget", "2", "--regularizer", "l2"},
		{"tune", "--data", "escapes.csv", "--label", "kind"},
		{"learn", "runs" + escapes[4:] + ".csv"},
		{"learn", "runs" + escapes[4:] + ".csv", "--bounds", "l1=0:1"},
		{"learn", "runs" + escapes[4:] + ".csv", "--columns", "l1"},
	} {
		r := runCommand(t, "", args...)
		if text := r.stdout + r.stderr; hasEscape(text) || !strings.Contains(text, `\u202e`) {
			t.Errorf("%q: got %q", args, text)
		}
	}
	if r := runCommand(t, "predict --data escapes.csv"); !strings.Contains(r.stdout, "\n1,0"+escapes+",") {
		t.Errorf("a file does not get the labels as typed: %q", r.stdout)
	}
}

func TestCategoriesOfATrainerAreEscaped(t *testing.T) {
	enableAllChartFormats(t)
	self := enterTempDir(t)
	r := runCommand(t, "tune --budget 2 --param l2=1:4 --param", "mode=a"+escapes+",b"+escapes, "--", self, "trainer", "{l2}", "0.01", "6", "{mode}")
	if r.status != 0 || hasEscape(r.stdout+r.stderr) || !strings.Contains(r.stdout, `\u202e`) {
		t.Errorf("got %q and %q", r.stdout, r.stderr)
	}
	if err := xml.Unmarshal(readFile(t, "results/latest/tuning.svg"), new(struct{})); err != nil {
		t.Error(err)
	}
}
