package dense

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.org/tunereg/internal/simd/cpupath"
)

// runOnEveryPath runs a test on each path, with the same random numbers.
func runOnEveryPath(t *testing.T, test func(random *rand.Rand)) {
	t.Helper()
	defer func(current *kernels) { simd = current }(simd)
	for _, path := range cpupath.Available() {
		simd = selectKernels(path)
		t.Log("path:", path)
		test(rand.New(rand.NewPCG(1, 2)))
	}
}

// newRandomMatrix returns contiguous rows, so that an out-of-bounds write is detected.
func newRandomMatrix(random *rand.Rand, rows, columns int) [][]float64 {
	values, matrix := make([]float64, rows*columns), make([][]float64, rows)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	for i := range matrix {
		matrix[i] = values[i*columns:][:columns:columns]
	}
	return matrix
}

func cloneMatrix(matrix [][]float64) [][]float64 {
	clone := make([][]float64, len(matrix))
	for i, row := range matrix {
		clone[i] = append([]float64{}, row...)
	}
	return clone
}

func requireClose(t *testing.T, label string, got, expected [][]float64) {
	t.Helper()
	for i := range expected {
		for j, value := range expected[i] {
			if !(math.Abs(got[i][j]-value) <= 1e-11) {
				t.Fatalf("%s: entry %d, %d is %g, expected %g", label, i, j, got[i][j], value)
			}
		}
	}
}

func TestProducts(t *testing.T) {
	runOnEveryPath(t, func(random *rand.Rand) {
		for length := range 75 {
			checkProducts(t, random, random.IntN(10), random.IntN(14), length)
		}
		checkProducts(t, random, 7, 70, 1001) // exceeds cachedValues
	})
}

func checkProducts(t *testing.T, random *rand.Rand, height, width, length int) {
	t.Helper()
	a, scalars := newRandomMatrix(random, height, length), newRandomMatrix(random, height, width+1)
	b := newRandomMatrix(random, width, length+1)
	expectedDots, expectedProduct := cloneMatrix(scalars), cloneMatrix(a)
	for j, row := range b {
		row[length] = math.NaN() // must not be read
		for i := range a {
			for k, value := range row[:length] {
				expectedDots[i][j] += a[i][k] * value
				expectedProduct[i][k] += scalars[i][j] * value
			}
		}
	}

	dots := cloneMatrix(scalars)
	AddDots(dots, a, b)
	AddProduct(a, scalars, b)
	size := fmt.Sprintf("%d×%d×%d", height, width, length)
	requireClose(t, "AddDots "+size, dots, expectedDots)
	requireClose(t, "AddProduct "+size, a, expectedProduct)
}

func TestSoftmax(t *testing.T) {
	runOnEveryPath(t, func(random *rand.Rand) {
		for examples := range 35 {
			logits := newRandomMatrix(random, 1+examples%5, examples)
			for _, row := range logits {
				AddScaled(row, float64(2*examples), row)
			}
			expected := cloneMatrix(logits)
			expectedMaxima, expectedSums := make([]float64, examples), make([]float64, examples)
			for i := range examples {
				expectedMaxima[i] = math.Inf(-1)
				for _, row := range logits {
					expectedMaxima[i] = max(expectedMaxima[i], row[i])
				}
				for _, row := range logits {
					expectedSums[i] += math.Exp(row[i] - expectedMaxima[i])
				}
				for class, row := range logits {
					expected[class][i] = math.Exp(row[i]-expectedMaxima[i]) / expectedSums[i]
				}
			}

			results := newRandomMatrix(random, 2, examples)
			Softmax(logits, results[0], results[1])
			got := slices.Concat(results, logits)
			expected = append([][]float64{expectedMaxima, expectedSums}, expected...)
			if diff := cmp.Diff(expected, got, cmpopts.EquateApprox(2e-15, 0)); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestSoftmaxOfExtremeLogits(t *testing.T) {
	runOnEveryPath(t, func(*rand.Rand) {
		logits := [][]float64{{1e300, math.Inf(-1), math.NaN()}, {-1e300, 5, 0}}
		Softmax(logits, make([]float64, 3), make([]float64, 3))
		expected := [][]float64{{1, 0, math.NaN()}, {0, 1, math.NaN()}}
		if diff := cmp.Diff(expected, logits, cmpopts.EquateApprox(0, 1e-300), cmpopts.EquateNaNs()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestShortRowPanics(t *testing.T) {
	runOnEveryPath(t, func(random *rand.Rand) {
		defer func() {
			if recover() == nil {
				t.Error("no panic")
			}
		}()
		AddDots(newRandomMatrix(random, 2, 4), newRandomMatrix(random, 2, 9), newRandomMatrix(random, 4, 8))
	})
}

func BenchmarkProducts(b *testing.B) {
	const width, length = 200, 256
	random := rand.New(rand.NewPCG(1, 2))
	for _, height := range []int{1, 32} {
		a, scalars := newRandomMatrix(random, height, length), newRandomMatrix(random, height, width)
		rows := newRandomMatrix(random, width, length)
		time := func(name string, work func()) {
			b.Run(fmt.Sprintf("%s/rows=%d", name, height), func(b *testing.B) {
				for b.Loop() {
					work()
				}
				b.ReportMetric(2*float64(height*width*length*b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
			})
		}
		time("AddDots", func() { AddDots(scalars, a, rows) })
		time("AddProduct", func() { AddProduct(a, scalars, rows) })
	}
}
