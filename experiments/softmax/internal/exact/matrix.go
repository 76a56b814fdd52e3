package exact

import (
	"math"
	"slices"

	"example.org/tunereg/internal/simd/dense"
)

func newMatrix(rows, columns int) [][]float64 {
	return reshapeRows(make([]float64, rows*columns), rows, columns)
}

// reshapeRows returns values as rows, without copying them.
func reshapeRows(values []float64, rows, columns int) [][]float64 {
	matrix := make([][]float64, rows)
	for i := range matrix {
		matrix[i] = values[i*columns : (i+1)*columns : (i+1)*columns]
	}
	return matrix
}

// resizeZeroed returns n zeros, reusing the memory of old if possible.
func resizeZeroed(old []float64, n int) []float64 {
	values := slices.Grow(old[:0], n)[:n]
	clear(values)
	return values
}

// A buffer is reusable memory for one matrix at a time.
type buffer struct {
	values []float64
	rows   [][]float64
}

// allocateZeroed returns a matrix of zeros, which is valid until the next call.
func (b *buffer) allocateZeroed(rows, columns int) [][]float64 {
	matrix := b.allocateUninitialized(rows, columns)
	clear(b.values)
	return matrix
}

// allocateUninitialized is like allocateZeroed, for a caller that sets every entry.
func (b *buffer) allocateUninitialized(rows, columns int) [][]float64 {
	b.values = slices.Grow(b.values[:0], rows*columns)[:rows*columns]
	if len(b.rows) != rows || rows > 0 && len(b.rows[0]) != columns {
		b.rows = reshapeRows(b.values, rows, columns)
	}
	return b.rows
}

func fillValues(values []float64, value float64) {
	for i := range values {
		values[i] = value
	}
}

func computeSquaredNorm(x []float64) float64 { return dense.Dot(x, x) }

// A strip of stripRows × stripDepth values stays in the cache while it is multiplied.
const (
	stripRows  = 16
	stripDepth = 512
)

// addGram adds the inner product of vectors i and j to out[i][j], for i ≥ first and
// j ≤ i. It may change entries above the diagonal too.
func addGram(out, vectors [][]float64, first int) {
	if len(vectors) == 0 {
		return
	}
	length := len(vectors[0])
	parts := make([][]float64, len(vectors))
	for start := 0; start < length; start += stripDepth {
		for i, vector := range vectors {
			parts[i] = vector[start:min(start+stripDepth, length)]
		}
		for top := first; top < len(vectors); top += stripRows {
			bottom := min(top+stripRows, len(vectors))
			dense.AddDots(out[top:bottom], parts[top:bottom], parts[:bottom])
		}
	}
}

// mirrorLowerTriangle copies the lower triangle of a matrix to the upper.
func mirrorLowerTriangle(matrix [][]float64) {
	for i, row := range matrix {
		for j, value := range row[:i] {
			matrix[j][i] = value
		}
	}
}

// minPivot, relative to the diagonal entry, replaces a pivot that is lost to cancellation.
const minPivot = 1e-14

// A cholesky is the lower triangular factor L of a matrix L·Lᵀ. Each row depends only on those
// above it, so a matrix that changes in its last rows is cheap to factor again.
type cholesky struct {
	rows [][]float64
	// inverses holds the reciprocals of the diagonal.
	inverses []float64
	sums     buffer
}

// resize preserves the first kept rows, and returns size rows. The caller fills the new ones,
// which are zero, with the lower triangle of the matrix and then calls factor.
func (c *cholesky) resize(kept, size int) [][]float64 {
	for len(c.rows) < size {
		c.rows = append(c.rows, make([]float64, len(c.rows)+stripRows))
	}
	for _, row := range c.rows[kept:size] {
		clear(row)
	}
	c.inverses = append(c.inverses[:kept], make([]float64, size-kept)...)
	return c.rows[:size]
}

// factor turns the rows from first on into those of L.
func (c *cholesky) factor(first int) {
	size := len(c.inverses)
	for top := first; top < size; top += stripRows {
		bottom := min(top+stripRows, size)
		for left := 0; left < bottom; left += stripRows {
			c.factorTile(max(top, left), bottom, left, min(left+stripRows, bottom))
		}
	}
}

// factorTile factors rows [top, bottom) and columns [left, right), given all entries above and left of them.
func (c *cholesky) factorTile(top, bottom, left, right int) {
	sums := c.sums.allocateZeroed(stripRows, stripRows)[:bottom-top]
	if left > 0 {
		var finished [stripRows][]float64
		for i := top; i < bottom; i++ {
			finished[i-top] = c.rows[i][:left]
		}
		dense.AddDots(sums, finished[:bottom-top], c.rows[left:right])
	}
	for j := left; j < right; j++ {
		pivotRow := c.rows[j][left:j]
		if j >= top {
			entry := c.rows[j][j]
			pivot := entry - sums[j-top][j-left] - computeSquaredNorm(pivotRow)
			c.inverses[j] = 1 / math.Sqrt(max(pivot, minPivot*entry))
		}
		for i := max(top, j+1); i < bottom; i++ {
			row := c.rows[i]
			row[j] = (row[j] - sums[i-top][j-left] - dense.Dot(pivotRow, row[left:])) * c.inverses[j]
		}
	}
}

// solve replaces x by (L·Lᵀ)⁻¹·x.
func (c *cholesky) solve(x []float64) {
	for i, inverse := range c.inverses {
		x[i] = (x[i] - dense.Dot(x[:i], c.rows[i])) * inverse
	}
	for i := len(x) - 1; i >= 0; i-- {
		x[i] *= c.inverses[i]
		dense.AddScaled(x[:i], -x[i], c.rows[i])
	}
}
