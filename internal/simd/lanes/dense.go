package lanes

import (
	"sync"

	"example.org/tunereg/internal/simd/gemm"
)

// A denseTile is an unmasked product in the single-model layout:
//
//	out[i] = base[i] + shift[i] + Σ a[i][j]·b[j]
//
// for each row i, over the terms j in ascending order. The rows of out, base and b are columns
// of the model's matrices, and hold width values: whole vectors, and at most WordBits. base
// and shift may be nil, and base may alias out.
type denseTile struct {
	out, base, shift, a, b []float32
	rows, terms, width     int
	// A stride is the distance between two rows. base has that of out.
	outStride, aStride, bStride int
}

// multiplyDense sets out to base + shift + x·y, for a single model. x has the given size, and its
// transpose is stored in slabs: slab returns the one that starts at a row of x, and its stride.
func multiplyDense(out, base, shift, y []float32, x Layout, slab func(row int) ([]float32, int)) {
	height := padLength(x.Rows)
	k := selectKernels(maxVectorLength)
	t := denseTile{rows: len(out) / height, outStride: height, aStride: padLength(x.Columns)}
	for row := 0; row < height; row += WordBits {
		var b []float32
		b, t.bStride = slab(row)
		t.out, t.width = out[row:], min(WordBits, height-row)
		t.base, t.shift = nil, shift
		if base != nil {
			t.base = base[row:]
		}
		// WordBits terms at a time, so that their part of the slab stays in the L1 cache.
		for term := 0; term < x.Columns; term += WordBits {
			t.a, t.b, t.terms = y[term:], b[term*t.bStride:], min(WordBits, x.Columns-term)
			k.multiplyDenseTile(t)
			t.base, t.shift = t.out, nil
		}
	}
}

// slabs holds a dense copy of a Masked matrix, with zeros for the masked-out entries. Each
// slab is WordBits columns of the matrix or of its transpose, in row-major order.
type slabs struct {
	plain, transposed []float32
	upToDate          bool
}

// getPlainSlab returns the slab that starts at column, and its stride.
func (m *Masked) getPlainSlab(column int) ([]float32, int) {
	m.updateSlabs()
	return m.slabs.plain[column*padLength(m.Rows):], WordBits
}

// getTransposedSlab returns the slab of the transpose that starts at row, and its stride.
func (m *Masked) getTransposedSlab(row int) ([]float32, int) {
	m.updateSlabs()
	return m.slabs.transposed[row*padLength(m.Columns):], WordBits
}

func (m *Masked) updateSlabs() {
	m.values.tileHook()
	s := &m.slabs
	if s.upToDate {
		return
	}
	height, width := padLength(m.Rows), padLength(m.Columns)
	if s.plain == nil {
		s.plain = MakeAligned(CountWords(width) * height * WordBits)
		s.transposed = MakeAligned(CountWords(height) * width * WordBits)
	}
	k := selectKernels(maxVectorLength)
	for row := 0; row < m.Rows; row += maxVectorLength {
		for column := 0; column < m.Columns; column += WordBits {
			k.unmaskBand(maskedBand{
				plain:      s.plain[column*height+row*WordBits:],
				transposed: s.transposed[(row/WordBits*width+column)*WordBits+row%WordBits:],
				rows:       m.values.rows[row:min(row+maxVectorLength, m.Rows)],
				masks:      m.byRow[column/WordBits*m.Rows+row:],
				first:      column,
				last:       min(column+WordBits, m.Columns),
			})
		}
	}
	s.upToDate = true
}

// A maskedBand is a few rows of a Masked matrix, in columns [first, last) of one word, with
// their destinations in the two slabs. Kernels may access the padding of all of these.
type maskedBand struct {
	plain, transposed []float32
	rows              [][]float32
	masks             []uint64
	first, last       int
}

func (portable) unmaskBand(b maskedBand) {
	for r, row := range b.rows {
		for j, value := range row[b.first:b.last] {
			if b.masks[r]>>j&1 == 0 {
				value = 0
			}
			b.plain[r*WordBits+j], b.transposed[j*WordBits+r] = value, value
		}
	}
}

var packings = sync.Pool{New: func() any { return new(gemm.Packed) }}

// multiplyDenseTile uses package gemm, which adds the terms in the same order and has a NEON kernel.
func (portable) multiplyDenseTile(t denseTile) {
	for i := range t.rows {
		row := t.out[i*t.outStride:][:t.width]
		if t.base == nil {
			clear(row)
		} else {
			copy(row, t.base[i*t.outStride:])
		}
		if t.shift != nil {
			for j := range row {
				row[j] += t.shift[i*padLength(1)]
			}
		}
	}
	width, terms := gemm.NewStridedAxis(t.width, 1), gemm.NewStridedAxis(t.terms, 1)
	b := packings.Get().(*gemm.Packed)
	defer packings.Put(b)
	b.Pack(gemm.Matrix{Data: t.b, Rows: gemm.NewStridedAxis(t.terms, t.bStride), Cols: width})
	out := gemm.Matrix{Data: t.out, Rows: gemm.NewStridedAxis(t.rows, t.outStride), Cols: width}
	a := gemm.Matrix{Data: t.a, Rows: gemm.NewStridedAxis(t.rows, t.aStride), Cols: terms}
	gemm.Mul(out, a, b, gemm.Options{Add: true})
}
