package lenet

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/simd/gemm"
	"example.org/tunereg/internal/vision/convnet"
)

var poolWindow = convnet.NewSquareWindow(2, 2)

// A shard holds the activations and gradients for part of a batch.
type shard struct {
	network                  *Network
	images, features, logits activation
	pixels                   gemm.Matrix // the images, a row each
	labels                   []byte      // of the images in use, which come first
	dropout                  []float32   // the factor on each feature
	forward, backward        []convnet.Step
	gradient                 parameters // of the sum of the images' losses
	loss                     float64
}

// An activation is a layer's output, with the loss's gradient with respect to it.
type activation struct {
	convnet.Tensor
	gradient convnet.Tensor
}

// newActivation leaves a margin for the padding of the layer that reads it.
func newActivation(shape convnet.Shape, margin convnet.Size) activation {
	return activation{Tensor: convnet.NewTensor(shape, margin), gradient: convnet.NewTensor(shape, margin)}
}

func newShard(n *Network, images int) *shard {
	s := &shard{
		network:  n,
		gradient: newParameters(n.filters),
		dropout:  slices.Repeat([]float32{1}, images*n.recipe.Hidden),
	}
	shape := convnet.Shape{Images: images, Size: convnet.Size{Height: Side, Width: Side}, Channels: 1}
	s.images = newActivation(shape, n.filters[conv1].window().Pad)
	s.pixels = s.images.Patches(convnet.NewSquareWindow(Side, 1))
	x := s.addPool(s.addFilter(conv1, s.images), n.filters[conv2].window().Pad)
	x = s.addPool(s.addFilter(conv2, x), convnet.Size{})
	s.features = s.addFilter(hidden, x)
	s.addDropout(s.features)
	s.logits = s.addFilter(output, s.features)
	slices.Reverse(s.backward)
	return s
}

// addFilter leaves the gradient of its ReLU to the pool or dropout that follows.
func (s *shard) addFilter(layer int, in activation) activation {
	n := s.network
	w := n.filters[layer].window()
	out := newActivation(w.OutputShape(in.Shape, n.filters[layer].out), convnet.Size{})
	opts := gemm.Options{Bias: n.bias[layer], ReLU: layer != output}
	s.forward = append(s.forward, convnet.Convolve(out.Tensor, in.Tensor, w, &n.packed[layer], opts))
	s.backward = append(s.backward,
		convnet.NewWeightGradientStep(s.gradient.weights[layer], s.gradient.bias[layer], in.Tensor, out.gradient, w))
	switch layer {
	case conv2:
		s.backward = append(s.backward, convnet.NewInputGradientStep(in.gradient, out.gradient, w, n.taps[:]))
	case hidden, output:
		s.backward = append(s.backward, convnet.NewDenseInputGradientStep(in.gradient, out.gradient, n.weights[layer]))
	}
	return out
}

func (s *shard) addPool(in activation, margin convnet.Size) activation {
	out := newActivation(poolWindow.OutputShape(in.Shape, in.Channels), margin)
	s.forward = append(s.forward, convnet.MaxPool(out.Tensor, in.Tensor, poolWindow))
	s.backward = append(s.backward, convnet.NewMaxPoolGradientStep(in.gradient, in.Tensor, out.gradient, poolWindow))
	return out
}

func (s *shard) addDropout(x activation) {
	s.forward = append(s.forward, func() {
		for i, factor := range s.dropout {
			x.Data[i] *= factor
		}
	})
	s.backward = append(s.backward, func() {
		for i, factor := range s.dropout {
			if x.Data[i] == 0 {
				factor = 0
			}
			x.gradient.Data[i] *= factor
		}
	})
}

// setImages scales whole images and stores them from the given one on.
func (s *shard) setImages(first int, pixels []byte) {
	centre, scale := s.network.recipe.pixelCentre, s.network.recipe.pixelScale
	for image := range len(pixels) / imageSize {
		to := s.pixels.Data[s.pixels.Rows.At(first+image):]
		for i, pixel := range pixels[image*imageSize:][:imageSize] {
			to[s.pixels.Cols.At(i)] = (float32(pixel) - centre) * scale
		}
	}
}

// loadExamples loads the examples with the given indices and samples their
// dropout masks.
func (s *shard) loadExamples(pixels, labels []byte, examples []int, random *rand.Rand) {
	s.labels = s.labels[:0]
	for i, example := range examples {
		s.setImages(i, pixels[example*imageSize:][:imageSize])
		s.labels = append(s.labels, labels[example])
	}
	if s.network.recipe.noDropout {
		return
	}
	for i := range s.dropout {
		s.dropout[i] = float32(2 * random.IntN(2))
	}
}

// computeGradient sets the shard's cross-entropy loss and its gradient.
func (s *shard) computeGradient() {
	convnet.Run(s.forward)
	s.loss = 0
	clear(s.logits.gradient.Data)
	for i, label := range s.labels {
		logits, gradient := s.logits.Data[i*classCount:][:classCount], s.logits.gradient.Data[i*classCount:]
		var values [classCount]float64
		for j, logit := range logits {
			values[j] = float64(logit)
		}
		normalizer := floats.LogSumExp(values[:])
		for j, value := range values {
			gradient[j] = float32(math.Exp(value - normalizer))
		}
		gradient[label]--
		s.loss += normalizer - values[label]
	}
	convnet.Run(s.backward)
}
