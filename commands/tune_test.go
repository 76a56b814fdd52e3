package commands_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/files/output"
)

type tuneSummaryJSON struct {
	Lambda map[string]float64
	Trials int
	Failed int `json:"failed_trials"`
	Test   struct{ Accuracy float64 }
}

func (r commandResult) decodeSummary(t *testing.T) tuneSummaryJSON {
	t.Helper()
	return r.decodeJSON[tuneSummaryJSON](t)
}

func TestTuneAndPredictOnArrays(t *testing.T) {
	enterTempDir(t)
	random := core.Stream(0)
	x, y := npy.Matrix{Rows: 100, Columns: 2}, make([]int64, 100)
	for i := range y {
		y[i] = int64(i%2*2 - 1)
		x.Values = append(x.Values, float32(y[i])*3+random.Float32(), random.Float32())
	}
	var labels bytes.Buffer
	if err := npy.WriteIntegers(&labels, y); err != nil || output.ReplaceFile("x.npy", x.WriteFloat32) != nil {
		t.Fatal(err)
	}
	writeFile(t, "y.npy", labels.String())

	r := runCommand(t, "tune --json --features x.npy --labels y.npy --regularizer l2,group_lasso --folds 2 --budget 10")
	if s := r.decodeSummary(t); s.Trials != 10 || len(s.Lambda) != 2 || s.Test.Accuracy != 1 {
		t.Errorf("%+v", r)
	}
	if r := runCommand(t, "predict --features x.npy"); !strings.HasPrefix(r.stdout, "row,prediction,p_-1,p_1\n1,-1,0.9") || strings.Count(r.stdout, "\n") != 101 {
		t.Errorf("%+v", r)
	}
}

func TestInvalidTuneCommandsPrintOneLineAndWriteNothing(t *testing.T) {
	enterTempDir(t)
	writeFile(t, "words.csv", "size,colour,kind\n1,red,a\n4,blue,b\n2,red,a\n")
	writeFile(t, "model.json", `{"format": 99}`)
	for line, expected := range map[string]string{
		"tune":                  "2 tune needs --data",
		"tune --data words.csv": "2 give either",
		"tune --data words.csv --label kind -- x":           "2 --data is for a table",
		"tune --data words.csv --label sort":                `1 sort`,
		"tune --data words.csv --label kind":                "1 no label is on 3 rows",
		"tune --data words.csv --label kind --budget 0":     "2 --budget must be",
		"tune --data words.csv --label kind --tuner anneal": `2 unknown tuner "anneal"`,
		"tune --param l2=0:1:log -- go {l2}":                "2 MIN must be above 0",
		"tune --param l2=0:1 -- go {l1}":                    "2 holds {l2}",
		"tune --param l2=0:1 -- no-such-trainer {l2}":       "1 cannot start",
		"predict": "2 needs either",
		"predict --model model.json --data words.csv": "1 its format is 99",
	} {
		r := runCommand(t, line)
		if fmt.Sprint(r.status) != expected[:1] || !strings.Contains(r.stderr, expected[2:]) || strings.Count(r.stderr, "\n") != 1 {
			t.Errorf("%s: got %+v, expected %s", line, r, expected)
		}
	}
	if _, err := os.Stat("results"); err == nil {
		t.Error("a rejected command wrote results")
	}
}

func TestEarlierRunsCountAsTrials(t *testing.T) {
	tunereg := newTrainerRunner(t)
	tunereg("tune --json --budget 2 --out first" + wideRangeFlag).decodeSummary(t)
	line := "tune --json --budget 1 --from first/tuning.csv" + wideRangeFlag

	var found tuneSummaryJSON
	trained := countCalls(func() { found = tunereg(line).decodeSummary(t) })
	trials := readTrials(t, "results/latest")
	if trained != 1 || found.Trials != 3 || trials[0][1] != "earlier" || trials[2][1] != "lp" {
		t.Errorf("%d trainings gave the trials %v, expected two earlier ones and then the LP's", trained, trials)
	}
	if again := tunereg(line).decodeSummary(t); again.Trials != 3 {
		t.Errorf("the same command gives %d trials", again.Trials)
	}
}

func TestRunsWithoutFeaturesAreImported(t *testing.T) {
	tunereg := newTrainerRunner(t)
	writeFile(t, "log.csv", "run;L2;Validation Loss\na;0,5;9\na;0,5;0,8\nb;1000;0,7\nc;3;\nd;40;0,9\n")
	line := "tune --json --budget 5 --from log.csv" + wideRangeFlag
	r := tunereg(line)
	assertContains(t, r.stderr, "no finite validation loss", "outside its range, as that of l2 on line 4", "a later row")
	if s := r.decodeSummary(t); s.Trials != 2+5 {
		t.Errorf("got %+v, expected two earlier runs and five trials", s)
	}
	isLP := func(row []string) bool { return row[1] == "lp" }
	if trials := readTrials(t, "results/latest"); !slices.ContainsFunc(trials, isLP) {
		t.Errorf("the runs without features kept the LP from the others: %v", trials)
	}
}

func TestInvalidRunsFileIsRejectedBeforeTraining(t *testing.T) {
	for content, expected := range map[string]string{
		"l1,validation_loss\n1,0.5\n":   "name it l2 or lambda_l2",
		"l2,loss\n1,0.5\n":              "validation_loss",
		"l2,validation_loss\n1e4,0.5\n": "within its range",
		"l2,validation_loss\nlow,0.5\n": "line 2",
		"l2,validation_loss\n1,great\n": "line 2",
	} {
		tunereg := newTrainerRunner(t)
		writeFile(t, "log.csv", content)
		r := tunereg("tune --from log.csv" + wideRangeFlag)
		_, err := os.Stat("results")
		if assertContains(t, r.stderr, expected); r.status != 1 || len(readCalls()) > 0 || err == nil {
			t.Errorf("%q: %+v", content, r)
		}
	}
}

func TestIntegersAndCategoriesReachTheTrainerAndTheResults(t *testing.T) {
	self := enterTempDir(t)
	tune := func(flags string) (best map[string]any) {
		r := runCommand(t, "tune --json --param depth=2:8:int --param rate=1e-4:1:log"+wideRangeFlag+flags+" --",
			self, "trainer", "{l2}", "{rate}", "{depth}", "{optimizer}")
		var s struct{ Lambda map[string]any }
		if err := json.Unmarshal([]byte(r.stdout), &s); err != nil {
			t.Fatalf("%+v: %v", r, err)
		}
		return s.Lambda
	}
	if best := tune(" --budget 40 --param optimizer=sgd,rms,adam"); best["optimizer"] != "adam" || best["depth"] != 6.0 {
		t.Errorf("the best is %v, expected adam at depth 6", best)
	}

	before := slices.DeleteFunc(readTrials(t, "results/latest"), func(row []string) bool { return row[7] == "rms" })
	tune(" --budget 1 --param optimizer=adam,sgd")
	after := readTrials(t, "results/latest")
	sameModel := func(a, b []string) bool { return slices.Equal(a[2:], b[2:]) }
	if !slices.EqualFunc(before, after[:len(after)-1], sameModel) {
		t.Errorf("with the categories in another order, the trials\n%v\nbecame\n%v", before, after)
	}
}
