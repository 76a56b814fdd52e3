package coins_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/coins"
)

var asymmetricRegularizers = []string{"logit_beta_heads", "logit_beta_tails"}

func open(t *testing.T, seed uint64, settings map[string]string, regularizers ...string) core.Problem {
	t.Helper()
	problem, err := coins.Experiment().Open(core.Options{Seed: seed, Regularizers: regularizers, Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	return problem
}

func mustTrain(t *testing.T, problem core.Problem, lambdas ...[]float64) []core.Observation {
	t.Helper()
	models, err := problem.Train(t.Context(), lambdas)
	if err != nil {
		t.Fatal(err)
	}
	return models
}

func mustLearn(t *testing.T, models []core.Observation) core.Bound {
	t.Helper()
	bound, err := core.LearnLinReg(models, core.LearnOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return bound
}

// After one flip under a uniform prior, the next flip is the same with
// probability 2/3.
func TestLossesMatchTheirLimitForManyCoins(t *testing.T) {
	problem := open(t, 0, nil, "logit_beta")
	for _, lambda := range []float64{0.1, 1, 10} {
		same, other := -math.Log((1+lambda)/(1+2*lambda)), -math.Log(lambda/(1+2*lambda))
		got := mustTrain(t, problem, []float64{lambda})[0]
		standardError := (other - same) / math.Sqrt(18*1e5)
		if math.Abs(got.ValidationLoss-(2*same+other)/3) > 4*standardError ||
			math.Abs(got.TrainingLoss-same) > 1e-14 || math.Abs(got.Features[0]-same-other) > 1e-14 {
			t.Errorf("λ = %g: got %+v, expected losses of %g and %g a flip", lambda, got, same, other)
		}
	}
}

func TestLogitBetaIsPerfect(t *testing.T) {
	for seed := range uint64(3) {
		problem := open(t, seed, nil, coins.Experiment().Regularizers...)
		grid := problem.Describe().Regularizers[0].GridRange().Grid(50)
		models := mustTrain(t, problem, slices.Collect(slices.Chunk(grid, 1))...)
		bound := mustLearn(t, models)
		if math.Abs(bound.Lambda[0]-1) > 0.03 {
			t.Errorf("seed %d: learned λ = %g, expected 1", seed, bound.Lambda[0])
		}
		for i, m := range bound.Measure(models) {
			if math.Abs(m.Slack) > 1e-12 || m.AdjustedSlack > 0 {
				t.Errorf("seed %d, λ = %g: got %+v, expected no slack", seed, grid[i], m)
			}
		}
	}
}

func TestTwoCloseModelsAreEnough(t *testing.T) {
	problem := open(t, 0, nil, "logit_beta")
	expected := mustLearn(t, mustTrain(t, problem, []float64{0.1}, []float64{100})).Lambda[0]
	if got := mustLearn(t, mustTrain(t, problem, []float64{92.6}, []float64{92.6005})).Lambda[0]; math.Abs(got-expected) > 1e-5 {
		t.Errorf("learned λ = %g, expected %g", got, expected)
	}
}

func TestCorollary1RecoversAnAsymmetricPrior(t *testing.T) {
	for _, flips := range []string{"1", "5"} {
		problem := open(t, 0, map[string]string{"flips": flips, "prior_heads": "2", "prior_tails": "5"}, asymmetricRegularizers...)
		got := mustLearn(t, mustTrain(t, problem, []float64{0.3, 9}, []float64{4, 0.5}, []float64{20, 30})).Lambda
		if math.Abs(got[0]-2) > 0.1 || math.Abs(got[1]-5) > 0.25 {
			t.Errorf("with %s flips, learned λ = %v, expected [2 5]", flips, got)
		}
	}
}

func TestEachModelMinimisesItsOwnObjective(t *testing.T) {
	problem := open(t, 0, map[string]string{"coins": "500", "flips": "7"}, "logit_beta_tails", "logit_beta")
	lambdas := [][]float64{{1, 2}, {1.01, 2}, {0.99, 2}, {1, 2.01}, {1, 1.99}}
	models, own := mustTrain(t, problem, lambdas...), core.Bound{Lambda: lambdas[0]}
	for i, other := range models[1:] {
		if own.Objective(other) <= own.Objective(models[0]) {
			t.Errorf("the model for λ = %v does better at λ = %v", lambdas[i+1], lambdas[0])
		}
	}
}

func TestNoRegularizationDiverges(t *testing.T) {
	if got := mustTrain(t, open(t, 0, map[string]string{"coins": "9"}, "logit_beta"), []float64{0})[0]; got.Finite() {
		t.Errorf("got %+v, expected an infinite test loss", got)
	}
}

func TestProbeAndDescriptionFollowTheOptions(t *testing.T) {
	settings := map[string]string{"coins": "1e3", "prior_tails": "2.50"}
	probe := func(seed uint64) []float64 {
		values, err := open(t, seed, settings, asymmetricRegularizers...).Probe(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return values
	}
	if first, again, other := probe(1), probe(1), probe(2); !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("seeds 1, 1 and 2 gave %v, %v and %v", first, again, other)
	}
	expected := map[string]string{"coins": "1000", "flips": "1", "prior_heads": "1", "prior_tails": "2.5"}
	if got := open(t, 0, settings, asymmetricRegularizers...).Describe().Settings; !maps.Equal(got, expected) {
		t.Errorf("got settings %v, expected %v", got, expected)
	}
}

func TestOpenRejectsInvalidOptions(t *testing.T) {
	for expected, opts := range map[string]core.Options{
		`no regularizer "l2"`:      {Regularizers: []string{"l2"}},
		"given twice":              {Regularizers: []string{"logit_beta", "logit_beta"}},
		"no features or labels":    {Features: "x.npy"},
		`unknown setting "epochs"`: {Settings: map[string]string{"epochs": "1"}},
		"a whole number from 1":    {Settings: map[string]string{"flips": "1.5"}},
		"to 100000000":             {Settings: map[string]string{"coins": "1e12"}},
		"a number from 0.1":        {Settings: map[string]string{"prior_heads": "NaN"}},
	} {
		if _, err := coins.Experiment().Open(opts); !errors.Is(err, core.ErrUsage) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%+v: got error %v, expected a usage error with %q", opts, err, expected)
		}
	}
}

func TestTrainStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	problem := open(t, 0, map[string]string{"coins": "9"}, "logit_beta")
	if _, err := problem.Train(ctx, [][]float64{{1}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, expected cancellation", err)
	}
}

func TestARangeNarrowsBothSpacesAndIsRecordedOnlyWhenGiven(t *testing.T) {
	narrow := open(t, 0, map[string]string{"logit_beta.range": "0.1:10:log"}, "logit_beta").Describe()
	got := narrow.Regularizers[0]
	if got.Full != (core.Range{Min: 0.1, Max: 10}) || got.Informed != (core.Range{Min: 0.1, Max: 10, Log: true}) {
		t.Errorf("the ranges are %+v", got)
	}
	if plain := open(t, 0, nil, "logit_beta").Describe(); len(narrow.Settings) != len(plain.Settings)+1 {
		t.Errorf("the settings are %v with a range, and %v without", narrow.Settings, plain.Settings)
	}
}
