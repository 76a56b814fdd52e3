package tabular

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/experiments/softmax"
)

func TestTheEncodingComesFromTrainingRowsAlone(t *testing.T) {
	data := read(t, "size,colour,kind\n1,red,a\n3,red,b\nNA,blue,a\n,blue,b\n1,pink,a\n3,,b\n"+
		"6,green,a\nNA,green,b\n2,red,a\n")
	encoding := data.fitEncoding([]int{0, 1, 2, 3, 4, 5}, true)
	model := data.newModel(encoding, nil, softmax.Classifier{})
	if expected := []string{"colour=blue", "colour=red", "size", "size is missing"}; !slices.Equal(model.Features, expected) {
		t.Errorf("the inputs are %q", model.Features)
	}
	expected := []float32{
		0, 0, 4, 0,
		0, 0, 0, 1,
		0, 1, 0, 0,
	}
	if diff := cmp.Diff(expected, data.encodeExamples([]int{6, 7, 8}, encoding).Features); diff != "" {
		t.Error(diff)
	}
}

func TestRoundingNoiseIsNoFeature(t *testing.T) {
	for _, c := range []struct {
		values []float64
		varies bool
	}{
		{values: []float64{0.3, 0.30000000000000004}},
		{values: []float64{1, float64(math.Nextafter32(1, 0))}},
		{values: []float64{1.7e9, 1.7e9 + 0.01}, varies: true},
		{values: []float64{1 << 23, 1<<23 + 1}, varies: true},
		{values: []float64{1e-200, 2e-200}, varies: true},
	} {
		if scaling := fitScaling(slices.Clone(c.values)); (scaling.Deviation > 0) != c.varies {
			t.Errorf("%v: got %+v", c.values, scaling)
		}
	}
}

func TestTargetEncodingConvertsToAWeightForEachCategory(t *testing.T) {
	const categoryCount = maxOneHotCategories + 1
	data := read(t, formatTable(4*categoryCount, map[string]cellFunc{
		"a":    generateMeasurement,
		"shop": cellFunc(func(row int) any { return fmt.Sprint("s", row/4) }).replaceRow(0, "").replaceRow(1, ""),
		"z":    cycleValues("p", "q"),
		"kind": cycleValues("a", "b", "c", "a", "a"),
	}))
	const trainingRowCount = 3902
	inputs := data.newTrainingInputs(data.listLabelledRows()[:trainingRowCount], true, 0)
	compact := softmax.Classifier{Bias: make([]float64, 3)}
	for input := range inputs.encoding.Width() {
		compact.Weights = append(compact.Weights, []float64{float64(input), 1, -float64(input * input)})
	}
	model := data.newModel(inputs.modelEncoding, nil, inputs.expandWeights(compact))
	if err := model.validate(); err != nil || len(compact.Weights) != 6 {
		t.Fatalf("%d inputs are trained, and the model gives %v", len(compact.Weights), err)
	}
	// Only a row that is not trained on has the same encoding in training and in the model.
	for _, row := range []int{trainingRowCount, trainingRowCount + 50} {
		var values []float64
		for _, value := range inputs.encodeExamples([]int{row}).Features {
			values = append(values, float64(value))
		}
		expected := compact.Logits(values)
		floats.AddConst(-floats.LogSumExp(expected), expected)
		if got := model.newPredictor(data.Features)(row); !floats.EqualApprox(got, expected, 1e-5) {
			t.Errorf("row %d: got %v, expected %v", row, got, expected)
		}
	}
}
