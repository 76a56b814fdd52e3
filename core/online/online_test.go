package online_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/core/online"
)

func newObservation(validation, training float64, features ...float64) core.Observation {
	return core.Observation{ValidationLoss: validation, TrainingLoss: training, Features: features}
}

func computeNextLambda(t *testing.T, tuner *online.Tuner, model core.Observation) []float64 {
	t.Helper()
	lambda, err := tuner.Next(model)
	if err != nil {
		t.Fatal(err)
	}
	return lambda
}

func TestWarmUpLastsWhileValidationLossDecreases(t *testing.T) {
	var tuner online.Tuner
	for _, loss := range []float64{3, 2, 1} {
		if got := computeNextLambda(t, &tuner, newObservation(loss, 0.4, 1)); got[0] != 0 {
			t.Fatalf("λ = %v at a loss of %g", got, loss)
		}
	}
	if got := computeNextLambda(t, &tuner, newObservation(1.1, 0.1, 1)); !floats.EqualApprox(got, []float64{0.7}, 1e-12) {
		t.Errorf("λ = %v after the loss increased, expected 0.7", got)
	}
}

func TestZeroTrainingLossEndsWarmUp(t *testing.T) {
	var tuner online.Tuner
	if got := computeNextLambda(t, &tuner, newObservation(3, 0, 1)); got[0] == 0 {
		t.Error("λ stays 0")
	}
	// The ratio is meaningless for negative losses.
	if got := computeNextLambda(t, new(online.Tuner), newObservation(-1, -1.1, 1)); got[0] != 0 {
		t.Errorf("λ = %v for negative losses", got)
	}
}

func TestNextAdjustsLambda(t *testing.T) {
	withRate := newObservation(2, 0.8, 0, 0)
	withRate.Featureless = []int{1}
	tests := map[string]struct {
		model    core.Observation
		expected []float64
	}{
		"the features share the gap": {model: newObservation(1.2, 0.2, 1, 10), expected: []float64{0.35, 0.035}},
		"a new best":                 {model: newObservation(0.9, 0.7, 1, 1), expected: []float64{0.07, 0.07}},
		"a gap of 0":                 {model: newObservation(0.4, 0.4, 1, 1), expected: []float64{0, 0}},
		"a negative gap":             {model: newObservation(0.3, 0.4, 1, 1), expected: []float64{0, 0}},
		"negative losses":            {model: newObservation(-1, -2, 1, 1), expected: []float64{0.35, 0.35}},
		"a feature of 0":             {model: newObservation(1.2, 0.2, 0, 1), expected: []float64{2, 0.7}},
		"a negative feature":         {model: newObservation(1.2, 0.2, 1, -1), expected: []float64{0.7, 3}},
		"λ would overflow":           {model: newObservation(1.2, 0.2, 5e-324, 1), expected: []float64{2, 0.35}},
		"underfitting":               {model: newObservation(1.8, 0.8, 0.001, 1), expected: []float64{1.6, 0.35}},
		"no weight is left":          {model: newObservation(2, 2, 0, 0), expected: []float64{1.6, 2.4}},
		"a featureless coordinate":   {model: withRate, expected: []float64{1.6, 3}},
		"a NaN loss":                 {model: newObservation(math.NaN(), 0.2, 1, 1), expected: []float64{2, 3}},
		"an infinite feature":        {model: newObservation(1.2, 0.2, math.Inf(1), 1), expected: []float64{2, 3}},
	}
	for name, test := range tests {
		best := online.Losses{Validation: 1, Training: 0.5}
		tuner := online.Tuner{Lambda: []float64{2, 3}, Best: &best, Adjusting: true}
		if got := computeNextLambda(t, &tuner, test.model); !floats.EqualApprox(got, test.expected, 1e-12) {
			t.Errorf("%s: λ = %v, expected %v", name, got, test.expected)
		}
	}
}

