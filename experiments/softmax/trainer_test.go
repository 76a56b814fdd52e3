package softmax_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/regularizers"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/cputime"
)

func TestModelIsIndependentOfPopulation(t *testing.T) {
	problem := openProblem(t, generateData(150, 70, 5, 0.5), 3, "epochs", "6")
	random := core.Stream(0)
	var lambdas [][]float64
	for range 70 {
		lambda := make([]float64, 4)
		for j := range lambda {
			if random.IntN(4) > 0 {
				lambda[j] = random.Float64()
			}
		}
		lambdas = append(lambdas, lambda)
	}
	lambdas[1][2] = math.Inf(1)
	population := trainModels(t, problem, lambdas...)
	if population[1].Finite() {
		t.Errorf("an infinite λ gave %v", population[1])
	}

	var group errgroup.Group
	for i := 0; i < len(lambdas); i += 7 {
		group.Go(func() error {
			single, err := problem.Train(t.Context(), lambdas[i:i+1])
			if err == nil && !cmp.Equal(single[0], population[i]) {
				t.Errorf("λ = %v gives %v as a single model and %v in a population", lambdas[i], single[0], population[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestZeroLambdaRegularizersHaveNoEffect(t *testing.T) {
	data := generateData(150, 20, 3, 0.5)
	expected := trainModels(t, openProblem(t, data, 0), []float64{0.1, 1, 0.05, 0.5})[0]
	wider, err := softmax.Open(data,
		core.Options{Regularizers: slices.Concat(regularizers.Paper, []string{"dropout@0.2", "input_noise"})})
	if err != nil {
		t.Fatal(err)
	}
	got := trainModels(t, wider, []float64{0.1, 1, 0.05, 0.5, 0, 0})[0]
	got.Features = got.Features[:4]
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Error(diff)
	}
}

func TestModelIsContinuousAtZeroLambda(t *testing.T) {
	problem := openProblem(t, generateData(300, 20, 3, 0.5), 0)
	base := []float64{0.2, 1, 0.05, 0.5}
	for j, name := range regularizers.Paper {
		zero, tiny := slices.Clone(base), slices.Clone(base)
		zero[j], tiny[j] = 0, 1e-9
		o := trainModels(t, problem, zero, tiny)
		if diff := cmp.Diff(o[0], o[1], cmpopts.EquateApprox(1e-5, 0)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestProbeDependsOnSeedAndSettings(t *testing.T) {
	data := generateData(400, 20, 3, 0.5)
	probe := func(seed uint64, settings ...string) []float64 {
		values, err := openProblem(t, data, seed, settings...).Probe(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return values
	}
	expected := probe(0)
	if !slices.Equal(expected, probe(0)) {
		t.Error("the probe is not repeatable")
	}
	for name, got := range map[string][]float64{
		"seed": probe(1), "rate": probe(0, "learning_rate", "0.101"), "dropout": probe(0, "dropout.p", "0.49"),
		"averaging": probe(0, "averaged_epochs", "4"), "batch": probe(0, "batch", "127"),
	} {
		if cmp.Equal(expected, got, cmpopts.EquateApprox(1e-3, 0)) {
			t.Errorf("the probe does not detect a change of %s", name)
		}
	}
}

func TestZeroColumnsHaveNoEffect(t *testing.T) {
	data := generateData(100, 5, 2, 0.8)
	padded := data
	for _, e := range []*softmax.Examples{&padded.Training, &padded.Validation} {
		var features []float32
		for i := range e.Len() {
			features = append(append(features, 0), e.Row(i)...)
		}
		e.Width, e.Features = e.Width+1, features
	}
	padded.Validation.Features[0] = 9
	lambda := []float64{0.1, 1, 0.05, 0.5}
	diff := cmp.Diff(trainModels(t, openProblem(t, data, 0), lambda), trainModels(t, openProblem(t, padded, 0), lambda))
	if diff != "" {
		t.Error(diff)
	}
}

func TestTrainingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := openProblem(t, generateData(50, 5, 2, 1), 0).Train(ctx, [][]float64{{0, 1, 0, 0}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOptionsSetRegularizerNamesAndRanges(t *testing.T) {
	problem, err := softmax.Open(generateData(50, 5, 2, 1), core.Options{
		Regularizers: []string{"l2", "dropout@0.2"}, Settings: map[string]string{"l2.range": "1:1000:log"},
	})
	if err != nil {
		t.Fatal(err)
	}
	expected := []core.Regularizer{
		{
			Name: "l2", Title: "L2", Full: core.Range{Min: 1, Max: 1000},
			Informed: core.Range{Min: 1, Max: 1000, Log: true},
		},
		{Name: "dropout@0.2", Title: "Dropout (p = 0.2)", Full: core.Range{Max: 1}, Informed: core.Range{Max: 1}},
	}
	if diff := cmp.Diff(expected, problem.Describe().Regularizers); diff != "" {
		t.Error(diff)
	}
}

func TestRangeFloorAppliesOnlyToZeroLowerBounds(t *testing.T) {
	got := openProblem(t, generateData(50, 5, 2, 1), 0, "range_floor", "0.001").Describe().Regularizers
	if l2, smoothing := got[1], got[2]; l2.Informed.Min != 0.1 ||
		smoothing.Informed != (core.Range{Min: 0.001, Max: 0.1, Log: true}) ||
		smoothing.Full != (core.Range{Min: 0.001, Max: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestTestFractionPartitionsHeldOutExamples(t *testing.T) {
	data, lambda := generateData(200, 6, 3, 1), []float64{0.1, 1, 0.01, 0.2}
	full := trainModels(t, openProblem(t, data, 1, "epochs", "3"), lambda)[0]
	split := trainModels(t, openProblem(t, data, 1, "epochs", "3", core.TestFractionSetting, "0.25"), lambda)[0]
	test, measured := split.Metrics[core.TestLossMetric]
	_, always := full.Metrics[core.TestLossMetric]
	if !measured || always || split.TrainingLoss != full.TrainingLoss || test == split.ValidationLoss ||
		math.Abs(0.75*split.ValidationLoss+0.25*test-full.ValidationLoss) > 1e-6 {
		t.Errorf("got %+v with a test set, and %+v without", split, full)
	}
}

func TestOpenRejectsInvalidOptions(t *testing.T) {
	for _, c := range []struct {
		names, key, value string
		sentinel          error
		values            []string
	}{
		{"l3", "epochs", "1", softmax.ErrUnknownRegularizer, []string{`"l3"`}},
		{"l2,l2", "epochs", "1", softmax.ErrDuplicateRegularizer, []string{`"l2"`}},
		{"l2@3", "epochs", "1", nil, []string{"l2", `"3"`}},
		{"dropout@1", "epochs", "1", nil, []string{"dropout", `"1"`}},
		{"dropout", "dropout.p", "NaN", nil, []string{"dropout.p", `"NaN"`}},
		{"l2", "epochs", "2.5", nil, []string{"epochs", `"2.5"`}},
		{"l2", "epoch", "2", nil, []string{`"epoch"`}},
		{"l2", "l2.range", "0:1:log", nil, []string{"l2.range"}},
		{"l2", "l2.range", "2:1", nil, []string{"l2.range"}},
		{"l2", "l2.range", "-1:1", nil, []string{"l2.range", "negative"}},
		{"l2", "l2.range", "1", nil, []string{"l2.range", "MIN:MAX"}},
		{"l2", "test_share", "1", nil, []string{"test_share", `"1"`}},
		{"l2", "test_share", "0.05", nil, []string{"test_share", "0.05", "10"}},
		{"l2", "range_floor", "0", nil, []string{"range_floor", `"0"`}},
		{"l2_quarter@1.5", "epochs", "1", nil, []string{"l2_quarter", `"1.5"`}},
	} {
		opts := core.Options{Regularizers: strings.Split(c.names, ","), Settings: map[string]string{c.key: c.value}}
		_, err := softmax.Open(generateData(10, 2, 2, 1), opts)
		assertUsageError(t, err, c.sentinel, c.values...)
	}
}

func TestCheckpointEqualsShorterTraining(t *testing.T) {
	data, lambda := generateData(256, 9, 3, 0.5), []float64{0.1, 1, 0.05, 0.5}
	problem := openProblem(t, data, 0, "epochs", "16", "averaged_epochs", "4")
	got, err := problem.(core.Checkpointer).Checkpoints(t.Context(), [][]float64{{0, 9, 0, 0}, lambda}, 3)
	if err != nil {
		t.Fatal(err)
	}
	expected := slices.Concat(trainModels(t, problem, lambda),
		trainModels(t, openProblem(t, data, 0, "epochs", "8", "averaged_epochs", "2"), lambda),
		trainModels(t, openProblem(t, data, 0, "epochs", "4", "averaged_epochs", "1"), lambda))
	if diff := cmp.Diff(expected, got[1]); diff != "" {
		t.Error(diff)
	}
}

func TestFitMatchesObservation(t *testing.T) {
	data, lambda := generateData(200, 6, 3, 0.7), []float64{0.1, 1, 0.05, 0.5}
	for i := range data.Training.Len() {
		data.Training.Row(i)[2] = 0
	}
	problem := openProblem(t, data, 0)
	classifier, err := problem.(*softmax.Trainer).Fit(t.Context(), lambda, 0)
	if err != nil {
		t.Fatal(err)
	}
	flat := slices.Concat(append(classifier.Weights, classifier.Bias)...)
	got := (reference{data.Validation, 3}).computeTerms(flat, 0)[0]
	expected := trainModels(t, problem, lambda)[0].ValidationLoss
	if math.Abs(got-expected) > 1e-6 {
		t.Errorf("the classifier's loss is %g, but %g was observed", got, expected)
	}
}

// With one step in an epoch, the average over the last epoch is the last iterate.
func TestZeroAveragingReturnsLastIterate(t *testing.T) {
	data, lambda := generateData(128, 9, 3, 0.5), []float64{0.1, 1, 0.05, 0.5}
	last := trainModels(t, openProblem(t, data, 0, "epochs", "9", "averaged_epochs", "0"), lambda)
	expected := trainModels(t, openProblem(t, data, 0, "epochs", "9", "averaged_epochs", "1"), lambda)
	if diff := cmp.Diff(expected, last); diff != "" {
		t.Error(diff)
	}
}

func TestCancellationInterruptsNoisePasses(t *testing.T) {
	for _, solver := range []string{softmax.Exact, softmax.AdaGrad} {
		settings := map[string]string{softmax.SolverSetting: solver, "noise_passes": "1000000"}
		opts := core.Options{Regularizers: []string{"dropout"}, Settings: settings}
		trainer, err := softmax.NewTrainer(generateData(128, 40, 3, 1), opts)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		deadline, _ := ctx.Deadline()
		_, err = trainer.Train(ctx, [][]float64{{0.5}})
		cancel()
		if delay := time.Since(deadline); !errors.Is(err, context.DeadlineExceeded) || delay > time.Second {
			t.Errorf("%s: got %v, %v after the deadline", solver, err, delay)
		}
	}
}

// BenchmarkShapes trains 32 models for 5 epochs on dense synthetic data, in shapes that the
// kernels were not tuned for. It reports the time per weight and example, which is constant if
// the time is linear in the problem size.
func BenchmarkShapes(b *testing.B) {
	const models, epochs = 32, 5
	for _, s := range []struct{ examples, features, classes int }{
		{200, 7, 2}, {200, 4096, 2}, {200, 7, 100}, {200, 4096, 100}, {6000, 300, 10}, {600_000, 7, 2}, {600_000, 50, 3},
	} {
		b.Run(fmt.Sprintf("examples=%d/features=%d/classes=%d", s.examples, s.features, s.classes), func(b *testing.B) {
			problem := openProblem(b, generateData(s.examples, s.features, s.classes, 1), 0,
				"epochs", fmt.Sprint(epochs), "averaged_epochs", "1", "noise_passes", "1")
			elapsed := cputime.MeasureLoop(b, func() {
				trainModels(b, problem, slices.Repeat([][]float64{{0.2, 1, 0.01, 0.3}}, models)...)
			})
			visits := float64(models * epochs * s.examples * s.features * s.classes)
			b.ReportMetric(float64(elapsed.Nanoseconds())/visits, "ns/visit")
		})
	}
}
