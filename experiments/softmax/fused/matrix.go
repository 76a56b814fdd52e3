package fused

import (
	"gorgonia.org/tensor"

	"example.org/tunereg/internal/simd/lanes"
)

// MatMul returns the matrix product x·y.
func MatMul(x, y Node) Node {
	rows, inner := Size(x)
	if otherInner, _ := Size(y); inner != otherInner {
		panicOnShapes("MatMul", x, y)
	}
	if original := findTransposeInput(x); original != nil {
		return multiplyTransposed(original, y)
	}
	_, columns := Size(y)
	product := lanes.NewMatMul(Layout(x), Layout(y), false)
	return op{
		name: "matmul", shape: resizeShape(x, rows, columns), accumulates: true,
		run: func(out, base []float32, in [][]float32) { product.Multiply(out, base, in[0], in[1]) },
		gradients: func(_, grad Node) []Node {
			return []Node{MatMul(grad, Transpose(y)), multiplyTransposed(x, grad)}
		},
	}.applyTo(x, y)
}

// multiplyTransposed returns xᵀ·y, without materialising xᵀ.
func multiplyTransposed(x, y Node) Node {
	_, rows := Size(x)
	_, columns := Size(y)
	product := lanes.NewMatMul(Layout(x), Layout(y), true)
	return op{
		name: "transposed matmul", shape: resizeShape(x, rows, columns), accumulates: true, mixesRows: true,
		run: func(out, base []float32, in [][]float32) { product.Multiply(out, base, in[0], in[1]) },
		gradients: func(_, grad Node) []Node {
			return []Node{MatMul(y, Transpose(grad)), MatMul(x, grad)}
		},
	}.applyTo(x, y)
}

// Transpose returns xᵀ.
func Transpose(x Node) Node {
	if original := findTransposeInput(x); original != nil {
		return original
	}
	rows, columns := Size(x)
	layout := Layout(x)
	return op{
		name: "transpose", shape: resizeShape(x, columns, rows), transposed: x, mixesRows: true,
		run:       func(out, _ []float32, in [][]float32) { layout.Transpose(out, in[0]) },
		gradients: func(_, grad Node) []Node { return []Node{Transpose(grad)} },
	}.applyTo(x)
}

// findTransposeInput returns the node that x is the Transpose of, or nil.
func findTransposeInput(x Node) Node {
	if o, ok := x.Op().(*op); ok {
		return o.transposed
	}
	return nil
}

// Stack returns the rows of top, followed by those of bottom.
func Stack(top, bottom Node) Node {
	upper, lower := Layout(top), Layout(bottom)
	if upper.Columns != lower.Columns {
		panicOnShapes("Stack", top, bottom)
	}
	shape := resizeShape(top, upper.Rows+lower.Rows, upper.Columns)
	whole := toLayout(shape)
	return op{
		name: "stack", shape: shape,
		run: func(out, _ []float32, in [][]float32) {
			lanes.CopyRows(out, whole, in[0], upper)
			lanes.CopyRows(out[whole.Index(upper.Rows, 0, 0):], whole, in[1], lower)
		},
		gradients: func(_, grad Node) []Node {
			return []Node{Rows(grad, 0, upper.Rows), Rows(grad, upper.Rows, whole.Rows)}
		},
	}.applyTo(top, bottom)
}

// Affine returns x·weights + bias, where bias is one row. x is read when the
// program runs, and different matrices need different names.
func Affine(name string, x *lanes.Masked, weights, bias Node) Node {
	_, classes := Size(weights)
	product := x.Multiply
	if Layout(weights).IsSingle() {
		product = x.MultiplySingle
	}
	return op{
		name: "affine " + name, shape: resizeShape(weights, x.Rows, classes), accumulates: true, readsBatch: true,
		run: func(out, base []float32, in [][]float32) { product(out, base, in[1], in[0]) },
		gradients: func(_, grad Node) []Node {
			return []Node{
				buildTransposedProduct(name, x, grad),
				buildTransposedProduct("ones", newOnesColumn(x.Rows), grad),
			}
		},
	}.applyTo(weights, bias)
}

func buildTransposedProduct(name string, x *lanes.Masked, grad Node) Node {
	_, classes := Size(grad)
	product := selectTransposedProduct(x, grad)
	return op{
		name: "transposed " + name, shape: resizeShape(grad, x.Columns, classes), accumulates: true, readsBatch: true,
		run: func(out, base []float32, in [][]float32) { product(out, base, in[0]) },
	}.applyTo(grad)
}

// selectTransposedProduct returns the function that multiplies xᵀ by a value with the layout of b.
func selectTransposedProduct(x *lanes.Masked, b Node) func(out, base, b []float32) {
	if Layout(b).IsSingle() {
		return x.MultiplyTransposedSingle
	}
	return x.MultiplyTransposed
}

// newOnesColumn returns a column of ones, whose transposed product sums over the examples.
func newOnesColumn(rows int) *lanes.Masked {
	column := lanes.NewMasked(rows, 1)
	column.Fill(func(_ int, row []float32) { row[0] = 1 })
	return column
}

// NewRowMatrix returns a matrix of one row, for Affine.
func NewRowMatrix(row []float32) *lanes.Masked {
	matrix := lanes.NewMasked(1, len(row))
	matrix.Fill(func(_ int, values []float32) { copy(values, row) })
	return matrix
}

// NewConstantMatrix returns a matrix that is the same for every model, and has no gradient. values is
// row-major, and is read once. like is any node of the graph. Different matrices need different names.
func NewConstantMatrix(name string, like Node, rows, columns int, values []float32) Node {
	return newBroadcastOp(name, resizeShape(like, rows, columns), values).applyTo(like)
}

// NewBatchMatrix is like NewConstantMatrix, but reads values whenever the program runs.
func NewBatchMatrix(name string, like Node, rows, columns int, values []float32) Node {
	o := newBroadcastOp(name, resizeShape(like, rows, columns), values)
	o.readsBatch = true
	return o.applyTo(like)
}

func newBroadcastOp(name string, shape tensor.Shape, values []float32) op {
	layout := toLayout(shape)
	return op{
		name: "given " + name, shape: shape, ignoresInputs: true,
		run: func(out, _ []float32, _ [][]float32) { layout.Broadcast(out, values) },
	}
}

// Permute returns the matrix whose row r is row from[r] of x. inverse is the inverse permutation
// of from. Both are read when the program runs, and different permutations need different names.
func Permute(name string, x Node, from, inverse []int) Node {
	layout := Layout(x)
	return op{
		name: "permute " + name, shape: x.Shape(), readsBatch: true, mixesRows: true,
		run:       func(out, _ []float32, in [][]float32) { layout.PermuteRows(out, in[0], from) },
		gradients: func(_, grad Node) []Node { return []Node{Permute("back "+name, grad, inverse, from)} },
	}.applyTo(x)
}
