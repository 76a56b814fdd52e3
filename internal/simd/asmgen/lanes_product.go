package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// maxVectors is the widest strip of a row that the masked product keeps in registers.
	maxVectors = 12
	// panelStride is the length in bytes of a row of the masked matrix.
	panelStride = 5 << 6
)

// emitMaskedProduct emits the masked product, with one unrolled loop for each width.
func emitMaskedProduct(s isa) {
	beginKernel("product", s, "func(out, base, shift, a, b *float32, "+
		"masks *uint64, rows, vectors, stride int, transposed bool)")
	out, base, shift := loadArgument("out"), loadArgument("base"), loadArgument("shift")
	a, b, masks := loadArgument("a"), loadArgument("b"), loadArgument("masks")
	rows, vectors := loadArgument("rows"), loadArgument("vectors")
	stride, transposed := loadArgument("stride"), Load(Param("transposed"), GP64())
	value := s.vector(maxVectors)

	for width := maxVectors; width > 0; width-- {
		label := func(name string) string { return fmt.Sprint(name, width) }
		jump := func(name string) operand.LabelRef { return operand.LabelRef(label(name)) }
		forEachSum := func(emit func(sum operand.Op, offset int)) {
			for v := range width {
				emit(s.vector(v), v*s.bytes())
			}
		}
		CMPQ(vectors, operand.U8(width))
		JNE(jump("narrower"))

		Label(label("row"))
		mask, term, position := GP64(), GP64(), GP64()
		MOVQ(operand.Mem{Base: masks}, mask)
		TESTQ(base, base)
		JZ(jump("clear"))
		forEachSum(func(sum operand.Op, offset int) { VMOVUPS(operand.Mem{Base: base, Disp: offset}, sum) })
		ADDQ(stride, base)
		JMP(jump("loaded"))
		Label(label("clear"))
		forEachSum(func(sum operand.Op, _ int) { VXORPS(sum, sum, sum) })
		Label(label("loaded"))
		emitIfNonzero(label("shifted"), shift, func() {
			forEachSum(func(sum operand.Op, offset int) { VADDPS(operand.Mem{Base: shift, Disp: offset}, sum, sum) })
		})

		// panelOffset avoids a multiplication, which costs the loop 5% of its speed.
		panelOffset := func(into reg.Register) {
			LEAQ(operand.Mem{Base: term, Index: term, Scale: 4}, into)
			SHLQ(operand.U8(6), into)
		}
		terms := func(name string, down, likePanel bool) {
			emitIfNonzero(label(name+"Summed"), mask, func() {
				Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(32)}})
				Label(label(name))
				TZCNTQ(mask, term)
				if down || likePanel {
					panelOffset(position)
				}
				if down {
					VBROADCASTSS(addressOffset(a, position), value)
				} else {
					VBROADCASTSS(operand.Mem{Base: a, Index: term, Scale: 4}, value)
				}
				if likePanel {
					LEAQ(addressOffset(b, position), term)
				} else {
					IMULQ(stride, term)
					ADDQ(b, term)
				}
				forEachSum(func(sum operand.Op, offset int) {
					VFMADD231PS(operand.Mem{Base: term, Disp: offset}, value, sum)
				})
				BLSRQ(mask, mask)
				JNZ(jump(name))
			})
		}
		directions := func(name string, likePanel bool) {
			emitIfNonzero(label(name+"Plain"), transposed, func() {
				terms(name+"Down", true, likePanel)
				ADDQ(operand.U8(4), a)
				JMP(jump("store"))
			})
			terms(name+"Along", false, likePanel)
			ADDQ(operand.U32(panelStride), a)
		}
		if width*s.bytes() == panelStride {
			CMPQ(stride, operand.U32(panelStride))
			JNE(jump("anyStride"))
			directions("likePanel", true)
			JMP(jump("store"))
			Label(label("anyStride"))
		}
		directions("any", false)

		Label(label("store"))
		forEachSum(func(sum operand.Op, offset int) { VMOVUPS(sum, operand.Mem{Base: out, Disp: offset}) })
		ADDQ(stride, out)
		ADDQ(operand.U8(8), masks)
		DECQ(rows)
		JNZ(jump("row"))
		emitReturn()
		Label(label("narrower"))
	}
	RET()
}

const (
	// slabStride is the length in bytes of a row of a slab.
	slabStride = 4 * 64
	// shiftStride is the distance in bytes between the entries of a single model's row.
	shiftStride = 4 * 16
)

// denseStrip holds the registers of the loop over one strip of a dense product.
type denseStrip struct {
	isa
	// out, base, shift and a point to the first remaining row.
	out, base, shift, a, rows reg.Register
	aStride, threeStrides     reg.Register
}

// emitDenseProduct emits the dense product of a single model. A strip is up to four vectors
// wide, or two with AVX2. Its rows are processed in tiles whose sums take half of the
// registers, and the remaining rows in smaller tiles.
func emitDenseProduct(s isa) {
	beginKernel("dense", s, "func(out, base, shift, a, b *float32, "+
		"rows, terms, vectors, outStride, aStride, bStride int)")
	k := denseStrip{
		isa: s, out: loadArgument("out"), base: loadArgument("base"), shift: loadArgument("shift"),
		a: loadArgument("a"), rows: loadArgument("rows"), aStride: loadArgument("aStride"), threeStrides: GP64(),
	}
	LEAQ(operand.Mem{Base: k.aStride, Index: k.aStride, Scale: 2}, k.threeStrides)
	for width := s.registers / 8; width > 0; width-- {
		narrower := fmt.Sprint("narrowerThan", width)
		CMPQ(addressArgument("vectors"), operand.U8(width))
		JNE(operand.LabelRef(narrower))
		for _, height := range []int{8, 4, 3, 2, 1} {
			if height*width <= s.registers/2 {
				k.emitTiles(height, width)
			}
		}
		emitReturn()
		Label(narrower)
	}
	RET()
}

