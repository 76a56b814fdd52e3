package commands_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/toy"
)

func TestBeyondPreservesReproduction(t *testing.T) {
	t.Chdir(t.TempDir())
	runSuccessfully(t, "table1 --seeds 2")
	runSuccessfully(t, "figure3 --runs 2 --budget 6")
	runSuccessfully(t, "report results/latest --out merged")
	names := []string{"table1.csv", "table1-all.csv", "figure3.csv", "verdicts.csv", "trials/toy.tunereg.jsonl.gz", "trials/coins.published.grids.jsonl.gz"}
	var before [][]byte
	for _, name := range names {
		before = append(before, readFile(t, "merged/"+name))
	}

	// On coins, seed 0 is the very setup of the reproduction.
	runSuccessfully(t, "beyond --seed 0 --seeds 2 --runs 3 --budget 7 --tuner tunereg,walker")
	runSuccessfully(t, "beyond --problem toy --regularizer a,b,c,d,e --seed 0 --seeds 2 --runs 3 --budget 7 --space informed --tuner tunereg")
	runSuccessfully(t, "report results/latest --out merged")
	for i, name := range names {
		if !bytes.Equal(readFile(t, "merged/"+name), before[i]) {
			t.Errorf("%s has changed", name)
		}
	}
	results := loadResults(t, "merged")
	if runs := len(results.FilterByCollection(study.Practice).Runs); runs != 2*3*(2*2*2+1) || len(results.Notes) > 0 {
		t.Errorf("%d runs, with the notes %q", runs, results.Notes)
	}
	assertContains(t, string(readFile(t, "merged/extensions.md")), "## The tuner benchmark", "### Practice tasks")
	assertContains(t, runSuccessfully(t, "verify merged --time 0s").stdout, "ok    Replayed proposals of walker", "merged is verified.")
}

// runTaskServer trains two tasks, and fails in the mode that args[0] names. Its test loss is its
// validation loss plus the seed.
func runTaskServer(args []string) {
	failureMode := args[0]
	params := `{"l2": "0.01:100:log", "depth": "1:5:int", "kind": "a,b,c"}`
	switch failureMode {
	case "banner":
		fmt.Println("Welcome")
	case "range":
		params = `{"l2": "5"}`
	}
	fmt.Printf(`{"tasks": [{"name": "trees-one", "half": "report", "params": %s},`+
		`{"name": "trees-two", "half": "development", "params": %[1]s}]}`+"\n", params)

	for lines := bufio.NewScanner(os.Stdin); lines.Scan() && failureMode != "exit"; {
		var request struct {
			Seed   float64
			Params struct {
				L2    float64
				Depth int
				Kind  string
			}
		}
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			panic(err)
		}
		if failureMode == "extra-output" {
			fmt.Println("Epoch 1")
		}
		model := toy.Shrinker{Ideal: []float64{2}}.Train([]float64{request.Params.L2})
		loss := model.ValidationLoss + math.Abs(float64(request.Params.Depth-2))/10
		loss += map[string]float64{"a": 0.2, "c": 0.1}[request.Params.Kind]
		if failureMode == "edited" {
			loss *= 2
		}
		fmt.Printf(`{"validation_loss": %v, "training_loss": %v, "test_loss": %v, "features": {"l2": %v}}`+"\n",
			loss, model.TrainingLoss, loss+request.Seed, model.Features[0])
	}
}

func TestOutsideTasksAreBenchmarkedAndVerified(t *testing.T) {
	self := enterTempDir(t)
	const commandLine = "beyond --problem race-trees,practice-trees --seeds 1 --runs 2 --budget 11 " +
		"--tuner tunereg-plus,random --start own,ours --trainers"
	result := runCommand(t, commandLine, self+" tasks none")
	assertContains(t, result.stdout, "Held-out tasks", "Practice", "random+start")

	counts := map[string]int{}
	for _, r := range loadResults(t, "results/latest").Runs {
		counts[r.Collection+" "+r.Setup.Problem+" "+r.Space]++
		for _, trial := range r.Trials {
			if trial.Metrics[core.TestLossMetric] != trial.ValidationLoss+1 || len(trial.Featureless) != 2 {
				t.Fatalf("got the trial %+v", trial)
			}
		}
	}
	expected := map[string]int{"race trees-one informed": 6, "practice trees-two informed": 6}
	if !maps.Equal(counts, expected) {
		t.Errorf("got the runs %v", counts)
	}

	const verify = "verify results/latest --time 0s"
	assertContains(t, runCommand(t, verify).stdout,
		"skip  Retrained models of race-trees", "ok    Replayed proposals of random+start", "but for what was skipped")
	assertContains(t, runCommand(t, verify+" --trainers", self+" tasks none").stdout,
		"ok    Retrained models of race-trees", "is verified.")
	assertContains(t, runCommand(t, verify+" --trainers", self+" tasks edited").stdout, "FAIL", "other training code")
}

func TestFailingTaskServerStopsBenchmark(t *testing.T) {
	self := enterTempDir(t)
	for failureMode, expected := range map[string]string{
		"banner":       "Welcome",
		"range":        `task "trees-one": l2: "5" is not a range`,
		"exit":         "the program",
		"extra-output": "Epoch 1",
	} {
		r := runCommand(t, "beyond --problem trees-one --trainers", self+" tasks "+failureMode)
		if assertContains(t, r.stderr, expected); r.status == 0 {
			t.Errorf("%s: %+v", failureMode, r)
		}
	}
}

func TestOnlyUnmodifiedTasksEnterBenchmarkCollection(t *testing.T) {
	table := toy.Config{}.Experiment()
	table.Groups = []string{core.SuiteGroup, core.ReportGroup}
	app := newApp(toy.Config{Name: "other"})
	app.Experiments = append(app.Experiments, table)
	for flags, expected := range map[string]string{
		"--problem race-linear":                  study.Benchmark,
		"--problem linear-toy --set epochs=5":    study.Practice,
		"--problem linear-toy --regularizer a,b": study.Practice,
		"--problem linear-toy --space full":      study.Practice,
		"--problem report --space informed":      study.Practice,
	} {
		t.Chdir(t.TempDir())
		if o := runApp(t, app, "beyond --seeds 1 --runs 1 --budget 2 --tuner random "+flags); o.status != 0 {
			t.Fatalf("%s: %+v", flags, o)
		}
		if runs := loadResults(t, "results/latest").Runs; len(runs) != 1 || runs[0].Collection != expected {
			t.Errorf("%s: got the runs %+v", flags, runs)
		}
	}
}
