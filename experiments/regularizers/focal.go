package regularizers

import (
	"math"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Focal is the loss −(1 − p)^γ·log p of Lin et al. (2017) minus the cross-entropy, where p is
// the label's probability. LearnLinReg has no intercept, so it is shifted to a minimum of 0.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "focal",
		Title:     "Focal loss",
		Range:     core.Range{Min: 0, Max: 1},
		Parameter: &softmax.Parameter{Name: "gamma", Default: 2, Above: 0, Below: 20},
		Term: func(m *softmax.Model) fused.Node {
			gamma, minimum := m.Parameter(), 0.0
			for logP := -5.0; logP < 0; logP += 1.0 / 128 {
				minimum = min(minimum, logP*(1-math.Pow(1-math.Exp(logP), gamma)))
			}
			logP := fused.RowSums(fused.Mul(m.Labels(), fused.LogSoftmax(m.Logits())))
			complement := fused.Shift(fused.Scale(fused.Exp(logP), -1), 1)
			added := fused.Sub(logP, fused.Mul(fused.Pow(complement, gamma), logP))
			return fused.Shift(fused.RowMean(added), -minimum)
		},
	})
}
