package fused

import (
	"fmt"

	"example.org/tunereg/internal/simd/lanes"
)

// Sum returns the sum of all entries of x, accumulated in float64.
func Sum(x Node) Node { return sumSegments(x, 1) }

// RowSums returns a column with the sum of each row of x.
func RowSums(x Node) Node {
	rows, _ := Size(x)
	return sumSegments(x, rows)
}

// RowMean is the Sum of x divided by its number of rows: for a function of the
// logits, the mean over the examples.
func RowMean(x Node) Node {
	rows, _ := Size(x)
	return Scale(Sum(x), 1/float64(rows))
}

// RowNorms returns the Euclidean norm of each row of x.
func RowNorms(x Node) Node { return Sqrt(RowSums(Square(x))) }

// ColumnSums returns a row with the sum of each column of x.
func ColumnSums(x Node) Node {
	rows, columns := Size(x)
	product := selectTransposedProduct(newOnesColumn(rows), x)
	return op{
		name: "column sums", shape: resizeShape(x, 1, columns), accumulates: true, mixesRows: true,
		run:       func(out, base []float32, in [][]float32) { product(out, base, in[0]) },
		gradients: func(_, grad Node) []Node { return []Node{Spread(grad, x)} },
	}.applyTo(x)
}

// Spread broadcasts a scalar, a column or a row to the shape of like.
func Spread(x, like Node) Node {
	segments, columns := Size(x)
	likeRows, likeColumns := Size(like)
	if segments == 1 && columns > 1 && columns == likeColumns {
		return spreadRow(x, like)
	}
	if columns != 1 || segments != 1 && segments != likeRows {
		panicOnShapes("Spread", x, like)
	}
	layout := Layout(like)
	return op{
		name: "spread", shape: like.Shape(),
		run:       func(out, _ []float32, in [][]float32) { layout.SpreadSegments(out, in[0], segments) },
		gradients: func(_, grad Node) []Node { return []Node{sumSegments(grad, segments)} },
	}.applyTo(x)
}

func spreadRow(row, like Node) Node {
	layout := Layout(like)
	return op{
		name: "spread row", shape: like.Shape(),
		run:       func(out, _ []float32, in [][]float32) { layout.SpreadRow(out, in[0]) },
		gradients: func(_, grad Node) []Node { return []Node{ColumnSums(grad)} },
	}.applyTo(row)
}

// sumSegments splits x into equal segments of rows, and sums each.
func sumSegments(x Node, segments int) Node {
	layout := Layout(x)
	return op{
		name: "sum", shape: resizeShape(x, segments, 1),
		run:       func(out, _ []float32, in [][]float32) { layout.SumSegments(out, in[0], segments) },
		gradients: func(_, grad Node) []Node { return []Node{Spread(grad, x)} },
	}.applyTo(x)
}

// Rows returns rows first to last−1 of x.
func Rows(x Node, first, last int) Node {
	rows, columns := Size(x)
	if first < 0 || last <= first || last > rows {
		panic(fmt.Errorf("%w: Rows [%d, %d) of a matrix with %d rows", ErrShape, first, last, rows))
	}
	shape := resizeShape(x, last-first, columns)
	whole, part := Layout(x), toLayout(shape)
	return op{
		name: fmt.Sprint("rows from ", first), shape: shape,
		run: func(out, _ []float32, in [][]float32) {
			lanes.CopyRows(out, part, in[0][whole.Index(first, 0, 0):], whole)
		},
		gradients: func(_, grad Node) []Node {
			return []Node{op{
				name: fmt.Sprint("pad before ", first), shape: x.Shape(),
				run: func(out, _ []float32, in [][]float32) {
					clear(out)
					lanes.CopyRows(out[whole.Index(first, 0, 0):], whole, in[0], part)
				},
			}.applyTo(grad)}
		},
	}.applyTo(x)
}
