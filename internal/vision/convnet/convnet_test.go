package convnet

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.org/tunereg/internal/simd/gemm"
)

var random = rand.New(rand.NewPCG(1, 2))

// locate returns a pointer to a value of t or, outside the image, to a
// temporary zero.
func (t Tensor) locate(image, y, x, channel int) *float32 {
	if y < 0 || y >= t.Height || x < 0 || x >= t.Width {
		return new(float32)
	}
	height, width := t.Height+2*t.margin.Height, t.Width+2*t.margin.Width
	return &t.Data[((image*height+y+t.margin.Height)*width+x+t.margin.Width)*t.pixelStride+channel]
}

func (t Tensor) forEachValue(visit func(image, y, x, channel int)) {
	for i := range t.Images * t.Height * t.Width * t.Channels {
		pixel := i / t.Channels
		visit(pixel/t.Width/t.Height, pixel/t.Width%t.Height, pixel%t.Width, i%t.Channels)
	}
}

// listPatch returns the inputs of an output pixel, in the order row, column,
// channel.
func (t Tensor) listPatch(w Window, image, y, x int) (values []*float32) {
	for tap := range w.Height * w.Width {
		for c := range t.Channels {
			values = append(values, t.locate(image, y*w.Stride-w.Pad.Height+tap/w.Width, x*w.Stride-w.Pad.Width+tap%w.Width, c))
		}
	}
	return values
}

func sampleValues(count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = 2*random.Float32() - 1
	}
	return values
}

func sampleTensor(shape Shape, margin Size) Tensor {
	t := NewTensor(shape, margin)
	t.forEachValue(func(image, y, x, c int) { *t.locate(image, y, x, c) = random.Float32() })
	return t
}

func checkClose(t *testing.T, got, expected []float32, tolerance float64) {
	t.Helper()
	for i := range expected {
		if !(math.Abs(float64(got[i]-expected[i])) <= tolerance) {
			t.Fatalf("value %d is %v, expected %v", i, got[i], expected[i])
		}
	}
}

// checkLayer makes a layer write to a slice of a tensor with a margin. It
// checks the slice against value, and that nothing else changes.
func checkLayer(t *testing.T, shape Shape, tolerance float64, layer func(out Tensor) Step, value func(image, y, x, c int) float32) {
	t.Helper()
	wide := shape
	wide.Channels += 5
	got := sampleTensor(wide, Size{1, 2})
	expected := got
	expected.Data = slices.Clone(got.Data)
	slice := expected.Slice(2, shape.Channels)
	slice.forEachValue(func(image, y, x, c int) { *slice.locate(image, y, x, c) = value(image, y, x, c) })
	step := layer(got.Slice(2, shape.Channels))
	Run([]Step{step, step})
	checkClose(t, got.Data, expected.Data, tolerance)
}

var windows = map[string]Window{
	"1x1":          NewSquareWindow(1, 1),
	"3x3":          NewSquareWindow(3, 1),
	"3x3 stride 2": NewSquareWindow(3, 2),
	"3x3 padded":   {Size{3, 3}, 1, Size{1, 1}},
	"5x5 padded":   {Size{5, 5}, 1, Size{2, 2}},
	"1x7 padded":   {Size{1, 7}, 1, Size{0, 3}},
	"7x1 padded":   {Size{7, 1}, 1, Size{3, 0}},
}

// forEachWindow runs a test on images whose sides are no multiple of any strip
// or stride.
func forEachWindow(t *testing.T, test func(t *testing.T, w Window, in Tensor)) {
	t.Helper()
	for name, w := range windows {
		t.Run(name, func(t *testing.T) { test(t, w, sampleTensor(Shape{2, Size{10, 13}, 16}, Size{3, 4})) })
	}
}

