package lenet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core"
)

// Options configure Train.
type Options struct {
	// Seed seeds the initial weights, the shuffles and the dropout masks.
	Seed uint64
	// Epochs, unless it is 0, overrides the recipe's training length.
	Epochs int
	// Workers is 0 for one per CPU. At most one per shard of a batch is used.
	Workers int
	// Progress, if set, gets the mean training loss after each epoch, counted from 1.
	Progress func(epoch, epochs int, loss float64)
}

// An optimizer moves values against the mean gradient, given its sum over count examples.
type optimizer interface {
	step(values, sum []float32, count int, at progress)
}

// A progress is the position of a step within training.
type progress struct {
	epoch int     // counted from 0
	done  float64 // the fraction of the steps that have been taken
}

// Train fits a network to images of Side×Side bytes and their digits. The result
// does not depend on the number of workers.
func Train(ctx context.Context, recipe Recipe, pixels, labels []byte, opts Options) (*Network, error) {
	if err := validateInput(pixels, labels, opts); err != nil {
		return nil, err
	}
	if len(labels) <= recipe.FirstImage {
		return nil, fmt.Errorf("%s skips the first %d images, but there are only %d",
			recipe.Name, recipe.FirstImage, len(labels))
	}
	pixels, labels = pixels[recipe.FirstImage*imageSize:], labels[recipe.FirstImage:]
	stepsPerEpoch := ceilDiv(len(labels), recipe.batch)
	steps := cmp.Or(opts.Epochs*stepsPerEpoch, recipe.epochs*stepsPerEpoch, recipe.steps)
	epochs := ceilDiv(steps, stepsPerEpoch)
	t := newTrainer(recipe, opts)

	step := 0
	for epoch := range epochs {
		order := t.random.Perm(len(labels))
		order = order[:min(len(order), (steps-step)*recipe.batch)]
		loss := 0.0
		for batch := range slices.Chunk(order, recipe.batch) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			loss += t.trainBatch(pixels, labels, batch, progress{epoch: epoch, done: float64(step) / float64(steps)})
			step++
		}
		if opts.Progress != nil {
			opts.Progress(epoch+1, epochs, loss/float64(len(order)))
		}
	}
	return t.network, nil
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func validateInput(pixels, labels []byte, opts Options) error {
	switch {
	case len(labels) == 0:
		return errors.New("there are no images to train on")
	case len(pixels) != len(labels)*imageSize:
		return fmt.Errorf("%d labels need %d pixels, but there are %d", len(labels), len(labels)*imageSize, len(pixels))
	case slices.Max(labels) >= classCount:
		return fmt.Errorf("the label %d is not a digit", slices.Max(labels))
	case opts.Epochs < 0 || opts.Workers < 0:
		return errors.New("the numbers of epochs and workers cannot be negative")
	}
	return nil
}

type trainer struct {
	network   *Network
	optimizer optimizer
	shards    []*shard
	random    *rand.Rand
	workers   int
}

func newTrainer(recipe Recipe, opts Options) *trainer {
	t := &trainer{
		network: newNetwork(recipe),
		random:  core.Stream(opts.Seed, "lenet"),
		workers: cmp.Or(opts.Workers, runtime.GOMAXPROCS(0)),
	}
	for layer := range layerCount {
		recipe.initialize(layer, t.network.weights[layer], t.network.bias[layer], t.random)
	}
	t.network.packWeights()
	t.optimizer = recipe.newOptimizer(len(t.network.all))
	for range recipe.batch / recipe.shard {
		t.shards = append(t.shards, newShard(t.network, recipe.shard))
	}
	return t
}

// trainBatch takes one step on the examples with the given indices, and returns
// the sum of their losses.
func (t *trainer) trainBatch(pixels, labels []byte, batch []int, at progress) float64 {
	n := t.network
	used := 0
	for examples := range slices.Chunk(batch, n.recipe.shard) {
		t.shards[used].loadExamples(pixels, labels, examples, t.random)
		used++
	}
	gradient, loss := sumGradients(t.shards[:used], t.workers)
	if decay := n.recipe.denseDecay * float32(len(batch)); decay != 0 {
		for _, layer := range []int{hidden, output} {
			addScaled(gradient.weights[layer], decay, n.weights[layer])
			addScaled(gradient.bias[layer], decay, n.bias[layer])
		}
	}
	t.optimizer.step(n.all, gradient.all, len(batch), at)
	n.packWeights()
	return loss
}

// sumGradients returns the gradient and the loss, summed over the shards' images.
func sumGradients(shards []*shard, workers int) (gradient parameters, loss float64) {
	var group errgroup.Group
	group.SetLimit(workers)
	for _, s := range shards {
		group.Go(func() error { s.computeGradient(); return nil })
	}
	_ = group.Wait() // no shard can fail

	gradient, loss = shards[0].gradient, shards[0].loss
	for _, s := range shards[1:] {
		addScaled(gradient.all, 1, s.gradient.all)
		loss += s.loss
	}
	return gradient, loss
}
