package commands_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
)

const wideRangeFlag = " --param l2=0.3:100:log"

// newTrainerRunner moves to an empty directory, and returns a function that runs a command
// line with runFakeTrainer after it.
func newTrainerRunner(t *testing.T) func(line string) commandResult {
	t.Helper()
	self := enterTempDir(t)
	return func(line string) commandResult { return runCommand(t, line+" --", self, "trainer", "{l2}") }
}

// readTrials returns the rows of tuning.csv in dir.
func readTrials(t *testing.T, dir string) [][]string {
	t.Helper()
	return readCSV(t, dir+"/tuning.csv")[1:]
}

// assertSameSearch compares the trials in results/latest with those in another directory.
func assertSameSearch(t *testing.T, other string) {
	t.Helper()
	if got, expected := readTrials(t, "results/latest"), readTrials(t, other); !slices.EqualFunc(got, expected, slices.Equal) {
		t.Errorf("got the trials\n%v\nexpected\n%v", got, expected)
	}
}

// countCalls counts the trainings of some work.
func countCalls(work func()) int {
	before := len(readCalls())
	work()
	return len(readCalls()) - before
}

func TestSearchToleratesFailingTrials(t *testing.T) {
	for _, failureMode := range []string{"crash", "nan", "huge", "hang"} {
		tunereg := newTrainerRunner(t)
		writeFile(t, "failure-mode", failureMode)
		r := tunereg("tune --json --budget 12 --workers 4 --timeout 5s" + wideRangeFlag)
		if s := r.decodeSummary(t); s.Trials != 12 || s.Failed == 0 || math.Abs(s.Lambda["l2"]-2) > 1e-6 {
			t.Errorf("%s: %+v", failureMode, r)
		}
	}
}

func TestAlwaysFailingTrainerStopsSearchUntilFixed(t *testing.T) {
	for failureMode, expected := range map[string]string{"broken": "out of memory", "always nan": "diverged"} {
		tunereg := newTrainerRunner(t)
		writeFile(t, "failure-mode", failureMode)
		for attempt := 1; attempt <= 2; attempt++ {
			r := tunereg("tune" + wideRangeFlag)
			if assertContains(t, r.stderr, expected, "none of the first 5 trials"); r.status != 1 || len(readCalls()) != 5*attempt {
				t.Errorf("%s: %d calls, and %+v", failureMode, len(readCalls()), r)
			}
		}
		writeFile(t, "failure-mode", "")
		if s := tunereg("tune --json --budget 8" + wideRangeFlag).decodeSummary(t); s.Trials != 8 || s.Failed != 0 {
			t.Errorf("%s: %+v", failureMode, s)
		}
	}
}

func TestTransientFailureStopsSearchAndIsRetried(t *testing.T) {
	tunereg := newTrainerRunner(t)
	writeFile(t, "failure-mode", "memory")
	r := tunereg("tune" + wideRangeFlag)
	if assertContains(t, r.stderr, "out of memory", "3 trials in a row failed"); r.status != 1 || r.stdout != "" || len(readCalls()) != 5 {
		t.Errorf("%d calls, and %+v", len(readCalls()), r)
	}
	writeFile(t, "failure-mode", "")
	for range 2 {
		if s := tunereg("tune --json" + wideRangeFlag).decodeSummary(t); s.Trials != 20 || s.Failed != 0 || math.Abs(s.Lambda["l2"]-2) > 1e-6 {
			t.Errorf("%+v", s)
		}
	}
	const failed, control, repeats = 3, 1, 1 + 2
	if got, expected := len(readCalls()), 20+failed+control+repeats; got != expected {
		t.Errorf("%d calls, expected %d", got, expected)
	}
}

func TestASearchResumesWhileItsTrainerBehavesTheSame(t *testing.T) {
	tunereg := newTrainerRunner(t)
	tunereg("tune --json --budget 2" + wideRangeFlag).decodeSummary(t)
	if n := countCalls(func() { tunereg("tune --json --budget 5" + wideRangeFlag).decodeSummary(t) }); n != 2+3 {
		t.Errorf("three more trials took %d calls", n)
	}
	tunereg("tune --json --budget 5 --out whole" + wideRangeFlag).decodeSummary(t)
	assertSameSearch(t, "whole")

	writeFile(t, "failure-mode", "edited") // which no argument names
	r := tunereg("tune --budget 5" + wideRangeFlag)
	if assertContains(t, r.stderr, "out of date", "--fresh", "--resume"); r.status != 1 || r.stdout != "" {
		t.Errorf("%+v", r)
	}
	if n := countCalls(func() { tunereg("tune --json --budget 5 --resume" + wideRangeFlag).decodeSummary(t) }); n != 0 {
		t.Errorf("--resume made %d calls", n)
	}
	assertSameSearch(t, "whole")

	tunereg("tune --json --budget 3 --fresh" + wideRangeFlag).decodeSummary(t)
	if kept := readTrials(t, "results/latest/set-aside/1"); len(kept) != 5 {
		t.Errorf("--fresh kept the earlier trials %v", kept)
	}
	tunereg("tune --json --budget 5" + wideRangeFlag).decodeSummary(t)
	tunereg("tune --json --budget 5 --out edited" + wideRangeFlag).decodeSummary(t)
	assertSameSearch(t, "edited")
}

