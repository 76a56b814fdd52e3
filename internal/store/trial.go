package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"example.org/tunereg/core"
)

// A Number is a float64 whose JSON encoding represents NaN and the infinities as the strings "NaN",
// "+Inf" and "-Inf".
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	x := float64(n)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return json.Marshal(strconv.FormatFloat(x, 'g', -1, 64))
	}
	return strconv.AppendFloat(nil, x, 'g', -1, 64), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	*n = Number(x)
	return err
}

type trialRecord struct {
	Lambda []Number    `json:"lambda"`
	Origin core.Origin `json:"origin,omitempty"`
	observationRecord
	// Retry marks a step that replaces the run's failed trial with the same λ.
	Retry bool `json:"retry,omitempty"`
}

type observationRecord struct {
	ValidationLoss Number              `json:"validation_loss"`
	TrainingLoss   Number              `json:"training_loss"`
	Features       []Number            `json:"features"`
	Metrics        map[string]Number   `json:"metrics,omitempty"`
	Featureless    []int               `json:"featureless,omitempty"`
	Checkpoints    []observationRecord `json:"checkpoints,omitempty"`
	Failure        string              `json:"failure,omitempty"`
}

func encodeTrials(trials ...core.Trial) []trialRecord {
	records := make([]trialRecord, len(trials))
	for i, trial := range trials {
		records[i] = trialRecord{
			Lambda:            convertSlice[Number](trial.Lambda),
			Origin:            trial.Origin,
			observationRecord: encodeObservation(trial.Observation),
		}
	}
	return records
}

func encodeObservation(o core.Observation) observationRecord {
	r := observationRecord{
		ValidationLoss: Number(o.ValidationLoss),
		TrainingLoss:   Number(o.TrainingLoss),
		Features:       convertSlice[Number](o.Features),
		Metrics:        convertMap[Number](o.Metrics),
		Featureless:    o.Featureless,
		Failure:        o.Failure,
	}
	for _, checkpoint := range o.Checkpoints {
		r.Checkpoints = append(r.Checkpoints, encodeObservation(checkpoint))
	}
	return r
}

func (r trialRecord) decodeTrial() core.Trial {
	proposal := core.Proposal{Lambda: convertSlice[float64](r.Lambda), Origin: r.Origin}
	return core.Trial{Proposal: proposal, Observation: r.decodeObservation()}
}

func (r observationRecord) decodeObservation() core.Observation {
	o := core.Observation{
		ValidationLoss: float64(r.ValidationLoss),
		TrainingLoss:   float64(r.TrainingLoss),
		Features:       convertSlice[float64](r.Features),
		Metrics:        convertMap[float64](r.Metrics),
		Featureless:    r.Featureless,
		Failure:        r.Failure,
	}
	for _, checkpoint := range r.Checkpoints {
		o.Checkpoints = append(o.Checkpoints, checkpoint.decodeObservation())
	}
	return o
}

// hasFeatureCount reports whether the model and its checkpoints have k features.
func (r observationRecord) hasFeatureCount(k int) bool {
	isInvalid := func(checkpoint observationRecord) bool { return !checkpoint.hasFeatureCount(k) }
	isOutOfRange := func(j int) bool { return j < 0 || j >= k }
	return len(r.Features) == k && !slices.ContainsFunc(r.Featureless, isOutOfRange) &&
		!slices.ContainsFunc(r.Checkpoints, isInvalid)
}

func convertSlice[To, From ~float64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

func convertMap[To, From ~float64](from map[string]From) map[string]To {
	if len(from) == 0 {
		return nil
	}
	to := make(map[string]To, len(from))
	for name, x := range from {
		to[name] = To(x)
	}
	return to
}

// encodeFloats returns the bits of values, with one encoding for ±0 and one for all NaNs.
func encodeFloats(values ...float64) []byte {
	encoded := make([]byte, 0, 8*len(values))
	for _, x := range values {
		switch {
		case x == 0:
			x = 0
		case math.IsNaN(x):
			x = math.NaN()
		}
		encoded = binary.LittleEndian.AppendUint64(encoded, math.Float64bits(x))
	}
	return encoded
}

// A ModelKey identifies a model within a setup.
type ModelKey string

// NewModelKey returns the key of the model that a λ gives.
func NewModelKey(lambda []float64) ModelKey { return ModelKey(encodeFloats(lambda...)) }

// CountFailures counts the trials that have a Failure.
func CountFailures(trials core.History) int {
	count := 0
	for _, trial := range trials {
		if trial.Failure != "" {
			count++
		}
	}
	return count
}
