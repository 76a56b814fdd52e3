package gemm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.org/tunereg/internal/simd/cpupath"
)

// runOnEveryPath runs a test on every set of kernels that this processor has.
func runOnEveryPath(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	t.Helper()
	defer func(saved kernelSet) { kernels = saved }(kernels)
	for _, path := range cpupath.Available() {
		kernels = selectKernels(path)
		t.Run(string(path), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
	// The widest tile, in pure Go, tests the blocking of instruction sets that this CPU lacks.
	kernels.mul = kernel{maxTileRows, maxTileCols, mulWidest}
	t.Run("widest", func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
}

func mulWidest(t *tile) {
	var sums [maxTileRows][maxTileCols]float32
	for i := range sums {
		copy(sums[i][:], t.c[t.cRows[i]:][:maxTileCols])
		copy(sums[i][:], t.bias)
		for k, column := range t.aCols {
			for j := range sums[i] {
				sums[i][j] += t.a[t.aRows[i]+column] * t.b[k*maxTileCols+j]
			}
		}
		t.applyReLU(sums[i][:])
	}
	for i := range sums {
		copy(t.c[t.cRows[i]:], sums[i][:])
	}
}

// generateIntegers returns values small enough that sums of their products are exact, so every
// path must give identical results.
func generateIntegers(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.IntN(17) - 8)
	}
	return values
}

// generateOperand returns a matrix that is row-major, transposed, or has overlapping rows.
func generateOperand(random *rand.Rand, rows, cols int) Matrix {
	data := generateIntegers(random, rows*cols+2*rows+3*cols)
	return []Matrix{
		Dense(data, rows, cols),
		Dense(data, cols, rows).T(),
		{data, NewStridedAxis(rows, 2), NewStridedAxis(cols, 3)},
	}[random.IntN(3)]
}

func (m Matrix) addressElement(i, j int) *float32 { return &m.Data[m.Rows.At(i)+m.Cols.At(j)] }

// checkOperation runs an operation with random options on an output that has gaps between its
// rows. It compares all of the output's memory with a fold of step over k.
func checkOperation(t *testing.T, random *rand.Rand, rows, depth, cols int,
	run func(c Matrix, opts Options), step func(sum float32, i, k, j int) float32,
) {
	t.Helper()
	opts := Options{Add: random.IntN(3) == 0, ReLU: random.IntN(2) == 0}
	if random.IntN(2) == 0 {
		opts.Bias = generateIntegers(random, cols)
	}
	got := Matrix{generateIntegers(random, rows*(cols+3)+maxTileCols), NewStridedAxis(rows, cols+3), NewStridedAxis(cols, 1)}
	expected := Matrix{slices.Clone(got.Data), got.Rows, got.Cols}
	for i := range rows {
		for j := range cols {
			var sum float32
			if opts.Add {
				sum = *expected.addressElement(i, j)
			} else if opts.Bias != nil {
				sum = opts.Bias[j]
			}
			for k := range depth {
				sum = step(sum, i, k, j)
			}
			if opts.ReLU {
				sum = max(sum, 0)
			}
			*expected.addressElement(i, j) = sum
		}
	}
	run(got, opts)
	if !slices.Equal(got.Data, expected.Data) {
		t.Fatalf("wrong result for %d×%d×%d with %+v", rows, depth, cols, opts)
	}
}

func TestMul(t *testing.T) {
	runOnEveryPath(t, func(t *testing.T, random *rand.Rand) {
		t.Helper()
		var packed Packed // reused, as in training
		for _, rows := range []int{1, 5, 6, 8, 13} {
			for _, depth := range []int{1, 3, 4, 27, blockDepth + 1, 2*blockDepth + 5} {
				for _, cols := range []int{1, 10, 16, 33, blockCols, 2*blockCols + 7} {
					a, b := generateOperand(random, rows, depth), generateOperand(random, depth, cols)
					packed.Pack(b)
					checkOperation(t, random, rows, depth, cols,
						func(c Matrix, opts Options) { Mul(c, a, &packed, opts) },
						func(sum float32, i, k, j int) float32 {
							return sum + *a.addressElement(i, k)**b.addressElement(k, j)
						})
				}
			}
		}
	})
}

func TestSumAndMax(t *testing.T) {
	runOnEveryPath(t, func(t *testing.T, random *rand.Rand) {
		t.Helper()
		for range 100 {
			rows, depth, cols := 1+random.IntN(14), 1+random.IntN(10), PoolCols*(1+random.IntN(3))
			a, weights := generateOperand(random, rows, depth), generateIntegers(random, depth)
			a.Data = append(a.Data, generateIntegers(random, cols)...)
			value := func(i, k, j int) float32 { return a.Data[a.Rows.At(i)+a.Cols.At(k)+j] }
			checkOperation(t, random, rows, depth, cols,
				func(c Matrix, opts Options) { Sum(c, a, weights, opts) },
				func(sum float32, i, k, j int) float32 { return sum + weights[k]*value(i, k, j) })
			checkOperation(t, random, rows, depth, cols,
				func(c Matrix, opts Options) { Max(c, a, opts) },
				func(sum float32, i, k, j int) float32 { return max(sum, value(i, k, j)) })
		}
	})
}

func multiplyMatrices(a, b Matrix, opts Options) Matrix {
	var packed Packed
	packed.Pack(b)
	c := Dense(make([]float32, a.Rows.Len()*b.Cols.Len()), a.Rows.Len(), b.Cols.Len())
	Mul(c, a, &packed, opts)
	return c
}

func generateNormal(random *rand.Rand, rows, cols int) Matrix {
	m := Dense(make([]float32, rows*cols), rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(random.NormFloat64())
	}
	return m
}

// Adding one term at a time, each by a 1×1×1 product, fixes the order of rounding.
func TestMulAddsInAscendingOrder(t *testing.T) {
	runOnEveryPath(t, func(t *testing.T, random *rand.Rand) {
		t.Helper()
		const rows, depth, cols = 11, 2*blockDepth + 3, blockCols + 21
		a, b := generateNormal(random, rows, depth), generateNormal(random, depth, cols)
		c := multiplyMatrices(a, b, Options{})
		for _, at := range [][2]int{{0, 0}, {5, 17}, {7, blockCols}, {rows - 1, cols - 1}} {
			i, j := at[0], at[1]
			sum := []float32{0}
			for k := range depth {
				sum = multiplyMatrices(Dense([]float32{*a.addressElement(i, k)}, 1, 1),
					Dense([]float32{*b.addressElement(k, j)}, 1, 1), Options{Bias: sum}).Data
			}
			if *c.addressElement(i, j) != sum[0] {
				t.Errorf("element (%d, %d) is %v, but %v term by term", i, j, *c.addressElement(i, j), sum[0])
			}
		}
	})
}

func TestReLUKeepsNaN(t *testing.T) {
	runOnEveryPath(t, func(t *testing.T, _ *rand.Rand) {
		t.Helper()
		nan := Dense([]float32{float32(math.NaN())}, 1, 1)
		if got := multiplyMatrices(nan, nan, Options{ReLU: true}).Data[0]; !math.IsNaN(float64(got)) {
			t.Errorf("got %v, expected NaN", got)
		}
	})
}

func TestInvalidArgumentsPanic(t *testing.T) {
	const n = PoolCols
	square := Dense(make([]float32, n*n), n, n)
	short, narrow := Dense(square.Data[1:], n, n), Dense(square.Data, n, n-1)
	var packed Packed
	packed.Pack(square)
	for name, call := range map[string]func(){
		"short input":       func() { Mul(square, short, &packed, Options{}) },
		"short output":      func() { Mul(short, square, &packed, Options{}) },
		"short bias":        func() { Mul(square, square, &packed, Options{Bias: make([]float32, n-1)}) },
		"wrong depth":       func() { Mul(square, narrow, &packed, Options{}) },
		"wrong rows":        func() { Mul(square, narrow.T(), &packed, Options{}) },
		"transposed output": func() { Mul(square.T(), square, &packed, Options{}) },
		"run past the end":  func() { Max(square, square, Options{}) },
		"odd pooled width":  func() { Max(narrow, Dense(square.Data, n, 1), Options{}) },
		"too few weights":   func() { Sum(square, Dense(square.Data, n, 1), nil, Options{}) },
		"negative offset":   func() { NewStridedAxis(2, -1) },
		"empty axis":        func() { NewStridedAxis(0, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if _, deliberate := recover().(string); !deliberate {
					t.Error("expected a panic from the argument checks")
				}
			}()
			call()
		})
	}
}

func BenchmarkMul(b *testing.B) {
	const rows, depth, cols = 128, 2048, 160
	random := rand.New(rand.NewPCG(1, 2))
	a, c := generateNormal(random, rows, depth), generateNormal(random, rows, cols)
	var packed Packed
	packed.Pack(generateNormal(random, depth, cols))
	for b.Loop() {
		Mul(c, a, &packed, Options{})
	}
	b.ReportMetric(2*rows*depth*cols*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}