// emitTiles computes tiles of height × width vectors, while at least height rows remain.
func (k denseStrip) emitTiles(height, width int) {
	label := func(name string) string { return fmt.Sprintf("%s%dx%d", name, height, width) }
	sums := make([][]reg.Register, height)
	for i := range sums {
		sums[i] = k.vectors(i*width, width)
	}
	// forEachSum visits the sums with their addresses in matrix, and advances that pointer past the tile.
	forEachSum := func(matrix reg.Register, emit func(sum reg.Register, address operand.Mem)) {
		for _, row := range sums {
			for v, sum := range row {
				emit(sum, operand.Mem{Base: matrix, Disp: v * k.bytes()})
			}
			ADDQ(addressArgument("outStride"), matrix)
		}
	}
	factor := k.vector(height*width + width)

	Label(label("tile"))
	CMPQ(k.rows, operand.U8(height))
	JLT(operand.LabelRef(label("done")))
	for _, sum := range k.vectors(0, height*width) {
		VXORPS(sum, sum, sum)
	}
	emitIfNonzero(label("based"), k.base, func() {
		forEachSum(k.base, func(sum reg.Register, address operand.Mem) { VMOVUPS(address, sum) })
	})
	emitIfNonzero(label("shifted"), k.shift, func() {
		for _, row := range sums {
			VBROADCASTSS(operand.Mem{Base: k.shift}, factor)
			for _, sum := range row {
				VADDPS(factor, sum, sum)
			}
			ADDQ(operand.U8(shiftStride), k.shift)
		}
	})
	k.addTerms(label("term"), sums, k.vectors(height*width, width), factor)
	forEachSum(k.out, func(sum reg.Register, address operand.Mem) { VMOVUPS(sum, address) })
	for range height {
		ADDQ(k.aStride, k.a)
	}
	SUBQ(operand.U8(height), k.rows)
	JMP(operand.LabelRef(label("tile")))
	Label(label("done"))
}

// addTerms adds every term to a tile's sums, in order.
func (k denseStrip) addTerms(label string, sums [][]reg.Register, rowOfB []reg.Register, factor reg.Register) {
	b, bStride, terms := loadArgument("b"), loadArgument("bStride"), loadArgument("terms")
	// One pointer addresses four rows of a.
	pointers := []reg.Register{copyToRegister(k.a)}
	if len(sums) > 4 {
		pointers = append(pointers, GP64())
		LEAQ(operand.Mem{Base: k.a, Index: k.aStride, Scale: 4}, pointers[1])
	}
	Label(label)
	for v, vector := range rowOfB {
		VMOVUPS(operand.Mem{Base: b, Disp: v * k.bytes()}, vector)
	}
	for i, row := range sums {
		VBROADCASTSS(k.addressRowBelow(pointers[i/4], i%4), factor)
		for v, sum := range row {
			VFMADD231PS(rowOfB[v], factor, sum)
		}
	}
	for _, pointer := range pointers {
		ADDQ(operand.U8(4), pointer)
	}
	ADDQ(bStride, b)
	DECQ(terms)
	JNZ(operand.LabelRef(label))
}

// addressRowBelow returns the address of the entry of a that is up to three rows below pointer.
func (k denseStrip) addressRowBelow(pointer reg.Register, rows int) operand.Mem {
	switch rows {
	case 0:
		return operand.Mem{Base: pointer}
	case 3:
		return addressOffset(pointer, k.threeStrides)
	}
	return operand.Mem{Base: pointer, Index: k.aStride, Scale: uint8(rows)}
}

// emitUnmask emits the copying of a band of rows, from one column up to the end of its
// word, into a slab and into the slab of the transpose.
func emitUnmask(s isa) {
	beginKernel("unmask", s, "func(plain, transposed *float32, rows *[]float32, masks *uint64, first, last int)")
	plain, transposed := loadArgument("plain"), loadArgument("transposed")
	k := band{isa: s, rows: loadArgument("rows"), masks: loadArgument("masks"), column: loadArgument("first")}
	k.shifts = loadMaskShifts(s)
	emitWhile("square", k.column, loadArgument("last"), s.bytes(), func() {
		square := s.vectors(0, s.lanes)
		for i, row := range square {
			k.loadRow(i, 0, row)
			VMOVUPS(row, operand.Mem{Base: plain, Disp: i * slabStride})
		}
		s.emitTranspose(square, s.vector(s.lanes))
		for i, column := range square {
			VMOVUPS(column, operand.Mem{Base: transposed, Disp: i * slabStride})
		}
		ADDQ(operand.U8(s.bytes()), plain)
		ADDQ(operand.U32(s.lanes*slabStride), transposed)
		ADDQ(operand.U8(s.lanes/8), k.masks)
	})
	emitReturn()
}
