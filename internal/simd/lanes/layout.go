package lanes

// maxVectorLength is the maximum number of values in a vector, on any instruction set.
const maxVectorLength = 16

// A Layout maps the entries of a matrix to memory, for each model of a block.
//
// A multiple of GroupSize models is indexed [row][column][model], so each lane belongs to one
// model. A single model is indexed [column][row], so the lanes hold its examples or its
// features. Its columns are padded to whole vectors, and the padding is undefined.
type Layout struct{ Rows, Columns, Models int }

// IsSingle reports whether the matrix has the single-model layout.
func (l Layout) IsSingle() bool { return l.Models == 1 }

// Len returns the number of values that hold the matrix.
func (l Layout) Len() int {
	if l.IsSingle() {
		return l.Columns * padLength(l.Rows)
	}
	return l.Rows * l.Columns * l.Models
}

// Index returns the position of one model's entry.
func (l Layout) Index(row, column, model int) int {
	if l.IsSingle() {
		return column*padLength(l.Rows) + row
	}
	return (row*l.Columns+column)*l.Models + model
}

func padLength(rows int) int { return (rows + maxVectorLength - 1) &^ (maxVectorLength - 1) }

// CopyRows copies as many rows as the shorter matrix has, from the start of one
// slice to the start of another.
func CopyRows(out []float32, to Layout, in []float32, from Layout) {
	rows := min(to.Rows, from.Rows)
	if !to.IsSingle() {
		copy(out, in[:from.Index(rows, 0, 0)])
		return
	}
	for column := range to.Columns {
		copy(out[to.Index(0, column, 0):], in[from.Index(0, column, 0):][:rows])
	}
}

// toSingle returns the single-model layout of the same shape.
func (l Layout) toSingle() Layout { return Layout{Rows: l.Rows, Columns: l.Columns, Models: 1} }

// extractModel copies one model's matrix from a block into the single-model layout.
func (l Layout) extractModel(single, block []float32, model int) {
	height, i := padLength(l.Rows), model
	for row := range l.Rows {
		for column := range l.Columns {
			single[column*height+row] = block[i]
			i += l.Models
		}
	}
}

// insertModel is the inverse of extractModel.
func (l Layout) insertModel(block, single []float32, model int) {
	height, i := padLength(l.Rows), model
	for row := range l.Rows {
		for column := range l.Columns {
			block[i] = single[column*height+row]
			i += l.Models
		}
	}
}

// Transpose sets out to the transpose of a matrix that has this layout.
func (l Layout) Transpose(out, matrix []float32) {
	if l.IsSingle() {
		height, width := padLength(l.Rows), padLength(l.Columns)
		for column := range l.Columns {
			for row, value := range matrix[column*height:][:l.Rows] {
				out[row*width+column] = value
			}
		}
		return
	}
	for row := range l.Rows {
		for column := range l.Columns {
			copy(out[(column*l.Rows+row)*l.Models:], matrix[l.Index(row, column, 0):][:l.Models])
		}
	}
}

// PermuteRows sets each row r of out to row from[r] of a matrix. Both have this layout.
func (l Layout) PermuteRows(out, matrix []float32, from []int) {
	if l.IsSingle() {
		for top := 0; top < len(out); top += padLength(l.Rows) {
			for row, source := range from {
				out[top+row] = matrix[top+source]
			}
		}
		return
	}
	width := l.Columns * l.Models
	for row, source := range from {
		copy(out[row*width:], matrix[source*width:][:width])
	}
}

// Broadcast gives every model the same row-major values.
func (l Layout) Broadcast(out, values []float32) {
	if l.IsSingle() {
		height := padLength(l.Rows)
		for row := range l.Rows {
			for column, value := range values[row*l.Columns:][:l.Columns] {
				out[column*height+row] = value
			}
		}
		return
	}
	for i, value := range values {
		group := [GroupSize]float32{value, value, value, value, value, value, value, value}
		for model := 0; model < l.Models; model += GroupSize {
			*(*[GroupSize]float32)(out[i*l.Models+model:]) = group
		}
	}
}

// SumSegments splits a matrix into equal segments of rows, and sums each in row order and in
// float64. sums is a matrix of one column.
func (l Layout) SumSegments(sums, matrix []float32, segments int) {
	rows := l.Rows / segments
	for segment := range segments {
		if l.IsSingle() {
			var sum float64
			for row := segment * rows; row < (segment+1)*rows; row++ {
				for i := row; i < len(matrix); i += padLength(l.Rows) {
					sum += float64(matrix[i])
				}
			}
			sums[segment] = float32(sum)
			continue
		}
		values := matrix[l.Index(segment*rows, 0, 0):l.Index((segment+1)*rows, 0, 0)]
		for m := 0; m < l.Models; m += 4 {
			var a, b, c, d float64 // four models at once hide the latency of the sums
			for i := m; i < len(values); i += l.Models {
				four := values[i : i+4 : i+4]
				a, b, c, d = a+float64(four[0]), b+float64(four[1]), c+float64(four[2]), d+float64(four[3])
			}
			four := sums[segment*l.Models+m:]
			four[0], four[1], four[2], four[3] = float32(a), float32(b), float32(c), float32(d)
		}
	}
}

// SpreadSegments is the transpose of SumSegments: it fills each segment of a matrix with one value.
func (l Layout) SpreadSegments(matrix, values []float32, segments int) {
	rows := l.Rows / segments
	if l.IsSingle() {
		for row := range l.Rows {
			matrix[row] = values[row/rows]
		}
		for column := 1; column < l.Columns; column++ {
			copy(matrix[l.Index(0, column, 0):], matrix[:l.Rows])
		}
		return
	}
	for segment := range segments {
		filled := matrix[l.Index(segment*rows, 0, 0):l.Index((segment+1)*rows, 0, 0)]
		for m := 0; m < l.Models; m += GroupSize {
			group := [GroupSize]float32(values[segment*l.Models+m:])
			for i := m; i < len(filled); i += l.Models {
				*(*[GroupSize]float32)(filled[i:]) = group
			}
		}
	}
}

// SpreadRow sets every row of a matrix to the one given.
func (l Layout) SpreadRow(matrix, row []float32) {
	if !l.IsSingle() {
		repeatPrefix(matrix, copy(matrix, row))
		return
	}
	height := padLength(l.Rows)
	for column := range l.Columns {
		filled := matrix[column*height:][:height]
		for i := range maxVectorLength {
			filled[i] = row[column*padLength(1)]
		}
		repeatPrefix(filled, maxVectorLength)
	}
}

// repeatPrefix fills a slice with copies of its first n values.
func repeatPrefix(values []float32, n int) {
	for ; n < len(values); n *= 2 {
		copy(values[n:], values[:n])
	}
}
