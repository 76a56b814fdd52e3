package regularizers

import (
	"math/rand/v2"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

// These regularizers use the remaining ops, so that TestConformance covers them.
func init() {
	register := func(name string, r softmax.Regularizer) {
		r.Name, r.Range = name, core.Range{Max: 1}
		softmax.Register(r)
	}
	register("weighted_l2", softmax.Regularizer{File: true, Term: weightedL2})
	register("weight_noise", softmax.Regularizer{Signed: true, Term: weightNoise})
	register("unit_dropout", softmax.Regularizer{Signed: true, Term: unitDropout})
	register("manifold_mixup", softmax.Regularizer{Signed: true, Term: manifoldMixup})
	register("balance", softmax.Regularizer{Term: balance})
	register("similarity", softmax.Regularizer{Term: similarity})
	register("bootstrapping", softmax.Regularizer{Surrogate: true, Term: bootstrapping})
}

func weightedL2(m *softmax.Model) fused.Node {
	return m.PerExample(fused.Sum(fused.Mul(m.PerFeature(m.File()), fused.Square(m.Weights()))))
}

func weightNoise(m *softmax.Model) fused.Node {
	noise := fused.Scale(m.Noise(m.Weights(), (*rand.Rand).NormFloat64), 0.1)
	return m.AddedLoss(m.LogitsWithWeights(fused.Add(m.Weights(), noise)))
}

func unitDropout(m *softmax.Model) fused.Node {
	mask := m.Noise(m.Activations(), func(noise *rand.Rand) float64 { return float64(2 * noise.IntN(2)) })
	return m.AddedLoss(m.LogitsWithActivations(fused.Mul(mask, m.Activations())))
}

func manifoldMixup(m *softmax.Model) fused.Node {
	mixture := m.Mix((*rand.Rand).Float64)
	logits := m.LogitsWithActivations(mixture.Of(m.Activations()))
	return fused.Sub(m.SoftLoss(logits, mixture.Of(m.Labels())), m.Loss(m.Logits()))
}

// balance is the divergence of the minibatch's mean prediction from the uniform one.
func balance(m *softmax.Model) fused.Node {
	examples, classes := fused.Size(m.Logits())
	mean := fused.Scale(fused.ColumnSums(fused.Softmax(m.Logits())), 1/float64(examples))
	return fused.Sum(fused.Mul(mean, fused.Log(fused.Scale(mean, float64(classes)))))
}

// similarity penalises the difference between the Gram matrices of the predictions and of the features.
func similarity(m *softmax.Model) fused.Node {
	gram := func(x fused.Node) fused.Node { return fused.MatMul(x, fused.Transpose(x)) }
	gap := fused.Sub(gram(fused.Softmax(m.Logits())), fused.Scale(gram(m.Features()), 0.05))
	return fused.Scale(fused.RowMean(fused.Square(gap)), 0.1)
}

// bootstrapping trains towards the model's own predictions, sharpened.
func bootstrapping(m *softmax.Model) fused.Node {
	return m.SoftLoss(m.Logits(), fused.Detach(fused.Softmax(fused.Scale(m.Logits(), 2))))
}
