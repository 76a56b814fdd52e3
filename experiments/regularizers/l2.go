package regularizers

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// L2 is ‖W‖₂²/n.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:  "l2",
		Title: "L2",
		Range: core.Range{Min: 0.1, Max: 100, Log: true},
		Term: func(m *softmax.Model) fused.Node {
			return m.PerExample(fused.Sum(fused.Square(m.Weights())))
		},
		Proximal: softmax.Norms{L2: 1},
	})
}
