package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

//go:generate go run . -kernels dense -pkg dense -out ../dense/kernels_amd64.s -stubs ../dense/kernels_amd64.go

// The float64 kernels of package dense, whose portable versions define their results. A matrix
// is a pointer to its first row's slice. Lengths are in bytes.
func init() {
	generators["dense"] = func(s isa) {
		emitDenseDot(s)
		emitDenseAddScaled(s)
		emitDenseDots(s)
		emitDenseTileProduct(s)
		emitDenseSoftmax(s)
	}
}

// A rowLoop iterates over rows of equal length, one vector at a time, and ends with a partial
// vector if there is one.
type rowLoop struct {
	isa
	// fullLength is the total length of the full vectors.
	fullLength reg.Register
	// tail masks the lanes of the partial vector. AVX2 reserves its last register for it.
	tail reg.Register
}

// newRowLoop emits the setup for rows whose length is the argument "length".
func newRowLoop(s isa) rowLoop {
	w := rowLoop{isa: s, fullLength: loadArgument("length"), tail: reg.K1}
	rest, positions := s.vector(0), GLOBL(currentKernel+"Positions", RODATA|NOPTR)
	for i := range s.bytes() / 8 {
		DATA(8*i, operand.U64(8*i))
	}
	bytes := copyToRegister(w.fullLength)
	ANDQ(operand.U8(s.bytes()-1), bytes)
	SUBQ(bytes, w.fullLength)
	VMOVQ(bytes, getLowPart(rest, reg.S128))
	VPBROADCASTQ(getLowPart(rest, reg.S128), rest)
	if s == avx2 {
		w.tail = s.vector(s.registers - 1)
	}
	VPCMPGTQ(positions, rest, w.tail)
	return w
}

// An iteration loads and stores the vector at one offset of any row.
type iteration struct {
	rowLoop
	offset  reg.Register
	partial bool
}

// makeLabel returns a distinct label for each of the two times that a loop body is emitted.
func (p iteration) makeLabel(name string) string {
	if p.partial {
		return name + "InTail"
	}
	return name
}

// emitFrom emits the loop starting at offset, which it advances.
func (w rowLoop) emitFrom(offset reg.Register, label string, body func(iteration)) {
	emitWhile(label, offset, w.fullLength, w.bytes(), func() { body(iteration{rowLoop: w, offset: offset}) })
	CMPQ(offset, addressArgument("length"))
	JGE(operand.LabelRef(label + "NoTail"))
	body(iteration{rowLoop: w, offset: offset, partial: true})
	Label(label + "NoTail")
}

// loadVector reads zeros beyond the end of the row.
func (p iteration) loadVector(row, into reg.Register) {
	switch {
	case !p.partial:
		VMOVUPD(addressOffset(row, p.offset), into)
	case p.isa == avx512:
		VMOVUPD_Z(addressOffset(row, p.offset), p.tail, into)
	default:
		VMASKMOVPD(addressOffset(row, p.offset), p.tail, into)
	}
}

func (p iteration) storeVector(value, row reg.Register) {
	switch {
	case !p.partial:
		VMOVUPD(value, addressOffset(row, p.offset))
	case p.isa == avx512:
		VMOVUPD(value, p.tail, addressOffset(row, p.offset))
	default:
		VMASKMOVPD(value, p.tail, addressOffset(row, p.offset))
	}
}

// foldTo256 adds the upper half of a 512-bit vector to its lower half, and returns the remaining four values.
func (s isa) foldTo256(sum, scratch reg.Register) reg.Register {
	four := getLowPart(sum, reg.S256)
	if s == avx512 {
		VEXTRACTF64X4(operand.U8(1), sum, getLowPart(scratch, reg.S256))
		VADDPD(getLowPart(scratch, reg.S256), four, four)
	}
	return four
}

func emitDenseDot(s isa) {
	const independentSums = 4
	beginKernel("dot", s, "func(x, y *float64, length int) float64")
	w, x, y := newRowLoop(s), loadArgument("x"), loadArgument("y")
	sums, left, right := s.vectors(0, independentSums), s.vector(independentSums), s.vector(independentSums+1)
	for _, sum := range sums {
		VXORPD(sum, sum, sum)
	}

	offset, unrolled := newZeroRegister(), copyToRegister(w.fullLength)
	ANDQ(operand.I32(-independentSums*s.bytes()), unrolled)
	emitWhile("unrolled", offset, unrolled, independentSums*s.bytes(), func() {
		for i, sum := range sums {
			VMOVUPD(addressOffset(x, offset).Offset(i*s.bytes()), left)
			VFMADD231PD(addressOffset(y, offset).Offset(i*s.bytes()), left, sum)
		}
	})
	w.emitFrom(offset, "rest", func(p iteration) {
		p.loadVector(x, left)
		p.loadVector(y, right)
		VFMADD231PD(left, right, sums[0])
	})

	VADDPD(sums[1], sums[0], sums[0])
	VADDPD(sums[3], sums[2], sums[2])
	VADDPD(sums[2], sums[0], sums[0])
	total, upper := getLowPart(sums[0], reg.S128), getLowPart(left, reg.S128)
	VEXTRACTF128(operand.U8(1), s.foldTo256(sums[0], left), upper)
	VADDPD(upper, total, total)
	VHADDPD(total, total, total)
	VZEROUPPER()
	Store(total, ReturnIndex(0))
	RET()
}

