package external

import (
	"math"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/internal/toy"
	"example.org/tunereg/internal/trainercheck"
	"example.org/tunereg/internal/tunertest"
)

func TestWarningsIdentifyTheError(t *testing.T) {
	trainer := &Trainer{Params: []Param{{Name: "l2", Range: core.Range{Min: 0.01, Max: 100, Log: true}}}}
	for expected, corrupt := range map[string]func(o *core.Observation, lambda float64){
		"":                    func(*core.Observation, float64) {},
		"times too large":     func(o *core.Observation, _ float64) { o.Features[0] *= 500 },
		"times too small":     func(o *core.Observation, _ float64) { o.Features[0] /= 500 },
		"include the penalty": func(o *core.Observation, l float64) { o.TrainingLoss += l * o.Features[0] },
		"l2 is negative":      func(o *core.Observation, _ float64) { o.Features[0]-- },
		"looks like an accuracy": func(o *core.Observation, _ float64) {
			o.ValidationLoss = math.Round(143-20*o.ValidationLoss) / 143
		},
		`"l1" has no parameter`: func(o *core.Observation, _ float64) {
			*o = newObservation(trainer.Params, o.ValidationLoss, o.TrainingLoss, map[string]float64{"l2": o.Features[0], "l1": 1})
		},
	} {
		train := func(lambda []float64) core.Observation {
			model := toy.Shrinker{Ideal: []float64{2}}.Train(lambda)
			model.ValidationLoss += 0.1
			model.TrainingLoss += 0.1
			corrupt(&model, lambda[0])
			return model
		}
		for _, tuner := range []core.Tuner{core.TuneReg{Box: true}, plus.Tuner{}} {
			search := tuner.Start(core.Space{trainer.Params[0].Range}, 0)
			warnings := trainer.ListWarnings(tunertest.Run(t, search, trainercheck.MinResults, train))
			if len(warnings) != min(len(expected), 1) || !strings.Contains(strings.Join(warnings, ""), expected) {
				t.Errorf("%s: got %q, expected %q", tuner.Name(), warnings, expected)
			}
		}
	}
}

func TestUnderfittingFromABlackBoxIsNotAFeatureError(t *testing.T) {
	space := core.Space{{Min: 0.01, Max: 100, Log: true}, {Min: 1, Max: 9, Integer: true}}
	trainer := &Trainer{Params: []Param{{Name: "l2", Range: space[0]}, {Name: "depth", Range: space[1]}}}
	for factor, expected := range map[float64]int{1: 0, 500: 1} {
		train := func(lambda []float64) core.Observation {
			model := toy.Shrinker{Ideal: []float64{2}}.Train(lambda[:1])
			underfit := 1 / lambda[1]
			features := map[string]float64{"l2": factor * model.Features[0]}
			return newObservation(trainer.Params, model.ValidationLoss+underfit, model.TrainingLoss+underfit, features)
		}
		history := tunertest.Run(t, plus.Tuner{}.Start(space, 0), 12, train)
		if warnings := trainer.ListWarnings(history); len(warnings) != expected {
			t.Errorf("with the feature times %g: %q", factor, warnings)
		}
	}
}

func TestBlackBoxNoticeRequiresAnotherFeature(t *testing.T) {
	trainer := &Trainer{Params: []Param{{Name: "l2"}, {Name: "rate"}}}
	for expectedCount, features := range []map[string]float64{nil, {"l2": 1}} {
		history := core.History{{Observation: newObservation(trainer.Params, 0.3, 0.1, features)}}
		if warnings := trainer.ListWarnings(history); len(warnings) != expectedCount {
			t.Errorf("features %v: got %q, expected %d warnings", features, warnings, expectedCount)
		}
	}
}
