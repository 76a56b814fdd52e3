package commands_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/simd/cpupath"
	"example.org/tunereg/internal/toy"
)

func TestInvalidCommandsPrintOneLineAndWriteNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, os.WriteFile("file", nil, 0o644))
	for _, c := range []struct {
		line     string
		status   int
		expected string
	}{
		{"tabel1", 2, `unknown command "tabel1" for "tunereg" Did you mean this? table1`},
		{"table1 --frobnicate", 2, "unknown flag: --frobnicate"},
		{"table1 coins", 2, `takes only flags, but was given "coins"`},
		{"table1 --problem cifar", 2, `unknown problem "cifar": choose from coins, toy`},
		{"table1 --problem=", 2, "no problem is named"},
		{"table1 --regularizer l7", 2, `coins has no regularizer "l7"`},
		{"table1 --problem toy --regularizer logit_beta", 2, `toy has no regularizer "logit_beta"`},
		{"table1 --seed -1", 2, "--seed"},
		{"table1 --seeds 0", 2, "--seeds must be from 1"},
		{"table1 --workers 0", 2, "--workers must be from 1"},
		{"table1 --out=", 2, "--out needs"},
		{"table1 --set epochs", 2, "--set expects name=value"},
		{"table1 --set epochs=1 --set epochs=2", 2, "names epochs twice"},
		{"table1 --set speed=9", 2, `unknown setting "speed": choose from coins, flips,`},
		{"table1 --set coins=many", 2, "many"},
		{"table1 --features x.npy", 2, "--features and --labels must be given together"},
		{"table1 --features x.npy --labels y.npy", 2, "needs one --problem"},
		{"table1 --problem coins --out file", 1, "file"},
		{"beyond --seeds 0", 2, "--seeds must be from 1"},
		{"beyond --tuner oracle", 2, `unknown tuner "oracle"`},
		{"train --problem toy --batch", 2, "found no λ"},
		{"train --problem toy --batch --lambda a=1", 2, "cannot be combined"},
		{"figure3 --runs 0", 2, "--runs must be from 1"},
		{"figure3 --runs 9999999999", 2, "--runs must be from 1"},
		{"figure3 --budget x", 2, "--budget"},
		{"figure3 --tuner oracle", 2, `unknown tuner "oracle"`},
		{"figure3 --space outer", 2, `unknown space "outer": choose from full, informed`},
		{"figure3 --regularizer l7", 2, `no regularizer "l7"`},
		{"figure3 --shard 3/3", 2, "--shard expects I/N"},
		{"figure3 --shard 1", 2, "--shard expects I/N"},
		{"train --lambda a=1", 2, "train needs one --problem"},
		{"train --problem toy --lambda a=-1", 2, "must be a number, 0 or more"},
		{"train --problem toy --lambda a=NaN", 2, "must be a number, 0 or more"},
		{"train --problem toy --lambda z=1", 2, `no regularizer "z"`},
		{"report", 1, "results/latest holds no stored trials"},
		{"report nowhere --out new", 1, "nowhere holds no stored trials"},
		{"verify", 1, "results/reference holds no stored trials"},
		{"verify a b", 2, "takes one DIR"},
		{"verify --time 5", 2, "--time"},
	} {
		o := runApp(t, newApp(toy.Config{}), c.line)
		if o.status != c.status || o.stdout != "" || strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, c.expected) {
			t.Errorf("%s: got %+v, expected status %d and %q", c.line, o, c.status, c.expected)
		}
	}
	if remaining, _ := filepath.Glob("*"); len(remaining) != 1 {
		t.Errorf("the directory holds %q", remaining)
	}
}

func TestUnknownKernelIsRejected(t *testing.T) {
	t.Setenv(cpupath.EnvVar, "abacus")
	if o := runApp(t, newApp(toy.Config{}), "train --problem coins"); o.status != 1 || !strings.Contains(o.stderr, "abacus") {
		t.Errorf("%+v", o)
	}
}

func TestFailedTrainingLeavesNoArtifact(t *testing.T) {
	t.Chdir(t.TempDir())
	o := runApp(t, newApp(toy.Config{OnTrain: func([][]float64) error { return os.ErrInvalid }}), "table1 --out out")
	if remaining, _ := filepath.Glob("out/*"); o.status != 1 || o.stderr != "tunereg: training toy: invalid argument\n" || len(remaining) != 1 {
		t.Errorf("got %+v and the files %q", o, remaining)
	}
}

