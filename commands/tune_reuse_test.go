//go:build unix

package commands_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	tuneRate      = "tune --json --param lr=1e-4:1:log "
	rateTrainer   = " -- ./train.sh {lr}"
	tuneOptimizer = tuneRate + "--param opt=adam,sgd "
	// optimizerTrainer adds 0.5 to the loss of sgd.
	optimizerTrainer = " -- ./train-optimizer.sh {lr} {opt}"
)

// enterTrainerFixtures changes to a copy of testdata/trainers. Its store format3 was written
// by the last release of that format, and must never be regenerated.
func enterTrainerFixtures(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	requireNoError(t, os.CopyFS(dir, os.DirFS("testdata/trainers")))
	t.Chdir(dir)
}

type bestTrial struct {
	Lambda struct {
		Rate      float64 `json:"lr"`
		Optimizer string  `json:"opt"`
	}
	Loss   float64 `json:"validation_loss"`
	Trials int
}

func findBestTrial(t *testing.T, line string) bestTrial {
	t.Helper()
	return runCommand(t, line).decodeJSON[bestTrial](t)
}

// assertStopped requires a failure without a result, whose message has all the parts.
func assertStopped(t *testing.T, r commandResult, parts ...string) {
	t.Helper()
	if assertContains(t, r.stderr, parts...); r.status != 1 || r.stdout != "" {
		t.Errorf("got %+v, expected status 1 and no result", r)
	}
}

func replaceInFile(t *testing.T, path, old, replacement string) {
	t.Helper()
	writeFile(t, path, strings.Replace(string(readFile(t, path)), old, replacement, 1))
}

// writeWrapper writes wrapper.sh, which runs commands and then train-optimizer.sh.
func writeWrapper(t *testing.T, commands string) {
	t.Helper()
	writeFile(t, "wrapper.sh", commands+"\nexec ./train-optimizer.sh \"$@\"\n")
}

func TestAFixThatLeavesTheBestTrialUnchangedStopsTheSearch(t *testing.T) {
	for name, trainer := range map[string]string{
		"the program is edited":     optimizerTrainer,
		"an unnamed file is edited": " -- sh wrapper.sh {lr} {opt}",
	} {
		t.Run(name, func(t *testing.T) {
			enterTrainerFixtures(t)
			writeWrapper(t, "")
			const line = tuneOptimizer + "--budget 8"
			if w := findBestTrial(t, line+trainer); w.Lambda.Optimizer != "adam" || math.Abs(w.Loss-0.3) > 0.005 {
				t.Errorf("before the fix, got %+v", w)
			}
			replaceInFile(t, "train-optimizer.sh", "+= 0.5", "-= 0.2")
			assertStopped(t, runCommand(t, line+trainer), "--fresh")
			if w := findBestTrial(t, line+" --fresh"+trainer); w.Lambda.Optimizer != "sgd" || math.Abs(w.Loss-0.1) > 0.005 {
				t.Errorf("after the fix, got %+v", w)
			}
		})
	}
}

func TestAChangedFileStopsTheSearchWhenNoRepeatDiffers(t *testing.T) {
	const trainer = optimizerTrainer + " --data=data.txt {opt}.yaml"
	const line = tuneOptimizer + "--budget 4 --tuner random"
	for _, name := range []string{"train-optimizer.sh", "data.txt", "sgd.yaml"} {
		t.Run(name, func(t *testing.T) {
			enterTrainerFixtures(t)
			writeFile(t, "data.txt", "1\n")
			writeFile(t, "sgd.yaml", "momentum: 0\n")
			first := findBestTrial(t, line+trainer)
			writeFile(t, name, string(readFile(t, name))) // a new modification time is no change
			findBestTrial(t, line+trainer)

			writeFile(t, name, string(readFile(t, name))+"# edited\n")
			assertStopped(t, runCommand(t, line+trainer), name, "--fresh")
			assertStopped(t, runCommand(t, strings.Replace(line, "1e-4", "1e-5", 1)+trainer), name)
			findBestTrial(t, line+" --resume"+trainer)
			if again := findBestTrial(t, line+trainer); again != first {
				t.Errorf("after --resume, got %+v, expected %+v", again, first)
			}
		})
	}
}

func TestAnEditDuringTheSearchStopsIt(t *testing.T) {
	enterTrainerFixtures(t)
	writeFile(t, "data.txt", "1\n")
	writeWrapper(t, `echo >> calls; [ $(wc -l < calls) -eq 3 ] && echo 2 >> data.txt`)
	for range 2 {
		assertStopped(t, runCommand(t, tuneOptimizer+"--budget 5 --tuner random -- sh wrapper.sh {lr} {opt} data.txt"), "data.txt")
	}
}

func TestFilesThatTheTrainerWritesAreNoChange(t *testing.T) {
	enterTrainerFixtures(t)
	writeFile(t, "train.log", "an earlier search\n")
	writeFile(t, "params.txt", "")
	writeFile(t, "sgd.log", "")
	writeWrapper(t, `echo "$1" >> train.log; echo "$1" > params.txt; echo "$1" >> "$2.log"; echo "$1" > "model-$1"
		[ "$2" = sgd ] && echo "$1" >> sometimes.pt`)
	const trainer = " -- sh wrapper.sh {lr} {opt} --log=train.log params.txt {opt}.log model-{lr} sometimes.pt"
	for _, budget := range []int{4, 4, 7, 7} {
		if w := findBestTrial(t, fmt.Sprint(tuneOptimizer, "--tuner random --budget ", budget, trainer)); w.Trials != budget {
			t.Errorf("got %+v, expected %d trials", w, budget)
		}
		requireNoError(t, os.Remove("params.txt"))
	}
}

