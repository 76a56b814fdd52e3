package tabular

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"example.org/tunereg/experiments/softmax"
)

func TestHoldoutKeepsDuplicatesTogetherAndScalesByTrainingRows(t *testing.T) {
	text := "a,b,label\n"
	for i := range 200 {
		text += strings.Repeat(fmt.Sprintf("%g,%g,%d\n", math.Sin(float64(i)), math.Sqrt(float64(i)), i%2), 2)
	}
	rows, err := ReadTable("-", strings.NewReader(text), ReadOptions{Label: "label"})
	if err != nil {
		t.Fatal(err)
	}
	data := rows.SplitHoldout(0, 100)
	if data.Training.Len() != 100 || data.Validation.Len() != 150 || data.Test.Len() != 150 {
		t.Errorf("the parts have %d, %d and %d rows", data.Training.Len(), data.Validation.Len(), data.Test.Len())
	}
	partOf := map[[2]float32]int{}
	for part, examples := range []softmax.Examples{data.Training, data.Validation, data.Test} {
		var sum float32
		for i := range examples.Len() {
			row := [2]float32(examples.Row(i))
			if earlier, seen := partOf[row]; seen && earlier != part {
				t.Fatalf("the row %v is in parts %d and %d", row, earlier, part)
			}
			partOf[row] = part
			sum += row[0]
		}
		if centred := math.Abs(float64(sum)) < 1e-4; centred != (part == 0) {
			t.Errorf("the first input sums to %v in part %d", sum, part)
		}
	}
}

// The reference's trials of parkinsons depend on this rule.
func TestHoldoutMasksOutliersInACopy(t *testing.T) {
	x := cellFunc(generateMeasurement).replaceRow(7, 999)
	data := read(t, formatTable(40, map[string]cellFunc{"x": x, "kind": cycleValues("a", "b")}))
	masked := data.maskOutliers(data.listLabelledRows()).columns[0].values
	if original := data.columns[0].values[7]; original != 999 || !math.IsNaN(masked[7]) || len(dropMissing(masked)) != 39 {
		t.Errorf("%g is masked in %v", original, masked)
	}
}