func emitDenseAddScaled(s isa) {
	beginKernel("addScaled", s, "func(out, x *float64, scale float64, length int)")
	w, out, x := newRowLoop(s), loadArgument("out"), loadArgument("x")
	scale, sum, term := s.vector(0), s.vector(1), s.vector(2)
	VBROADCASTSD(addressArgument("scale"), scale)
	w.emitFrom(newZeroRegister(), "next", func(p iteration) {
		p.loadVector(out, sum)
		p.loadVector(x, term)
		VFMADD231PD(scale, term, sum)
		p.storeVector(sum, out)
	})
	emitReturn()
}

// tileWidth is the number of rows of b that the matrix kernels take at once.
const tileWidth = 4

// A denseTile pairs a few rows of a with tileWidth rows of b. Each pair has an entry in the
// matrix of scalars, and a register: its inner product, or its factor.
type denseTile struct {
	rowLoop
	name string
	a, b []reg.Register
	// pairs is indexed [row of a][row of b]. scratch holds temporary vectors.
	pairs   [][]reg.Register
	scratch []reg.Register
	// first is the index of the tile's first row of b.
	first reg.Register
}

// addressScalars returns the address of the scalars of row i of a.
func (t denseTile) addressScalars(i int) operand.Mem {
	return operand.Mem{Base: loadRowPointer(loadArgument("scalars"), i), Index: t.first, Scale: 8}
}

// emitTileKernel emits a kernel that runs body on rows [first, last) of b, one tile at a time,
// with one unrolled loop for each number of rows of a.
func emitTileKernel(name string, s isa, body func(denseTile)) {
	beginKernel(name, s, "func(scalars, a, b *[]float64, height, first, last, length int)")
	w := newRowLoop(s)
	// Half of the registers hold pairs.
	for height := s.registers / 2 / tileWidth; height > 0; height-- {
		t := denseTile{rowLoop: w, name: fmt.Sprint("height", height), scratch: s.vectors(0, tileWidth+1)}
		CMPQ(addressArgument("height"), operand.U8(height))
		JNE(operand.LabelRef(t.name + "Skipped"))
		for i := range height {
			t.a = append(t.a, loadRowPointer(loadArgument("a"), i))
			t.pairs = append(t.pairs, s.vectors(len(t.scratch)+i*tileWidth, tileWidth))
		}
		t.first = loadArgument("first")
		emitWhile(t.name+"Tile", t.first, addressArgument("last"), tileWidth, func() {
			rows := GP64()
			IMUL3Q(operand.U8(sliceBytes), t.first, rows)
			ADDQ(addressArgument("b"), rows)
			for j := range tileWidth {
				t.b = append(t.b, loadRowPointer(rows, j))
			}
			body(t)
		})
		Label(t.name + "Skipped")
	}
	emitReturn()
}

// emitRowLoop iterates over the tile's rows, with the vectors of b in the first scratch registers.
func (t denseTile) emitRowLoop(body func(p iteration, i int, vectors []reg.Register, value reg.Register)) {
	vectors, value := t.scratch[:tileWidth], t.scratch[tileWidth]
	t.emitFrom(newZeroRegister(), t.name+"Vector", func(p iteration) {
		for j, row := range t.b {
			p.loadVector(row, vectors[j])
		}
		for i, row := range t.a {
			p.loadVector(row, value)
			body(p, i, vectors, value)
		}
	})
}

func emitDenseDots(s isa) {
	emitTileKernel("dots", s, func(t denseTile) {
		for _, sums := range t.pairs {
			for _, sum := range sums {
				VXORPD(sum, sum, sum)
			}
		}
		t.emitRowLoop(func(_ iteration, i int, vectors []reg.Register, value reg.Register) {
			for j, sum := range t.pairs[i] {
				VFMADD231PD(vectors[j], value, sum)
			}
		})
		for i, sums := range t.pairs {
			totals, scalars := s.emitHorizontalSums(sums, t.scratch), t.addressScalars(i)
			VADDPD(scalars, totals, totals)
			VMOVUPD(totals, scalars)
		}
	})
}

