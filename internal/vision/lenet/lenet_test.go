package lenet

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
)

// makeBarImages draws noisy images of a horizontal bar, whose vertical position
// is the label.
func makeBarImages(seed uint64, count int) (pixels, labels []byte) {
	random := core.Stream(seed, "bars")
	for range count {
		label := random.IntN(classCount)
		labels = append(labels, byte(label))
		for i := range imageSize {
			pixel := byte(random.IntN(64))
			if i/Side/2 == label+2 {
				pixel += 128
			}
			pixels = append(pixels, pixel)
		}
	}
	return pixels, labels
}

func mustTrain(t *testing.T, recipe Recipe, count int, opts Options) *Network {
	t.Helper()
	pixels, labels := makeBarImages(1, count)
	network, err := Train(t.Context(), recipe, pixels, labels, opts)
	if err != nil {
		t.Fatal(err)
	}
	return network
}

// narrowRecipe keeps the padding, pixel scaling and training of a recipe, with
// fewer units.
func narrowRecipe(recipe Recipe) Recipe {
	recipe.channels, recipe.Hidden = [2]int{16, 16}, 40
	return recipe
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	for _, recipe := range []Recipe{BuiltIn, narrowRecipe(Slim)} {
		t.Run(recipe.Name, func(t *testing.T) { checkGradient(t, recipe) })
	}
}

func checkGradient(t *testing.T, recipe Recipe) {
	t.Helper()
	random := core.Stream(1, "gradient")
	network := newTrainer(recipe, Options{}).network
	s := newShard(network, 4)
	pixels, labels := makeBarImages(1, 3)
	s.loadExamples(pixels, labels, []int{0, 1, 2}, random)
	s.computeGradient()
	gradient := newParameters(network.filters)
	copy(gradient.all, s.gradient.all)

	// Each group of parameters moves along the signs of its gradient, in a random
	// half of its coordinates.
	check := func(name string, layer int, values, gradient []float32) {
		saved, direction, expected := slices.Clone(values), make([]float64, len(values)), 0.0
		for i, g := range gradient {
			direction[i] = math.Copysign(float64(random.IntN(2)), float64(g))
			expected += direction[i] * float64(g)
		}
		lossAt := func(step float64) float64 {
			for i := range values {
				values[i] = saved[i] + float32(step*direction[i])
			}
			network.packWeights()
			s.computeGradient()
			return s.loss
		}
		// Larger changes cross the kinks of ReLU and max; smaller ones are lost in
		// rounding error.
		change := 1e-5 * s.loss
		step := change / expected
		got := (lossAt(step) - lossAt(-step)) / (2 * step)
		lossAt(0)
		if !(math.Abs(got-expected) <= 0.02*expected) {
			t.Errorf("%s of layer %d: the finite difference is %g, but the gradient gives %g", name, layer, got, expected)
		}
	}
	for layer := range layerCount {
		check("weights", layer, network.weights[layer], gradient.weights[layer])
		check("bias", layer, network.bias[layer], gradient.bias[layer])
	}
}

func TestTrainLearns(t *testing.T) {
	var losses []float64
	network := mustTrain(t, BuiltIn, 430, Options{Epochs: 6, Progress: func(epoch, _ int, loss float64) {
		if losses = append(losses, loss); epoch != len(losses) {
			t.Errorf("report %d is of epoch %d", len(losses), epoch)
		}
	}})
	if len(losses) != 6 || losses[5] > losses[0]/2 {
		t.Errorf("the losses are %v", losses)
	}
	pixels, labels := makeBarImages(2, inferenceShard+7)
	features, predicted, err := network.Infer(t.Context(), pixels, 2)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(predicted, labels) {
		t.Errorf("predicted %v, expected %v", predicted, labels)
	}
	if len(features) != len(labels)*BuiltIn.Hidden || slices.Min(features) != 0 {
		t.Errorf("got %d features, with the minimum %v", len(features), slices.Min(features))
	}
	alone, _, _ := network.Infer(t.Context(), pixels[len(pixels)-imageSize:], 1)
	if !slices.Equal(alone, features[len(features)-BuiltIn.Hidden:]) {
		t.Error("an image's features depend on the other images of its batch")
	}
}

func TestThePublishedRecipesLearn(t *testing.T) {
	for _, recipe := range []Recipe{narrowRecipe(Slim), narrowRecipe(Tutorial)} {
		var losses []float64
		record := func(_, _ int, loss float64) { losses = append(losses, loss) }
		mustTrain(t, recipe, 400, Options{Epochs: 4, Progress: record})
		if len(losses) != 4 || losses[3] > losses[0]-0.1 {
			t.Errorf("the losses of %s are %v", recipe.Name, losses)
		}
	}
}

// The counts follow from the published layers, and hold only if the padding keeps the size.
func TestThePublishedNetworksHaveTheirSizes(t *testing.T) {
	for name, expected := range map[string]int{Slim.Name: 3_274_634, Tutorial.Name: 1_663_370} {
		recipe, _ := FindRecipe(name)
		if _, err := Restore(recipe, make([]float32, expected)); err != nil {
			t.Error(err)
		}
		if _, err := Restore(recipe, make([]float32, expected-1)); err == nil {
			t.Errorf("%s accepted too few parameters", name)
		}
	}
}

