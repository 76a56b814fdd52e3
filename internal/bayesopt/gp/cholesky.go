package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A cholesky is a lower triangular L with L·Lᵀ = K. Tuners factor and solve
// matrices of a few dozen rows thousands of times a step. At that size, solving
// for four vectors at once is several times faster than gonum's general code.
type cholesky struct {
	rows        [][]float64 // row i has i+1 entries
	reciprocals []float64   // of the diagonal
}

// blockSize is the number of vectors that solveBlock takes.
const blockSize = 4

func newTriangle(n int) [][]float64 {
	rows, data := make([][]float64, n), make([]float64, n*(n+1)/2)
	for i := range rows {
		rows[i], data = data[:i+1], data[i+1:]
	}
	return rows
}

// factor replaces the lower triangle of K in rows by L. It reports whether K is
// positive definite.
func (c *cholesky) factor() bool {
	solved := 0
	for i, row := range c.rows {
		if i%blockSize == 0 && i+blockSize <= len(c.rows) {
			c.solveBlock(c.rows[i:], i)
			solved = i
		}
		c.solve(row[:i], solved)
		square := row[i] - floats.Dot(row[:i], row[:i])
		if !(square > 0) {
			return false
		}
		row[i] = math.Sqrt(square)
		c.reciprocals[i] = 1 / row[i]
		if (i+1)%blockSize == 0 {
			solved = 0
		}
	}
	return true
}

// solve replaces x by L⁻¹x, given that the first entries are solved already.
func (c *cholesky) solve(x []float64, solved int) {
	for i := solved; i < len(x); i++ {
		x[i] = (x[i] - floats.Dot(c.rows[i][:i], x[:i])) * c.reciprocals[i]
	}
}

// solveBlock solves for the first n entries of four vectors.
func (c *cholesky) solveBlock(vectors [][]float64, n int) {
	w, x, y, z := vectors[0][:n], vectors[1][:n], vectors[2][:n], vectors[3][:n]
	for i, reciprocal := range c.reciprocals[:n] {
		sw, sx, sy, sz := w[i], x[i], y[i], z[i]
		for j, l := range c.rows[i][:i] {
			sw -= l * w[j]
			sx -= l * x[j]
			sy -= l * y[j]
			sz -= l * z[j]
		}
		w[i], x[i], y[i], z[i] = sw*reciprocal, sx*reciprocal, sy*reciprocal, sz*reciprocal
	}
}

// solveTransposed replaces x by L⁻ᵀx.
func (c *cholesky) solveTransposed(x []float64) {
	for i := len(x) - 1; i >= 0; i-- {
		x[i] *= c.reciprocals[i]
		floats.AddScaled(x[:i], -x[i], c.rows[i][:i])
	}
}
