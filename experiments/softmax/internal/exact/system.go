package exact

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/internal/simd/dense"
)

// A system solves (AᵀA + diag(ridge))·x = b on the support of a lasso. It factors the primal
// form (columns) or the dual form (rows), whichever is smaller, and reuses the previous factor
// where possible, since the support seldom changes much.
type system struct {
	cholesky cholesky
	// byRows is true if the factor is that of I + A·diag(ridge)⁻¹·Aᵀ.
	byRows bool
	// order lists the factored columns. ridge holds their ridges by column, and 0 for the others.
	order []int
	ridge []float64
	// rowGram is the lower triangle of A·diag(ridge)⁻¹·Aᵀ, if byRows.
	rowGram [][]float64

	rowMemory, scratch buffer
	byColumn, ordered  []float64
	vectors            [][]float64
}

// invalidateFactor discards the factor after the block has changed.
func (s *system) invalidateFactor() { s.order, s.ridge = s.order[:0], s.ridge[:0] }

// solve replaces the lasso's step by the solution.
func (s *system) solve(q *lasso) {
	byRows := q.wide && len(q.support) > len(q.product)
	if byRows != s.byRows || len(s.ridge) == 0 {
		s.byRows, s.order, s.ridge = byRows, s.order[:0], resizeZeroed(s.ridge, len(q.columns))
	}
	requested := resizeZeroed(s.byColumn, len(q.columns))
	for _, j := range q.support {
		requested[j] = q.ridge[j]
	}
	switch {
	case slices.Equal(requested, s.ridge):
	case byRows:
		s.factorRows(q, requested)
	default:
		s.factorColumns(q, requested)
	}
	s.ridge, s.byColumn = requested, s.ridge
	if byRows {
		s.solveByRows(q)
	} else {
		s.solveByColumns(q)
	}
}

// factorColumns reuses the leading columns that are unchanged. It sorts the others by
// decreasing magnitude, so that those most likely to leave the support are last.
func (s *system) factorColumns(q *lasso, requested []float64) {
	kept := 0
	for kept < len(s.order) && requested[s.order[kept]] == s.ridge[s.order[kept]] {
		kept++
	}
	sizes := resizeZeroed(s.ordered, len(requested))
	for _, j := range q.support {
		sizes[j] = q.current[j] * q.current[j] * q.diagonal[j]
	}
	s.order, s.ordered = s.order[:kept], sizes
	for _, j := range s.order {
		sizes[j] = -1
	}
	for _, j := range q.support {
		if sizes[j] >= 0 {
			s.order = append(s.order, j)
		}
	}
	slices.SortFunc(s.order[kept:], func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })

	rows := s.cholesky.resize(kept, len(s.order))
	if q.wide {
		addGram(rows, s.selectColumns(q, s.order), kept)
	}
	for i := kept; i < len(rows); i++ {
		column := s.order[i]
		if !q.wide {
			for at, j := range s.order[:i+1] {
				rows[i][at] = q.vectors[column][j]
			}
		}
		rows[i][i] += requested[column]
	}
	s.cholesky.factor(kept)
}

func (s *system) solveByColumns(q *lasso) {
	for i, j := range q.support {
		s.byColumn[j] = q.step[i]
	}
	s.ordered = s.ordered[:0]
	for _, j := range s.order {
		s.ordered = append(s.ordered, s.byColumn[j])
	}
	s.cholesky.solve(s.ordered)
	for i, j := range s.order {
		s.byColumn[j] = s.ordered[i]
	}
	for i, j := range q.support {
		q.step[i] = s.byColumn[j]
	}
}

// factorRows updates rowGram for the columns that have changed, or recomputes it if most have,
// and then factors it.
func (s *system) factorRows(q *lasso, requested []float64) {
	size := len(q.product)
	var leaving, entering []int
	for j, ridge := range requested {
		if ridge != s.ridge[j] && s.ridge[j] > 0 {
			leaving = append(leaving, j)
		}
		if ridge != s.ridge[j] && ridge > 0 {
			entering = append(entering, j)
		}
	}
	if len(leaving)+len(entering) >= len(q.support) {
		s.rowGram, leaving, entering = s.rowMemory.allocateZeroed(size, size), nil, q.support
	}
	addGram(s.rowGram, s.scaleRows(q, entering, requested), 0)
	rows := s.cholesky.resize(0, size)
	if len(leaving) > 0 {
		addGram(rows, s.scaleRows(q, leaving, s.ridge), 0)
	}
	for i, row := range rows {
		dense.AddScaled(s.rowGram[i][:i+1], -1, row)
		copy(row, s.rowGram[i][:i+1])
		row[i]++
	}
	s.cholesky.factor(0)
}

// scaleRows returns the rows of A on the given columns, each column divided by the square root of its ridge.
func (s *system) scaleRows(q *lasso, columns []int, ridge []float64) [][]float64 {
	rows := s.scratch.allocateUninitialized(len(q.product), len(columns))
	for at, j := range columns {
		scale := 1 / math.Sqrt(ridge[j])
		for i, value := range q.vectors[j] {
			rows[i][at] = scale * value
		}
	}
	return rows
}

// solveByRows uses Woodbury's identity: with D = diag(ridge),
// x = D⁻¹·(b − Aᵀ·(I + A·D⁻¹·Aᵀ)⁻¹·A·D⁻¹·b).
func (s *system) solveByRows(q *lasso) {
	columns := s.selectColumns(q, q.support)
	for i, j := range q.support {
		q.step[i] /= q.ridge[j]
	}
	s.ordered = resizeZeroed(s.ordered, len(q.product))
	dense.AddProduct([][]float64{s.ordered}, [][]float64{q.step}, columns)
	s.cholesky.solve(s.ordered)
	clear(s.byColumn)
	dense.AddDots([][]float64{s.byColumn}, [][]float64{s.ordered}, columns)
	for i, j := range q.support {
		q.step[i] -= s.byColumn[i] / q.ridge[j]
	}
}

func (s *system) selectColumns(q *lasso, columns []int) [][]float64 {
	s.vectors = s.vectors[:0]
	for _, j := range columns {
		s.vectors = append(s.vectors, q.vectors[j])
	}
	return s.vectors
}
