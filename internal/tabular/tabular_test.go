package tabular

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/tunertest"
)

// newNoisyTable has three overlapping classes of unequal size, sorted by class. Its
// first feature is in the given units.
func newNoisyTable(unit, offset float64) string {
	const rows = 200
	random := core.Stream(0, "table")
	text := "id,size,Colour Depth,kind\n"
	for i := range rows {
		class := min(2, 4*i/rows)
		text += fmt.Sprintf("%d,%v,%v,%s\n", i, offset+unit*(float64(class)+random.NormFloat64()/2), random.NormFloat64(), []string{"=a", "b", "ç"}[class])
	}
	return text
}

func runTuning(t *testing.T, data *Data, opts Options) (core.History, *Result) {
	t.Helper()
	task, err := NewTask(data, opts, core.Options{Regularizers: []string{"l2"}})
	if err != nil {
		t.Fatal(err)
	}
	train := func(lambda []float64) core.Observation {
		models, err := task.Train(t.Context(), [][]float64{lambda})
		if err != nil {
			t.Fatal(err)
		}
		return models[0]
	}
	space := core.Space{task.Describe().Regularizers[0].Informed}
	history := tunertest.Run(t, core.TuneReg{Box: true}.Start(space, 0), 4, train)
	result, err := task.Finish(t.Context(), history[history.Best()])
	if err != nil {
		t.Fatal(err)
	}
	return history, result
}

func TestTuningNeverSeesTheTestRows(t *testing.T) {
	data := read(t, newNoisyTable(1, 0))
	history, result := runTuning(t, data, Options{})
	for _, row := range result.split.listRows(inTest) {
		data.columns[0].values[row], data.columns[1].values[row] = 20, -3
	}
	corruptedHistory, corrupted := runTuning(t, data, Options{Workers: 2})
	if diff := cmp.Diff(history, corruptedHistory) + cmp.Diff(result.Model, corrupted.Model); diff != "" {
		t.Error(diff)
	}
	if *result.Test.Accuracy < 0.7 || len(result.Notes()) != 0 || !corrupted.isTestLossFarWorse() {
		t.Errorf("test %+v with notes %v, and corrupted with %v", result.Test, result.Notes(), corrupted.Notes())
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	_, expected := runTuning(t, read(t, newNoisyTable(1, 0)), Options{})
	for _, units := range [][2]float64{{1e-200, 0}, {1e200, 0}, {1, 1.7e9}} {
		if _, got := runTuning(t, read(t, newNoisyTable(units[0], units[1])), Options{}); math.Abs(got.Test.Loss-expected.Test.Loss) > 1e-4 {
			t.Errorf("in units of %v the test loss is %g, not %g", units, got.Test.Loss, expected.Test.Loss)
		}
	}
}

func TestEarlyStoppingIsNoWorseOnValidation(t *testing.T) {
	data := read(t, newNoisyTable(1, 0))
	plain, _ := runTuning(t, data, Options{Folds: 1})
	early, _ := runTuning(t, data, Options{Folds: 1, EarlyStopping: true})
	first := early[0]
	if len(first.Checkpoints) != earlyCheckpoints-1 || first.ValidationLoss > plain[0].ValidationLoss {
		t.Errorf("got %+v, against %g without", first, plain[0].ValidationLoss)
	}
}

func TestASavedModelPredictsByColumnName(t *testing.T) {
	data := read(t, newNoisyTable(1, 0))
	_, result := runTuning(t, data, Options{})
	if !slices.Equal(result.Model.Features, []string{"Colour Depth", "size"}) || len(data.Notes) != 1 {
		t.Fatalf("features %q with notes %q", result.Model.Features, data.Notes)
	}
	files, err := result.Artifacts()
	path := filepath.Join(t.TempDir(), "model.json")
	if err != nil || os.WriteFile(path, files["model.json"], 0o600) != nil {
		t.Fatal(err)
	}
	model, err := ReadModel(path)
	if err != nil || !cmp.Equal(model, result.Model) {
		t.Fatalf("read %+v and %v", model, err)
	}
	rows, err := model.ReadTable("-", strings.NewReader("note;SIZE;colour_depth\nx;-1,5;0\ny;3,5;0\n"), FileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(predictAll(t, model, rows), "\n")
	if lines[0] != "row,prediction,p_=a,p_b,p_ç" || !strings.HasPrefix(lines[1], "1,'=a,0.9") || !strings.HasPrefix(lines[2], "2,ç,") {
		t.Errorf("got %q", lines)
	}
}
