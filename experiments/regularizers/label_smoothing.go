package regularizers

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Label smoothing is the mean loss against uniform labels. A strength of λ moves
// λ/(1+λ) of each label's weight to the uniform distribution.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "label_smoothing",
		Title:     "Label smoothing",
		Range:     core.Range{Min: 0, Max: 0.1},
		FullRange: core.Range{Min: 0, Max: 1},
		Term: func(m *softmax.Model) fused.Node {
			return m.UniformLoss(m.Logits())
		},
		UniformLoss: true,
	})
}
