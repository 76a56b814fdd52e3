package store

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core"
)

// Setup IDs hash the JSON encoding, so any change to it would invalidate users' stores.
func TestSetupEncodingIsStable(t *testing.T) {
	experiment := core.Experiment{Name: "toy", Title: "Toy <1>", Groups: []string{"suite"}, Regularizers: []string{"a"}}
	options := core.Options{Seed: 7, Features: "x.npy", Settings: map[string]string{"epochs": "3"}}
	description := core.Description{
		Regularizers: []core.Regularizer{
			{Name: "a", Title: "A & λ", Full: core.Range{Max: 1e21}, Informed: core.Range{Min: 1e-7, Max: 10, Log: true}},
			{Name: "b", Informed: core.Range{Max: 1, Integer: true, Choices: "x,y"}},
		},
		Data:               map[string]string{"features": "abc"},
		Settings:           map[string]string{"epochs": "3", "batch": "8"},
		ValidationExamples: 100,
	}
	for expectedID, setup := range map[string]*Setup{
		"c0379b6dbecb": NewSetup(experiment, options, description, []float64{0.1, math.Inf(-1)}).WithRestarts(2),
		"9ce2557b3c0b": NewSetup(core.Experiment{}, core.Options{}, core.Description{}, nil),
	} {
		if setup.ID != expectedID {
			t.Errorf("setup ID = %s, expected %s", setup.ID, expectedID)
		}
		line, err := encodeLines(record{Setup: setup})
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := decodeLine(line)
		if diff := cmp.Diff(setup, decoded.Setup); err != nil || diff != "" {
			t.Errorf("round trip: %v (-encoded +decoded):\n%s", err, diff)
		}
	}
}
