package softmax

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Classifier computes the logits features·Weights + Bias. For a regression it has one column,
// which is the prediction. With a hidden layer, the outputs of that layer replace the features.
type Classifier struct {
	// Hidden is nil for a linear model.
	Hidden *HiddenLayer `json:"hidden,omitempty"`
	// Weights has a row for each feature, or hidden unit, and a column for each class.
	Weights [][]float64 `json:"weights"`
	// Bias has an entry for each class.
	Bias []float64 `json:"bias"`
	// Unconverged is true if the exact solver did not reach an optimum.
	Unconverged bool `json:"-"`
}

// A HiddenLayer computes the outputs max(0, features·Weights + Bias).
type HiddenLayer struct {
	// Weights has a row for each feature and a column for each hidden unit.
	Weights [][]float64 `json:"weights"`
	// Bias has an entry for each hidden unit.
	Bias []float64 `json:"bias"`
}

// Logits evaluates the classifier on the features of one example.
func (c Classifier) Logits(features []float64) []float64 {
	if c.Hidden == nil {
		return applyAffine(features, c.Weights, c.Bias)
	}
	activations := applyAffine(features, c.Hidden.Weights, c.Hidden.Bias)
	for unit, value := range activations {
		activations[unit] = max(value, 0)
	}
	return applyAffine(activations, c.Weights, c.Bias)
}

// applyAffine returns inputs·weights + bias.
func applyAffine(inputs []float64, weights [][]float64, bias []float64) []float64 {
	outputs := slices.Clone(bias)
	for j, input := range inputs {
		if input != 0 {
			floats.AddScaled(outputs, input, weights[j])
		}
	}
	return outputs
}

func newMatrix(rows, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, rows*columns), columns))
}

// exportClassifier converts p to a function of the original features: uncentred, and including
// the all-zero columns.
func (t *task) exportClassifier(p parameters) Classifier {
	weights, bias := t.sliceLayer(p, 0)
	outputs := len(bias)
	first := HiddenLayer{Weights: newMatrix(t.width, outputs), Bias: toFloat64(bias)}
	for output := range outputs {
		for row, feature := range t.columns {
			first.Weights[feature][output] = float64(weights[row*outputs+output])
			first.Bias[output] -= float64(t.means[row]) * first.Weights[feature][output]
		}
	}
	if t.hidden == 0 {
		return Classifier{Weights: first.Weights, Bias: first.Bias}
	}
	weights, bias = t.sliceLayer(p, 1)
	return Classifier{
		Hidden:  &first,
		Weights: slices.Collect(slices.Chunk(toFloat64(weights), t.classes)),
		Bias:    toFloat64(bias),
	}
}

func toFloat64(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, value := range values {
		wide[i] = float64(value)
	}
	return wide
}
