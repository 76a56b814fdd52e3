// Package dense provides the float64 kernels of the exact solver.
//
// A matrix is a slice of rows of equal length, so a subset of its rows needs no copy. Results
// may differ in their last bits between kernel paths.
package dense

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/simd/cpupath"
)

// simd is nil on a path without kernels. It is a variable so that tests can run each.
var simd = selectKernels(cpupath.Current())

// Dot returns the inner product of x and the first len(x) entries of y.
func Dot(x, y []float64) float64 {
	y = y[:len(x)]
	if simd == nil || len(x) == 0 {
		return floats.Dot(x, y)
	}
	return simd.dot(&x[0], &y[0], valueBytes*len(x))
}

// AddScaled adds scale·x to out. x may be longer than out.
func AddScaled(out []float64, scale float64, x []float64) {
	x = x[:len(out)]
	if simd == nil || len(out) == 0 {
		floats.AddScaled(out, scale, x)
		return
	}
	simd.addScaled(&out[0], &x[0], scale, valueBytes*len(out))
}

// AddDots adds the inner product of a[i] and b[j] to out[i][j]. The rows of b may be
// longer than those of a, and the rows of out longer than len(b).
func AddDots(out, a, b [][]float64) {
	done := 0
	if simd != nil {
		done = simd.runTiles(simd.dots, out, a, b)
	}
	for j := done; j < len(b); j++ {
		for i, left := range a {
			out[i][j] += Dot(left, b[j])
		}
	}
}

// AddProduct adds Σₖ a[i][k]·b[k] to out[i]. The rows of b may be longer than those of
// out, and the rows of a longer than len(b).
func AddProduct(out, a, b [][]float64) {
	done := 0
	if simd != nil {
		done = simd.runTiles(simd.product, a, out, b)
	}
	for k := done; k < len(b); k++ {
		for i := range out {
			AddScaled(out[i], a[i][k], b[k])
		}
	}
}

// Softmax replaces each column of logits by its probabilities. It sets maxima to each column's
// maximum logit, and sums to its Σ exp(logit − maximum). The exponent may be clamped at −700.
func Softmax(logits [][]float64, maxima, sums []float64) {
	if simd != nil && len(logits) > 0 && len(maxima) > 0 {
		checkCapacity(len(maxima), logits...)
		checkCapacity(len(maxima), sums)
		simd.softmax(&logits[0], &maxima[0], &sums[0], len(logits), valueBytes*len(maxima))
		return
	}
	for i := range maxima {
		maximum, sum := math.Inf(-1), 0.0
		for _, row := range logits {
			maximum = max(maximum, row[i])
		}
		for _, row := range logits {
			row[i] = math.Exp(row[i] - maximum)
			sum += row[i]
		}
		for _, row := range logits {
			row[i] /= sum
		}
		maxima[i], sums[i] = maximum, sum
	}
}

const (
	valueBytes = 8
	// tileWidth is the number of rows of b that a tileKernel takes at once.
	tileWidth = 4
	// cachedValues of b, 128 KiB, stay in the L2 cache while they are multiplied by all other rows.
	cachedValues = 1 << 14
)

// kernels holds the functions of one instruction set. Their lengths are in bytes.
type kernels struct {
	dot           func(x, y *float64, length int) float64
	addScaled     func(out, x *float64, scale float64, length int)
	softmax       func(logits *[]float64, maxima, sums *float64, classes, length int)
	dots, product tileKernel
	// tileHeight is the maximum number of rows of a that a tileKernel takes.
	tileHeight int
}

// A tileKernel pairs a few rows of a with rows [first, last) of b. scalars[i][j] is the inner
// product or the factor of the pair a[i], b[j].
type tileKernel func(scalars, a, b *[]float64, height, first, last, length int)

// runTiles runs kernel on the rows of b that fill whole tiles, and returns their count.
func (k *kernels) runTiles(kernel tileKernel, scalars, a, b [][]float64) int {
	tiled := len(b) - len(b)%tileWidth
	if tiled == 0 || len(a) == 0 {
		return 0
	}
	length := len(a[0])
	if slices.ContainsFunc(a, func(row []float64) bool { return len(row) != length }) {
		return 0
	}
	checkCapacity(len(b), scalars[:len(a)]...)
	checkCapacity(length, b...)

	cachedRows := (cachedValues/(length+1)/tileWidth + 1) * tileWidth
	for first := 0; first < tiled; first += cachedRows {
		last := min(first+cachedRows, tiled)
		for i := 0; i < len(a); i += k.tileHeight {
			height := min(k.tileHeight, len(a)-i)
			kernel(&scalars[i], &a[i], &b[0], height, first, last, valueBytes*length)
		}
	}
	return tiled
}

// checkCapacity replaces the bounds checks that the assembly lacks.
func checkCapacity(length int, rows ...[]float64) {
	for _, row := range rows {
		if cap(row) < length {
			panic(fmt.Sprintf("row has %d values, expected at least %d", len(row), length))
		}
	}
}
