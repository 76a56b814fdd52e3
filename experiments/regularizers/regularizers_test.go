package regularizers

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
)

func TestConformance(t *testing.T) {
	names := []string{"dropout@0.1", "dropout@0.8"}
	for _, r := range softmax.ListRegularizers() {
		names = append(names, r.Name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if err := softmax.Check(name); err != nil && !errors.Is(err, softmax.ErrNeedsHidden) {
				t.Error(err)
			}
			if err := softmax.CheckHidden(name); err != nil {
				t.Error("with a hidden layer:", err)
			}
		})
	}
}

// Every op has one layout for a single model and one for a population.
func TestSingleModelMatchesPopulationBitwise(t *testing.T) {
	s := newSample(150)
	for _, r := range softmax.ListRegularizers() {
		for _, hidden := range []int{0, hiddenUnits} {
			settings := map[string]string{"epochs": "2", "batch": "70", "noise_passes": "1"}
			settings[core.HiddenSetting] = fmt.Sprint(hidden)
			if r.File {
				settings[r.Name+".file"] = writeRegularizerFile(t, r.Name, hidden > 0)
			}
			trainer, err := s.newTrainer(r.Name, settings)
			if hidden == 0 && errors.Is(err, softmax.ErrNeedsHidden) {
				continue
			} else if err != nil {
				t.Fatal(err)
			}
			lambdas := [][]float64{{0.1}, {0.2}, {0.3}, {0.4}, {0.5}}
			population, populationErr := trainer.Train(t.Context(), lambdas)
			single, singleErr := trainer.Train(t.Context(), lambdas[3:4])
			if err := errors.Join(populationErr, singleErr); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(population[3], single[0]); diff != "" {
				t.Errorf("%s with %d hidden units: %s", r.Name, hidden, diff)
			}
		}
	}
}
