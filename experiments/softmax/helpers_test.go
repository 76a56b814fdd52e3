package softmax_test

import (
	"errors"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/regularizers"
	"example.org/tunereg/experiments/softmax"
)

// generateData returns non-negative features, of which the fraction density is nonzero. Each
// feature is correlated with one class.
func generateData(examples, width, classes int, density float64) softmax.Data {
	random := core.Stream(1, "synthetic data")
	sample := func(n int) softmax.Examples {
		e := softmax.Examples{Width: width, Features: make([]float32, n*width), Labels: make([]int, n)}
		for i := range n {
			e.Labels[i] = i % classes
			for j := range width {
				if random.Float64() < density {
					e.Row(i)[j] = random.Float32()
					if j%classes == e.Labels[i] {
						e.Row(i)[j] *= 2
					}
				}
			}
		}
		return e
	}
	return softmax.Data{Classes: classes, Training: sample(examples), Validation: sample(min(examples, 10_000))}
}

// openProblem returns a problem with the paper's regularizers. settings alternates keys and values.
func openProblem(tb testing.TB, data softmax.Data, seed uint64, settings ...string) core.Problem {
	tb.Helper()
	opts := core.Options{Seed: seed, Regularizers: regularizers.Paper, Settings: map[string]string{}}
	for i := 0; i < len(settings); i += 2 {
		opts.Settings[settings[i]] = settings[i+1]
	}
	problem, err := softmax.Open(data, opts)
	if err != nil {
		tb.Fatal(err)
	}
	return problem
}

func trainModels(tb testing.TB, problem core.Problem, lambdas ...[]float64) []core.Observation {
	tb.Helper()
	observations, err := problem.Train(tb.Context(), lambdas)
	if err != nil {
		tb.Fatal(err)
	}
	return observations
}

// assertUsageError checks that err matches core.ErrUsage and, unless it is nil, sentinel,
// and that its message contains each of values.
func assertUsageError(t *testing.T, err, sentinel error, values ...string) {
	t.Helper()
	if !errors.Is(err, core.ErrUsage) || sentinel != nil && !errors.Is(err, sentinel) {
		t.Errorf("got %v, expected a usage error that matches %v and contains %q", err, sentinel, values)
		return
	}
	for _, value := range values {
		if !strings.Contains(err.Error(), value) {
			t.Errorf("error %q does not contain %q", err, value)
		}
	}
}
