package regularizers

import (
	"math"
	"math/rand/v2"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Input noise is the loss that Gaussian noise on every feature adds.
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "input_noise",
		Title:     "Input noise",
		Range:     core.Range{Min: 0, Max: 1},
		Parameter: &softmax.Parameter{Name: "sigma", Default: 0.5, Above: 0, Below: math.Inf(1)},
		Term: func(m *softmax.Model) fused.Node {
			sigma := m.Parameter()
			return m.AddedLoss(m.LogitsWithNoise(func(noise *rand.Rand) float64 { return sigma * noise.NormFloat64() }))
		},
		Signed: true,
	})
}