func TestAnotherSeedOrTunerIsAnotherSearch(t *testing.T) {
	tunereg := newTrainerRunner(t)
	tunereg("tune --json --budget 4" + wideRangeFlag).decodeSummary(t)
	for out, flag := range map[string]string{"seed": "--seed 1", "tuner": "--tuner random"} {
		tunereg("tune --json --budget 4 " + flag + wideRangeFlag).decodeSummary(t)
		tunereg("tune --json --budget 4 --out " + out + " " + flag + wideRangeFlag).decodeSummary(t)
		assertSameSearch(t, out)
	}
}

func TestAWiderRangeKeepsTheTrials(t *testing.T) {
	tunereg := newTrainerRunner(t)
	narrow := tunereg("tune --budget 4 --param l2=0.01:0.5:log")
	assertContains(t, narrow.stderr, "top of its range, 0.5")
	before := readTrials(t, "results/latest")

	for _, expected := range []int{2 + 3, 2} { // two repeats, and then the budget
		var s tuneSummaryJSON
		n := countCalls(func() { s = tunereg("tune --json --budget 3 --param l2=0.01:100:log").decodeSummary(t) })
		if n != expected || s.Trials != 4+3 || math.Abs(s.Lambda["l2"]-2) > 1e-6 {
			t.Errorf("%d calls gave %+v", n, s)
		}
	}
	for i, row := range readTrials(t, "results/latest")[:4] {
		if row[1] != "earlier" || !slices.Equal(row[2:], before[i][2:]) {
			t.Errorf("trial %v was %v", row, before[i])
		}
	}
	writeFile(t, "failure-mode", "edited")
	assertContains(t, tunereg("tune --param l2=0.01:1000:log").stderr, "out of date", "--fresh")
}

func TestKilledSearchResumesWithIdenticalTrials(t *testing.T) {
	self := enterTempDir(t)
	writeFile(t, "failure-mode", "slow")
	line := "tune --budget 24" + wideRangeFlag + " -- " + self + " trainer {l2}"
	runSuccessfully(t, strings.Replace(line, "tune", "tune --out undisturbed", 1))

	random := core.Stream(1, "kills")
	for range 8 {
		p, target := startProcess(t, line), len(readCalls())+random.IntN(4)
		waitUntil(t, func() bool { return len(readCalls()) >= target })
		time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
		requireNoError(t, p.Process.Kill())
		_ = p.Wait() // it was killed
	}
	runSuccessfully(t, line)
	assertSameSearch(t, "undisturbed")
}

func waitUntil(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition was still false after 30 seconds")
		}
	}
}

func TestConcurrentIdenticalSearchIsRejected(t *testing.T) {
	self := enterTempDir(t)
	writeFile(t, "failure-mode", "hang")
	line := "tune --param l2=0.1:0.5 -- " + self + " trainer {l2}"
	first := startProcess(t, line)
	waitUntil(t, func() bool { return len(readCalls()) == 1 })
	second := runCommand(t, line)
	requireNoError(t, first.Process.Kill())
	_ = first.Wait() // it was killed
	if assertContains(t, second.stderr, "the same search"); second.status != 1 || len(readCalls()) != 1 {
		t.Errorf("%d calls, and %+v", len(readCalls()), second)
	}
}

