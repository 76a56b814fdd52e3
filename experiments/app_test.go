package experiments

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/chart"
)

func TestMain(m *testing.M) {
	// PDF and PNG files are slow to render. The programs that TestTutorial builds write them.
	chart.Formats = []string{".svg"}
	m.Run()
}

func runSuccessfully(t *testing.T, stdin, line string, more ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := App().Run(t.Context(), append(strings.Fields(line), more...), strings.NewReader(stdin), &stdout, &stderr); status != 0 {
		t.Fatalf("%s: status %d: %s", line, status, &stderr)
	}
	return stdout.String()
}

func TestTrainGivesTheModelOfTable1(t *testing.T) {
	out := t.TempDir()
	runSuccessfully(t, "", "table1 --problem coins,flowers --set epochs=1 --set noise_passes=1 --set l2.range=1:50:log --out", out)
	results := loadResults(t, out)
	grid := results.Grids[slices.IndexFunc(results.Grids, func(g study.Grid) bool { return g.Regularizer == "l2" })]
	var got struct {
		Loss float64 `json:"validation_loss"`
	}
	printed := runSuccessfully(t, "", "train --problem flowers --set epochs=1 --lambda l2=50")
	if last := grid.Trials[49]; json.Unmarshal([]byte(printed), &got) != nil || last.Lambda[1] != 50 || got.Loss != last.ValidationLoss {
		t.Errorf("train gave %s, and the grid ends with %+v", printed, last)
	}
}

func TestABatchGivesTheModelsOfSingleTrainings(t *testing.T) {
	const train = "train --problem flowers --set epochs=1 --set noise_passes=1 "
	expected := runSuccessfully(t, "", train+"--lambda l2=3") + runSuccessfully(t, "", train+"--lambda dropout=0.2,l1=1")
	if got := runSuccessfully(t, "\ufeffl2=3\r\n\r\ndropout=0.2, l1=1", train+"--batch"); got != expected {
		t.Errorf("got\n%sexpected\n%s", got, expected)
	}
}

func TestPlusFindsTheCoinsPriorAtStep3(t *testing.T) {
	out := t.TempDir()
	runSuccessfully(t, "", "beyond --problem coins --tuner tunereg,tunereg-plus --budget 3 --out", out)
	exact := map[uint64]float64{}
	for _, run := range loadResults(t, out).FilterByCollection(study.Practice).Runs {
		lambda := run.Trials[2].Lambda[0]
		exact[run.Setup.Seed] = cmp.Or(exact[run.Setup.Seed], lambda)
		if math.Abs(lambda-exact[run.Setup.Seed]) > 1e-6 || math.Abs(lambda-1) > 0.03 {
			t.Errorf("%s, %s space, run %d: λ = %g, and TuneReg's is %g", run.Tuner, run.Space, run.Number, lambda, exact[run.Setup.Seed])
		}
	}
	if len(exact) != 3 {
		t.Errorf("there are runs on %d seeds", len(exact))
	}
}

func TestLearnAcceptsCheckpoints(t *testing.T) {
	table := runSuccessfully(t, "", "train --problem flowers --set epochs=8 --set noise_passes=1 --checkpoints 5")
	if learned := runSuccessfully(t, table, "learn - --columns l2"); !strings.Contains(learned, " of 5, with validation loss") {
		t.Errorf("learned %s from %s", learned, table)
	}
}

func TestTheMNISTFeaturesReachThePapersLevel(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for 100 epochs")
	}
	rows, err := csv.NewReader(strings.NewReader(runSuccessfully(t, "", "train --problem mnist --lambda l2=30 --checkpoints 1"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if loss, err := strconv.ParseFloat(rows[1][0], 64); err != nil || loss > 0.026 {
		t.Errorf("the loss is %s", rows[1][0])
	}
}

func loadResults(t *testing.T, dir string) *study.Results {
	t.Helper()
	archive, err := study.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	results, err := archive.Results()
	if err != nil {
		t.Fatal(err)
	}
	return results
}