func TestTable1(t *testing.T) {
	t.Chdir(t.TempDir())
	runSuccessfully(t, "table1 --regularizer d --set epochs=40 --seed 3 --seeds 2")
	results := loadResults(t, "results/latest")
	got := map[string]string{}
	for _, g := range results.Grids {
		row := fmt.Sprint(g.Setup.Problem, " ", g.Setup.Seed, " ", g.Collection, " ", g.Setup.Settings["epochs"], g.Setup.Overrides)
		got[row] += fmt.Sprint(g.Regularizer, len(g.Trials), " ")
	}
	const four = "a50 b50 c50 d50 "
	if expected := map[string]string{
		"coins 3 published map[]": "logit_beta25 ", "coins 4 published map[]": "logit_beta25 ",
		"toy 3 paper 40map[epochs:40]": four, "toy 4 paper 40map[epochs:40]": four,
	}; !reflect.DeepEqual(got, expected) {
		t.Errorf("got the grids %q, expected %q", got, expected)
	}
	if expected := "tunereg table1 --regularizer d --seed 3 --seeds 2 --set epochs=40"; results.Manifests[0].Command != expected {
		t.Errorf("the manifest has %q, expected %q", results.Manifests[0].Command, expected)
	}

	// train gives the very model of the grid.
	grid := results.Grids[5]
	model := grid.Trials[17]
	var printed struct {
		ValidationLoss float64 `json:"validation_loss"`
		TrainingLoss   float64 `json:"training_loss"`
		Features       map[string]float64
	}
	o := runSuccessfully(t, fmt.Sprintf("train --problem toy --seed 3 --set epochs=40 --lambda d=%v", model.Lambda[3]))
	requireNoError(t, json.Unmarshal([]byte(o.stdout), &printed))
	if grid.Regularizer != "d" || printed.ValidationLoss != model.ValidationLoss || printed.TrainingLoss != model.TrainingLoss ||
		!reflect.DeepEqual(printed.Features, map[string]float64{"a": 1, "b": 1, "c": 1, "d": model.Features[3]}) {
		t.Errorf("train printed %s, but the grid of %s has %+v", o.stdout, grid.Regularizer, model)
	}
}

func TestDivergedTrainingIsValidJSON(t *testing.T) {
	if o := runSuccessfully(t, "train --problem toy --lambda a=10"); !json.Valid([]byte(o.stdout)) || !strings.Contains(o.stdout, `"validation_loss":"NaN"`) {
		t.Error(o.stdout)
	}
}

func TestQuickFigure3(t *testing.T) {
	t.Chdir(t.TempDir())
	runSuccessfully(t, "figure3 --problem coins --runs 3 --budget 40 --shard 0/2 --out results/reference")
	o := runSuccessfully(t, "figure3 --space full")
	assertContains(t, o.stderr, "quick prefix", "would take about", "tunereg figure3 --space full --runs 100 --budget 100\n")
	assertContains(t, string(readFile(t, "results/latest/figure3.csv")), "coins,tunereg,full,8,100,", "toy,random,full,32,5,")
	agreements := loadResults(t, "results/latest").Agreements
	if got := agreements[study.Published].Runs; got != (study.Agreement{Total: 200, Shared: 4, Identical: 4}) {
		t.Errorf("the coins' agreement with the reference is %+v", got)
	}
	if got := agreements[study.Paper].Runs; got != (study.Agreement{Total: 10}) {
		t.Errorf("the toy's agreement with the reference is %+v", got)
	}
}

func TestRegularizerAppliesToProblemsThatAcceptIt(t *testing.T) {
	t.Chdir(t.TempDir())
	runSuccessfully(t, "figure3 --regularizer d,b --runs 2 --budget 1 --shard 0/2 --out out")
	for _, run := range loadResults(t, "out").Runs {
		if r := run.Setup.Regularizers; run.Setup.Problem != "toy" || len(r) != 2 || r[0].Name != "b" || r[1].Name != "d" {
			t.Errorf("a run on %+v", run.Setup)
		}
	}
	if command := loadResults(t, "out").Manifests[0].Command; strings.Contains(command, "out") {
		t.Errorf("the manifest names a directory: %s", command)
	}
}

func TestMembersOfAGroupAreUsedOnlyWhenNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	present := true
	member := toy.Config{Name: "member"}.Experiment()
	member.Groups = []string{"extras"}
	open := member.Open
	member.Open = func(options core.Options) (core.Problem, error) {
		if !present {
			return nil, core.ErrNoData
		}
		return open(options)
	}
	app := newApp(toy.Config{})
	app.Experiments = append(slices.Clone(app.Experiments), member)
	const study = "figure3 --runs 1 --budget 2 --space full --tuner random"

	if o := runApp(t, app, study+" --problem extras --out named"); o.status != 0 {
		t.Fatalf("by its group: %+v", o)
	}
	present = false
	if o := runApp(t, app, study); o.status != 0 {
		t.Fatalf("unnamed, it was opened: %+v", o)
	}
	o := runApp(t, app, "verify named --time 0s")
	assertContains(t, o.stdout, "skip  Retrained models of extras: all 2 are skipped: the data is not on this machine")
}

func TestFeaturesNamesTheFlagOfAnOutputThatWouldReplaceAnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"pets/cat/1.png", "pets/dog/1.png", "out/features.npy"} {
		writeFileWithMode(t, path, "", 0o644)
	}
	r := runCommand(t, "features images pets --weights out/features.npy --out out")
	if r.status != 2 || !slices.Contains(strings.Fields(r.stderr), "--out") {
		t.Errorf("got %+v, expected status 2 and the flag --out", r)
	}
}

func TestCommandsPage(t *testing.T) {
	page := string(readFile(t, "../docs/commands.md"))
	t.Chdir(t.TempDir())
	examples := regexp.MustCompile(`(?m)^tunereg ((\w+).*)$`).FindAllStringSubmatch(page, -1)
	if len(examples) < 5 {
		t.Fatalf("found only the examples %q", examples)
	}
	for _, example := range examples {
		runSuccessfully(t, strings.TrimSpace(example[1]))
		for _, flag := range regexp.MustCompile(`(?m)^ +(--[\w-]+)`).FindAllStringSubmatch(runSuccessfully(t, example[2]+" --help").stdout, -1) {
			if !strings.Contains(page, "`"+flag[1]) {
				t.Errorf("the page does not explain %s %s", example[2], flag[1])
			}
		}
	}
}
