package lanes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.org/tunereg/internal/simd/cpupath"
)

func generateValues(random *rand.Rand, n int) []float32 {
	values := MakeAligned(n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func generateMasked(random *rand.Rand, rows, columns int, density float64) (*Masked, [][]float32) {
	m, masks := NewMasked(rows, columns), make([]uint64, CountWords(columns))
	dense := make([][]float32, rows)
	for r := range dense {
		dense[r] = generateValues(random, columns)
		for j := range dense[r] {
			if random.Float64() > density {
				dense[r][j] = 0
			}
		}
		ComputeMasks(masks, dense[r])
		m.SetRow(r, dense[r], masks)
	}
	return m, dense
}

func newBitSampler(random *rand.Rand) func([]uint64) {
	return func(bits []uint64) {
		for i := range bits {
			bits[i] = random.Uint64()
		}
	}
}

func requireClose(t *testing.T, label string, got, expected []float32, tolerance float64) {
	t.Helper()
	for i := range expected {
		diff := math.Abs(float64(got[i] - expected[i]))
		if math.IsNaN(diff) || diff > tolerance*(1+math.Abs(float64(expected[i]))) {
			t.Fatalf("%s: value %d is %g, expected %g", label, i, got[i], expected[i])
		}
	}
}

// compareOnEveryPath checks that compute agrees with the portable path on every path, and
// returns the portable result. AVX-512 must agree with AVX2 in every bit.
func compareOnEveryPath(t *testing.T, label string, compute func() []float32) []float32 {
	t.Helper()
	defer func(current cpupath.Path) { path = current }(path)
	results := map[cpupath.Path][]float32{}
	for _, path = range cpupath.Available() {
		results[path] = compute()
	}
	for p, got := range results {
		requireClose(t, fmt.Sprint(label, " on ", p), got, results[cpupath.Portable], 2e-5)
	}
	if wide, ok := results[cpupath.AVX512]; ok && !slices.Equal(wide, results[cpupath.AVX2]) {
		t.Fatalf("%s: AVX-512 and AVX2 differ", label)
	}
	return results[cpupath.Portable]
}

func TestProducts(t *testing.T) {
	t.Log("paths:", cpupath.Available())
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{1, 7, 63, 64, 65, 131}
	for width := GroupSize; width <= 27*GroupSize; width += GroupSize {
		rows, columns := sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))]
		m, dense := generateMasked(random, rows, columns, []float64{0.05, 0.5, 1}[width%3])
		weights := generateValues(random, columns*width)
		shift, logits := generateValues(random, width), generateValues(random, rows*width)

		forward, backward := MakeAligned(rows*width), MakeAligned(columns*width)
		for r, row := range dense {
			for j, x := range row {
				for c := range width {
					forward[r*width+c] += x * weights[j*width+c]
					backward[j*width+c] += x * logits[r*width+c]
				}
			}
		}
		shifted, added := slices.Clone(logits), slices.Clone(weights)
		for i := range shifted {
			shifted[i] += forward[i] + shift[i%width]
		}
		for i := range added {
			added[i] += backward[i]
		}

		label := fmt.Sprintf("%d×%d by %d", rows, columns, width)
		got := compareOnEveryPath(t, label, func() []float32 {
			a, b, c, d := slices.Clone(logits), slices.Clone(logits), slices.Clone(weights), slices.Clone(weights)
			m.Multiply(a, nil, nil, weights)
			m.Multiply(b, b, shift, weights)
			m.MultiplyTransposed(c, nil, logits)
			m.MultiplyTransposed(d, d, logits)
			return slices.Concat(a, b, c, d)
		})
		requireClose(t, label, got, slices.Concat(forward, shifted, backward, added), 2e-5)
	}
}

func TestSplitPartitionsEntries(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	m, _ := generateMasked(random, 70, 100, 0.6)
	kept, dropped := m.NewView(), m.NewView()
	logits := generateValues(random, 70*GroupSize)
	whole, parts := MakeAligned(100*GroupSize), MakeAligned(100*GroupSize)
	m.MultiplyTransposed(whole, nil, logits)
	for range 2 { // the second split must replace the transposed masks of the first
		m.Split(kept, dropped, newBitSampler(random))
		kept.MultiplyTransposed(parts, nil, logits)
		if slices.Equal(parts, whole) {
			t.Fatal("nothing was dropped")
		}
		dropped.MultiplyTransposed(parts, parts, logits)
		requireClose(t, "kept + dropped", parts, whole, 2e-5)
	}
}

