// Package gemm provides the float32 matrix product of the convolutional networks.
//
// A matrix is a slice indexed through two tables of offsets, one for its rows and one for its
// columns. That represents both transposes and the overlapping patches of a convolution, so
// the left operand is never copied.
//
// Every result adds its terms in ascending order of k, so on one kernel path its bits do not
// depend on the shape of the product that it is part of. Everything runs on the calling
// goroutine. Incompatible shapes cause a panic.
package gemm

// An Axis lists where each row, or each column, of a matrix starts.
type Axis struct {
	// The extra capacity repeats the last offset, so that a tile which extends past the last
	// row recomputes that row.
	offsets    []int
	maxOffset  int
	contiguous bool
}

// NewStridedAxis returns the axis 0, step, 2·step, … of count offsets.
func NewStridedAxis(count, step int) Axis {
	return NewAxis(count, func(i int) int { return i * step })
}

// NestAxis returns the axis of the sums of each offset of a with all offsets of inner.
func (a Axis) NestAxis(inner Axis) Axis {
	n := inner.Len()
	return NewAxis(a.Len()*n, func(i int) int { return a.offsets[i/n] + inner.offsets[i%n] })
}

// Len returns the number of offsets.
func (a Axis) Len() int { return len(a.offsets) }

// At returns the i-th offset.
func (a Axis) At(i int) int { return a.offsets[i] }

// NewAxis returns the axis offset(0), offset(1), … of count offsets.
func NewAxis(count int, offset func(i int) int) Axis {
	if count < 1 {
		panic("gemm: empty axis")
	}
	offsets := make([]int, count+maxTileRows-1)
	axis := Axis{offsets: offsets[:count], contiguous: true}
	for i := range offsets {
		i, at := min(i, count-1), &offsets[i]
		if *at = offset(i); *at < 0 {
			panic("gemm: negative offset")
		}
		axis.maxOffset = max(axis.maxOffset, *at)
		axis.contiguous = axis.contiguous && *at == i
	}
	return axis
}

// A Matrix has the element (i, j) at Data[Rows.At(i)+Cols.At(j)].
type Matrix struct {
	Data       []float32
	Rows, Cols Axis
}

// Dense returns data as a row-major matrix.
func Dense(data []float32, rows, cols int) Matrix {
	return Matrix{data, NewStridedAxis(rows, cols), NewStridedAxis(cols, 1)}
}

// T returns the transpose, which shares the data.
func (m Matrix) T() Matrix { return Matrix{m.Data, m.Cols, m.Rows} }

// Options selects the initial value and the activation of each result.
type Options struct {
	Bias []float32 // start each column from this value; nil means zero
	Add  bool      // accumulate into the output, and ignore Bias
	ReLU bool      // replace negative results by zero
}

// checkBounds replaces the bounds checks that the assembly lacks. The kernels read span values
// from each element of a.
func checkBounds(c, a Matrix, span int, opts Options) {
	switch {
	case c.Rows.Len() != a.Rows.Len(), opts.Bias != nil && len(opts.Bias) != c.Cols.Len():
		panic("gemm: shapes do not match")
	case !c.Cols.contiguous:
		panic("gemm: the output's columns are not contiguous")
	case a.Rows.maxOffset+a.Cols.maxOffset+span > len(a.Data), c.Rows.maxOffset+c.Cols.maxOffset >= len(c.Data):
		panic("gemm: a matrix offset exceeds the length of its data")
	}
}

var zeros [maxTileCols]float32

// selectBias returns tile.bias for the results that start at column.
func (o *Options) selectBias(column int) []float32 {
	switch {
	case o.Add:
		return nil
	case o.Bias == nil:
		return zeros[:]
	}
	return o.Bias[column:]
}
