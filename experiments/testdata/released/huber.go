package main

import (
	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Pseudo-Huber is √(w² + δ²) − δ, summed over the weights and divided by n.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "huber",
		Title:     "Pseudo-Huber",
		Range:     core.Range{Min: 0.1, Max: 100, Log: true},
		Parameter: &softmax.Parameter{Name: "delta", Default: 0.25, Above: 0, Below: 100},
		Term: func(m *softmax.Model) fused.Node {
			delta := m.Parameter()
			root := fused.Sqrt(fused.Shift(fused.Square(m.Weights()), delta*delta))
			return m.PerExample(fused.Sum(fused.Shift(root, -delta)))
		},
	})
}
