package lanes

import (
	"math"
	"math/bits"
	"runtime"
)

type portable struct{}

func (portable) combine(out []float32, a float32, x []float32, b float32, y []float32) {
	for i := range out {
		out[i] = a*x[i] + b*y[i]
	}
}

func (portable) multiply(out, x, y []float32) {
	for i := range out {
		out[i] = x[i] * y[i]
	}
}

func (portable) gate(out, x, control []float32) {
	for i, value := range x {
		if control[i] <= 0 {
			value = 0
		}
		out[i] = value
	}
}

// applyAdaGrad sets each weight w to the v that minimises g·v + ½·η⁻¹·(v − w)² + l1·|v| +
// ½·l2·v², where η = rate/√squares. With z = η⁻¹·w − g, that is softThreshold(z, l1)/(η⁻¹ + l2).
func (portable) applyAdaGrad(weights, squares, gradient, l1, l2 []float32, inverseRate float32) {
	for row := 0; row < len(weights); row += len(l1) {
		for model, threshold := range l1 {
			i := row + model
			squares[i] += gradient[i] * gradient[i]
			inverseEta := float32(math.Sqrt(float64(squares[i]))) * inverseRate
			z := inverseEta*weights[i] - gradient[i]
			weights[i] = (z - min(max(z, -threshold), threshold)) / (inverseEta + l2[model])
		}
	}
}

func (portable) multiplyTile(t tile) {
	rowStep, termStep := panelStride, 1
	if t.transposed {
		rowStep, termStep = termStep, rowStep
	}
	for r, mask := range t.masks {
		out := t.out[r*t.width:][:t.width]
		if t.base == nil {
			clear(out)
		} else {
			copy(out, t.base[r*t.width:])
		}
		for i, shift := range t.shift {
			out[i] += shift
		}
		a := t.a[r*rowStep:]
		for column := 0; column < t.width; column += GroupSize {
			addTerms((*[GroupSize]float32)(out[column:]), mask, a, termStep, t.b[column:], t.width)
		}
	}
}

// addTerms is unrolled because the compiler keeps no array in registers.
func addTerms(out *[GroupSize]float32, mask uint64, a []float32, aStep int, b []float32, bStep int) {
	s0, s1, s2, s3, s4, s5, s6, s7 := out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7]
	for ; mask != 0; mask &= mask - 1 {
		j := bits.TrailingZeros64(mask)
		x, w := a[j*aStep], b[j*bStep:j*bStep+GroupSize:j*bStep+GroupSize]
		s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
		s4, s5, s6, s7 = s4+x*w[4], s5+x*w[5], s6+x*w[6], s7+x*w[7]
	}
	*out = [GroupSize]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}

func (portable) exponentiate(s *Softmax, logits []float32, scale float32) {
	width := s.classes * s.models
	for r := range len(logits) / width {
		row, out := logits[r*width:][:width], s.exponentials[r*width:][:width]
		maxima, sums := s.maxima[r*s.models:][:s.models], s.sums[r*s.models:][:s.models]
		copy(maxima, row)
		for first := s.models; first < width; first += s.models {
			for model, logit := range row[first:][:len(maxima)] {
				maxima[model] = max(maxima[model], logit)
			}
		}
		clear(sums)
		for first := 0; first < width; first += s.models {
			for model, logit := range row[first:][:len(maxima)] {
				out[first+model] = exp2(scale * math.Log2E * (logit - maxima[model]))
				sums[model] += out[first+model]
			}
		}
	}
}

// exp2 is 2ˣ for x ≤ 0, by the method of the SIMD kernels, which is several times as fast as
// math.Exp. It clamps at 2⁻⁶⁰, which avoids slow subnormal numbers.
func exp2(x float32) float32 {
	const roundingBias = 3 << 22
	if x < -60 {
		x = -60
	}
	power := x + roundingBias
	x -= power - roundingBias
	fraction := 1 + x*(0.693146978+x*(0.240222421+x*(0.0555073374+x*(0.00967151264+x*0.00132647291))))
	return math.Float32frombits(math.Float32bits(fraction) + math.Float32bits(power)<<23)
}

func (portable) normalize(out, base, exponentials, sums []float32, labels []int32, coefficients Coefficients) {
	models := len(coefficients.Gain)
	rows := len(sums) / models
	width := len(out) / rows
	for r := range rows {
		for model, gain := range coefficients.Gain {
			factor := gain / sums[r*models+model]
			for i := r*width + model; i < (r+1)*width; i += models {
				value := factor*exponentials[i] + coefficients.Shift[model]
				if base != nil {
					value += base[i]
				}
				out[i] = value
			}
			if labels != nil {
				out[r*width+int(labels[r])*models+model] += coefficients.Label[model]
			}
		}
	}
}

// prefetch reads each line, in a loop so short that many misses overlap.
func (portable) prefetch(matrix []byte, rows []int, stride, length int) {
	var sum int
	for _, row := range rows {
		for i := 0; i < length; i += cacheLine {
			sum += int(matrix[row*stride+i])
		}
	}
	runtime.KeepAlive(sum)
}
