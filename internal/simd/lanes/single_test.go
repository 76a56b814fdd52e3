package lanes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.org/tunereg/internal/simd/cpupath"
)

// A dualMatrix is one model's matrix in both layouts: single, and as the first model of a group.
type dualMatrix struct {
	singleLayout, groupLayout Layout
	single, group             []float32
}

// generateDualMatrix fills the padding with NaN, which must never reach a result.
func generateDualMatrix(random *rand.Rand, rows, columns int) dualMatrix {
	x := dualMatrix{
		singleLayout: Layout{Rows: rows, Columns: columns, Models: 1},
		groupLayout:  Layout{Rows: rows, Columns: columns, Models: GroupSize},
	}
	x.group = generateValues(random, x.groupLayout.Len())
	x.single = slices.Repeat([]float32{float32(math.NaN())}, x.singleLayout.Len())
	for r := range rows {
		for c := range columns {
			x.single[x.singleLayout.Index(r, c, 0)] = x.group[x.groupLayout.Index(r, c, 0)]
		}
	}
	return x
}

func (x dualMatrix) requireSameBits(t *testing.T, label string) {
	t.Helper()
	for r := range x.singleLayout.Rows {
		for c := range x.singleLayout.Columns {
			single, inGroup := x.single[x.singleLayout.Index(r, c, 0)], x.group[x.groupLayout.Index(r, c, 0)]
			if math.Float32bits(single) != math.Float32bits(inGroup) {
				t.Fatalf("%s of %v on %s: entry %d, %d is %g as a single model and %g in a group",
					label, x.singleLayout, path, r, c, single, inGroup)
			}
		}
	}
}

// runOnSinglePaths runs a test on boundary sizes, on each path that has single-model kernels.
func runOnSinglePaths(t *testing.T, test func(random *rand.Rand, rows, columns, classes int)) {
	t.Helper()
	defer func(current cpupath.Path) { path = current }(path)
	random := rand.New(rand.NewPCG(7, 8))
	sizes := []int{1, 7, 8, 9, 16, 17, 33, 63, 64, 65, 131}
	for _, path = range cpupath.Available() {
		if getSingleKernels() == nil {
			continue
		}
		for _, rows := range sizes {
			for _, columns := range sizes {
				test(random, rows, columns, 1+random.IntN(24))
			}
		}
	}
}

func TestSingleProductsMatchGroupBitwise(t *testing.T) {
	runOnSinglePaths(t, func(random *rand.Rand, rows, columns, classes int) {
		whole, _ := generateMasked(random, rows, columns, random.Float64())
		m := whole.NewView()
		whole.Split(m, whole.NewView(), newBitSampler(random))
		weights, shift := generateDualMatrix(random, columns, classes), generateDualMatrix(random, 1, classes)
		logits := generateDualMatrix(random, rows, classes)

		m.MultiplySingle(logits.single, logits.single, shift.single, weights.single)
		m.Multiply(logits.group, logits.group, shift.group, weights.group)
		logits.requireSameBits(t, "a product with a base")
		m.MultiplyTransposedSingle(weights.single, weights.single, logits.single)
		m.MultiplyTransposed(weights.group, weights.group, logits.group)
		weights.requireSameBits(t, "a transposed product with a base")

		m.MultiplySingle(logits.single, nil, nil, weights.single)
		m.Multiply(logits.group, nil, nil, weights.group)
		logits.requireSameBits(t, "a product")
		m.MultiplyTransposedSingle(weights.single, nil, logits.single)
		m.MultiplyTransposed(weights.group, nil, logits.group)
		weights.requireSameBits(t, "a transposed product")
	})
}

