package softmax_test

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/regularizers"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// builtIn is initialised before any test registers more regularizers.
var builtIn = softmax.ListRegularizers()

// The regularizers that have a closed form are registered again without it, like user-defined ones.
func init() {
	for _, r := range softmax.ListRegularizers() {
		if slices.Contains([]string{"l1", "l2", "label_smoothing"}, r.Name) {
			r.Name, r.Proximal, r.UniformLoss = "plain_"+r.Name, softmax.Norms{}, false
			softmax.Register(r)
		}
	}
	// Its Hessian is as ill-conditioned as that of the loss, and is not diagonal.
	softmax.Register(softmax.Regularizer{
		Name:  "squared_logits",
		Range: core.Range{Max: 1},
		Term:  func(m *softmax.Model) fused.Node { return fused.RowMean(fused.Square(m.Logits())) },
	})
	// It depends on a common shift of the logits, to which the loss is invariant.
	softmax.Register(softmax.Regularizer{
		Name:  "squared_log_sum",
		Range: core.Range{Max: 1},
		Term:  func(m *softmax.Model) fused.Node { return fused.RowMean(fused.Square(fused.LogSumExp(m.Logits()))) },
	})
}

func newExactOptions(names ...string) core.Options {
	return core.Options{Regularizers: names, Settings: map[string]string{softmax.SolverSetting: softmax.Exact}}
}

func openExact(t *testing.T, data softmax.Data, names ...string) *softmax.Trainer {
	t.Helper()
	trainer, err := softmax.NewTrainer(data, newExactOptions(names...))
	if err != nil {
		t.Fatal(err)
	}
	return trainer
}

func fitExact(t *testing.T, trainer *softmax.Trainer, lambda ...float64) softmax.Classifier {
	t.Helper()
	model, err := trainer.Fit(t.Context(), lambda, 0)
	if err != nil || model.Unconverged {
		t.Fatalf("λ = %v: unconverged %v, error %v", lambda, model.Unconverged, err)
	}
	return model
}

// convertToRegression replaces the labels by regression targets.
func convertToRegression(data softmax.Data) softmax.Data {
	for _, e := range []*softmax.Examples{&data.Training, &data.Validation} {
		for _, label := range e.Labels {
			e.Targets = append(e.Targets, 1000+float64(label))
		}
		e.Labels = nil
	}
	data.Classes = 0
	return data
}

// correlateColumns makes every column almost equal to a common factor that is independent of the label.
func correlateColumns(data softmax.Data) softmax.Data {
	random := core.Stream(2, "common factor")
	for _, e := range []softmax.Examples{data.Training, data.Validation} {
		for row := range slices.Chunk(e.Features, e.Width) {
			common := float32(random.NormFloat64())
			for j := range row {
				row[j] = common + row[j]/50
			}
		}
	}
	return data
}

func TestClosedFormsMatchExpressions(t *testing.T) {
	all, lambda := []string{"l1", "l2", "label_smoothing"}, []float64{2, 0.3, 0.05}
	for name, data := range map[string]softmax.Data{
		"two classes":   generateData(150, 12, 2, 0.3),
		"three classes": generateData(150, 12, 3, 0.3),
		"regression":    convertToRegression(generateData(150, 12, 3, 0.3)),
	} {
		count := len(all)
		if data.Classes == 0 {
			count--
		}
		var plain []string
		for _, name := range all[:count] {
			plain = append(plain, "plain_"+name)
		}
		closed, general := openExact(t, data, all[:count]...), openExact(t, data, plain...)
		expected, got := trainModels(t, closed, lambda[:count])[0], trainModels(t, general, lambda[:count])[0]
		if math.Abs(got.ValidationLoss-expected.ValidationLoss) > 2e-5 ||
			!floats.EqualApprox(got.Features, expected.Features, 1e-4) {
			t.Errorf("%s: the expressions give %+v, and the closed forms %+v", name, got, expected)
		}
		expectedWeights := slices.Concat(fitExact(t, closed, lambda[:count]...).Weights...)
		gotWeights := slices.Concat(fitExact(t, general, lambda[:count]...).Weights...)
		sameZeros := slices.EqualFunc(gotWeights, expectedWeights, func(a, b float64) bool {
			return (a == 0) == (b == 0)
		})
		if !sameZeros || !slices.Contains(expectedWeights, 0) {
			t.Errorf("%s: the expressions give %.3g, and the closed forms %.3g", name, gotWeights, expectedWeights)
		}
	}
}

// Under each λ, the model of that λ has a lower objective than the models of all other λ.
func TestEveryRegularizerConvergesOnCorrelatedColumns(t *testing.T) {
	names := strings.Fields("l1 plain_l1 label_smoothing dropout group_lasso confidence input_noise l2_quarter " +
		"squared_logits squared_log_sum")
	data := correlateColumns(generateData(140, 10, 3, 0.8))
	for _, r := range softmax.ListRegularizers() {
		if !slices.Contains(names, r.Name) {
			continue
		}
		lambdas := [][]float64{{0.001, r.Range.Max / 1000}, {0.001, r.Range.Max / 900}, {0.001, r.Range.Max / 3}}
		observations := trainModels(t, openExact(t, data, "l2", r.Name), lambdas...)
		for i, lambda := range lambdas {
			objective := func(o core.Observation) float64 { return o.TrainingLoss + floats.Dot(lambda, o.Features) }
			if observations[i].Metrics[softmax.Unconverged] != 0 {
				t.Errorf("%s at %v has not converged", r.Name, lambda)
			}
			for _, other := range observations {
				if gap := objective(observations[i]) - objective(other); gap > 1e-6 {
					t.Errorf("%s at %v: the objective exceeds the optimum by %g", r.Name, lambda, gap)
				}
			}
		}
	}
}

