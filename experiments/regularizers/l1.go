package regularizers

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// L1 is ‖W‖₁/n. Its proximal step sets weights to exactly 0.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:  "l1",
		Title: "L1",
		Range: core.Range{Min: 0.1, Max: 100, Log: true},
		Term: func(m *softmax.Model) fused.Node {
			return m.PerExample(fused.Sum(fused.Abs(m.Weights())))
		},
		Proximal: softmax.Norms{L1: 1},
	})
}
