package core_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
)

func TestLearnLinRegOnTheAuthorsVectors(t *testing.T) {
	for _, c := range []struct {
		models []core.Observation
		ratios []float64 // λ/α
	}{
		{[]core.Observation{newModel(1, 0, 1)}, []float64{1}},
		{[]core.Observation{newModel(1.1, 0, 1, 1), newModel(2, 0, 0, 2)}, []float64{0.1, 1}},
		{[]core.Observation{newModel(1, 0.9, 1), newModel(0.9, 0.8, 1)}, []float64{0.1}},
	} {
		bound := mustLearn(t, c.models, core.LearnOptions{})
		floats.Scale(1/bound.Alpha, bound.Lambda)
		if !floats.EqualApprox(bound.Lambda, c.ratios, 1e-12) {
			t.Errorf("%v: λ/α = %v, expected %v", c.models, bound.Lambda, c.ratios)
		}
	}
}

func TestLearnLinRegAgreesWithHiGHS(t *testing.T) {
	dir := filepath.Join("testdata", "lp-cases")
	text, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	var solutions map[string]struct {
		Loss  float64 `json:"selected_validation_loss"`
		Slack float64 `json:"total_slack"`
	}
	if err := errors.Join(err, json.Unmarshal(text, &solutions)); err != nil || len(solutions) == 0 {
		t.Fatalf("read %d answers: %v", len(solutions), err)
	}
	for name, expected := range solutions {
		t.Run(name, func(t *testing.T) {
			models := readModels(t, filepath.Join(dir, name))
			bound := mustLearn(t, models, core.LearnOptions{})
			loss := models[bound.Selected].ValidationLoss
			if loss != expected.Loss || !isNear(bound.TotalSlack, expected.Slack, 1e-6*math.Abs(expected.Slack)+1e-10) {
				t.Errorf("got loss %g and slack %g, expected %+v", loss, bound.TotalSlack, expected)
			}
		})
	}
}

func readModels(t *testing.T, path string) []core.Observation {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var models []core.Observation
	for _, record := range records[1:] {
		values := make([]float64, len(record))
		for j := range record {
			if values[j], err = strconv.ParseFloat(record[j], 64); err != nil {
				t.Fatal(err)
			}
		}
		models = append(models, newModel(values[0], values[1], values[2:]...))
	}
	return models
}

func TestLearnLinRegRejectsInvalidInput(t *testing.T) {
	one, inf := []core.Observation{newModel(1, 0.5, 1)}, math.Inf(1)
	for _, c := range []struct {
		models   []core.Observation
		bounds   []core.Range
		expected string
	}{
		{nil, nil, "no model"},
		{[]core.Observation{newModel(inf, 0, 1)}, nil, "no model"},
		{append(one, newModel(2, 1, 1, 1)), nil, "model 1 has 2 features"},
		{one, []core.Range{{}, {}}, "2 bounds for 1 features"},
		{one, []core.Range{{Min: 2, Max: 1}}, "leave no value"},
		{one, []core.Range{{Min: inf, Max: inf}}, "leave no value"},
		{one, []core.Range{{Min: math.NaN(), Max: 1}}, "leave no value"},
		{one, []core.Range{{Min: -9, Max: -1}}, core.ErrInfeasible.Error()},
	} {
		_, err := core.LearnLinReg(c.models, core.LearnOptions{Bounds: c.bounds})
		if err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%v within %v: got error %v, expected %q", c.models, c.bounds, err, c.expected)
		}
	}
}

func TestOverflowIsNotInfeasibility(t *testing.T) {
	models := []core.Observation{newModel(1e308, 1, 1e308), newModel(1.5e308, 2, 1.1e308)}
	if bound, err := core.LearnLinReg(models, core.LearnOptions{}); err == nil || errors.Is(err, core.ErrInfeasible) {
		t.Errorf("got %+v and error %v, expected a numerical failure", bound, err)
	}
}

func TestDivergedModelsAreIgnored(t *testing.T) {
	models := sampleModels(core.Stream(1), 9, 2)
	expected := mustLearn(t, models, core.LearnOptions{})
	mixed := slices.Concat([]core.Observation{newModel(math.NaN(), 0), newModel(0, 0, 1, math.Inf(1))}, models)
	got, err := core.LearnLinReg(mixed, core.LearnOptions{})
	if err != nil || !slices.Equal(got.Lambda, expected.Lambda) || got.Selected != expected.Selected+2 || got.TotalSlack != expected.TotalSlack {
		t.Fatalf("got %+v and error %v, expected %+v with Selected increased by 2", got, err, expected)
	}
	if measures := got.Measure(mixed); !math.IsNaN(measures[0].Slack) || !slices.Equal(measures[2:], expected.Measure(models)) {
		t.Errorf("diverged models changed the measures: %v", measures)
	}
}

func TestAlphaFloorExcludesZeroBound(t *testing.T) {
	models := []core.Observation{newModel(1, 0, 2), newModel(2, 0, 3)}
	if got := mustLearn(t, models, core.LearnOptions{NoAlphaFloor: true}); got.Alpha != 0 || got.Lambda[0] != 0 {
		t.Errorf("without the floor, got %+v, expected α = λ = 0", got)
	}
	if got := mustLearn(t, models, core.LearnOptions{}); got.Alpha != 0.01 || !isNear(got.Lambda[0], 0.02/3, 1e-15) {
		t.Errorf("with the floor, got %+v, expected α = 0.01 and λ = 0.02/3", got)
	}
}

func TestRoundingErrorInConstantFeatureIsIgnored(t *testing.T) {
	models := []core.Observation{newModel(1, 0.9, 0.3), newModel(2, 0.1, math.Nextafter(0.3, 1))}
	if got := mustLearn(t, models, core.LearnOptions{}); got.Selected != 1 {
		t.Errorf("got %+v, expected the model with the least training loss", got)
	}
}

func TestLearnLinRegSkipsInfeasibleCandidates(t *testing.T) {
	models := makeModelsWithInfeasibleBest(40, 2)
	checkExact(t, models, core.LearnOptions{})
	if selected := mustLearn(t, models, core.LearnOptions{}).Selected; selected < 20 {
		t.Errorf("selected model %d, so the case no longer skips infeasible models", selected)
	}
}