func TestExactSolverMinimizesShiftSensitiveTerm(t *testing.T) {
	trainer := openExact(t, generateData(60, 4, 3, 0.8), "l1", "squared_log_sum")
	if got := trainModels(t, trainer, []float64{1000, 0.01})[0]; got.Features[0] != 0 || got.Features[1] > 1e-6 {
		t.Errorf("without weights, the biases can make the term 0: got %+v", got)
	}
}

func TestGroupLassoZeroesWholeFeatures(t *testing.T) {
	const lambda = 6
	data := generateData(200, 20, 3, 0.3)
	model := fitExact(t, openExact(t, data, "group_lasso"), lambda)
	r := reference{Examples: data.Training, classes: data.Classes}
	flat := slices.Concat(append(model.Weights, model.Bias)...)
	off := 0
	for j, weights := range model.Weights {
		// gradient is that of the summed loss, which the penalty's must cancel.
		gradient := make([]float64, data.Classes)
		for i, label := range r.Labels {
			for class, logProbability := range r.computeLogProbabilities(flat, i, 1<<r.Width-1, 1) {
				gradient[class] += math.Exp(logProbability) * float64(r.Row(i)[j])
			}
			gradient[label] -= float64(r.Row(i)[j])
		}
		allowed := 0.01
		if norm := floats.Norm(weights, 2); norm > 0 {
			floats.AddScaled(gradient, lambda/norm, weights)
		} else {
			allowed += lambda
			off++
		}
		if floats.Norm(gradient, 2) > allowed {
			t.Errorf("feature %d has the weights %.3g and the gradient %.3g", j, weights, gradient)
		}
	}
	if off == 0 || off == r.Width {
		t.Errorf("%d of %d features are off", off, r.Width)
	}
}

func TestRegressionPredictsInTargetUnits(t *testing.T) {
	data := convertToRegression(generateData(80, 5, 3, 0.8))
	trainer, err := softmax.NewTrainer(data, core.Options{Regularizers: []string{"l2"}})
	if err != nil {
		t.Fatal(err)
	}
	model := fitExact(t, trainer, 1)
	var squares float64
	for i, target := range data.Validation.Targets {
		residual := model.Bias[0] - target
		for j, x := range data.Validation.Row(i) {
			residual += float64(x) * model.Weights[j][0]
		}
		squares += residual * residual / float64(data.Validation.Len())
	}
	if got := trainModels(t, trainer, []float64{1})[0].ValidationLoss; math.Abs(got-squares) > 1e-9 {
		t.Errorf("the validation loss is %g, and the model's mean squared error %g", got, squares)
	}
}

func TestConcurrentSolvesAgree(t *testing.T) {
	trainer := openExact(t, generateData(100, 6, 3, 0.5), regularizers.Paper...)
	lambda := []float64{0.5, 0.5, 0.01, 0.1}
	expected := trainModels(t, trainer, lambda)[0].ValidationLoss
	var group sync.WaitGroup
	for _, other := range []float64{0.01, 1, 100} {
		group.Go(func() {
			got, err := trainer.Train(t.Context(), [][]float64{{other, other, 0, 0}, lambda})
			if err != nil || math.Abs(got[1].ValidationLoss-expected) > 1e-5 {
				t.Errorf("after λ = %g: %+v, %v; expected a loss of %g", other, got, err, expected)
			}
		})
	}
	group.Wait()
}

func TestSeparableDataReportsUnconverged(t *testing.T) {
	separable := generateData(10, 30, 2, 1)
	if got := trainModels(t, openExact(t, separable, "l2"), []float64{0})[0]; got.Metrics[softmax.Unconverged] != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestOpenRejectsInvalidSolverOptions(t *testing.T) {
	classes, numbers := generateData(20, 3, 2, 1), convertToRegression(generateData(20, 3, 2, 1))
	for _, c := range []struct {
		data             softmax.Data
		name, key, value string
		sentinel         error
		subject          string
	}{
		{
			data: classes, name: "quantization", key: "solver", value: "exact",
			sentinel: softmax.ErrNeedsAdaGrad, subject: "quantization",
		},
		{data: classes, name: "l2", key: "epochs", value: "5", sentinel: softmax.ErrNeedsAdaGrad, subject: "epochs"},
		{data: classes, name: "l2", key: "solver", value: "newton", subject: `"newton"`},
		{
			data: numbers, name: "l2", key: "solver", value: "adagrad",
			sentinel: softmax.ErrNeedsClasses, subject: "AdaGrad",
		},
		{
			data: numbers, name: "dropout", key: "solver", value: "exact",
			sentinel: softmax.ErrNeedsClasses, subject: "dropout",
		},
		{
			data: numbers, name: "label_smoothing", key: "solver", value: "exact",
			sentinel: softmax.ErrNeedsClasses, subject: "label_smoothing",
		},
	} {
		opts := newExactOptions(c.name)
		opts.Settings[c.key] = c.value
		_, err := softmax.Open(c.data, opts)
		assertUsageError(t, err, c.sentinel, c.subject)
	}
}

func TestSolverSettingIsRecordedOnlyIfSet(t *testing.T) {
	data := generateData(20, 3, 2, 1)
	if settings := openProblem(t, data, 0).Describe().Settings; settings[softmax.SolverSetting] != "" {
		t.Errorf("the default settings are %v", settings)
	}
	settings := openExact(t, data, "l2").Describe().Settings
	if settings["solver"] != "exact" || settings["epochs"] != "" {
		t.Errorf("the exact solver's settings are %v", settings)
	}
}
