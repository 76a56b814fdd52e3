package commands_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/toy"
)

// The files in testdata were written by earlier releases, and must never be
// regenerated: they represent users' stores.

func TestFormat2StoreLoadsCompletely(t *testing.T) {
	released, err := filepath.Abs("testdata/format2")
	requireNoError(t, err)
	t.Chdir(t.TempDir())
	requireNoError(t, os.CopyFS("old/trials", os.DirFS(filepath.Join(released, "trials"))))
	runSuccessfully(t, "report old --out merged")
	page := string(readFile(t, "merged/extensions.md"))
	if assertContains(t, page, "holds 7 runs and grids"); strings.Contains(page, "### Held-out tasks") {
		t.Error("the old benchmark is shown as the new one")
	}

	untrained := newApp(toy.Config{OnTrain: func([][]float64) error { return errors.New("it should be stored") }})
	for _, dir := range []string{"old", "merged"} {
		results, counts := loadResults(t, dir), map[string]int{}
		for _, grid := range results.Grids {
			counts["grids in "+grid.Collection] += len(grid.Trials)
		}
		for _, run := range results.Runs {
			counts["runs in "+run.Collection] += len(run.Trials)
		}
		expected := map[string]int{
			"grids in paper": 300, "grids in log-grid": 150, "grids in shorter": 150, "grids in longer": 150,
			"grids in " + study.Beyond: 150, "runs in paper": 2 * 2 * 2 * 5, "runs in " + study.Beyond: 2 * 2 * 6,
		}
		if !maps.Equal(counts, expected) || len(results.Notes) > 0 {
			t.Errorf("%s holds %v, with the notes %q", dir, counts, results.Notes)
		}
		for _, line := range []string{
			"table1 --seeds 2",
			"figure3 --runs 2 --budget 5 --tuner tunereg,random",
			"beyond --seeds 1 --runs 2 --budget 6 --tuner tunereg --space informed",
		} {
			line += " --problem toy --out " + dir
			if dir == "merged" {
				runSuccessfully(t, line) // which repeats a few of the trials
			} else if o := runApp(t, untrained, line+" --resume"); o.status != 0 {
				t.Errorf("%s: %+v", line, o)
			}
		}
	}
	assertContains(t, runSuccessfully(t, "verify merged --time 1m").stdout,
		"ok    Replayed proposals of tunereg:", "skip  Trials of the collection beyond: all 174", "is verified")
}

func TestAJournalOfTuneResumes(t *testing.T) {
	journal := readFile(t, "testdata/tune-format1.jsonl")
	self := enterTempDir(t)
	dir, err := os.Getwd()
	requireNoError(t, err)

	// This is how the first release named the file.
	args := []string{self, "trainer", "{l2}"}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q [{l2 {0.3 100 true}}]", dir, args))
	writeFile(t, fmt.Sprintf("tune-%x.jsonl", key[:6]), string(journal)+"\n"+`{"format":1,"lamb`)

	// Of its six trials, one had failed.
	for _, expected := range []int{2 + 1 + 2, 2} {
		var s tuneSummaryJSON
		n := countCalls(func() {
			s = runCommand(t, "tune --json --budget 8 --out ."+wideRangeFlag+" --", args...).decodeSummary(t)
		})
		if n != expected || s.Trials != 8 || s.Failed != 0 {
			t.Errorf("%d calls gave %+v", n, s)
		}
	}
	var lambdas []string
	for _, row := range readTrials(t, ".")[:6] {
		lambdas = append(lambdas, `"lambda":[`+row[5]+`],"origin":"`+row[1])
	}
	assertContains(t, string(journal), lambdas...)
}

func TestTheTextReadingGivesTheResultsOfAFormat3Store(t *testing.T) {
	released, err := filepath.Abs("testdata/format3")
	requireNoError(t, err)
	t.Chdir(t.TempDir())
	requireNoError(t, os.CopyFS("old", os.DirFS(released)))
	app := newApp(toy.Config{})
	app.Tuners = append(app.Tuners, baselines.GPEIMCMC{})
	for _, line := range []string{"table1", "figure3 --runs 2 --budget 5"} {
		if o := runApp(t, app, line+" --problem coins --reading text --out old"); o.status != 0 {
			t.Fatalf("%s: %+v", line, o)
		}
	}
	results := loadResults(t, "old")
	if len(results.Grids) != 1 || len(results.Runs) != 12 || len(results.Manifests) != 2 || len(results.Notes) > 0 {
		t.Errorf("%d grids and %d runs from %d commands that trained, with the notes %q",
			len(results.Grids), len(results.Runs), len(results.Manifests), results.Notes)
	}
	// The last column of table1.csv now names the reading.
	table1 := strings.ReplaceAll(string(readFile(t, "old/table1.csv")), ",text\n", ",\n")
	for name, got := range map[string]string{"table1.csv": table1, "figure3.csv": string(readFile(t, "old/figure3.csv"))} {
		if expected := string(readFile(t, filepath.Join(released, name))); got != expected {
			t.Errorf("%s is\n%s\nexpected\n%s", name, got, expected)
		}
	}
}