func TestTrainingEndsAtTheRecipesStep(t *testing.T) {
	recipe := narrowRecipe(Slim)
	recipe.steps = 5
	var taken []int
	recipe.newOptimizer = func(int) optimizer { return batchRecorder{&taken} }
	mustTrain(t, recipe, 120, Options{})
	if expected := []int{50, 50, 20, 50, 50}; !slices.Equal(taken, expected) {
		t.Errorf("the batches have the sizes %v, expected %v", taken, expected)
	}
}

// A batchRecorder is an optimizer that only records the size of each batch.
type batchRecorder struct{ sizes *[]int }

func (c batchRecorder) step(_, _ []float32, count int, _ progress) {
	*c.sizes = append(*c.sizes, count)
}

// From the same start, one step with decay differs by rate·decay·weight, in the dense layers alone.
func TestDecayShrinksOnlyTheDenseLayers(t *testing.T) {
	plain, decayed := narrowRecipe(Tutorial), narrowRecipe(Tutorial)
	plain.denseDecay, decayed.denseDecay = 0, 10
	start := newTrainer(plain, Options{}).network
	without, with := mustTrain(t, plain, 64, Options{Epochs: 1}), mustTrain(t, decayed, 64, Options{Epochs: 1})
	for layer, scale := range [layerCount]float32{hidden: 0.1, output: 0.1} {
		got, expected := without.weights[layer][0]-with.weights[layer][0], scale*start.weights[layer][0]
		if math.Abs(float64(got-expected)) > 1e-7 {
			t.Errorf("decay subtracts %g from a weight of layer %d, expected %g", got, layer, expected)
		}
	}
}

func TestSGDKeepsItsVelocityAndSlowsEachEpoch(t *testing.T) {
	values := []float32{0}
	descent := sgd{rate: 1, epochDecay: 0.5, momentum: 0.75}.newOptimizer(1)
	descent.step(values, []float32{4}, 2, progress{epoch: 0})
	descent.step(values, []float32{4}, 2, progress{epoch: 1})
	if expected := float32(-2 - 0.5*(0.75*2+2)); values[0] != expected {
		t.Errorf("got %v, expected %v", values[0], expected)
	}
}

func TestWeightsDependOnSeedButNotWorkers(t *testing.T) {
	expected := mustTrain(t, BuiltIn, 180, Options{Epochs: 1, Workers: 1}).all
	if !slices.Equal(mustTrain(t, BuiltIn, 180, Options{Epochs: 1, Workers: 3}).all, expected) {
		t.Error("the weights depend on the number of workers")
	}
	if slices.Equal(mustTrain(t, BuiltIn, 180, Options{Epochs: 1, Seed: 1}).all, expected) {
		t.Error("the weights do not depend on the seed")
	}
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	image := make([]byte, imageSize)
	for _, c := range []struct {
		pixels, labels []byte
		opts           Options
		expected       string
	}{
		{nil, nil, Options{}, "no images"},
		{image[1:], []byte{0}, Options{}, "there are 783"},
		{image, []byte{10}, Options{}, "10 is not a digit"},
		{image, []byte{0}, Options{Epochs: -1}, "negative"},
	} {
		if _, err := Train(t.Context(), BuiltIn, c.pixels, c.labels, c.opts); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got %v, expected an error with %q", err, c.expected)
		}
	}
}

func TestTrainStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pixels, labels := makeBarImages(1, 1)
	_, err := Train(ctx, BuiltIn, pixels, labels, Options{Progress: func(int, int, float64) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOneCycle(t *testing.T) {
	for done, expected := range map[float64][2]float64{
		0: {1.2e-4, 0.95}, 0.15: {1.56e-3, 0.9}, 0.3: {3e-3, 0.85}, 1: {1.2e-8, 0.95},
	} {
		if rate, momentum := computeOneCycle(done); math.Abs(rate/expected[0]-1) > 1e-9 || math.Abs(momentum-expected[1]) > 1e-9 {
			t.Errorf("at %v: got %v and %v, expected %v", done, rate, momentum, expected)
		}
	}
}

// With its bias corrected, Adam moves by the rate under any constant gradient.
func TestAdamStepsByTheRate(t *testing.T) {
	values, optimizer := []float32{0, 0, 0}, schedule(computeOneCycle).newAdam(3).(*adam)
	for range 5 {
		optimizer.applyUpdate(values, []float32{300, -0.2, 0}, 10, 0.1, 0.9)
	}
	for i, expected := range []float32{-0.5, 0.5, 0} {
		if !(math.Abs(float64(values[i]-expected)) < 1e-5) {
			t.Errorf("value %d is %v, expected %v", i, values[i], expected)
		}
	}
}

func BenchmarkTrain(b *testing.B) {
	pixels, labels := makeBarImages(1, 3200)
	for _, recipe := range Recipes {
		b.Run(recipe.Name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Train(b.Context(), recipe, pixels, labels, Options{Epochs: 1, Workers: 1}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*len(labels))/b.Elapsed().Seconds(), "images/s")
		})
	}
}
