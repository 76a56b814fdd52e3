// Package convnet holds the layers that LeNet and Inception share. Images are
// stored channels last, and every layer is a call to package gemm on a view of
// its input, with no copy. A layer is bound to its tensors when it is made, so
// each goroutine makes its own; weights are shared.
package convnet

import "example.org/tunereg/internal/simd/gemm"

// A Size is a height and a width in pixels.
type Size struct{ Height, Width int }

// A Shape is the extent of a batch of images.
type Shape struct {
	Images int
	Size
	Channels int
}

// A Window is the receptive field of one output pixel.
type Window struct {
	Size
	Stride int
	Pad    Size // zeros on each side of the image
}

// NewSquareWindow returns a square window without padding.
func NewSquareWindow(side, stride int) Window { return Window{Size: Size{side, side}, Stride: stride} }

// OutputShape returns the shape of a layer that slides w over in.
func (w Window) OutputShape(in Shape, channels int) Shape {
	return Shape{in.Images, Size{
		(in.Height+2*w.Pad.Height-w.Height)/w.Stride + 1,
		(in.Width+2*w.Pad.Width-w.Width)/w.Stride + 1,
	}, channels}
}

// A Tensor is a batch of images. Each image lies inside a margin of zeros, which
// no layer writes and which padded windows read.
type Tensor struct {
	Shape
	// Data holds the values in the order image, row, column, channel. It is
	// dense unless the tensor has a margin or is a Slice.
	Data        []float32
	margin      Size
	pixelStride int // the distance between two pixels in Data
}

// NewTensor returns a tensor of zeros.
func NewTensor(shape Shape, margin Size) Tensor {
	t := Tensor{Shape: shape, margin: margin, pixelStride: shape.Channels}
	t.Data = make([]float32, shape.Images*t.imageStride())
	return t
}

// Slice returns a view of count channels. Layers that write to adjacent slices
// concatenate their outputs.
func (t Tensor) Slice(first, count int) Tensor {
	t.Data, t.Channels = t.Data[first:], count
	return t
}

// Pixels returns a view with a row for each pixel and a column for each channel.
func (t Tensor) Pixels() gemm.Matrix { return t.Patches(NewSquareWindow(1, 1)) }

// Patches returns a view with a row for each position of w, which lists the
// values under it in the order row, column, channel.
func (t Tensor) Patches(w Window) gemm.Matrix {
	m := t.windows(w)
	m.Cols = m.Cols.NestAxis(gemm.NewStridedAxis(t.Channels, 1))
	return m
}

// windows is like Patches, but lists only the first channel of each pixel.
func (t Tensor) windows(w Window) gemm.Matrix {
	return gemm.Matrix{
		Data: t.skipToPadding(w.Pad),
		Rows: gemm.NewStridedAxis(t.Images, t.imageStride()).NestAxis(t.computeGridOffsets(w.OutputShape(t.Shape, 1).Size, w.Stride)),
		Cols: t.computeGridOffsets(w.Size, 1),
	}
}

// skipToPadding returns the data from the top left corner of the padding on.
func (t Tensor) skipToPadding(pad Size) []float32 {
	top, left := t.margin.Height-pad.Height, t.margin.Width-pad.Width
	if top < 0 || left < 0 {
		panic("convnet: the padding is wider than the tensor's margin")
	}
	return t.Data[top*t.rowStride()+left*t.pixelStride:]
}

// computeGridOffsets returns the offsets of a rectangle of pixels that are
// stride apart.
func (t Tensor) computeGridOffsets(size Size, stride int) gemm.Axis {
	return gemm.NewStridedAxis(size.Height, stride*t.rowStride()).NestAxis(gemm.NewStridedAxis(size.Width, stride*t.pixelStride))
}

func (t Tensor) rowStride() int   { return (t.Width + 2*t.margin.Width) * t.pixelStride }
func (t Tensor) imageStride() int { return (t.Height + 2*t.margin.Height) * t.rowStride() }
