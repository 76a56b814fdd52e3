// Package lanes provides the float32 kernels that train many models at once.
//
// Each lane of a SIMD vector belongs to one model, and no instruction mixes lanes. A single model
// has a separate Layout, which fills the lanes with its examples or features, and preserves the
// order of every sum. A model's result is therefore bitwise independent of the other models and
// of their number. The AVX2 and AVX-512 kernels do the same operations in the same order.
package lanes

import (
	"slices"
	"unsafe"

	"example.org/tunereg/internal/simd/cpupath"
)

const (
	// GroupSize is the minimum vector width. A block holds a multiple of it, or a single model.
	GroupSize = 8
	// cacheLine is in bytes.
	cacheLine = 64
)

// path is a variable so that tests can run every implementation.
var path = cpupath.Current()

// ChooseBlockSize returns the number of models that maximises throughput for the given number of classes.
func ChooseBlockSize(classes int) int {
	// Two FMA units with a latency of four cycles need eight independent sums.
	const independentSums = 8
	vectors := (independentSums + classes - 1) / classes
	if path == cpupath.AVX512 {
		return vectors * 2 * GroupSize
	}
	return vectors * GroupSize
}

// PartitionModels splits models into the blocks in which they run fastest. density is the
// fraction of the feature values that are nonzero.
func PartitionModels[Model any](models []Model, classes int, density float64) [][]Model {
	var blocks [][]Model
	for block := range slices.Chunk(models, ChooseBlockSize(classes)) {
		if isSingleFaster(len(block), density) {
			blocks = slices.AppendSeq(blocks, slices.Chunk(block, 1))
		} else {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// PadWidth rounds the model count of such a block up to a size that the kernels accept.
func PadWidth(models int, density float64) int {
	if models == 1 && isSingleFaster(1, density) {
		return 1
	}
	return (models + GroupSize - 1) / GroupSize * GroupSize
}

// MakeAligned returns n zeros that start on a cache line, so that no vector spans two lines.
func MakeAligned(n int) []float32 {
	padded := make([]float32, n+cacheLine/4)
	skip := int(-uintptr(unsafe.Pointer(&padded[0])) % cacheLine / 4)
	return padded[skip : skip+n : skip+n]
}

// Combine sets out to a·x + b·y. It may overwrite either operand.
func Combine(out []float32, a float32, x []float32, b float32, y []float32) {
	selectKernels(len(out)).combine(out, a, x[:len(out)], b, y[:len(out)])
}

// Multiply sets out to the elementwise product of x and y.
func Multiply(out, x, y []float32) {
	selectKernels(len(out)).multiply(out, x[:len(out)], y[:len(out)])
}

// Gate sets out to x, but to 0 wherever control is 0 or less.
func Gate(out, x, control []float32) {
	selectKernels(len(out)).gate(out, x[:len(out)], control[:len(out)])
}

// ApplyAdaGrad takes one step, which ends with the exact proximal step of l1·|w| + ½·l2·w².
// squares accumulates the squared gradients, and l1 and l2 hold one value for each model.
func ApplyAdaGrad(weights, squares, gradient, l1, l2 []float32, rate float32) {
	n := len(weights)
	selectKernels(len(l1)).applyAdaGrad(weights, squares[:n], gradient[:n], l1, l2[:len(l1)], 1/rate)
}

// Prefetch loads the start of the given rows of a matrix into the cache. The hardware
// prefetcher loads the remainder of a long row.
func Prefetch[Entry any](matrix []Entry, width int, rows []int) {
	const maxBytes = 8 * cacheLine
	if len(rows) == 0 {
		return
	}
	size := int(unsafe.Sizeof(matrix[0]))
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&matrix[0])), size*len(matrix))
	selectKernels(GroupSize).prefetch(bytes, rows, size*width, min(size*width, maxBytes))
}

// kernels is implemented for each instruction set. The portable implementation defines the results.
type kernels interface {
	combine(out []float32, a float32, x []float32, b float32, y []float32)
	multiply(out, x, y []float32)
	gate(out, x, control []float32)
	applyAdaGrad(weights, squares, gradient, l1, l2 []float32, inverseRate float32)
	multiplyTile(t tile)
	multiplyDenseTile(t denseTile)
	unmaskBand(b maskedBand)
	exponentiate(s *Softmax, logits []float32, scale float32)
	normalize(out, base, exponentials, sums []float32, labels []int32, coefficients Coefficients)
	prefetch(matrix []byte, rows []int, stride, length int)
}