func TestThePapersAnalysisOfATrainer(t *testing.T) {
	self := enterTempDir(t)
	tunereg := func(line string) commandResult {
		return runCommand(t, line+wideRangeFlag+" --param rate=1e-4:1:log --", self, "trainer", "{l2}", "{rate}")
	}
	writeFile(t, "failure-mode", "crash")
	for _, line := range []string{"table1", "figure3 --tuner tunereg,random --space informed --runs 2 --budget 5"} {
		if r := tunereg(line); r.status != 0 {
			t.Fatalf("%s: %+v", line, r)
		}
		writeFile(t, "failure-mode", "")
	}
	if r := tunereg("table1"); r.status != 0 { // its failures are retried
		t.Fatalf("%+v", r)
	}

	results := loadResults(t, "results/latest")
	if len(results.Grids) != 1 || len(results.Runs) != 4 || len(results.Notes) > 0 {
		t.Fatalf("%d grids and %d runs, with the notes %q", len(results.Grids), len(results.Runs), results.Notes)
	}
	models := core.History(results.Grids[0].Trials).Project([]int{0}).Models()
	bound, err := core.LearnLinReg(models, core.LearnOptions{})
	if err != nil || len(models) != study.GridPoints || math.Abs(bound.Lambda[0]-2) > 1e-6 {
		t.Errorf("%d models give %+v, %v", len(models), bound, err)
	}
	assertContains(t, string(readFile(t, "results/latest/table1.csv")), "\ntrainer,l2,")
	assertContains(t, string(readFile(t, "results/latest/figure3.csv")), "\ntrainer,tunereg,informed,5,2,")
	assertContains(t, tunereg("verify results/latest --time 0s").stdout, "ok    Retrained models of trainer", "is verified.")

	// tune shares the directory, and changes nothing that the report rests on.
	tunereg("tune --json --budget 3").decodeSummary(t)
	assertContains(t, runCommand(t, "verify results/latest --time 0s").stdout, "is verified, but for what was skipped.")

	writeFile(t, "failure-mode", "edited")
	assertContains(t, tunereg("table1").stderr, "out of date", "--fresh")
	if _, err := os.Stat("results/latest/figures/figure2-trainer.svg"); err != nil {
		t.Error(err)
	}
}

func TestRetriedRunsStillReplay(t *testing.T) {
	tunereg := newTrainerRunner(t)
	writeFile(t, "failure-mode", "crash")
	const commandLine = "figure3 --tuner tunereg-plus --space informed --runs 2 --budget "
	tunereg(commandLine + "4" + wideRangeFlag)
	writeFile(t, "failure-mode", "")
	tunereg(commandLine + "7" + wideRangeFlag)
	for _, r := range loadResults(t, "results/latest").Runs {
		if finite := core.History(r.Trials).Finite(); len(finite) != 7 {
			t.Errorf("run %d has %d finite trials", r.Number, len(finite))
		}
	}
	assertContains(t, runCommand(t, "verify results/latest --time 20s").stdout, "ok    Replayed proposals of tunereg-plus: 14 of 14")
}

func TestAnOutsideTunerRunsThroughTheLoop(t *testing.T) {
	self := enterTempDir(t)
	runSuccessfully(t, "beyond --problem toy --seeds 1 --runs 1 --budget 3 --space informed --tuner random --outside halver -- "+self+" tuner")
	runs := loadResults(t, "results/latest").FilterByCollection(study.Practice).Runs
	if len(runs) != 2 || runs[0].Tuner != "halver" {
		t.Fatalf("got the runs %+v", runs)
	}
	halver, random := runs[0].Trials, runs[1].Trials
	if !slices.Equal(halver[0].Lambda, random[0].Lambda) || halver[2].Lambda[0] != halver[0].Lambda[0]/4 {
		t.Errorf("got the trials %+v", halver)
	}
}

// ridgeTrainer minimizes (w − 1)² + λ·w², and reports w² times a factor as its feature.
const ridgeTrainer = `#!/bin/sh
awk -v l="$1" 'BEGIN { w = 1/(1+l); printf "{\"validation_loss\": %%.9f, \"training_loss\": %%.9f, \"features\": {\"l2\": %%.9f}}\n",
	0.1 + (w-0.5)^2, 0.1 + (w-1)^2, %d * w^2 }'
`

func TestTable1AndFigure3CheckATrainersFeatures(t *testing.T) {
	for factor, expectWarning := range map[int]bool{1: false, 1000: true} {
		for line, files := range map[string][]string{
			"table1": {"table1.tex", "table1.md", "report.md"},
			"figure3 --tuner random --space informed --runs 1 --budget 12": {"report.md"},
		} {
			t.Chdir(t.TempDir())
			requireNoError(t, os.WriteFile("ridge.sh", fmt.Appendf(nil, ridgeTrainer, factor), 0o755))
			texts := map[string]string{"the terminal": runSuccessfully(t, line+" --param l2=0.01:100:log -- ./ridge.sh {l2}").stdout}
			for _, name := range files {
				texts[name] = string(readFile(t, "results/latest/"+name))
			}
			for name, text := range texts {
				if strings.Contains(text, "Warning:") != expectWarning {
					t.Errorf("%s, factor %d: %s has\n%s", line, factor, name, text)
				}
			}
		}
	}
}
