package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

//go:generate go run . -kernels lanes -pkg lanes -out ../lanes/kernels_amd64.s -stubs ../lanes/kernels_amd64.go

// The kernels of package lanes, whose portable versions define their results. Strides and
// lengths are in bytes.
func init() {
	generators["lanes"] = func(s isa) {
		emitMaskedProduct(s)
		emitSingleProducts(s)
		emitDenseProduct(s)
		emitUnmask(s)
		emitLanesSoftmax(s)
		emitAdaGrad(s)
		emitCombine(s)
		emitElementwiseProduct(s)
		emitGate(s)
		emitPrefetch(s)
	}
}

func emitCombine(s isa) {
	beginKernel("combine", s, "func(out, x, y *float32, a, b float32, length int)")
	out, x, y := loadArgument("out"), loadArgument("x"), loadArgument("y")
	a, b, sum := s.vector(0), s.vector(1), s.vector(2)
	broadcastArgument("a", a)
	broadcastArgument("b", b)
	emitFor("next", loadArgument("length"), operand.U8(s.bytes()), func(i reg.Register) {
		VMULPS(addressOffset(y, i), b, sum)
		VFMADD231PS(addressOffset(x, i), a, sum)
		VMOVUPS(sum, addressOffset(out, i))
	})
	emitReturn()
}

func emitElementwiseProduct(s isa) {
	beginKernel("multiply", s, "func(out, x, y *float32, length int)")
	out, x, y := loadArgument("out"), loadArgument("x"), loadArgument("y")
	product := s.vector(0)
	emitFor("next", loadArgument("length"), operand.U8(s.bytes()), func(i reg.Register) {
		VMOVUPS(addressOffset(x, i), product)
		VMULPS(addressOffset(y, i), product, product)
		VMOVUPS(product, addressOffset(out, i))
	})
	emitReturn()
}

func emitGate(s isa) {
	// notAtLeast compares as !(a ≥ b), which is true of a NaN.
	const notAtLeast = operand.U8(0x19)
	beginKernel("gate", s, "func(out, x, control *float32, length int)")
	out, x, control := loadArgument("out"), loadArgument("x"), loadArgument("control")
	zero, passed := s.vector(0), s.vector(1)
	VXORPS(zero, zero, zero)
	emitFor("next", loadArgument("length"), operand.U8(s.bytes()), func(i reg.Register) {
		if s == avx512 {
			VCMPPS(notAtLeast, addressOffset(control, i), zero, reg.K1)
			VMOVUPS_Z(addressOffset(x, i), reg.K1, passed)
		} else {
			VCMPPS(notAtLeast, addressOffset(control, i), zero, passed)
			VANDPS(addressOffset(x, i), passed, passed)
		}
		VMOVUPS(passed, addressOffset(out, i))
	})
	emitReturn()
}

func emitAdaGrad(s isa) {
	beginKernel("adaGrad", s, "func(weights, squares, gradient, l1, l2 *float32, inverseRate float32, period, rows int)")
	weights, squares, gradient := loadArgument("weights"), loadArgument("squares"), loadArgument("gradient")
	l1, l2, period, rows := loadArgument("l1"), loadArgument("l2"), loadArgument("period"), loadArgument("rows")
	inverseRate, zero, g := s.vector(0), s.vector(1), s.vector(2)
	inverseEta, z, clipped := s.vector(3), s.vector(4), s.vector(5)
	broadcastArgument("inverseRate", inverseRate)
	VXORPS(zero, zero, zero)

	Label("row")
	emitFor("next", period, operand.U8(s.bytes()), func(i reg.Register) {
		VMOVUPS(addressOffset(gradient, i), g)
		VMOVUPS(addressOffset(squares, i), inverseEta)
		VFMADD231PS(g, g, inverseEta)
		VMOVUPS(inverseEta, addressOffset(squares, i))
		VSQRTPS(inverseEta, inverseEta)
		VMULPS(inverseRate, inverseEta, inverseEta)
		VMOVUPS(addressOffset(weights, i), z)
		VFMSUB213PS(g, inverseEta, z)
		VSUBPS(addressOffset(l1, i), zero, clipped)
		VMAXPS(z, clipped, clipped)
		VMINPS(addressOffset(l1, i), clipped, clipped)
		VSUBPS(clipped, z, z)
		VADDPS(addressOffset(l2, i), inverseEta, inverseEta)
		VDIVPS(inverseEta, z, z)
		VMOVUPS(z, addressOffset(weights, i))
	})
	for _, pointer := range []reg.Register{weights, squares, gradient} {
		ADDQ(period, pointer)
	}
	DECQ(rows)
	JNZ(operand.LabelRef("row"))
	emitReturn()
}

