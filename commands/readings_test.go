package commands_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/toy"
)

// newFlowersApp has a toy under the name of a problem that readings touch.
func newFlowersApp() cli.App {
	app := newApp(toy.Config{Name: "flowers"})
	app.Tuners = append(app.Tuners, baselines.GPEIMCMC{}, baselines.GPEIMCMC{Corner: true})
	return app
}

// countTrialsByCollection runs a command in a new directory, and counts the stored trials.
func countTrialsByCollection(t *testing.T, line string) map[string]int {
	t.Helper()
	t.Chdir(t.TempDir())
	if o := runApp(t, newFlowersApp(), line); o.status != 0 {
		t.Fatalf("%s: %+v", line, o)
	}
	results := loadResults(t, "results/latest")
	counts := map[string]int{}
	for _, g := range results.Grids {
		counts[fmt.Sprint(g.Collection, " ", g.Setup.Problem, " ", g.Setup.Settings["epochs"])] += len(g.Trials)
	}
	for _, r := range results.Runs {
		counts[fmt.Sprint(r.Collection, " ", r.Setup.Problem, " ", r.Setup.Seed, " ", r.Tuner)] += len(r.Trials)
	}
	return counts
}

func TestReadingsUseSeparateCollections(t *testing.T) {
	primary := map[string]int{"paper coins ": 50, "paper flowers 100": 150}
	explained := map[string]int{"paper flowers 100": 150, "shorter flowers 25": 150, "longer flowers 400": 150}
	for line, expected := range map[string]map[string]int{
		"table1 --reading other-tie":                        primary,
		"table1 --problem flowers --reading longer,shorter": explained,
		"table1 --reading text":                             primary,
		"table1":                                            {"published coins ": 25, "published flowers 100": 150},
		"figure3 --reading splits --tuner tunereg --space full --runs 1 --seed 2": {
			"splits flowers 3 tunereg": 16, "splits flowers 4 tunereg": 16, "splits flowers 5 tunereg": 16,
			"splits flowers 6 tunereg": 16, "splits flowers 7 tunereg": 16,
		},
		"figure3 --reading gp-corner --problem coins --budget 2": {
			"paper coins 0 tunereg": 40, "gp-corner coins 0 gp-ei-mcmc-corner": 40,
		},
	} {
		if diff := cmp.Diff(expected, countTrialsByCollection(t, line)); diff != "" {
			t.Errorf("%s (-expected +got):\n%s", line, diff)
		}
	}
}

func TestReadingSettingsAreNotReportedAsOverrides(t *testing.T) {
	countTrialsByCollection(t, "figure3 --reading coins-narrow --tuner random --runs 2 --set coins=100")
	runs := loadResults(t, "results/latest").FilterByCollection("coins-narrow").Runs
	if len(runs) != 4 {
		t.Fatalf("got %d runs", len(runs))
	}
	setup := runs[0].Setup
	if setup.Regularizers[0].Full.Max != 10 || !cmp.Equal(setup.Overrides, map[string]string{"coins": "100"}) {
		t.Errorf("got the setup %+v", setup)
	}
}

func TestAUsersRangeReplacesThatOfThePublishedProtocol(t *testing.T) {
	for flags, expected := range map[string]float64{"": 10, "--set logit_beta.range=0.1:3:log": 3} {
		countTrialsByCollection(t, "table1 --problem coins "+flags)
		trials := loadResults(t, "results/latest").FilterByCollection(study.Published).Grids[0].Trials
		if got := trials[len(trials)-1].Lambda[0]; got != expected {
			t.Errorf("%q: the grid ends at %v, expected %v", flags, got, expected)
		}
	}
}

// renamedProblem gives a toy's first three regularizers the names of the paper's.
type renamedProblem struct{ core.Problem }

func (p renamedProblem) Describe() core.Description {
	description := p.Problem.Describe()
	for j, name := range []string{"l2", "label_smoothing", "dropout"} {
		description.Regularizers[j].Name = name
	}
	return description
}

func TestAReadingReplacesOnlyItsOwnGrids(t *testing.T) {
	t.Chdir(t.TempDir())
	app := newFlowersApp()
	open := app.Experiments[1].Open
	app.Experiments[1].Open = func(opts core.Options) (core.Problem, error) {
		problem, err := open(opts)
		return renamedProblem{problem}, err
	}
	runApp(t, app, "table1 --problem flowers --reading log-grid")
	got := map[string][2]float64{}
	for _, g := range loadResults(t, "results/latest").FilterByCollection("log-grid").Grids {
		ends := [2]core.Trial{g.Trials[0], g.Trials[study.GridPoints-1]}
		got[g.Regularizer] = [2]float64{slices.Max(ends[0].Lambda), slices.Max(ends[1].Lambda)}
	}
	expected := map[string][2]float64{"label_smoothing": {1e-5, 1}, "dropout": {1e-5, 1}}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Error(diff)
	}
}

func TestAReadingWithNoWorkWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, expected := range map[string]commandResult{
		"table1 --reading splits":                       {status: 0, stderr: "splits is not run for Table 1"},
		"figure3 --reading rate-1":                      {status: 0, stderr: "rate-1 is not run for Figure 3"},
		"figure3 --reading splits --problem coins":      {status: 0, stderr: "splits applies only to flowers"},
		"table1 --reading lenet":                        {status: 2, stderr: `unknown reading "lenet"`},
		"figure3 --reading splits --tuner tunereg-plus": {status: 2, stderr: "none of the tuners"},
	} {
		got := runApp(t, newFlowersApp(), line)
		assertContains(t, got.stderr, expected.stderr)
		if remaining, _ := os.ReadDir("."); got.status != expected.status || len(remaining) > 0 {
			t.Errorf("%s gave %+v, and wrote %v", line, got, remaining)
		}
	}
}