func TestNextRejectsFeatureCountMismatch(t *testing.T) {
	var tuner online.Tuner
	computeNextLambda(t, &tuner, newObservation(1, 1, 1))
	if _, err := tuner.Next(newObservation(1, 1, 1, 1)); err == nil {
		t.Error("no error")
	}
}

func TestPenaltyIsInvariantToFeatureScale(t *testing.T) {
	random := core.Stream(1, "scales")
	var plain, scaled online.Tuner
	for range 200 {
		validation, training, feature := 1+random.Float64(), random.Float64(), random.Float64()
		expected := computeNextLambda(t, &plain, newObservation(validation, training, feature, feature))
		got := computeNextLambda(t, &scaled, newObservation(validation, training, 1e100*feature, 1e-100*feature))
		floats.Mul(got, []float64{1e100, 1e-100})
		if !floats.EqualApprox(got, expected, 1e-12) {
			t.Fatalf("λ = %v after scaling back, expected %v", got, expected)
		}
	}
}

// JSON holds only finite numbers, so this also verifies that the state stays finite.
func TestTunerResumesFromJSON(t *testing.T) {
	edgeCases := []float64{0, -1, 5e-324, math.MaxFloat64, -math.MaxFloat64, math.NaN(), math.Inf(1)}
	sample := func(random *rand.Rand) float64 {
		if random.IntN(4) == 0 {
			return edgeCases[random.IntN(len(edgeCases))]
		}
		return random.Float64()
	}
	for seed := range uint64(50) {
		random := core.Stream(seed, "odd numbers")
		var tuner online.Tuner
		for range 30 {
			saved, err := json.Marshal(tuner)
			if err != nil {
				t.Fatal(err)
			}
			var resumed online.Tuner
			if err := json.Unmarshal(saved, &resumed); err != nil {
				t.Fatal(err)
			}
			model := newObservation(sample(random), sample(random), sample(random), sample(random))
			expected := computeNextLambda(t, &tuner, model)
			if got := computeNextLambda(t, &resumed, model); !slices.Equal(got, expected) || slices.Min(got) < 0 {
				t.Fatalf("from %s, %+v gives λ = %v, expected %v", saved, model, got, expected)
			}
		}
	}
}

// Without the warm-up and the back-off, the rule fails on these cases.
func TestTunerApproachesBestFixedLambda(t *testing.T) {
	configs := map[string]dataConfig{
		"few examples":            noisy,
		"a weak signal":           {examples: 300, inputs: 20, explained: 0.1},
		"a harder validation set": {examples: 300, inputs: 20, explained: 0.3, extraNoise: 0.3},
	}
	const seeds, tolerance = 4, 1.04
	for name, r := range configs {
		var tuned, best float64
		for r.seed = range uint64(seeds) {
			model := newRegression(r)
			tuner := online.Tuner{Lambda: []float64{0}}
			for range epochs {
				model.trainEpoch(tuner.Lambda[0])
				computeNextLambda(t, &tuner,
					newObservation(model.loss(model.validation), model.loss(model.training), model.squaredNorm()))
			}
			tuned += model.loss(model.validation)

			minLoss := math.Inf(1)
			for _, lambda := range (core.Range{Min: 0.01, Max: 10, Log: true}).Grid(10) {
				minLoss = min(minLoss, trainWithFixedLambda(r, lambda))
			}
			best += minLoss
		}
		if math.IsNaN(tuned) || tuned > tolerance*best {
			t.Errorf("%s: the loss is %.3f times the best", name, tuned/best)
		}
	}
}

func TestDocsMatchExample(t *testing.T) {
	words := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(text)), " ")
	}
	_, rest, found := strings.Cut(words("../../docs/online.md"), "```go")
	loop, _, _ := strings.Cut(rest, "```")
	if !found || !strings.Contains(words("example_test.go"), loop) {
		t.Errorf("the loop in docs/online.md is not in example_test.go: %s", loop)
	}
}
