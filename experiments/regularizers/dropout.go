package regularizers

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Linearized dropout is the loss that dropping features adds (the paper's §2.1).
// At λ = 1 it is ordinary dropout.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "dropout",
		Title:     "Dropout",
		Range:     core.Range{Min: 0, Max: 1},
		Parameter: &softmax.Parameter{Name: "p", Default: 0.5, Above: 0, Below: 1},
		Term: func(m *softmax.Model) fused.Node {
			return m.AddedLoss(m.LogitsWithDropout(m.Parameter()))
		},
		Signed: true,
	})
}