func emitPrefetch(s isa) {
	const cacheLine = 64
	beginKernel("prefetch", s, "func(matrix *byte, rows *int, count, stride, length int)")
	matrix, rows, length := loadArgument("matrix"), loadArgument("rows"), loadArgument("length")
	emitFor("row", loadArgument("count"), operand.U8(1), func(i reg.Register) {
		row := copyToRegister(operand.Mem{Base: rows, Index: i, Scale: 8})
		IMULQ(addressArgument("stride"), row)
		ADDQ(matrix, row)
		emitFor("line", length, operand.U8(cacheLine), func(line reg.Register) { PREFETCHT0(addressOffset(row, line)) })
		PREFETCHT0(addressOffset(row, length).Offset(-1))
	})
	RET()
}

const (
	// Adding roundingBias to a float32 leaves the nearest integer in the low bits.
	roundingBias = 3 << 22
	// minPower keeps probabilities above 2⁻⁶⁰, which avoids slow subnormal numbers.
	minPower = -60
)

// exp2Coefficients approximate 2ˣ on [−½, ½] to a relative 1e-7, highest power
// first. They are a minimax fit with the constant term held at 1.
var exp2Coefficients = []float32{0.00132647291, 0.00967151264, 0.0555073374, 0.240222421, 0.693146978, 1}

// broadcastConstant fills a vector with a constant.
func broadcastConstant(value float32, into reg.Register) {
	bits, low := GP32(), getLowPart(into, reg.S128)
	MOVL(operand.U32(math.Float32bits(value)), bits)
	VMOVD(bits, low)
	VBROADCASTSS(low, into)
}

// emitLanesSoftmax emits the two kernels of the softmax. Each stage is a separate loop over
// the rows, since short loops let the CPU overlap more of their latency.
func emitLanesSoftmax(s isa) {
	emitExponentials(s)
	emitNormalize(s)
}

