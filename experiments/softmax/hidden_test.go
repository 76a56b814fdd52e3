package softmax_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
)

// computeLogProbabilities evaluates a classifier on one example in float64.
func computeLogProbabilities(c softmax.Classifier, features []float64) []float64 {
	logits := c.Logits(features)
	floats.AddConst(-floats.LogSumExp(logits), logits)
	return logits
}

func extractRow(e softmax.Examples, i int) []float64 {
	row := make([]float64, e.Width)
	for j, value := range e.Row(i) {
		row[j] = float64(value)
	}
	return row
}

// averageExamples averages a function of each example's features and label.
func averageExamples(e softmax.Examples, f func(features []float64, label int) float64) float64 {
	var sum float64
	for i, label := range e.Labels {
		sum += f(extractRow(e, i), label)
	}
	return sum / float64(e.Len())
}

func computeMeanLoss(c softmax.Classifier, e softmax.Examples) float64 {
	return averageExamples(e, func(x []float64, label int) float64 { return -computeLogProbabilities(c, x)[label] })
}

// centerFeatures shifts the training features to a mean of 0, so that a Classifier's bias
// equals the trained bias.
func centerFeatures(data softmax.Data) softmax.Data {
	e := data.Training
	for j := range e.Width {
		mean := float32(averageExamples(e, func(x []float64, _ int) float64 { return x[j] }))
		for i := range e.Len() {
			e.Row(i)[j] -= mean
		}
	}
	return data
}

// collectPointers returns pointers to every weight and every bias of c.
func collectPointers(c softmax.Classifier) (weights, biases []*float64) {
	pointers := func(rows ...[]float64) (all []*float64) {
		for _, row := range rows {
			for i := range row {
				all = append(all, &row[i])
			}
		}
		return all
	}
	if c.Hidden == nil {
		return pointers(c.Weights...), pointers(c.Bias)
	}
	return pointers(slices.Concat(c.Hidden.Weights, c.Weights)...), pointers(c.Hidden.Bias, c.Bias)
}

func fitClassifier(t *testing.T, problem core.Problem, lambda ...float64) softmax.Classifier {
	t.Helper()
	classifier, err := problem.(*softmax.Trainer).Fit(t.Context(), lambda, 0)
	if err != nil {
		t.Fatal(err)
	}
	return classifier
}

func TestHiddenLayerMatchesReferenceAdaGrad(t *testing.T) {
	const steps, rate, l1, l2, smoothing = 4, 0.1, 0.3, 2.0, 0.05
	data := centerFeatures(generateData(70, 5, 3, 0.8))
	examples := data.Training
	// The batch is the whole training set. A negligible learning rate yields the initial weights.
	start := openProblem(t, data, 1, "hidden", "19", "epochs", "1", "learning_rate", "1e-20")
	expected := fitClassifier(t, start, 0, 0, 0, 0)
	got := fitClassifier(t, openProblem(t, data, 1, "hidden", "19", "epochs", "4", "averaged_epochs", "0"),
		l1, l2, smoothing, 0)

	weights, biases := collectPointers(expected)
	entries := slices.Concat(weights, biases)
	objective := func(values []float64) float64 {
		for i, entry := range entries {
			*entry = values[i]
		}
		uniform := averageExamples(examples, func(x []float64, _ int) float64 {
			return -stat.Mean(computeLogProbabilities(expected, x), nil)
		})
		return computeMeanLoss(expected, examples) + smoothing*uniform
	}
	values, squares := make([]float64, len(entries)), slices.Repeat([]float64{1e-4}, len(entries))
	for i, entry := range entries {
		values[i] = *entry
	}
	for range steps {
		for i, derivative := range fd.Gradient(nil, objective, values, nil) {
			squares[i] += derivative * derivative
			step := rate / math.Sqrt(squares[i])
			values[i] -= step * derivative
			if perExample := step / float64(examples.Len()); i < len(weights) {
				shrunk := max(math.Abs(values[i])-perExample*l1, 0) / (1 + 2*perExample*l2)
				values[i] = math.Copysign(shrunk, values[i])
			}
		}
	}
	objective(values)
	if diff := cmp.Diff(expected, got, cmpopts.EquateApprox(0, 1e-5)); diff != "" {
		t.Error(diff)
	}
}

func TestHiddenObservationMatchesClassifier(t *testing.T) {
	data, lambda := generateData(200, 6, 3, 0.7), []float64{0.01, 0.1, 0.05, 0.5}
	for i := range data.Training.Len() {
		data.Training.Row(i)[2] = 0
	}
	problem := openProblem(t, data, 0, "hidden", "8")
	classifier, got := fitClassifier(t, problem, lambda...), trainModels(t, problem, lambda)[0]

	var norm, squares float64
	weights, _ := collectPointers(classifier)
	for _, w := range weights {
		norm += math.Abs(*w) / 200
		squares += *w * *w / 200
	}
	expected := []float64{computeMeanLoss(classifier, data.Validation),
		computeMeanLoss(classifier, data.Training), norm, squares}
	observed := []float64{got.ValidationLoss, got.TrainingLoss, got.Features[0], got.Features[1]}
	if diff := cmp.Diff(expected, observed, cmpopts.EquateApprox(1e-5, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestXORRequiresHiddenLayer(t *testing.T) {
	examples := softmax.Examples{Width: 2, Features: []float32{0, 0, 0, 1, 1, 0, 1, 1}, Labels: []int{0, 1, 1, 0}}
	data := softmax.Data{Classes: 2, Training: examples, Validation: examples}
	linear := trainModels(t, openProblem(t, data, 0, "hidden", "0"), make([]float64, 4))[0].TrainingLoss
	hidden := trainModels(t, openProblem(t, data, 0, "hidden", "16"), make([]float64, 4))[0].TrainingLoss
	if math.Abs(linear-math.Ln2) > 1e-5 || hidden > 0.05 {
		t.Errorf("the loss is %g without a hidden layer and %g with one", linear, hidden)
	}
}

func TestSeedDeterminesInitialWeights(t *testing.T) {
	data := generateData(20, 3, 2, 1)
	start := func(seed uint64) [][]float64 {
		problem := openProblem(t, data, seed, "hidden", "4", "epochs", "1", "learning_rate", "1e-20")
		return fitClassifier(t, problem, 0, 0, 0, 0).Weights
	}
	near := cmpopts.EquateApprox(0, 1e-3)
	if !cmp.Equal(start(1), start(1)) || cmp.Equal(start(1), start(2), near) {
		t.Errorf("seed 1 starts from %v, and seed 2 from %v", start(1), start(2))
	}
}

func TestOpenRejectsInvalidHiddenSetting(t *testing.T) {
	classes := generateData(10, 2, 2, 1)
	examples := softmax.Examples{Width: 1, Features: []float32{1, 2}, Targets: []float64{1, 2}}
	regression := softmax.Data{Training: examples, Validation: examples}
	for _, c := range []struct {
		data     softmax.Data
		settings map[string]string
		sentinel error
		value    string
	}{
		{data: classes, settings: map[string]string{"hidden": "4", "solver": "exact"}, sentinel: softmax.ErrNeedsAdaGrad},
		{data: regression, settings: map[string]string{"hidden": "4"}, sentinel: softmax.ErrNeedsClasses},
		{data: classes, settings: map[string]string{"hidden": "1.5"}, value: "1.5"},
		{data: classes, settings: map[string]string{"hidden": "-1"}, value: "4096"},
	} {
		_, err := softmax.Open(c.data, core.Options{Regularizers: []string{"l2"}, Settings: c.settings})
		assertUsageError(t, err, c.sentinel, "hidden", c.value)
	}
}