func TestTuneNamesACorruptLineOfTheStore(t *testing.T) {
	enterTrainerFixtures(t)
	const line = tuneRate + "--tuner random --budget 2" + rateTrainer
	first := findBestTrial(t, line)
	journals, err := filepath.Glob("results/latest/trials/*.jsonl")
	requireNoError(t, err)
	before, _, _ := strings.Cut(string(readFile(t, journals[0])), `"models"`)
	replaceInFile(t, journals[0], `"models"`, `"medals"`)
	assertContains(t, runCommand(t, line).stderr, fmt.Sprintf("%s, line %d:", journals[0], strings.Count(before, "\n")+1))
	if again := findBestTrial(t, line); again != first {
		t.Errorf("got %+v, expected %+v", again, first)
	}
}

func TestPrunedRunIsNotSelected(t *testing.T) {
	enterTrainerFixtures(t)
	w := findBestTrial(t, tuneRate+"--budget 1 --from runs-pruned.csv"+rateTrainer)
	if w.Lambda.Rate != 0.01 || w.Loss != 0.3 || w.Trials != 4+1 {
		t.Errorf("got %+v", w)
	}
}

func TestAFileForLearnIsRejected(t *testing.T) {
	enterTrainerFixtures(t)
	assertStopped(t, runCommand(t, "tune --from runs-for-learn.csv --param l2=1e-4:1:log -- ./train.sh {l2}"), "lambda_l2")
}

func TestExportsCountAsEarlierRuns(t *testing.T) {
	for flags, expected := range map[string]int{
		"runs-optuna.csv" + rateTrainer:                                                  2,
		"runs-mlflow.csv --validation-loss metrics.val_loss" + rateTrainer:               2,
		"runs-categories.csv --param depth=4,8" + rateTrainer + " {depth}":               2,
		"runs-categories.csv --param eps=1e-5,1e-4" + rateTrainer + " {eps}":             2,
		"runs-categories.csv --param weights=None,balanced" + rateTrainer + " {weights}": 3,
	} {
		t.Run(flags, func(t *testing.T) {
			enterTrainerFixtures(t)
			if w := findBestTrial(t, tuneRate+"--budget 1 --from "+flags); w.Trials != expected+1 {
				t.Errorf("got %+v, expected %d earlier runs and one trial", w, expected)
			}
		})
	}
}

func TestBestImportedRunIsTrainedOnce(t *testing.T) {
	enterTrainerFixtures(t)
	writeWrapper(t, `echo "$1" >> calls`)
	const line = tuneRate + "--budget 1 --tuner random --from runs.csv"
	const trainer = " -- sh wrapper.sh {lr}"

	writeFile(t, "runs.csv", "lr,validation_loss\n0.012,0.30\n0.7,0.27\n")
	assertStopped(t, runCommand(t, line+trainer), "lr=0.7", "0.27", "0.334")
	if w := findBestTrial(t, line+" --resume"+trainer); w.Lambda.Rate != 0.012 || w.Loss != 0.300063 {
		t.Errorf("--resume gives %+v, expected the trained loss of lr=0.012", w)
	}
	if trained := readCalls(); len(trained) != 3 || trained[1] != "0.7" || trained[2] != "0.012" {
		t.Errorf("trained %v, expected one trial and then each best imported run once", trained)
	}

	// The corrected loss is rounded, and the next file lacks its row.
	writeFile(t, "runs.csv", "lr,validation_loss\n0.012,0.30\n0.7,0.33\n")
	if w := findBestTrial(t, line+trainer); w.Lambda.Rate != 0.012 || w.Loss != 0.300063 || w.Trials != 3 {
		t.Errorf("the corrected file gives %+v", w)
	}
	writeFile(t, "runs.csv", "lr,validation_loss\n0.01,0.3\n")
	if w := findBestTrial(t, line+trainer); w.Lambda.Rate != 0.01 || w.Trials != 2 {
		t.Errorf("the shorter file gives %+v", w)
	}
}

func TestASearchOfFormat3Resumes(t *testing.T) {
	enterTrainerFixtures(t)
	const line = tuneOptimizer + "--out format3 --budget 6" + optimizerTrainer
	r := runCommand(t, line)
	if assertContains(t, r.stderr, "Resuming from 6 trials"); r.status != 0 || len(readTrials(t, "format3")) != 6 {
		t.Errorf("got %+v", r)
	}
	// The store had no checksums, and has them now.
	writeFile(t, "train-optimizer.sh", string(readFile(t, "train-optimizer.sh"))+"# edited\n")
	assertStopped(t, runCommand(t, line), "train-optimizer.sh")
}

func TestImportedRunsInAStoreOfFormat3AreVerified(t *testing.T) {
	enterTrainerFixtures(t)
	const line = tuneRate + "--out format3 --budget 2"
	assertStopped(t, runCommand(t, line+rateTrainer), "lr=0.7")
	if w := findBestTrial(t, line+" --resume"+rateTrainer); w.Lambda.Rate != 0.01 || w.Trials != 5+2 {
		t.Errorf("the stored rows give %+v", w)
	}
	if w := findBestTrial(t, line+" --from runs-pruned.csv"+rateTrainer); w.Lambda.Rate != 0.01 || w.Trials != 4+2 {
		t.Errorf("the file gives %+v", w)
	}
}
