// Package lenet trains the convolutional networks whose hidden units are the MNIST
// features: a 5×5 convolution, a 2×2 max pool, another of each, a dense layer,
// dropout and 10 outputs, with ReLUs. A Recipe gives the sizes and the training.
package lenet

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.org/tunereg/internal/simd/gemm"
	"example.org/tunereg/internal/vision/convnet"
)

const (
	// Side is the height and width of an image.
	Side = 28

	imageSize  = Side * Side
	classCount = 10
	kernelSide = 5
)

// The layers that have weights.
const (
	conv1 = iota
	conv2
	hidden
	output
	layerCount
)

// A filter is the shape of a layer that has weights. Dense layers are
// convolutions whose window covers their whole input.
type filter struct{ side, pad, in, out int }

func (f filter) fanIn() int { return f.side * f.side * f.in }

func (f filter) window() convnet.Window {
	window := convnet.NewSquareWindow(f.side, 1)
	window.Pad = convnet.Size{Height: f.pad, Width: f.pad}
	return window
}

func (r Recipe) computeFilters() [layerCount]filter {
	convolveAndPool := func(side int) int { return (side + 2*r.pad - kernelSide + 1) / 2 }
	return [layerCount]filter{
		conv1:  {side: kernelSide, pad: r.pad, in: 1, out: r.channels[0]},
		conv2:  {side: kernelSide, pad: r.pad, in: r.channels[0], out: r.channels[1]},
		hidden: {side: convolveAndPool(convolveAndPool(Side)), in: r.channels[1], out: r.Hidden},
		output: {side: 1, in: r.Hidden, out: classCount},
	}
}

// parameters holds one value for each weight and bias, as one vector and by layer.
type parameters struct {
	all           []float32
	weights, bias [layerCount][]float32
}

func newParameters(filters [layerCount]filter) parameters {
	size := 0
	for _, f := range filters {
		size += (f.fanIn() + 1) * f.out
	}
	p := parameters{all: make([]float32, size)}
	rest := p.all
	for i, f := range filters {
		p.weights[i], rest = rest[:f.fanIn()*f.out], rest[f.fanIn()*f.out:]
		p.bias[i], rest = rest[:f.out], rest[f.out:]
	}
	return p
}

// A Network is a trained LeNet. It is safe for concurrent use.
type Network struct {
	parameters
	recipe  Recipe
	filters [layerCount]filter
	packed  [layerCount]gemm.Packed
	taps    [kernelSide * kernelSide]gemm.Packed // of conv2, for convnet.NewInputGradientStep
}

func newNetwork(recipe Recipe) *Network {
	filters := recipe.computeFilters()
	return &Network{parameters: newParameters(filters), recipe: recipe, filters: filters}
}

// Restore returns the network that has the given Parameters.
func Restore(recipe Recipe, values []float32) (*Network, error) {
	n := newNetwork(recipe)
	if len(values) != len(n.all) {
		return nil, fmt.Errorf("%s has %d parameters, not %d", recipe.Name, len(n.all), len(values))
	}
	copy(n.all, values)
	n.packWeights()
	return n, nil
}

// Parameters returns each layer's weights and then its biases. Weights are in the
// order row, column, input channel, output channel.
func (n *Network) Parameters() []float32 { return slices.Clone(n.all) }

// packWeights must follow every change to the weights.
func (n *Network) packWeights() {
	for i, f := range n.filters {
		n.packed[i].Pack(gemm.Dense(n.weights[i], f.fanIn(), f.out))
	}
	f := n.filters[conv2]
	tap := gemm.Dense(n.weights[conv2], f.in, f.out).T()
	for i := range n.taps {
		tap.Data = n.weights[conv2][i*f.in*f.out:]
		n.taps[i].Pack(tap)
	}
}

// inferenceShard is the number of images that Infer processes at once. It does
// not affect results.
const inferenceShard = 64

// Infer takes whole images, Side×Side bytes each. For each it returns the hidden
// units, after the ReLU and without dropout, and the most probable digit. If workers is
// 0, there is one for each CPU.
func (n *Network) Infer(ctx context.Context, pixels []byte, workers int) ([]float32, []byte, error) {
	count := len(pixels) / imageSize
	features := make([]float32, count*n.recipe.Hidden)
	digits := make([]byte, count)
	if workers == 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() error {
			s := newShard(n, inferenceShard)
			for from := worker * inferenceShard; from < count && ctx.Err() == nil; from += workers * inferenceShard {
				to := min(from+inferenceShard, count)
				s.setImages(0, pixels[from*imageSize:to*imageSize])
				convnet.Run(s.forward)
				copy(features[from*n.recipe.Hidden:to*n.recipe.Hidden], s.features.Data)
				for i := range to - from {
					logits := s.logits.Data[i*classCount:][:classCount]
					digits[from+i] = byte(slices.Index(logits, slices.Max(logits)))
				}
			}
			return ctx.Err()
		})
	}
	return features, digits, group.Wait()
}
