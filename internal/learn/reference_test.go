package learn

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
)

var sampleFraction = flag.Float64("sample", 0.05, "the fraction of the reference's runs and grids to read")

// A table made of true features is never rejected, whether or not its columns are named.
func TestTheReferenceIsAccepted(t *testing.T) {
	if testing.Short() {
		t.Skip("reads the whole reference")
	}
	archive, err := study.Load(filepath.Join("..", "..", "results", "reference"))
	if err != nil {
		t.Fatal(err)
	}
	results, err := archive.Results()
	if err != nil || len(results.Runs) == 0 || len(results.Grids) == 0 {
		t.Fatal("no runs or grids:", err)
	}
	// The first occurrence of each header is always read, so that every column name is covered.
	random, tableCount := core.Stream(0, "reference sample"), 0
	seen := map[string]bool{}
	checkSample := func(setup *study.Setup, trials []core.Trial, regularizer string) {
		key := fmt.Sprint(regularizer, setup.Featureless)
		for _, r := range setup.Regularizers {
			key += "," + r.Name
		}
		if random.Float64() < *sampleFraction || !seen[key] {
			tableCount += checkPrefixes(t, setup, trials, regularizer)
		}
		seen[key] = true
	}
	for _, run := range results.Runs {
		if run.Number == 0 {
			checkSample(run.Setup, run.Trials, "")
		}
	}
	for _, grid := range results.Grids {
		if grid.Setup.Seed == 0 {
			checkSample(grid.Setup, grid.Trials, grid.Regularizer)
		}
	}
	t.Log(tableCount, "tables")
}

// checkPrefixes reads each prefix of the trials, with every feature or only one, and counts the tables.
func checkPrefixes(t *testing.T, setup *study.Setup, trials []core.Trial, only string) (tableCount int) {
	t.Helper()
	named := defaultColumns
	var used []int
	for j, regularizer := range setup.Regularizers {
		if (only == "" || only == regularizer.Name) && !slices.Contains(setup.Featureless, regularizer.Name) {
			name := regularizer.Name
			if settingNames.MatchString(name) {
				name += "_term" // a bare reg_lambda is correctly rejected
			}
			named.Features = append(named.Features, name)
			used = append(used, j)
		}
	}
	text := lossHeader + strings.Join(named.Features, ",")
	for i, trial := range trials {
		if !trial.Finite() {
			continue
		}
		text += fmt.Sprintf("\n%v,%v", trial.ValidationLoss, trial.TrainingLoss)
		for _, j := range used {
			text += fmt.Sprint(",", trial.Features[j])
		}
		// False positives are most likely in short tables.
		if i >= 10 && i < len(trials)-1 {
			continue
		}
		for _, columns := range []Columns{defaultColumns, named} {
			tableCount++
			if _, err := ReadRuns("-", strings.NewReader(text), columns); err != nil {
				t.Errorf("%s: %v, in\n%s", setup.Problem, err, text)
				return tableCount
			}
		}
	}
	return tableCount
}