func emitExponentials(s isa) {
	beginKernel("exponentials", s, "func(out, maxima, sums, powers, logits *float32, "+
		"negatedScale float32, length, rowLength, period int)")
	out, maxima, sums, logits := loadArgument("out"), loadArgument("maxima"), loadArgument("sums"), loadArgument("logits")
	powers, length := loadArgument("powers"), loadArgument("length")
	rowLength, period := loadArgument("rowLength"), loadArgument("period")
	scale, floor, round := s.vector(0), s.vector(1), s.vector(2)
	maximum, sum, fraction, power, value := s.vector(3), s.vector(4), s.vector(5), s.vector(6), s.vector(7)
	coefficient := func(i int) reg.Register { return s.vector(8 + i) }
	broadcastArgument("negatedScale", scale)
	broadcastConstant(minPower, floor)
	broadcastConstant(roundingBias, round)
	for i, c := range exp2Coefficients {
		broadcastConstant(c, coefficient(i))
	}

	// forEachRow passes the offsets of a row's values and of its maximum and sum.
	forEachRow := func(label string, body func(first, end, perRow reg.Register)) {
		perRow, end := GP64(), GP64()
		XORQ(perRow, perRow)
		emitFor(label, length, rowLength, func(first reg.Register) {
			LEAQ(addressOffset(first, rowLength), end)
			body(first, end, perRow)
			ADDQ(period, perRow)
		})
	}
	forEachRow("maximumRow", func(first, end, perRow reg.Register) {
		VMOVUPS(addressOffset(logits, first), maximum)
		emitForFrom("maximum", first, end, period, func(i reg.Register) {
			VMAXPS(addressOffset(logits, i), maximum, maximum)
		})
		VMOVUPS(maximum, addressOffset(maxima, perRow))
	})
	forEachRow("reduceRow", func(first, end, perRow reg.Register) {
		VMOVUPS(addressOffset(maxima, perRow), maximum)
		emitForFrom("reduce", first, end, period, func(i reg.Register) {
			VSUBPS(addressOffset(logits, i), maximum, fraction)
			VMULPS(scale, fraction, fraction)
			VMAXPS(fraction, floor, fraction)
			VADDPS(round, fraction, power)
			VSUBPS(round, power, value)
			VSUBPS(value, fraction, fraction)
			VMOVUPS(power, addressOffset(powers, i))
			VMOVUPS(fraction, addressOffset(out, i))
		})
	})
	forEachRow("polynomialRow", func(first, end, perRow reg.Register) {
		VXORPS(sum, sum, sum)
		emitForFrom("polynomial", first, end, period, func(i reg.Register) {
			VMOVUPS(addressOffset(out, i), fraction)
			VMOVUPS(addressOffset(powers, i), power)
			VPSLLD(operand.U8(23), power, power)
			VMOVAPS(coefficient(0), value)
			for c := 1; c < len(exp2Coefficients); c++ {
				VFMADD213PS(coefficient(c), fraction, value)
			}
			VPADDD(power, value, value)
			VMOVUPS(value, addressOffset(out, i))
			VADDPS(value, sum, sum)
		})
		VMOVUPS(sum, addressOffset(sums, perRow))
	})
	emitReturn()
}

func emitNormalize(s isa) {
	beginKernel("normalize", s, "func(out, base, exponentials, sums, gain, shift, labelFactor *float32, "+
		"labels *int32, rows, rowLength, period int)")
	gain, shift, labelFactor, factor, value := s.vector(0), s.vector(1), s.vector(2), s.vector(3), s.vector(4)
	VMOVUPS(operand.Mem{Base: loadArgument("gain")}, gain)
	VMOVUPS(operand.Mem{Base: loadArgument("shift")}, shift)
	VMOVUPS(operand.Mem{Base: loadArgument("labelFactor")}, labelFactor)
	out, base := loadArgument("out"), loadArgument("base")
	exponentials, sums := loadArgument("exponentials"), loadArgument("sums")
	labels, rows := loadArgument("labels"), loadArgument("rows")
	rowLength, period := loadArgument("rowLength"), loadArgument("period")
	classes := func(label string, addBase bool) {
		emitFor(label, rowLength, period, func(i reg.Register) {
			VMOVUPS(addressOffset(exponentials, i), value)
			VFMADD213PS(shift, factor, value)
			if addBase {
				VADDPS(addressOffset(base, i), value, value)
			}
			VMOVUPS(value, addressOffset(out, i))
		})
	}

	Label("row")
	VDIVPS(operand.Mem{Base: sums}, gain, factor)
	emitIfNonzero("noBase", base, func() {
		classes("classWithBase", true)
		ADDQ(rowLength, base)
		JMP(operand.LabelRef("label"))
	})
	classes("class", false)
	Label("label")
	emitIfNonzero("labelled", labels, func() {
		class := GP64()
		MOVLQSX(operand.Mem{Base: labels}, class)
		IMULQ(period, class)
		VMOVUPS(addressOffset(out, class), value)
		VADDPS(labelFactor, value, value)
		VMOVUPS(value, addressOffset(out, class))
		ADDQ(operand.U8(4), labels)
	})
	ADDQ(rowLength, out)
	ADDQ(rowLength, exponentials)
	ADDQ(period, sums)
	DECQ(rows)
	JNZ(operand.LabelRef("row"))
	emitReturn()
}
