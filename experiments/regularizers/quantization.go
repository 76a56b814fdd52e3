package regularizers

import (
	"math"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Quantization is the loss that rounding the weights to a grid adds (the paper's
// §2.1). Rounding has no useful gradient, so Round passes it straight through.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "quantization",
		Title:     "Quantization",
		Range:     core.Range{Min: 0, Max: 1},
		Parameter: &softmax.Parameter{Name: "step", Default: 0.125, Above: 0, Below: math.Inf(1)},
		Term: func(m *softmax.Model) fused.Node {
			step := m.Parameter()
			rounded := fused.Scale(fused.Round(fused.Scale(m.Weights(), 1/step)), step)
			return m.AddedLoss(m.LogitsWithWeights(rounded))
		},
		Signed:    true,
		Surrogate: true,
	})
}
