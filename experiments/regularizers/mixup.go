package regularizers

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// Mixup is the loss that is added by interpolating pairs of examples and their labels, with
// weights sampled from Beta(α, α). At λ = 1 it is the training of Zhang et al. (2018).
func init() {
	softmax.Register(softmax.Regularizer{
		Name:      "mixup",
		Title:     "Mixup",
		Range:     core.Range{Min: 0, Max: 1},
		Parameter: &softmax.Parameter{Name: "alpha", Default: 1, Above: 0.02, Below: 1000},
		Term: func(m *softmax.Model) fused.Node {
			alpha := m.Parameter()
			mixture := m.Mix(func(noise *rand.Rand) float64 {
				return distuv.Beta{Alpha: alpha, Beta: alpha, Src: noise}.Rand()
			})
			return fused.Sub(m.SoftLoss(mixture.Logits(), mixture.Of(m.Labels())), m.Loss(m.Logits()))
		},
		Signed: true,
	})
}
