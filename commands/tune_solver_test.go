package commands_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestDefaultsConvergeOnIllConditionedColumns(t *testing.T) {
	enterTableFixtures(t)
	// The label is the sign of a peak that is a fiftieth of the baseline under it.
	writeRows(t, "spectra.csv", "y", 400, func(row int) ([]any, []float64) {
		factors, spectrum := sampleNormal(row, 3), sampleNormal(1000+row, 40)
		for j := range spectrum {
			at := float64(j) / 40
			peak := math.Exp(-100 * (at - 0.4) * (at - 0.4))
			spectrum[j] = 0.002*spectrum[j] + factors[0] + factors[1]*at + 0.02*factors[2]*peak
		}
		return []any{factors[2] > 0}, spectrum
	})
	// The label follows from the difference of two times.
	writeRows(t, "timestamps.csv", "y", 600, func(row int) ([]any, []float64) {
		draws := sampleNormal(row, 2)
		start, duration := 1.7e9+1e7*draws[0], 2e5+1e5*draws[1]
		return []any{sampleBernoulli(row, (duration-2e5)/1e4)}, []float64{start, start + duration}
	})
	for _, flags := range []string{
		"spectra.csv --label y",
		"timestamps.csv --label y",
		"timestamps.csv --label y --no-scaling",
		"unscaled.csv --label kind --no-scaling",
	} {
		s := tuneWithDefaults(t, flags)
		if s.ValidationLoss > 0.2 || strings.Contains(s.joinNotes(), "range") || strings.Contains(s.joinNotes(), "converge") {
			t.Errorf("%s: %+v", flags, s)
		}
	}
}

func TestLassoSelectsRelevantColumnsAtAnyScale(t *testing.T) {
	enterTableFixtures(t)
	for _, unit := range []float64{1e-9, 1e9} {
		writeRows(t, "sparse.csv", "y", 100, func(row int) ([]any, []float64) {
			x := sampleNormal(row, 41)
			return []any{unit * (3*x[0] + x[40])}, x[:40]
		})
		s := tuneWithDefaults(t, "sparse.csv --label y --regularizer l1 --out lasso")
		var model struct{ Weights [][]float64 }
		text, err := os.ReadFile("lasso/model.json")
		if err != nil || json.Unmarshal(text, &model) != nil {
			t.Fatalf("%s: %v", text, err)
		}
		used := slices.DeleteFunc(model.Weights, func(w []float64) bool { return w[0] == 0 })
		if len(used) == 0 || len(used) > 15 || s.Test.Loss > s.Baseline.Loss/4 {
			t.Errorf("in units of %g, %d of 40 columns are used: %+v", unit, len(used), s)
		}
	}
}

func TestASolveWithoutAnOptimumGetsANote(t *testing.T) {
	enterTableFixtures(t)
	writeRows(t, "wide.csv", "y", 20, func(row int) ([]any, []float64) { return []any{row % 2}, sampleNormal(row, 30) })
	s := tuneWithDefaults(t, "wide.csv --label y --regularizer l2 --set l2.range=0:1e-30 --budget 1")
	if !strings.Contains(s.joinNotes(), "did not converge") {
		t.Errorf("%+v", s)
	}
}

func TestAdaGradOnlyOptionsSelectAdaGrad(t *testing.T) {
	enterTableFixtures(t)
	for flags, adaGrad := range map[string]bool{
		"":                           false,
		"--regularizer dropout,l2":   false,
		"--set epochs=3":             true,
		"--early-stopping":           true,
		"--regularizer quantization": true,
		"--set solver=adagrad":       true,
		"--set hidden=4":             true,
		"--set hidden=0":             false,
	} {
		r := runCommand(t, "tune --data unscaled.csv --label kind --budget 1 --folds 2 "+flags)
		if r.status != 0 || strings.Contains(r.stdout, "epochs") != adaGrad {
			t.Errorf("%q: %+v", flags, r)
		}
	}
}

func TestAHiddenLayerIsTunedSavedAndPredictedWith(t *testing.T) {
	enterTableFixtures(t)
	const rows = 200
	// No line separates these classes.
	sameSign := func(row int) bool { return sampleNormal(row, 2)[0]*sampleNormal(row, 2)[1] > 0 }
	writeRows(t, "signs.csv", "y", rows, func(row int) ([]any, []float64) {
		return []any{sameSign(row)}, sampleNormal(row, 2)
	})
	tuneWithDefaults(t, "signs.csv --label y --set hidden=8 --budget 3 --folds 2 --out tuned")

	r := runCommand(t, "predict --model tuned/model.json --data signs.csv")
	right := 0
	for row := range rows {
		right += strings.Count(r.stdout, fmt.Sprintf("\n%d,%t,", row+1, sameSign(row)))
	}
	if right < rows*9/10 {
		t.Errorf("%d of %d rows are predicted rightly: %s", right, rows, r.stderr)
	}

	// The last of the hidden units loses its bias.
	saved := readFile(t, "tuned/model.json")
	writeFile(t, "cut.json", regexp.MustCompile(`,[^,\]]+\]},"weights"`).ReplaceAllString(string(saved), `]},"weights"`))
	if r := runCommand(t, "predict --model cut.json --data signs.csv"); !strings.Contains(r.stderr, "sizes of its parts") {
		t.Errorf("a corrupt model gave %+v", r)
	}
}
