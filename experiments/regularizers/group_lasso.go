package regularizers

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Group lasso sums the norm of each feature's weights, and so zeroes whole features. RowNorms has
// a finite gradient at the initial weights of 0, where that of an unguarded square root is NaN.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:  "group_lasso",
		Title: "Group lasso",
		Range: core.Range{Min: 0.1, Max: 100, Log: true},
		Term: func(m *softmax.Model) fused.Node {
			return m.PerExample(fused.Sum(fused.RowNorms(m.Weights())))
		},
	})
}
