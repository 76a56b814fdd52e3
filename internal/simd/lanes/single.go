package lanes

import (
	"slices"
)

// A singleKernel adds to out the product of a band of rows, or of its transpose, with b.
// The rows' length is in bytes, as are the strides from one column of out, one column
// of b and one word of masks to the next.
type singleKernel func(
	out, b *float32, rows *[]float32, masks *uint64, length, classes, outStride, bStride, maskStride int,
)

// singleKernels computes the products of a single model. The kernels read the rows in place,
// and a masked-out entry as 0. A sum therefore has the same terms in the same order as in a
// population, plus zeros, which change no finite sum.
type singleKernels struct {
	// band is the number of rows that a kernel takes.
	band              int
	forward, backward singleKernel
	// breakEven holds the minimum density at which 1, 2, … single models cost no more than a
	// group, which skips zeros. It was measured on a Zen 5, and affects no result.
	breakEven []float64
}

// isSingleFaster reports whether the given number of models runs faster one by one than as a group.
func isSingleFaster(models int, density float64) bool {
	k := getSingleKernels()
	return k != nil && models <= len(k.breakEven) && density >= k.breakEven[models-1]
}

// prefersSlabs reports whether a product with the given column count amortises a dense copy of
// m. The copy of a small matrix stays in the cache, and is cheap. The choice affects no result.
func (m *Masked) prefersSlabs(columns int) bool {
	const minColumns, maxEntries = 16, 1 << 12
	return columns >= minColumns || padLength(m.Rows)*padLength(m.Columns) <= maxEntries
}

// MultiplySingle is Multiply for a single model. It may clear the padding of b.
func (m *Masked) MultiplySingle(out, base, shift, b []float32) {
	k, height, width := getSingleKernels(), padLength(m.Rows), padLength(m.Columns)
	classes := len(out) / height
	if k == nil || m.prefersSlabs(classes) {
		multiplyDense(out, base, shift, b, Layout{Rows: m.Rows, Columns: m.Columns}, m.getTransposedSlab)
		return
	}
	initializeOutput(out, base)
	if shift != nil {
		for class := range classes {
			column := out[class*height:][:height]
			Combine(column, shift[class*padLength(1)], m.values.ones, 1, column)
		}
	}
	clearPadding(b[:classes*width], m.Columns)
	for r := 0; r < m.Rows; r += k.band {
		m.values.tileHook()
		k.forward(&out[r], &b[0], &m.values.rows[r], &m.byRow[r], 4*m.Columns, classes, 4*height, 4*width, 8*m.Rows)
	}
}

// MultiplyTransposedSingle is MultiplyTransposed for a single model. It may clear the padding of b.
func (m *Masked) MultiplyTransposedSingle(out, base, b []float32) {
	k, height, width := getSingleKernels(), padLength(m.Rows), padLength(m.Columns)
	classes := len(out) / width
	if k == nil || m.prefersSlabs(classes) {
		multiplyDense(out, base, nil, b, Layout{Rows: m.Columns, Columns: m.Rows}, m.getPlainSlab)
		return
	}
	initializeOutput(out, base)
	clearPadding(b[:classes*height], m.Rows)
	for r := 0; r < m.Rows; r += k.band {
		m.values.tileHook()
		k.backward(&out[0], &b[r], &m.values.rows[r], &m.byRow[r], 4*m.Columns, classes, 4*width, 4*height, 8*m.Rows)
	}
}

// initializeOutput sets out to base, or to zeros if base is nil.
func initializeOutput(out, base []float32) {
	if base == nil {
		clear(out)
	} else {
		copy(out, base)
	}
}

// clearPadding keeps a NaN in a matrix's padding out of a product with it.
func clearPadding(matrix []float32, rows int) {
	height := padLength(rows)
	for top := 0; top < len(matrix); top += height {
		clear(matrix[top+rows : top+height])
	}
}

// A MatMul computes x·y or xᵀ·y, where each model has its own x and y. It processes the models
// of a block one by one in the single-model layout, so the results do not depend on the block.
type MatMul struct {
	x, y, out  Layout
	transposed bool
	// columns has a row for each column of x, which is the memory order of a single model's x.
	// Only xᵀ·y needs it.
	columns *Masked
	// fullMask has a set bit for every entry of such a row.
	fullMask []uint64
	// singleX, singleY and singleOut hold the current model.
	singleX, singleY, singleOut []float32
}

// NewMatMul returns the working memory for x·y or, if transposed, for xᵀ·y.
func NewMatMul(x, y Layout, transposed bool) *MatMul {
	p := &MatMul{
		x:          x,
		y:          y,
		out:        Layout{Rows: x.Rows, Columns: y.Columns, Models: x.Models},
		transposed: transposed,
	}
	if transposed {
		p.out.Rows = x.Columns
		p.columns, p.fullMask = NewMasked(x.Columns, x.Rows), make([]uint64, CountWords(x.Rows))
		ComputeMasks(p.fullMask, slices.Repeat([]float32{1}, x.Rows))
	}
	if !x.IsSingle() {
		p.singleX = MakeAligned(x.toSingle().Len())
		p.singleY, p.singleOut = MakeAligned(y.toSingle().Len()), MakeAligned(p.out.toSingle().Len())
	}
	return p
}

// Multiply sets out to base plus the product. base may be nil or out.
func (p *MatMul) Multiply(out, base, x, y []float32) {
	if p.x.IsSingle() {
		p.multiplySingle(out, base, x, y)
		return
	}
	initializeOutput(out, base)
	for model := range p.x.Models {
		p.x.extractModel(p.singleX, x, model)
		p.y.extractModel(p.singleY, y, model)
		p.out.extractModel(p.singleOut, out, model)
		p.multiplySingle(p.singleOut, p.singleOut, p.singleX, p.singleY)
		p.out.insertModel(out, p.singleOut, model)
	}
}

func (p *MatMul) multiplySingle(out, base, x, y []float32) {
	height := padLength(p.x.Rows)
	if !p.transposed {
		multiplyDense(out, base, nil, y, p.x, func(row int) ([]float32, int) { return x[row:], height })
		return
	}
	for column := range p.x.Columns {
		p.columns.SetRow(column, x[column*height:], p.fullMask)
	}
	p.columns.MultiplySingle(out, base, nil, y)
}