func TestConvolve(t *testing.T) {
	forEachWindow(t, func(t *testing.T, w Window, in Tensor) {
		t.Helper()
		const channels = 32
		depth := w.Height * w.Width * in.Channels
		weights := gemm.Dense(sampleValues(depth*channels), depth, channels)
		opts := gemm.Options{Bias: sampleValues(channels), ReLU: true}
		value := func(image, y, x, c int) float32 {
			sum := opts.Bias[c]
			for k, v := range in.listPatch(w, image, y, x) {
				sum += *v * weights.Data[k*channels+c]
			}
			return max(sum, 0)
		}
		var packed gemm.Packed
		packed.Pack(weights)
		shape := w.OutputShape(in.Shape, channels)
		checkLayer(t, shape, 1e-4, func(out Tensor) Step { return Convolve(out, in, w, &packed, opts) }, value)
		if w.Stride == 1 && depth > in.Channels {
			winograd := NewWinograd(weights, w)
			checkLayer(t, shape, 1e-3, func(out Tensor) Step { return winograd.Convolve(out, in, new(Scratch), opts) }, value)
		}
	})
}

func TestPools(t *testing.T) {
	forEachWindow(t, func(t *testing.T, w Window, in Tensor) {
		t.Helper()
		shape := w.OutputShape(in.Shape, in.Channels)
		checkLayer(t, shape, 0, func(out Tensor) Step { return MaxPool(out, in, w) },
			func(image, y, x, c int) (largest float32) {
				for _, v := range in.Slice(c, 1).listPatch(w, image, y, x) {
					largest = max(largest, *v)
				}
				return largest
			})
		checkLayer(t, shape, 1e-6, func(out Tensor) Step { return AveragePool(out, in, w, gemm.Options{}) },
			func(image, y, x, c int) (mean float32) {
				for _, v := range in.Slice(c, 1).listPatch(w, image, y, x) {
					mean += *v / float32(w.Height*w.Width)
				}
				return mean
			})
	})
}

func TestConvolveGradients(t *testing.T) {
	const channels = 10
	for _, w := range []Window{NewSquareWindow(1, 1), NewSquareWindow(3, 2), NewSquareWindow(5, 1)} {
		in := sampleTensor(Shape{2, Size{7, 9}, 3}, Size{})
		dOut := sampleTensor(w.OutputShape(in.Shape, channels), Size{})
		weights := sampleValues(w.Height * w.Width * in.Channels * channels)
		expectedIn, expectedWeights, expectedBias := NewTensor(in.Shape, Size{}), make([]float32, len(weights)), make([]float32, channels)
		dOut.forEachValue(func(image, y, x, c int) {
			d, dPatch := *dOut.locate(image, y, x, c), expectedIn.listPatch(w, image, y, x)
			expectedBias[c] += d
			for k, v := range in.listPatch(w, image, y, x) {
				expectedWeights[k*channels+c] += d * *v
				*dPatch[k] += d * weights[k*channels+c]
			}
		})

		taps := make([]gemm.Packed, w.Height*w.Width)
		for i := range taps {
			taps[i].Pack(gemm.Dense(weights[i*in.Channels*channels:], in.Channels, channels).T())
		}
		dIn, dWeights, dBias := sampleTensor(in.Shape, Size{}), sampleValues(len(weights)), sampleValues(channels)
		Run([]Step{NewWeightGradientStep(dWeights, dBias, in, dOut, w), NewInputGradientStep(dIn, dOut, w, taps)})
		checkClose(t, dWeights, expectedWeights, 1e-4)
		checkClose(t, dBias, expectedBias, 1e-4)
		checkClose(t, dIn.Data, expectedIn.Data, 1e-4)
	}
}

func TestMaxPoolGradient(t *testing.T) {
	w := NewSquareWindow(2, 2)
	in, dIn := NewTensor(Shape{1, Size{2, 6}, 1}, Size{}), sampleTensor(Shape{1, Size{2, 6}, 1}, Size{})
	dOut := NewTensor(w.OutputShape(in.Shape, 1), Size{})
	// The windows have one maximum, a tie, and nothing that passed the ReLU.
	copy(in.Data, []float32{
		1, 2, 0, 5, 0, float32(math.Copysign(0, -1)),
		3, 0, 5, 5, 0, 0,
	})
	copy(dOut.Data, []float32{7, -8, 9})
	NewMaxPoolGradientStep(dIn, in, dOut, w)()
	checkClose(t, dIn.Data, []float32{
		0, 0, 0, -8, 0, 0,
		7, 0, 0, 0, 0, 0,
	}, 0)
}
