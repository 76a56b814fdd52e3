package lp

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

const (
	// singularTolerance is the diagonal entry of U below which the rows of a basis,
	// which have size 1, depend on one another up to rounding.
	singularTolerance = 1e-13
	// convergedCorrection is a relative correction to a vertex after which the
	// next, about its square, would be below the machine precision.
	convergedCorrection = 1e-9
	maxRefinements      = 8
)

// A basis is a set of independent rows, as many as there are variables, that
// hold with equality. A bound among them fixes its variable, so only the other
// rows and variables are factored. They are refactored after each change, so
// that rounding errors do not accumulate.
type basis struct {
	form *standardForm
	rows []int

	fixes   []int // the variable that each of rows fixes, or -1
	general []int // positions in rows that fix none
	free    []int // variables that no row fixes
	isFixed []bool
	lu      blas64.General
	pivots  []int
	work    []float64
}

func newBasis(form *standardForm, rows []int) *basis {
	n := len(rows)
	return &basis{
		form: form, rows: rows,
		fixes: make([]int, n), general: make([]int, n), free: make([]int, n), isFixed: make([]bool, n),
		lu: blas64.General{Data: make([]float64, n*n)}, pivots: make([]int, n), work: make([]float64, n),
	}
}

// replaceRow puts a row at a position, unless that would make the basis singular.
func (b *basis) replaceRow(position, row int) bool {
	old := b.rows[position]
	b.rows[position] = row
	if b.factor() {
		return true
	}
	b.rows[position] = old
	b.factor()
	return false
}

// factor reports whether the rows are independent.
func (b *basis) factor() bool {
	b.partition()
	n := len(b.general)
	if len(b.free) != n {
		return false
	}
	b.lu.Rows, b.lu.Cols, b.lu.Stride = n, n, max(n, 1)
	for i, position := range b.general {
		row := b.form.row(b.rows[position])
		for j, variable := range b.free {
			b.lu.Data[i*n+j] = row[variable]
		}
	}
	lapack64.Getrf(b.lu, b.pivots[:n])
	for i := range n {
		if !(math.Abs(b.lu.Data[i*n+i]) > singularTolerance) {
			return false
		}
	}
	return true
}

func (b *basis) partition() {
	b.general, b.free = b.general[:0], b.free[:0]
	clear(b.isFixed)
	for position, row := range b.rows {
		b.fixes[position] = b.form.boundVariable(row)
		if variable := b.fixes[position]; variable >= 0 {
			b.isFixed[variable] = true
		} else {
			b.general = append(b.general, position)
		}
	}
	for variable, fixed := range b.isFixed {
		if !fixed {
			b.free = append(b.free, variable)
		}
	}
}

// computeVertex sets z to the intersection of the rows.
func (b *basis) computeVertex(z []float64) {
	clear(z)
	for position, variable := range b.fixes {
		if row := b.rows[position]; variable >= 0 {
			z[variable] = b.form.b[row] * b.form.row(row)[variable]
		}
	}
	// Iterative refinement: the first pass solves, and the others correct.
	for range maxRefinements {
		for i, position := range b.general {
			row := b.rows[position]
			b.work[i] = computeResidual(b.form.b[row], b.form.row(row), z)
		}
		b.solve(blas.NoTrans)
		var correction, size float64
		for j, variable := range b.free {
			z[variable] += b.work[j]
			correction += math.Abs(b.work[j])
			size += math.Abs(z[variable])
		}
		if correction <= convergedCorrection*size {
			return
		}
	}
}

// computeResidual returns b − a·z as if in twice the precision (Ogita, Rump and
// Oishi's Dot2). At the intersection of nearly parallel rows, an ordinary
// residual leaves such an error in the vertex that the method cycles between
// spuriously violated rows.
func computeResidual(b float64, a, z []float64) float64 {
	compensation := 0.0
	for j, x := range z {
		if x == 0 {
			continue
		}
		term := float64(-a[j] * x) // the conversion forbids fusing with the sum
		sum := b + term
		added := sum - b
		compensation += math.FMA(-a[j], x, -term) + ((b - (sum - added)) + (term - added))
		b = sum
	}
	return b + compensation
}

// computeWeights sets weights so that the weighted sum of the rows is target.
func (b *basis) computeWeights(weights, target []float64) {
	for j, variable := range b.free {
		b.work[j] = target[variable]
	}
	b.solve(blas.Trans)
	for i, position := range b.general {
		weights[position] = b.work[i]
	}
	rest := b.work
	copy(rest, target)
	for _, position := range b.general {
		floats.AddScaled(rest, -weights[position], b.form.row(b.rows[position]))
	}
	for position, variable := range b.fixes {
		if variable >= 0 {
			weights[position] = rest[variable] * b.form.row(b.rows[position])[variable]
		}
	}
}

// solve overwrites work with the solution of the factored system.
func (b *basis) solve(transpose blas.Transpose) {
	n := b.lu.Rows
	if transpose == blas.NoTrans {
		for i, j := range b.pivots[:n] {
			b.work[i], b.work[j] = b.work[j], b.work[i]
		}
	}
	x := blas64.Vector{N: n, Inc: 1, Data: b.work}
	first := blas64.Triangular{Uplo: blas.Lower, Diag: blas.Unit, N: n, Stride: b.lu.Stride, Data: b.lu.Data}
	second := first
	second.Uplo, second.Diag = blas.Upper, blas.NonUnit
	if transpose == blas.Trans {
		first, second = second, first
	}
	blas64.Trsv(transpose, first, x)
	blas64.Trsv(transpose, second, x)
	if transpose == blas.Trans {
		for i := n - 1; i >= 0; i-- {
			j := b.pivots[i]
			b.work[i], b.work[j] = b.work[j], b.work[i]
		}
	}
}
