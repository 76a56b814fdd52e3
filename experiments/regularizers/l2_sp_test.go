package regularizers

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// L2-SP is ‖W − W⁰‖²/n, for pretrained weights W⁰ (Li, Grandvalet and Davoine 2018).
func init() {
	softmax.Register(softmax.Regularizer{
		Name:  "l2_sp",
		Range: core.Range{Min: 0.1, Max: 100, Log: true},
		File:  true,
		Term: func(m *softmax.Model) fused.Node {
			return m.PerExample(fused.Sum(fused.Square(fused.Sub(m.Weights(), m.LikeWeights(m.File())))))
		},
	})
}
