package experiments

import (
	"bytes"
	"context"
	"encoding/csv"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
)

// Two copies of L2: one that is minimised as L2 is, and one by its gradient, as a
// newcomer would write it.
func init() {
	registered := softmax.ListRegularizers()
	duplicate := registered[slices.IndexFunc(registered, func(r softmax.Regularizer) bool { return r.Name == "l2" })]
	duplicate.Name, duplicate.Title = "twin", "Twin"
	softmax.Register(duplicate)
	duplicate.Name, duplicate.Proximal = "gradient_twin", softmax.Norms{}
	softmax.Register(duplicate)
}

// runWithOutputDir runs a command of the program with dir as its --out.
func runWithOutputDir(t *testing.T, dir, line string) (status int, stdout, stderr string) {
	t.Helper()
	var out, log bytes.Buffer
	status = App().Run(t.Context(), append(strings.Fields(line), "--out", dir), strings.NewReader(""), &out, &log)
	return status, out.String(), log.String()
}

// runComparison returns what compare prints, and each table's two losses in compare.csv.
func runComparison(t *testing.T, dir, flags string) (printed string, losses map[string][2]float64) {
	t.Helper()
	status, printed, log := runWithOutputDir(t, dir, "compare "+flags)
	if status != 0 {
		t.Fatalf("compare %s: %s", flags, log)
	}
	content, err := os.ReadFile(filepath.Join(dir, "compare.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil || strings.Join(rows[0], ",") != "task,test_loss,baseline_test_loss" {
		t.Fatalf("%v in %s", err, content)
	}
	losses = map[string][2]float64{}
	for _, row := range rows[1:] {
		candidate, _ := strconv.ParseFloat(row[1], 64)
		baseline, _ := strconv.ParseFloat(row[2], 64)
		if !(candidate > 0 && baseline > 0) {
			t.Fatalf("the row %q has no losses", row)
		}
		losses[row[0]] = [2]float64{candidate, baseline}
	}
	return printed, losses
}

func TestL2UnderAnotherNameTiesOnEveryTable(t *testing.T) {
	flags, tables := "--seeds 2", 28
	if testing.Short() {
		flags, tables = "--seeds 2 --problem glass,sonar --set epochs=100", 2
	}
	dir, allTies := t.TempDir(), "0 wins, "+strconv.Itoa(tables)+" ties, 0 losses"
	printed, losses := runComparison(t, dir, flags+" --regularizer twin")
	if len(losses) != tables || !strings.Contains(printed, allTies+"; mean ratio 1.000 (1.000 to 1.000)") {
		t.Errorf("the same formula gives:\n%s", printed)
	}
	for table, pair := range losses {
		if pair[0] != pair[1] {
			t.Errorf("on %s the losses are %v", table, pair)
		}
	}
	if printed, _ := runComparison(t, dir, flags+" --regularizer gradient_twin"); !strings.Contains(printed, allTies) {
		t.Errorf("without the proximal step:\n%s", printed)
	}
}

func TestDuplicateOfL2TiesWithRandomTunerAndHiddenLayer(t *testing.T) {
	const flags = "--regularizer twin --problem glass --seeds 2 --tuner random --set hidden=4 --set epochs=20"
	if _, losses := runComparison(t, t.TempDir(), flags); losses["glass"][0] != losses["glass"][1] {
		t.Errorf("the losses are %v", losses)
	}
}

func TestCompareResumesAndReportsOnlyRequestedResults(t *testing.T) {
	const flags = "--problem glass,wine --seeds 2 --set epochs=20 --regularizer "
	dir := t.TempDir()
	first, losses := runComparison(t, dir, flags+"l1")
	stored := countTrainings(t, dir)

	for _, other := range []string{"l1 --seed 2", "l1 --set l1.range=50:100", "l1,l2", "l1 --tuner random"} {
		if _, changed := runComparison(t, dir, flags+other); changed["glass"][0] == losses["glass"][0] {
			t.Errorf("%s gives the loss of plain l1", other)
		} else if strings.Contains(other, "range") && changed["glass"][1] != losses["glass"][1] {
			t.Errorf("%s has changed the baseline", other)
		}
	}
	if stored != 2*2*2*25 {
		t.Errorf("two sides on two splits of two tables took %d trainings", stored)
	}
	stored = countTrainings(t, dir)
	if again, _ := runComparison(t, dir, flags+"l1"); again != first || countTrainings(t, dir) != stored {
		t.Errorf("after %d more trainings, it prints\n%s\ninstead of\n%s", countTrainings(t, dir)-stored, again, first)
	}
}

func countTrainings(t *testing.T, dir string) (trainings int) {
	t.Helper()
	for _, manifest := range loadResults(t, dir).Manifests {
		trainings += manifest.Trainings
	}
	return trainings
}

func TestCompareRejectsInvalidUsageAndWritesNothing(t *testing.T) {
	for flags, expected := range map[string]string{
		"":                                   "needs --regularizer",
		"--regularizer nothing":              `unknown regularizer "nothing"`,
		"--regularizer l1 --problem coins":   "coins is not a table of the suite",
		"--regularizer l1,l2 --tuner grid":   "a grid tunes only one regularizer",
		"--regularizer l1 --seeds 0":         "--seeds must be from 1",
		"--regularizer l1 --set hidden=many": "setting hidden is",
	} {
		dir := filepath.Join(t.TempDir(), "out")
		status, _, log := runWithOutputDir(t, dir, "compare --problem wine,glass "+flags)
		if _, err := os.Stat(dir); status != 2 || !strings.Contains(log, expected) || err == nil {
			t.Errorf("%q gives status %d and %q, and of its directory %v", flags, status, log, err)
		}
	}
}

func TestLabAgreesWithCompareAndIsVerified(t *testing.T) {
	const flags = "--problem glass,wine --seeds 2 --set epochs=10 --regularizer l1"
	dir := t.TempDir()
	status, printed, log := runWithOutputDir(t, dir, "lab "+flags+",confidence")
	if status != 0 {
		t.Fatal(log)
	}
	for _, expected := range []string{"TuneReg jumps, informed space", "L1 + Confidence penalty by tunereg-box"} {
		if !strings.Contains(printed, expected) {
			t.Errorf("%q is not in:\n%s", expected, printed)
		}
	}
	compared, _ := runComparison(t, t.TempDir(), flags)
	_, ratio, _ := strings.Cut(compared, "; mean ratio ")
	if ratio == "" || !strings.Contains(printed, strings.TrimSpace(ratio)) {
		t.Errorf("compare finds the ratio %q, but the scoreboard is:\n%s", ratio, printed)
	}
	var out bytes.Buffer
	if App().Run(t.Context(), []string{"verify", dir, "--time", "0s"}, strings.NewReader(""), &out, &out) != 0 {
		t.Errorf("verify says:\n%s", &out)
	}
}

// An editedProblem simulates a change to a regularizer's code, which its probe reveals.
type editedProblem struct{ core.Problem }

func (p editedProblem) Probe(ctx context.Context) ([]float64, error) {
	probe, err := p.Problem.Probe(ctx)
	return append(probe, 1), err
}

// runCompare runs compare in a program in which the regularizer named edited has other code.
func runCompare(t *testing.T, dir, edited, flags string) {
	t.Helper()
	app := App()
	for i, experiment := range app.Experiments {
		app.Experiments[i].Open = func(options core.Options) (core.Problem, error) {
			problem, err := experiment.Open(options)
			if slices.Contains(options.Regularizers, edited) {
				problem = editedProblem{problem}
			}
			return problem, err
		}
	}
	args := append(strings.Fields("compare --seeds 1 --set epochs=2 "+flags), "--out", dir)
	var log strings.Builder
	if status := app.Run(t.Context(), args, strings.NewReader(""), &log, &log); status != 0 {
		t.Fatalf("compare %s: %s", flags, &log)
	}
}

// assertReportedTables compares the tables that a report shows with expected, by regularizer.
func assertReportedTables(t *testing.T, dir string, expected map[string]string) {
	t.Helper()
	shown := map[string]string{}
	for _, grid := range loadResults(t, dir).Grids {
		shown[grid.Regularizer] = strings.TrimSpace(shown[grid.Regularizer] + " " + grid.Setup.Problem)
	}
	if !maps.Equal(shown, expected) {
		t.Errorf("the report shows %q, expected %q", shown, expected)
	}
}

func TestAnEditedRegularizerOutdatesItsResultsOnEveryTable(t *testing.T) {
	dir := t.TempDir()
	runCompare(t, dir, "", "--regularizer l1 --problem glass,wine")
	runCompare(t, dir, "l1", "--regularizer l1 --problem wine")
	assertReportedTables(t, dir, map[string]string{"l1": "wine", "l2": "glass wine"})

	runCompare(t, dir, "l1", "--regularizer l1 --problem glass")
	assertReportedTables(t, dir, map[string]string{"l1": "glass wine", "l2": "glass wine"})
}

func TestAnEditIsDetectedWithoutRepeatingAStoredComparison(t *testing.T) {
	dir := t.TempDir()
	runCompare(t, dir, "", "--regularizer l1 --problem glass")
	runCompare(t, dir, "l1", "--regularizer dropout --problem wine")
	assertReportedTables(t, dir, map[string]string{"dropout": "wine", "l2": "glass wine"})
}
