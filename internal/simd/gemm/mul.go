package gemm

import (
	"iter"
	"slices"
)

// Mul sets c to the product of a and b. The columns of c must be contiguous, and
// its rows must overlap neither each other nor a.
func Mul(c, a Matrix, b *Packed, opts Options) {
	if a.Cols.Len() != b.rows || c.Cols.Len() != b.cols {
		panic("gemm: shapes do not match")
	}
	checkBounds(c, a, 1, opts)
	k := kernels.mul
	t := &stagedTile{tile: tile{a: a.Data}}
	data := b.data
	for block := range b.iterateBlocks() {
		t.aCols = a.Cols.offsets[block.k0:block.k1]
		t.relu = opts.ReLU && block.k1 == b.rows
		panel := len(t.aCols) * k.cols
		size := panel * ceilDiv(block.j1-block.j0, k.cols)
		// Weights come from main memory, so the next block is fetched during this one.
		ahead := data[size:min(2*size, len(data))]
		for i := 0; i < a.Rows.Len(); i += k.rows {
			t.aRows, t.cRows = a.Rows.offsets[i:i+k.rows], c.Rows.offsets[i:i+k.rows]
			for j, panels := block.j0, data; j < block.j1; j, panels = j+k.cols, panels[panel:] {
				t.b, t.c, t.bias, t.ahead = panels, c.Data[j:], nil, ahead
				if block.k0 == 0 {
					t.bias = opts.selectBias(j)
				}
				if cols := block.j1 - j; cols < k.cols {
					t.runNarrow(k, cols)
				} else {
					k.run(&t.tile)
				}
				ahead = ahead[min(panel/8, len(ahead)):]
			}
		}
		data = data[size:]
	}
}

// A stagedTile buffers the results of a tile that extends past the last column.
type stagedTile struct {
	tile
	stage [maxTileRows * maxTileCols]float32
}

var stageRows = NewStridedAxis(maxTileRows, maxTileCols).offsets

// runNarrow computes the tile, but writes only its first cols columns.
func (t *stagedTile) runNarrow(k kernel, cols int) {
	c, cRows := t.c, t.cRows
	for i, row := range cRows {
		start := t.bias
		if start == nil {
			start = c[row:]
		}
		copy(t.stage[stageRows[i]:], start[:cols])
	}
	t.c, t.cRows, t.bias = t.stage[:], stageRows[:k.rows], nil
	k.run(&t.tile)
	for i, row := range cRows {
		copy(c[row:row+cols], t.stage[stageRows[i]:])
	}
	t.cRows = cRows
}

// Two blocks, the one in use and the one being prefetched, fit in the L2 cache.
const (
	blockDepth = 384
	blockCols  = 96 // a multiple of every kernel's width
)

// A Packed is the right operand of Mul, laid out in the order that the kernel
// reads it. Any number of goroutines may multiply by it at once.
type Packed struct {
	data       []float32
	rows, cols int
}

// A block is the rows [k0, k1) and the columns [j0, j1) of a Packed. It is stored
// as panels as wide as a tile, the last of them padded.
type block struct{ k0, k1, j0, j1 int }

// iterateBlocks yields the blocks in the order that they are stored.
func (p *Packed) iterateBlocks() iter.Seq[block] {
	depth := ceilDiv(p.rows, ceilDiv(p.rows, blockDepth))
	return func(yield func(block) bool) {
		for j := 0; j < p.cols; j += blockCols {
			for k := 0; k < p.rows; k += depth {
				if !yield(block{k, min(k+depth, p.rows), j, min(j+blockCols, p.cols)}) {
					return
				}
			}
		}
	}
}

// Pack replaces the contents of p by a copy of b, reusing its memory.
func (p *Packed) Pack(b Matrix) {
	width := kernels.mul.cols
	p.rows, p.cols = b.Rows.Len(), b.Cols.Len()
	size := p.rows * ceilDiv(p.cols, width) * width
	p.data = slices.Grow(p.data[:0], size)[:size]
	to := p.data
	for block := range p.iterateBlocks() {
		for j := block.j0; j < block.j1; j += width {
			columns := b.Cols.offsets[j:min(j+width, block.j1)]
			for _, row := range b.Rows.offsets[block.k0:block.k1] {
				if b.Cols.contiguous {
					copy(to, b.Data[row+j:row+j+len(columns)])
				} else {
					for i, column := range columns {
						to[i] = b.Data[row+column]
					}
				}
				to = to[width:]
			}
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// PoolCols divides the number of columns that Sum and Max can write.
const PoolCols = 16

// Sum pools vectors. Each element of a is the start of a vector as long as a row of c. Row i
// of c becomes the sum of the vectors in row i of a, with a weight for each column of a.
func Sum(c, a Matrix, weights []float32, opts Options) {
	if len(weights) != a.Cols.Len() {
		panic("gemm: shapes do not match")
	}
	poolVectors(kernels.sum, c, a, weights, opts)
}

// Max is like Sum, but takes the elementwise maximum of the vectors and the initial value,
// which is zero by default. The vectors must not contain NaN.
func Max(c, a Matrix, opts Options) { poolVectors(kernels.max, c, a, nil, opts) }

func poolVectors(k kernel, c, a Matrix, weights []float32, opts Options) {
	if c.Cols.Len()%PoolCols != 0 {
		panic("gemm: pooled columns are not a multiple of PoolCols")
	}
	checkBounds(c, a, c.Cols.Len(), opts)
	t := &tile{aCols: a.Cols.offsets, b: weights, relu: opts.ReLU}
	for i := 0; i < a.Rows.Len(); i += k.rows {
		t.aRows, t.cRows = a.Rows.offsets[i:i+k.rows], c.Rows.offsets[i:i+k.rows]
		for j := 0; j < c.Cols.Len(); j += k.cols {
			t.a, t.c, t.bias = a.Data[j:], c.Data[j:], opts.selectBias(j)
			k.run(t)
		}
	}
}
