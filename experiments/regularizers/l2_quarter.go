package regularizers

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// L2 on one quarter of the features, in their order: l2_quarter@1 to l2_quarter@4 give each
// group of weights a separate λ.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "l2_quarter",
		Title:     "L2 on a quarter",
		Range:     core.Range{Min: 0.1, Max: 100, Log: true},
		Parameter: &softmax.Parameter{Name: "part", Default: 1, Above: 0, Below: 5, Whole: true},
		Term: func(m *softmax.Model) fused.Node {
			features, _ := fused.Size(m.Weights())
			part := int(m.Parameter())
			first := (part - 1) * features / 4
			last := max(part*features/4, first+1) // with fewer than four features, the parts overlap
			return m.PerExample(fused.Sum(fused.Square(fused.Rows(m.Weights(), first, last))))
		},
	})
}
