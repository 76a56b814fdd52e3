package convnet

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"example.org/tunereg/internal/simd/gemm"
)

// A Winograd is a convolution of stride 1 that takes under half the multiplications
// of Convolve. It applies minimal filtering (Lavin and Gray, 2016) along one side
// of the window. A strip of m outputs of r taps is
//
//	y = Aᵀ[(Gg) ⊙ (Bᵀd)]
//
// for a filter g and n = m+r−1 inputs d. G and A evaluate polynomials at n points,
// and B interpolates there. The other side of the window and the channels are
// summed as usual, in one matrix product for each point.
type Winograd struct {
	window  Window
	inputs  []combination // the rows of Bᵀ
	filters []gemm.Packed // Gg at each point
	outputs []combination // the rows of Aᵀ
}

// points are fractions, of which 1/0 is infinity. Each further one loses accuracy.
var points = [][2]float64{{0, 1}, {1, 0}, {1, 1}, {-1, 1}, {2, 1}, {-2, 1}, {1, 2}, {-1, 2}, {-1, 4}}

// stripLength gives m for each r.
var stripLength = map[int]int{3: 6, 5: 4, 7: 3}

// NewWinograd transforms weights that are laid out as for Convolve. The longer
// side of the window must be 3, 5 or 7.
func NewWinograd(weights gemm.Matrix, w Window) *Winograd {
	channels, cols := weights.Rows.Len()/(w.Height*w.Width), weights.Cols.Len()
	along, across := w.orient(direction{w.Height, w.Pad.Height, w.Width * channels}, direction{w.Width, w.Pad.Width, channels})
	m := stripLength[along.length]
	n := m + along.length - 1
	var interpolate mat.Dense
	if err := interpolate.Inverse(newVandermonde(n, n)); err != nil {
		panic(err) // the points are distinct
	}
	c := &Winograd{w, extractColumns(&interpolate), make([]gemm.Packed, n), extractColumns(newVandermonde(n, m))}

	// Row j of taps holds tap j of every filter.
	rows := gemm.NewStridedAxis(across.length, across.step).NestAxis(gemm.NewStridedAxis(channels, 1))
	taps := mat.NewDense(along.length, rows.Len()*cols, nil)
	for j := range along.length {
		for i := range rows.Len() {
			from, to := weights.Data[weights.Rows.At(j*along.step+rows.At(i)):], taps.RawRowView(j)[i*cols:]
			for col := range cols {
				to[col] = float64(from[weights.Cols.At(col)])
			}
		}
	}
	var evaluated mat.Dense
	evaluated.Mul(newVandermonde(n, along.length), taps)
	for p := range n {
		c.filters[p].Pack(gemm.Dense(toFloat32(evaluated.RawRowView(p)), rows.Len(), cols))
	}
	return c
}

// Scratch is working memory for any number of steps that run one at a time.
type Scratch struct{ data []float32 }

// Convolve is like the function Convolve, up to rounding. Both tensors must have
// a multiple of gemm.PoolCols channels, and out at least 6 pixels a side.
func (c *Winograd) Convolve(out, in Tensor, scratch *Scratch, opts gemm.Options) Step {
	w, n, m := c.window, len(c.inputs), len(c.outputs)
	inAlong, inAcross := w.orient(in.listDirections(w.Pad))
	outAlong, outAcross := w.orient(out.listDirections(Size{}))
	strips := (outAlong.length + m - 1) / m
	// The last strip overlaps its neighbor rather than the edge.
	starts := func(t Tensor, along, across direction) gemm.Axis {
		line := gemm.NewAxis(strips, func(i int) int { return min(i*m, outAlong.length-m) * along.step })
		lines := gemm.NewStridedAxis(across.length+2*across.pad, across.step)
		return gemm.NewStridedAxis(t.Images, t.imageStride()).NestAxis(lines).NestAxis(line)
	}
	source := gemm.Matrix{Data: in.skipToPadding(w.Pad), Rows: starts(in, inAlong, inAcross)}
	target := gemm.Matrix{Rows: starts(out, outAlong, outAcross), Cols: gemm.NewStridedAxis(out.Channels, 1)}

	// For one point, each strip becomes a pixel of an image with a row for each line.
	lines := inAcross.length + 2*inAcross.pad
	image := NewTensor(Shape{in.Images, Size{lines, strips}, in.Channels}, Size{})
	pixels := image.Pixels()
	patches := image.Patches(Window{Size: Size{lines - outAcross.length + 1, 1}, Stride: 1})
	product := gemm.Dense(nil, target.Rows.Len(), out.Channels)
	imageSize, productSize := len(image.Data), target.Rows.Len()*out.Channels
	products := gemm.Matrix{Rows: product.Rows}
	inputTerms, outputTerms := computeTermOffsets(c.inputs, inAlong.step), computeTermOffsets(c.outputs, productSize)
	if size := imageSize + n*productSize; size > len(scratch.data) {
		scratch.data = make([]float32, size)
	}

	return func() {
		pixels.Data, patches.Data, products.Data = scratch.data, scratch.data, scratch.data[imageSize:]
		for p := range n {
			source.Cols = inputTerms[p]
			gemm.Sum(pixels, source, c.inputs[p].weights, gemm.Options{})
			product.Data = products.Data[p*productSize:]
			gemm.Mul(product, patches, &c.filters[p], gemm.Options{})
		}
		for i := range m {
			target.Data, products.Cols = out.skipToPadding(Size{})[i*outAlong.step:], outputTerms[i]
			gemm.Sum(target, products, c.outputs[i].weights, opts)
		}
	}
}

// A direction is the height or the width of a tensor or a window.
type direction struct{ length, pad, step int }

func (t Tensor) listDirections(pad Size) (down, right direction) {
	return direction{t.Height, pad.Height, t.rowStride()}, direction{t.Width, pad.Width, t.pixelStride}
}

// orient puts the direction of the window's longer side first.
func (w Window) orient(down, right direction) (along, across direction) {
	if w.Height > w.Width {
		return down, right
	}
	return right, down
}

// newVandermonde evaluates a polynomial of the given number of terms at n points,
// scaling each value by a power of its point's denominator.
func newVandermonde(n, terms int) *mat.Dense {
	v := mat.NewDense(n, terms, nil)
	v.Apply(func(p, j int, _ float64) float64 {
		return math.Pow(points[p][0], float64(j)) * math.Pow(points[p][1], float64(terms-1-j))
	}, v)
	return v
}

// A combination lists the entries of a vector that are not zero.
type combination struct {
	terms   []int
	weights []float32
}

// roundedZero is far above the error in inverting a Vandermonde matrix of
// these points, and far below any true entry.
const roundedZero = 1e-9

func extractColumns(m *mat.Dense) []combination {
	all := make([]combination, m.RawMatrix().Cols)
	for j := range all {
		for i, weight := range mat.Col(nil, j, m) {
			if math.Abs(weight) > roundedZero {
				all[j] = combination{append(all[j].terms, i), append(all[j].weights, float32(weight))}
			}
		}
	}
	return all
}

// computeTermOffsets locates the terms of each combination among values that
// are step apart.
func computeTermOffsets(combinations []combination, step int) (all []gemm.Axis) {
	for _, c := range combinations {
		all = append(all, gemm.NewAxis(len(c.terms), func(i int) int { return c.terms[i] * step }))
	}
	return all
}

func toFloat32(values []float64) []float32 {
	rounded := make([]float32, len(values))
	for i, value := range values {
		rounded[i] = float32(value)
	}
	return rounded
}
