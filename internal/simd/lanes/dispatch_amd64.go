package lanes

import (
	"math"

	"example.org/tunereg/internal/simd/cpupath"
)

// x86 adapts one instruction set's generated kernels.
type x86 struct {
	vector int
	// denseVectors is the widest strip that the dense kernel takes.
	denseVectors       int
	combineKernel      func(out, x, y *float32, a, b float32, length int)
	multiplyKernel     func(out, x, y *float32, length int)
	gateKernel         func(out, x, control *float32, length int)
	adaGradKernel      func(weights, squares, gradient, l1, l2 *float32, inverseRate float32, period, rows int)
	productKernel      productKernel
	denseKernel        func(out, base, shift, a, b *float32, rows, terms, vectors, outStride, aStride, bStride int)
	unmaskKernel       func(plain, transposed *float32, rows *[]float32, masks *uint64, first, last int)
	exponentialsKernel func(out, maxima, sums, powers, logits *float32, negatedScale float32, length,
		rowLength, period int)
	normalizeKernel func(out, base, exponentials, sums, gain, shift, labelFactor *float32, labels *int32,
		rows, rowLength, period int)
	prefetchKernel func(matrix *byte, rows *int, count, stride, length int)
	single         singleKernels
}

var (
	avx2 = &x86{
		vector:             8,
		denseVectors:       2,
		combineKernel:      combineAVX2,
		multiplyKernel:     multiplyAVX2,
		gateKernel:         gateAVX2,
		adaGradKernel:      adaGradAVX2,
		productKernel:      productAVX2,
		denseKernel:        denseAVX2,
		unmaskKernel:       unmaskAVX2,
		exponentialsKernel: exponentialsAVX2,
		normalizeKernel:    normalizeAVX2,
		prefetchKernel:     prefetchAVX2,
		single: singleKernels{
			band: 8, forward: singleForwardAVX2, backward: singleBackwardAVX2,
			breakEven: []float64{0.1, 0.75},
		},
	}
	avx512 = &x86{
		vector:             16,
		denseVectors:       4,
		combineKernel:      combineAVX512,
		multiplyKernel:     multiplyAVX512,
		gateKernel:         gateAVX512,
		adaGradKernel:      adaGradAVX512,
		productKernel:      productAVX512,
		denseKernel:        denseAVX512,
		unmaskKernel:       unmaskAVX512,
		exponentialsKernel: exponentialsAVX512,
		normalizeKernel:    normalizeAVX512,
		prefetchKernel:     prefetchAVX512,
		single: singleKernels{
			band: 16, forward: singleForwardAVX512, backward: singleBackwardAVX512,
			breakEven: []float64{0.05, 0.5, 0.9},
		},
	}
)

// selectKernels returns the widest kernels whose vectors divide n values.
func selectKernels(n int) kernels {
	switch {
	case path == cpupath.Portable:
		return portable{}
	case path == cpupath.AVX512 && n%avx512.vector == 0:
		return avx512
	default:
		return avx2
	}
}

// getSingleKernels returns the single-model kernels, or nil if the path has none.
func getSingleKernels() *singleKernels {
	if k, ok := selectKernels(maxVectorLength).(*x86); ok {
		return &k.single
	}
	return nil
}

func (k *x86) combine(out []float32, a float32, x []float32, b float32, y []float32) {
	k.combineKernel(&out[0], &x[0], &y[0], a, b, 4*len(out))
}

func (k *x86) multiply(out, x, y []float32) {
	k.multiplyKernel(&out[0], &x[0], &y[0], 4*len(out))
}

func (k *x86) gate(out, x, control []float32) {
	k.gateKernel(&out[0], &x[0], &control[0], 4*len(out))
}

func (k *x86) applyAdaGrad(weights, squares, gradient, l1, l2 []float32, inverseRate float32) {
	k.adaGradKernel(&weights[0], &squares[0], &gradient[0], &l1[0], &l2[0], inverseRate, 4*len(l1), len(weights)/len(l1))
}

func (k *x86) multiplyTile(t tile) { t.runStrips(k.productKernel, k.vector) }

func (k *x86) multiplyDenseTile(t denseTile) {
	strip := k.denseVectors * k.vector
	for j := 0; j < t.width; j += strip {
		vectors := min(strip, t.width-j) / k.vector
		k.denseKernel(&t.out[j], addressOrNil(t.base, j), addressOrNil(t.shift, 0), &t.a[0], &t.b[j],
			t.rows, t.terms, vectors, 4*t.outStride, 4*t.aStride, 4*t.bStride)
	}
}

func (k *x86) unmaskBand(b maskedBand) {
	for r := 0; r < len(b.rows); r += k.vector {
		k.unmaskKernel(&b.plain[r*WordBits], &b.transposed[r], &b.rows[r], &b.masks[r], 4*b.first, 4*b.last)
	}
}

func (k *x86) exponentiate(s *Softmax, logits []float32, scale float32) {
	width := s.classes * s.models
	for m := 0; m < s.models; m += k.vector {
		k.exponentialsKernel(&s.exponentials[m], &s.maxima[m], &s.sums[m], &s.powers[m], &logits[m],
			-scale*math.Log2E, 4*len(logits), 4*width, 4*s.models)
	}
}

func (k *x86) normalize(out, base, exponentials, sums []float32, labels []int32, coefficients Coefficients) {
	models := len(coefficients.Gain)
	rows := len(sums) / models
	for m := 0; m < models; m += k.vector {
		k.normalizeKernel(&out[m], addressOrNil(base, m), &exponentials[m], &sums[m],
			&coefficients.Gain[m], &coefficients.Shift[m], &coefficients.Label[m],
			addressOrNil(labels, 0), rows, 4*len(out)/rows, 4*models)
	}
}

func (k *x86) prefetch(matrix []byte, rows []int, stride, length int) {
	k.prefetchKernel(&matrix[0], &rows[0], len(rows), stride, length)
}
