package regularizers

import (
	"math"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// The confidence penalty is log C − entropy of the predictions. The constant does not affect
// training, but LearnLinReg has no intercept and needs it.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:  "confidence",
		Title: "Confidence penalty",
		Range: core.Range{Min: 0, Max: 1},
		Term: func(m *softmax.Model) fused.Node {
			return fused.Shift(fused.Scale(fused.Entropy(m.Logits()), -1), math.Log(float64(m.Classes())))
		},
	})
}