func TestSingleSoftmaxMatchesGroupBitwise(t *testing.T) {
	runOnSinglePaths(t, func(random *rand.Rand, rows, _, classes int) {
		logits, out := generateDualMatrix(random, rows, classes), generateDualMatrix(random, rows, classes)
		labels := make([]int32, rows)
		for r := range labels {
			labels[r] = random.Int32N(int32(classes))
		}
		single, inGroup := NewSoftmax(logits.singleLayout), NewSoftmax(logits.groupLayout)
		for range 2 { // the second coefficients must replace the first
			coefficients := Coefficients{
				Gain:  generateValues(random, GroupSize),
				Shift: generateValues(random, GroupSize),
				Label: generateValues(random, GroupSize),
			}
			single.Apply(out.single, out.single, logits.single, 2, labels, coefficients)
			inGroup.Apply(out.group, out.group, logits.group, 2, labels, coefficients)
			out.requireSameBits(t, "a softmax")
		}
	})
}

func TestPartitionModelsPreservesModels(t *testing.T) {
	for count := range 70 {
		for _, density := range []float64{0, 0.3, 1} {
			models := rand.New(rand.NewPCG(9, 10)).Perm(count)
			blocks := PartitionModels(models, 5, density)
			if !slices.Equal(slices.Concat(blocks...), models) {
				t.Fatalf("%v became %v", models, blocks)
			}
			for _, block := range blocks {
				if width := PadWidth(len(block), density); width < len(block) || width > ChooseBlockSize(5) {
					t.Fatalf("a block of %d models has a width of %d", len(block), width)
				}
			}
		}
	}
}

func TestSingleLayoutRequiresDenseExamples(t *testing.T) {
	if width := PadWidth(1, 0.01); width != GroupSize {
		t.Errorf("one model on sparse examples has a width of %d", width)
	}
	if width := PadWidth(1, 0.3); getSingleKernels() != nil && width != 1 {
		t.Errorf("one model on dense examples has a width of %d", width)
	}
}

func (x dualMatrix) getEntry(row, column int) float32 {
	return x.group[x.groupLayout.Index(row, column, 0)]
}

func TestMatMul(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	sizes := []int{1, 2, 3, 7, 16, 21, 40, 64, 65, 131}
	size := func() int { return sizes[random.IntN(len(sizes))] }
	for trial := range 40 {
		rows, terms, columns, transposed := size(), size(), size()%50+1, trial%2 == 1
		x, y := generateDualMatrix(random, rows, terms), generateDualMatrix(random, terms, columns)
		base := generateDualMatrix(random, rows, columns)
		left := x.getEntry
		if transposed {
			x = generateDualMatrix(random, terms, rows)
			left = func(row, term int) float32 { return x.getEntry(term, row) }
		}
		var expected []float32
		for i := range rows * columns {
			row, column := i/columns, i%columns
			sum := float64(base.getEntry(row, column))
			for term := range terms {
				sum += float64(left(row, term)) * float64(y.getEntry(term, column))
			}
			expected = append(expected, float32(sum))
		}

		label := fmt.Sprintf("%d×%d×%d, transposed: %t", rows, terms, columns, transposed)
		got := compareOnEveryPath(t, label, func() (entries []float32) {
			out := generateDualMatrix(random, rows, columns)
			NewMatMul(x.singleLayout, y.singleLayout, transposed).Multiply(out.single, base.single, x.single, y.single)
			NewMatMul(x.groupLayout, y.groupLayout, transposed).Multiply(out.group, base.group, x.group, y.group)
			out.requireSameBits(t, label)
			for i := range rows * columns {
				entries = append(entries, out.getEntry(i/columns, i%columns))
			}
			return entries
		})
		requireClose(t, label, got, expected, 2e-5)
	}
}

func TestGatePassesPositiveOrNaNControl(t *testing.T) {
	nan := float32(math.NaN())
	control := slices.Repeat([]float32{1, 0, -1, nan, 1e-30, -1e-30, float32(math.Inf(1)), float32(math.Inf(-1))}, 4)
	got := compareOnEveryPath(t, "gate", func() []float32 {
		out := MakeAligned(len(control))
		Gate(out, slices.Repeat([]float32{-3}, len(control)), control)
		return out
	})
	requireClose(t, "gate", got, slices.Repeat([]float32{-3, 0, 0, -3, -3, 0, -3, 0}, 4), 0)
}
