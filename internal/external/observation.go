package external

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/trainercheck"
)

// divergenceThreshold is the magnitude from which a loss or a feature counts as a divergence, like
// an infinity. It is far below the largest float32, which trainers print in place of one.
const divergenceThreshold = 1e30

func newFailuref(format string, args ...any) core.Observation {
	return core.Observation{Failure: fmt.Sprintf(format, args...)}
}

// A Report is an observation as a trainer writes it, in JSON. A number may be in quotes.
type Report struct {
	// ValidationLoss is the only required field.
	ValidationLoss json.RawMessage `json:"validation_loss"`
	// TrainingLoss is required if there are Features.
	TrainingLoss json.RawMessage `json:"training_loss"`
	// Features are keyed by parameter name.
	Features map[string]json.RawMessage `json:"features"`
}

// nonFiniteLiteral matches the values that Python's json module and others write for a
// number that is not finite, though JSON has none.
var nonFiniteLiteral = regexp.MustCompile(`([:,\[]\s*)([-+]?(?i:nan|inf|infinity))\b`)

// QuoteBareWords quotes the NaN and Infinity values of a line, which makes it valid JSON.
func QuoteBareWords(line []byte) []byte {
	if json.Valid(line) {
		return line
	}
	return nonFiniteLiteral.ReplaceAll(line, []byte(`$1"$2"`))
}

// parseReport returns nil, and no error, for a JSON object without a validation loss.
func parseReport(line []byte) (*Report, error) {
	if !bytes.Contains(line, []byte(`"validation_loss"`)) {
		return nil, nil
	}
	var report Report
	err := json.Unmarshal(QuoteBareWords(line), &report)
	_, isSyntaxError := errors.AsType[*json.SyntaxError](err)
	switch {
	case report.ValidationLoss == nil && !isSyntaxError:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("the invalid observation %.200q (%w)", line, err)
	}
	return &report, nil
}

func parseNumber(text json.RawMessage) (value float64, ok bool) {
	value, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

// ToObservation parses the numbers. Its error is a noun phrase, such as "no number for …".
func (r Report) ToObservation(params []Param) (core.Observation, error) {
	validationLoss, ok := parseNumber(r.ValidationLoss)
	if !ok {
		return core.Observation{}, fmt.Errorf("no number for validation_loss, but %.40q", r.ValidationLoss)
	}
	if isDivergent(validationLoss) {
		return core.Diverged(len(params)), nil
	}
	trainingLoss, ok := parseNumber(r.TrainingLoss)
	if !ok && len(r.Features) > 0 {
		return core.Observation{}, errors.New("features but no number for training_loss")
	}
	features := map[string]float64{}
	for name, text := range r.Features {
		if features[name], ok = parseNumber(text); !ok {
			return core.Observation{}, fmt.Errorf("no number for the feature %q", name)
		}
	}
	return newObservation(params, validationLoss, trainingLoss, features), nil
}

// newObservation sorts features that are keyed by name into the order of params.
func newObservation(params []Param, validationLoss, trainingLoss float64, features map[string]float64) core.Observation {
	model := core.Observation{ValidationLoss: validationLoss, TrainingLoss: trainingLoss, Metrics: map[string]float64{}}
	for j, p := range params {
		value, found := features[p.Name]
		if p.Range.Integer {
			value, found = 0, false // only a strength multiplies a feature
		}
		model.Features = append(model.Features, value)
		if !found {
			model.Featureless = append(model.Featureless, j)
		}
	}
	for name, value := range features {
		if !slices.ContainsFunc(params, func(p Param) bool { return p.Name == name }) {
			model.Metrics[trainercheck.UnusedFeaturePrefix+name] = value
		}
	}
	if isDivergent(validationLoss) || isDivergent(trainingLoss) || slices.ContainsFunc(model.Features, isDivergent) {
		return core.Diverged(len(params))
	}
	return model
}

func isDivergent(x float64) bool { return math.IsNaN(x) || math.Abs(x) >= divergenceThreshold }
