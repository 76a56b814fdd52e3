package inception

import (
	"fmt"
	"math"

	"example.org/tunereg/internal/simd/gemm"
	"example.org/tunereg/internal/vision/convnet"
)

// A layer is a node in the tree that describes the network.
type layer interface {
	outputShape(in convnet.Shape) convnet.Shape
	// margin is the border of zeros that the layer needs around its input.
	margin() convnet.Size
	// load reads the layer's weights, whose names start with prefix.
	load(weights source, prefix string, in convnet.Shape) error
	// addSteps adds the steps that compute out from in.
	addSteps(p *plan, out, in convnet.Tensor)
}

// A plan collects the steps and tensors of one Extractor.
type plan struct {
	steps   []convnet.Step
	tensors map[layout][2]convnet.Tensor
	scratch convnet.Scratch
}

type layout struct {
	shape  convnet.Shape
	margin convnet.Size
}

func (p *plan) addStep(step convnet.Step) { p.steps = append(p.steps, step) }

// allocateTensor returns a buffer. Inception never needs more than two of one
// layout at once, so two alternate, which keeps them in the CPU cache.
func (p *plan) allocateTensor(shape convnet.Shape, margin convnet.Size) convnet.Tensor {
	if p.tensors == nil {
		p.tensors = map[layout][2]convnet.Tensor{}
	}
	pair := p.tensors[layout{shape, margin}]
	if pair[0].Data == nil {
		pair[0] = convnet.NewTensor(shape, margin)
	}
	p.tensors[layout{shape, margin}] = [2]convnet.Tensor{pair[1], pair[0]}
	return pair[0]
}

// A chain feeds each layer to the next.
type chain []layer

func (c chain) outputShape(in convnet.Shape) convnet.Shape {
	for _, l := range c {
		in = l.outputShape(in)
	}
	return in
}

func (c chain) margin() convnet.Size { return c[0].margin() }

func (c chain) load(weights source, prefix string, in convnet.Shape) error {
	for _, l := range c {
		if err := l.load(weights, prefix, in); err != nil {
			return err
		}
		in = l.outputShape(in)
	}
	return nil
}

func (c chain) addSteps(p *plan, out, in convnet.Tensor) {
	last := len(c) - 1
	for i, l := range c[:last] {
		next := p.allocateTensor(l.outputShape(in.Shape), c[i+1].margin())
		l.addSteps(p, next, in)
		in = next
	}
	c[last].addSteps(p, out, in)
}

// branches read one input and concatenate their channels.
type branches []layer

func (b branches) outputShape(in convnet.Shape) convnet.Shape {
	out := b[0].outputShape(in)
	for _, l := range b[1:] {
		out.Channels += l.outputShape(in).Channels
	}
	return out
}

func (b branches) margin() (widest convnet.Size) {
	for _, l := range b {
		widest.Height, widest.Width = max(widest.Height, l.margin().Height), max(widest.Width, l.margin().Width)
	}
	return widest
}

func (b branches) load(weights source, prefix string, in convnet.Shape) error {
	for _, l := range b {
		if err := l.load(weights, prefix, in); err != nil {
			return err
		}
	}
	return nil
}

func (b branches) addSteps(p *plan, out, in convnet.Tensor) {
	first := 0
	for _, l := range b {
		count := l.outputShape(in.Shape).Channels
		l.addSteps(p, out.Slice(first, count), in)
		first += count
	}
}

// A module prefixes its name to those of its weights.
type module struct {
	name string
	layer
}

func (m module) load(weights source, prefix string, in convnet.Shape) error {
	return m.layer.load(weights, prefix+m.name+".", in)
}

// maxPool halves the image with 3×3 windows.
type maxPool struct{}

var maxWindow = convnet.NewSquareWindow(3, 2)

func (maxPool) outputShape(in convnet.Shape) convnet.Shape {
	return maxWindow.OutputShape(in, in.Channels)
}
func (maxPool) margin() convnet.Size                     { return maxWindow.Pad }
func (maxPool) load(source, string, convnet.Shape) error { return nil }
func (maxPool) addSteps(p *plan, out, in convnet.Tensor) {
	p.addStep(convnet.MaxPool(out, in, maxWindow))
}

// averaged is a 3×3 average pool, which counts its padding, and then a 1×1
// convolution. Both are linear, so it pools second, when there are far fewer channels.
type averaged struct{ *convolution }

var averageWindow = newPaddedWindow(3, 3)

func (a averaged) addSteps(p *plan, out, in convnet.Tensor) {
	terms := p.allocateTensor(out.Shape, averageWindow.Pad)
	p.addStep(convnet.Convolve(terms, in, a.window, &a.direct, gemm.Options{}))
	p.addStep(convnet.AveragePool(out, terms, averageWindow, gemm.Options{Bias: a.bias, ReLU: true}))
}

const (
	batchNormEpsilon = 1e-3
	// Smaller images have too few strips to amortize Winograd's larger weights.
	winogradSide = 17
)

// A convolution is followed by batch normalization, which is folded into its
// weights and bias, and by a ReLU.
type convolution struct {
	name     string
	channels int
	window   convnet.Window
	direct   gemm.Packed
	winograd *convnet.Winograd // replaces direct where it is faster
	bias     []float32
}

func (c *convolution) outputShape(in convnet.Shape) convnet.Shape {
	return c.window.OutputShape(in, c.channels)
}
func (c *convolution) margin() convnet.Size { return c.window.Pad }

func (c *convolution) addSteps(p *plan, out, in convnet.Tensor) {
	opts := gemm.Options{Bias: c.bias, ReLU: true}
	if c.winograd != nil {
		p.addStep(c.winograd.Convolve(out, in, &p.scratch, opts))
	} else {
		p.addStep(convnet.Convolve(out, in, c.window, &c.direct, opts))
	}
}

func (c *convolution) load(weights source, prefix string, in convnet.Shape) error {
	name := prefix + c.name
	filters, err := weights(name+".conv.weight", c.channels, in.Channels, c.window.Height, c.window.Width)
	if err != nil {
		return err
	}
	var norm [4][]float32
	for i, part := range []string{"weight", "bias", "running_mean", "running_var"} {
		if norm[i], err = weights(name+".bn."+part, c.channels); err != nil {
			return err
		}
	}
	gain, shift, mean, variance := norm[0], norm[1], norm[2], norm[3]

	taps := c.window.Height * c.window.Width
	size := in.Channels * taps
	c.bias = make([]float32, c.channels)
	for j := range c.channels {
		if variance[j] < 0 {
			return fmt.Errorf("corrupt weights: %s has a negative variance", name)
		}
		scale := float64(gain[j]) / math.Sqrt(float64(variance[j])+batchNormEpsilon)
		c.bias[j] = float32(float64(shift[j]) - scale*float64(mean[j]))
		for i := j * size; i < (j+1)*size; i++ {
			filters[i] = float32(scale * float64(filters[i]))
		}
	}
	// The file has each filter channels first.
	matrix := gemm.Matrix{
		Data: filters,
		Rows: gemm.NewStridedAxis(taps, 1).NestAxis(gemm.NewStridedAxis(in.Channels, taps)),
		Cols: gemm.NewStridedAxis(c.channels, size),
	}
	if taps > 1 && c.window.Stride == 1 && in.Width >= winogradSide {
		c.winograd = convnet.NewWinograd(matrix, c.window)
	} else {
		c.direct.Pack(matrix)
	}
	return nil
}