// emitHorizontalSums returns a vector of the sums of four vectors. It uses the scratch
// registers, since its instructions cannot address AVX-512's upper registers.
func (s isa) emitHorizontalSums(sums, scratch []reg.Register) reg.Register {
	four := make([]reg.Register, len(sums))
	for j, sum := range sums {
		four[j] = getLowPart(scratch[j], reg.S256)
		VMOVAPD(s.foldTo256(sum, scratch[j]), four[j])
	}
	VHADDPD(four[1], four[0], four[0])
	VHADDPD(four[3], four[2], four[2])
	VPERM2F128(operand.U8(lowHalves), four[2], four[0], four[1])
	VPERM2F128(operand.U8(highHalves), four[2], four[0], four[0])
	VADDPD(four[1], four[0], four[0])
	return four[0]
}

func emitDenseTileProduct(s isa) {
	emitTileKernel("product", s, func(t denseTile) {
		for i, factors := range t.pairs {
			scalars := t.addressScalars(i)
			for j, factor := range factors {
				VBROADCASTSD(scalars.Offset(8*j), factor)
			}
		}
		t.emitRowLoop(func(p iteration, i int, vectors []reg.Register, sum reg.Register) {
			for j, factor := range t.pairs[i] {
				VFMADD231PD(vectors[j], factor, sum)
			}
			p.storeVector(sum, t.a[i])
		})
	})
}

const (
	// minExponent avoids subnormal probabilities, which are slow.
	minExponent = -700
	// Adding biasedRounder to a float64 leaves the nearest integer in the low bits, plus the exponent bias.
	biasedRounder = 3<<51 + 1023
	// ln2High is ln 2 rounded to a float64, and ln2Low is the remainder.
	ln2High, ln2Low = math.Ln2, 2.3190468138462996e-17
	// taylorDegree gives exp on [−½ ln 2, ½ ln 2] to a relative 3e-16.
	taylorDegree = 12
)

// constants broadcasts float64 constants into one scratch vector.
type constants struct {
	scratch reg.Register
	known   map[float64]operand.Mem
}

func (c constants) broadcastValue(value float64) reg.Register {
	if _, ok := c.known[value]; !ok {
		name := fmt.Sprint(currentKernel, "Constant", len(c.known))
		c.known[value] = ConstData(name, operand.U64(math.Float64bits(value)))
	}
	VBROADCASTSD(c.known[value], c.scratch)
	return c.scratch
}

// emitExp sets out to eˣ, for x ≤ 0 or NaN, as 2ᵏ·exp(x − k·ln 2). It overwrites x.
func (c constants) emitExp(x, out, power reg.Register) {
	VMAXPD(x, c.broadcastValue(minExponent), x)
	VMULPD(c.broadcastValue(math.Log2E), x, power)
	VADDPD(c.broadcastValue(biasedRounder), power, power)
	k := out
	VSUBPD(c.broadcastValue(biasedRounder), power, k)
	VFNMADD231PD(c.broadcastValue(ln2High), k, x)
	VFNMADD231PD(c.broadcastValue(ln2Low), k, x)

	inverseFactorial := func(n int) reg.Register { return c.broadcastValue(1 / math.Gamma(float64(n+1))) }
	VMOVAPD(inverseFactorial(taylorDegree), out)
	for n := taylorDegree - 1; n >= 0; n-- {
		VFMADD213PD(inverseFactorial(n), x, out)
	}
	VPSLLQ(operand.U8(52), power, power)
	VMULPD(power, out, out)
}

func emitDenseSoftmax(s isa) {
	beginKernel("softmax", s, "func(logits *[]float64, maxima, sums *float64, classes, length int)")
	w, logits, maxima, sums := newRowLoop(s), loadArgument("logits"), loadArgument("maxima"), loadArgument("sums")
	maximum, sum, value, exponential, power := s.vector(0), s.vector(1), s.vector(2), s.vector(3), s.vector(4)
	c := constants{scratch: s.vector(5), known: map[float64]operand.Mem{}}
	end := loadArgument("classes")
	IMUL3Q(operand.U8(sliceBytes), end, end)
	ADDQ(logits, end)

	w.emitFrom(newZeroRegister(), "vector", func(p iteration) {
		forEachClass := func(label string, body func(row reg.Register)) {
			class := copyToRegister(logits)
			emitWhile(p.makeLabel(label), class, end, sliceBytes, func() {
				row := loadRowPointer(class, 0)
				p.loadVector(row, value)
				body(row)
			})
		}
		VMOVAPD(c.broadcastValue(math.Inf(-1)), maximum)
		forEachClass("maximum", func(reg.Register) { VMAXPD(value, maximum, maximum) })
		p.storeVector(maximum, maxima)

		VXORPD(sum, sum, sum)
		forEachClass("exponentiate", func(row reg.Register) {
			VSUBPD(maximum, value, value)
			c.emitExp(value, exponential, power)
			VADDPD(exponential, sum, sum)
			p.storeVector(exponential, row)
		})
		p.storeVector(sum, sums)

		VDIVPD(sum, c.broadcastValue(1), sum)
		forEachClass("normalize", func(row reg.Register) {
			VMULPD(sum, value, value)
			p.storeVector(value, row)
		})
	})
	emitReturn()
}
