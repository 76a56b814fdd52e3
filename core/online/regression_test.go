package online_test

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
)

const epochs = 60

// A dataConfig describes synthetic examples whose label has variance 1 in training.
type dataConfig struct {
	seed             uint64
	examples, inputs int
	// explained is the fraction of that variance which the inputs explain.
	explained float64
	// extraNoise is the relative increase of the noise's standard deviation in the validation set.
	extraNoise float64
}

var noisy = dataConfig{examples: 100, inputs: 60, explained: 0.6}

type example struct {
	inputs []float64
	label  float64
}

// A regression is a linear model trained by gradient descent, with the penalty in the
// gradient. Like a user's model, it diverges if λ is too large.
type regression struct {
	training, validation []example
	weights              []float64
}

func newRegression(r dataConfig) *regression {
	random := core.Stream(r.seed, "regression")
	normal := func() []float64 {
		vector := make([]float64, r.inputs)
		for j := range vector {
			vector[j] = random.NormFloat64()
		}
		return vector
	}
	trueWeights := normal()
	floats.Scale(math.Sqrt(r.explained)/floats.Norm(trueWeights, 2), trueWeights)
	sample := func(noise float64) []example {
		examples := make([]example, r.examples)
		for i := range examples {
			inputs := normal()
			examples[i] = example{inputs: inputs, label: floats.Dot(inputs, trueWeights) + noise*random.NormFloat64()}
		}
		return examples
	}
	noise := math.Sqrt(1 - r.explained)
	return &regression{
		training:   sample(noise),
		validation: sample(noise * (1 + r.extraNoise)),
		weights:    make([]float64, r.inputs),
	}
}

func (m *regression) trainEpoch(lambda float64) {
	const steps, rate = 4, 0.05
	for range steps {
		gradient := make([]float64, len(m.weights))
		floats.AddScaled(gradient, 2*lambda, m.weights)
		for _, e := range m.training {
			residual := floats.Dot(e.inputs, m.weights) - e.label
			floats.AddScaled(gradient, 2*residual/float64(len(m.training)), e.inputs)
		}
		floats.AddScaled(m.weights, -rate, gradient)
	}
}

func (m *regression) loss(examples []example) float64 {
	var sum float64
	for _, e := range examples {
		residual := floats.Dot(e.inputs, m.weights) - e.label
		sum += residual * residual
	}
	return sum / float64(len(examples))
}

func (m *regression) squaredNorm() float64 { return floats.Dot(m.weights, m.weights) }

// trainWithFixedLambda returns the validation loss after a training with one λ throughout.
func trainWithFixedLambda(r dataConfig, lambda float64) float64 {
	model := newRegression(r)
	for range epochs {
		model.trainEpoch(lambda)
	}
	return model.loss(model.validation)
}