func TestSoftmax(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct{ rows, classes, models int }{
		{1, 2, 8}, {45, 10, 8}, {33, 5, 32}, {3, 301, 16}, {9, 3, 24},
	} {
		width := c.classes * c.models
		logits, base := generateValues(random, c.rows*width), generateValues(random, c.rows*width)
		logits[0], logits[width-1] = 9500, -9500
		labels := make([]int32, c.rows)
		for r := range labels {
			labels[r] = random.Int32N(int32(c.classes))
		}
		coefficients := Coefficients{
			generateValues(random, c.models), generateValues(random, c.models),
			generateValues(random, c.models),
		}
		s := NewSoftmax(Layout{Rows: c.rows, Columns: c.classes, Models: c.models})
		maxima, sums := MakeAligned(c.rows*c.models), MakeAligned(c.rows*c.models)

		got := compareOnEveryPath(t, fmt.Sprint(c), func() []float32 {
			plain, full := MakeAligned(len(logits)), slices.Clone(base)
			s.Apply(plain, nil, logits, 3, nil, coefficients)
			s.Apply(full, full, logits, 3, labels, coefficients)
			s.ComputePartition(maxima, sums, logits, 3)
			return slices.Concat(full, plain, maxima, sums)
		})
		expected, total := slices.Clone(base), make([]float64, len(sums))
		for i, z := range logits {
			r, class, m := i/width, i%width/c.models, i%c.models
			p := math.Exp(3*float64(z-maxima[r*c.models+m])) / float64(sums[r*c.models+m])
			total[r*c.models+m] += p
			expected[i] += coefficients.Gain[m]*float32(p) + coefficients.Shift[m]
			if class == int(labels[r]) {
				expected[i] += coefficients.Label[m]
			}
		}
		requireClose(t, fmt.Sprint(c), got, expected, 2e-6)
		if slices.Min(total) < 1-2e-6 || slices.Max(total) > 1+2e-6 {
			t.Errorf("%v: probabilities sum to between %g and %g", c, slices.Min(total), slices.Max(total))
		}
	}
}

func TestAdaGrad(t *testing.T) {
	// With squares of 9 + 4² and a rate of ½, η⁻¹ is 10, so z = 10·w − 4.
	weights := []float32{1, 1, 1, 1, -1, 0.5, 0, 0.4}
	l1, l2 := []float32{0, 2, 0, 7, 2, 2, 1, 0}, []float32{0, 0, 2, 2, 2, 0, 0, 0}
	expected := []float32{0.6, 0.4, 0.5, 0, -1, 0, -0.3, 0}
	for _, copies := range []int{1, 2, 3, 4} {
		const rows = 3
		got := compareOnEveryPath(t, "AdaGrad", func() []float32 {
			w := slices.Repeat(weights, rows*copies)
			squares := slices.Repeat([]float32{9}, len(w))
			ApplyAdaGrad(w, squares, slices.Repeat([]float32{4}, len(w)), slices.Repeat(l1, copies),
				slices.Repeat(l2, copies), 0.5)
			return append(w, squares[len(w)-1])
		})
		requireClose(t, "AdaGrad", got, append(slices.Repeat(expected, rows*copies), 25), 1e-6)
	}
}

func TestElementwise(t *testing.T) {
	for _, n := range []int{8, 16, 40, 64} {
		x, y := slices.Repeat([]float32{1, 2}, n/2), slices.Repeat([]float32{3, -5}, n/2)
		got := compareOnEveryPath(t, "elementwise", func() []float32 {
			out := MakeAligned(n)
			Multiply(out, x, y)
			Combine(out, 2, out, -1, y)
			return out
		})
		requireClose(t, "2xy − y", got, slices.Repeat([]float32{3, -15}, n/2), 0)
	}
}

func BenchmarkProduct(b *testing.B) {
	const rows, columns = 128, 2048
	random := rand.New(rand.NewPCG(1, 2))
	width := 5 * ChooseBlockSize(5)
	m, _ := generateMasked(random, rows, columns, 1)
	weights, logits := generateValues(random, columns*width), MakeAligned(rows*width)
	for b.Loop() {
		m.Multiply(logits, nil, nil, weights)
	}
	b.ReportMetric(2*rows*columns*float64(width*b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
}
