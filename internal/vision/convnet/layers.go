package convnet

import (
	"math"
	"slices"

	"example.org/tunereg/internal/simd/gemm"
)

// A Step runs one layer on the tensors that it was made for.
type Step func()

// Run runs steps in order.
func Run(steps []Step) {
	for _, step := range steps {
		step()
	}
}

// Convolve returns a convolution. The weights have a row for each column of
// in.Patches(w) and a column for each channel of out. A window as large as the
// image makes it a dense layer.
func Convolve(out, in Tensor, w Window, weights *gemm.Packed, opts gemm.Options) Step {
	pixels, patches := out.Pixels(), in.Patches(w)
	return func() { gemm.Mul(pixels, patches, weights, opts) }
}

// MaxPool returns the maximum over each window of values that have been through
// a ReLU. The number of channels must be a multiple of gemm.PoolCols.
func MaxPool(out, in Tensor, w Window) Step {
	pixels, windows := out.Pixels(), in.windows(w)
	return func() { gemm.Max(pixels, windows, gemm.Options{}) }
}

// AveragePool returns the mean over each window, its padding included. The number of channels must be a
// multiple of gemm.PoolCols.
func AveragePool(out, in Tensor, w Window, opts gemm.Options) Step {
	pixels, windows := out.Pixels(), in.windows(w)
	weights := slices.Repeat([]float32{1 / float32(windows.Cols.Len())}, windows.Cols.Len())
	return func() { gemm.Sum(pixels, windows, weights, opts) }
}

// In this file, dOut and dIn are the gradients of a loss with respect to a
// layer's output and input. They have the layout of the tensors they belong to.

// NewWeightGradientStep returns the step that sets the gradients of Convolve's weights,
// in row-major order, and of its bias.
func NewWeightGradientStep(dWeights, dBias []float32, in, dOut Tensor, w Window) Step {
	patches, pixels := in.Patches(w).T(), dOut.Pixels()
	ones := gemm.Matrix{Data: []float32{1}, Rows: gemm.NewStridedAxis(1, 0), Cols: gemm.NewStridedAxis(pixels.Rows.Len(), 0)}
	weights, bias := gemm.Dense(dWeights, patches.Rows.Len(), dOut.Channels), gemm.Dense(dBias, 1, dOut.Channels)
	var packed gemm.Packed
	return func() {
		packed.Pack(pixels)
		gemm.Mul(weights, patches, &packed, gemm.Options{})
		gemm.Mul(bias, ones, &packed, gemm.Options{})
	}
}

// NewInputGradientStep returns the step that sets dIn for Convolve. taps holds, for each
// pixel of the window, the transpose of that pixel's rows of the weights.
func NewInputGradientStep(dIn, dOut Tensor, w Window, taps []gemm.Packed) Step {
	windows, pixels, channels := dIn.windows(w), dOut.Pixels(), gemm.NewStridedAxis(dIn.Channels, 1)
	return func() {
		clear(dIn.Data)
		// Windows overlap, but the pixels under any one tap do not.
		for i := range taps {
			under := gemm.Matrix{Data: windows.Data[windows.Cols.At(i):], Rows: windows.Rows, Cols: channels}
			gemm.Mul(under, pixels, &taps[i], gemm.Options{Add: true})
		}
	}
}

// NewMaxPoolGradientStep returns the step that sets dIn for a ReLU followed by MaxPool
// with windows that do not overlap. Of equal maxima, the first gets the gradient.
func NewMaxPoolGradientStep(dIn, in, dOut Tensor, w Window) Step {
	windows, pixels := in.windows(w), dOut.Pixels()
	dWindows := dIn.windows(w).Data
	// A candidate holds a value's bits above its offset's complement. Values
	// after a ReLU order as their bits do, and integer maxima need no branch.
	best := make([]uint64, in.Channels)
	return func() {
		clear(dIn.Data)
		for i := range windows.Rows.Len() {
			corner := windows.Rows.At(i)
			clear(best)
			for k := range windows.Cols.Len() {
				tap := windows.Cols.At(k)
				for c, x := range windows.Data[corner+tap:][:len(best)] {
					best[c] = max(best[c], uint64(math.Float32bits(x)<<1)<<32|uint64(^uint32(tap)))
				}
			}
			for c, d := range pixels.Data[pixels.Rows.At(i):][:len(best)] {
				bits := math.Float32bits(d)
				if best[c]>>32 == 0 {
					bits = 0
				}
				dWindows[corner+int(^uint32(best[c]))+c] = math.Float32frombits(bits)
			}
		}
	}
}

// NewDenseInputGradientStep is NewInputGradientStep for a window as large as the image. It
// computes the transpose of dIn, so that the weights need not be packed again:
// for a wide layer that would take longer than the product.
func NewDenseInputGradientStep(dIn, dOut Tensor, weights []float32) Step {
	inputs := dIn.Patches(Window{Size: dIn.Size, Stride: 1})
	size := inputs.Cols.Len()
	matrix := gemm.Dense(weights, size, dOut.Channels)
	transposed := gemm.Dense(make([]float32, size*dIn.Images), size, dIn.Images)
	outputs := dOut.Pixels().T()
	var packed gemm.Packed
	return func() {
		packed.Pack(outputs)
		gemm.Mul(transposed, matrix, &packed, gemm.Options{})
		for i := range size {
			for image, value := range transposed.Data[i*dIn.Images:][:dIn.Images] {
				inputs.Data[inputs.Rows.At(image)+inputs.Cols.At(i)] = value
			}
		}
	}
}
