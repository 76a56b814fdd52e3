package lenet

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A Recipe holds a LeNet's architecture and training configuration.
type Recipe struct {
	// Name identifies the network in flags and files.
	Name string
	// Hidden is the number of hidden units, which are the features.
	Hidden int
	// FirstImage is the index of the first training image that is used. TensorFlow's
	// loader reserves the images before index 5,000 for validation.
	FirstImage int

	// channels holds the number of outputs of the two convolutions.
	channels [2]int
	// pad is the number of zeros on each side of a convolution's input.
	pad int
	// A pixel x enters as (x − pixelCentre)·pixelScale.
	pixelCentre, pixelScale float32
	initialize              initializer
	// noDropout disables the dropout of half of the hidden units during training.
	noDropout bool

	// Training lasts for epochs or, if that is 0, for steps.
	epochs, steps int
	// A batch is split into shards, which workers process in parallel. Their size
	// is fixed, so that gradients are summed in one order whatever the number of
	// workers.
	batch, shard int
	newOptimizer func(size int) optimizer
	// denseDecay multiplies half the squared norm of the dense layers, biases included.
	denseDecay float32
}

// BuiltIn is the narrow network of the built-in features.
var BuiltIn = Recipe{
	Name:         "lenet",
	Hidden:       128,
	channels:     [2]int{16, 48},
	pixelScale:   1.0 / 255,
	initialize:   initializeByFanIn,
	epochs:       10,
	batch:        100,
	shard:        25,
	newOptimizer: schedule(computeOneCycle).newAdam,
}

// The other candidates of the calibration.
var (
	Plain     = newConstantRateRecipe("lenet-plain", 8, false)
	PlainLong = newConstantRateRecipe("lenet-plain-long", 16, false)
	Dropout   = newConstantRateRecipe("lenet-dropout", 6, true)
)

// newConstantRateRecipe returns Own's architecture, trained on TensorFlow's 55,000
// images by Adam at a constant rate.
func newConstantRateRecipe(name string, epochs int, dropout bool) Recipe {
	recipe := BuiltIn
	recipe.Name = name
	recipe.FirstImage = 5000
	recipe.noDropout = !dropout
	recipe.epochs = epochs
	recipe.newOptimizer = schedule(computeConstantRate).newAdam
	return recipe
}

// Slim is TF-Slim's network, from research/slim in the repository tensorflow/models:
// nets/lenet.py, preprocessing/lenet_preprocessing.py and scripts/train_lenet_on_mnist.sh.
var Slim = Recipe{
	Name:         "lenet-slim",
	Hidden:       1024,
	channels:     [2]int{32, 64},
	pad:          2,
	pixelCentre:  128,
	pixelScale:   1.0 / 128,
	initialize:   newTruncatedNormal(0.1, [layerCount]float32{}),
	steps:        20_000,
	batch:        50,
	shard:        25,
	newOptimizer: sgd{rate: 0.01, epochDecay: 1}.newOptimizer,
}

// Tutorial is the network of tutorials/image/mnist/convolutional.py in the same repository.
var Tutorial = Recipe{
	Name:         "lenet-tutorial",
	Hidden:       512,
	channels:     [2]int{32, 64},
	pad:          2,
	pixelCentre:  255.0 / 2,
	pixelScale:   1.0 / 255,
	initialize:   newTruncatedNormal(0.1, [layerCount]float32{conv2: 0.1, hidden: 0.1, output: 0.1}),
	epochs:       10,
	batch:        64,
	shard:        32,
	newOptimizer: sgd{rate: 0.01, epochDecay: 0.95, momentum: 0.9}.newOptimizer,
	denseDecay:   5e-4,
}

// Recipes lists the networks.
var Recipes = []Recipe{BuiltIn, Plain, PlainLong, Dropout, Slim, Tutorial}

// FindRecipe returns the recipe with the given name.
func FindRecipe(name string) (Recipe, bool) {
	i := slices.IndexFunc(Recipes, func(r Recipe) bool { return r.Name == name })
	if i < 0 {
		return Recipe{}, false
	}
	return Recipes[i], true
}

// An initializer samples the initial weights and biases of one layer.
type initializer func(layer int, weights, bias []float32, random *rand.Rand)

// initializeByFanIn draws each parameter uniformly within ±1/√fan-in.
func initializeByFanIn(_ int, weights, bias []float32, random *rand.Rand) {
	bound := 1 / math.Sqrt(float64(len(weights)/len(bias)))
	for _, values := range [][]float32{weights, bias} {
		for i := range values {
			values[i] = float32(bound * (2*random.Float64() - 1))
		}
	}
}

// newTruncatedNormal samples weights from a normal distribution truncated at
// two standard deviations, and sets each layer's biases to a constant.
func newTruncatedNormal(deviation float64, biases [layerCount]float32) initializer {
	return func(layer int, weights, bias []float32, random *rand.Rand) {
		for i := range weights {
			z := random.NormFloat64()
			for math.Abs(z) > 2 {
				z = random.NormFloat64()
			}
			weights[i] = float32(deviation * z)
		}
		for i := range bias {
			bias[i] = biases[layer]
		}
	}
}
