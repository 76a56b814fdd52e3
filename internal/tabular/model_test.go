package tabular

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/experiments/softmax"
)

func predictAll(t *testing.T, model *Model, rows Features) string {
	t.Helper()
	var text strings.Builder
	if err := model.Predict(t.Context(), &text, rows); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func newZeroFeatures(rows, columns int) Features {
	column := feature{kind: Numbers, values: make([]float64, rows)}
	return Features{columns: slices.Repeat([]feature{column}, columns)}
}

// newZeroModel returns a model of the data in which every weight is 0.
func newZeroModel(data *Data) *Model {
	encoding := data.fitEncoding(data.listLabelledRows(), true)
	bias := make([]float64, max(1, len(data.Classes)))
	weights := slices.Repeat([][]float64{bias}, encoding.Width())
	return data.newModel(encoding, nil, softmax.Classifier{Weights: weights, Bias: bias})
}

func TestPredictedLabelsKeepTheirText(t *testing.T) {
	for label, expected := range map[string]string{"+1": "+1", "-1.50": "-1.50", "-": "-", "007": "007", "=A1": "'=A1"} {
		data := read(t, formatTable(6, map[string]cellFunc{"x": generateMeasurement, "kind": cycleValues(label, "z")}))
		if got := predictAll(t, newZeroModel(data), data.Features); !strings.Contains(got, "\n1,"+expected+",0.5") {
			t.Errorf("%s: got %s", label, got)
		}
	}
}

// A fullDisk notes how much memory has been taken when the first bytes arrive.
type fullDisk struct{ allocated uint64 }

var errFull = errors.New("the disk is full")

func getTotalAlloc() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func (d *fullDisk) Write(p []byte) (int, error) {
	if !strings.Contains(string(p), "\n20,") {
		return len(p), nil
	}
	d.allocated = getTotalAlloc()
	return 0, errFull
}

func TestPredictStreamsItsOutput(t *testing.T) {
	class := func(row int) any { return fmt.Sprint("c", row%MaxClasses) }
	model := newZeroModel(read(t, formatTable(3*MaxClasses, map[string]cellFunc{"x": generateMeasurement, "kind": class})))
	rows, disk := newZeroFeatures(100_000, 1), new(fullDisk)
	before := getTotalAlloc()
	if err := model.Predict(t.Context(), disk, rows); !errors.Is(err, errFull) {
		t.Fatalf("got %v", err)
	}
	if taken := disk.allocated - before; taken > 10<<20 {
		t.Errorf("%d bytes were taken before row 20 was written", taken)
	}
}

func FuzzReadModel(f *testing.F) {
	format1, err := os.ReadFile(filepath.Join("testdata", "model-format1.json"))
	data, dataErr := readWithOptions(formatTable(12, map[string]cellFunc{
		"x": generateMeasurement, "site": cycleValues("p", "q", ""), "kind": cycleValues("a", "b"),
	}), ReadOptions{})
	if err := errors.Join(err, dataErr); err != nil {
		f.Fatal(err)
	}
	format2, err := json.Marshal(newZeroModel(data))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(format1)
	f.Add(format2)
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(t.TempDir(), "model.json")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		model, err := ReadModel(path)
		if err != nil {
			return
		}
		rows := newZeroFeatures(1, len(model.Columns))
		for j := range rows.columns {
			rows.columns[j].categories = []string{"p"}
		}
		if !strings.Contains(predictAll(t, model, rows), "\n1,") {
			t.Error("a model that was accepted predicts nothing")
		}
	})
}
