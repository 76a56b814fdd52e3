package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// emitSingleProducts emits the products of a single model. Both iterate over a band of rows,
// in square tiles whose side is one vector.
func emitSingleProducts(s isa) {
	emitSingleForward(s)
	emitSingleBackward(s)
}

// A band holds the registers of a loop over a few rows.
type band struct {
	isa
	out, b, rows, masks reg.Register
	// column is the offset in each row.
	column reg.Register
	// shifts is used by loadRow under AVX2.
	shifts reg.Register
}

func newBand(name string, s isa) band {
	beginKernel(name, s, "func(out, b *float32, rows *[]float32, masks *uint64, "+
		"length, classes, outStride, bStride, maskStride int)")
	return band{
		isa: s, out: loadArgument("out"), b: loadArgument("b"), rows: loadArgument("rows"), masks: loadArgument("masks"),
		column: newZeroRegister(), shifts: loadMaskShifts(s),
	}
}

// loadMaskShifts returns the register with which AVX2 turns the bits of a mask into signs.
func loadMaskShifts(s isa) reg.Register {
	shifts := s.vector(s.registers - 1)
	if s == avx2 {
		bitsToSigns := GLOBL(currentKernel+"Shifts", RODATA|NOPTR)
		for i := range s.lanes {
			DATA(4*i, operand.U32(31-i))
		}
		VMOVDQU(bitsToSigns, shifts)
	}
	return shifts
}

// emitSingleForward has examples in the lanes. It transposes each square, whose columns are
// the terms of the sums.
func emitSingleForward(s isa) {
	k := newBand("singleForward", s)
	emitWhile("square", k.column, loadArgument("length"), s.bytes(), func() {
		square := s.vectors(0, s.lanes)
		for i, row := range square {
			k.loadRow(i, 0, row)
		}
		s.emitTranspose(square, s.vector(s.lanes))
		k.accumulateTerms("class", 0, square)
		k.advancePointers("square", k.b, 1)
	})
	emitReturn()
}

// emitSingleBackward has features in the lanes, and its terms are rows. Loading a factor for
// each multiplication is the bottleneck, so it processes two adjacent squares where possible:
// the upper halves and then the lower.
func emitSingleBackward(s isa) {
	k := newBand("singleBackward", s)
	for _, squares := range []int{2, 1} {
		label, end := fmt.Sprint("squares", squares), loadArgument("length")
		SUBQ(operand.U8((squares-1)*s.bytes()), end)
		emitWhile(label, k.column, end, squares*s.bytes(), func() {
			height := s.lanes / squares
			for top := 0; top < s.lanes; top += height {
				terms := make([][]reg.Register, squares)
				for square := range terms {
					terms[square] = s.vectors(square*height, height)
					for i, row := range terms[square] {
						k.loadRow(top+i, square, row)
					}
				}
				k.accumulateTerms(fmt.Sprint(label, "Class", top), top, terms...)
			}
			k.advancePointers(label, k.out, squares)
		})
	}
	emitReturn()
}

// accumulateTerms adds each square's terms to its sums for every class, in order. Their
// factors are in b, starting at index first.
func (k band) accumulateTerms(label string, first int, terms ...[]reg.Register) {
	sums, factor := k.vectors(k.lanes+1, len(terms)), k.vector(k.lanes+1+len(terms))
	out, b, classes := copyToRegister(k.out), copyToRegister(k.b), loadArgument("classes")
	Label(label)
	for square, sum := range sums {
		VMOVUPS(operand.Mem{Base: out, Disp: square * k.bytes()}, sum)
	}
	for i := range terms[0] {
		VBROADCASTSS(operand.Mem{Base: b, Disp: 4 * (first + i)}, factor)
		for square, sum := range sums {
			VFMADD231PS(factor, terms[square][i], sum)
		}
	}
	for square, sum := range sums {
		VMOVUPS(sum, operand.Mem{Base: out, Disp: square * k.bytes()})
	}
	ADDQ(addressArgument("outStride"), out)
	ADDQ(addressArgument("bStride"), b)
	DECQ(classes)
	JNZ(operand.LabelRef(label))
}

// loadRow reads a row's vector, at an offset of square vectors. Masked-out entries are 0, and
// their memory is not accessed.
func (k band) loadRow(row, square int, into reg.Register) {
	values := addressOffset(loadRowPointer(k.rows, row), k.column).Offset(square * k.bytes())
	bits := operand.Mem{Base: k.masks, Disp: 8*row + square*k.lanes/8}
	if k.isa == avx512 {
		KMOVW(bits, reg.K1)
		VMOVUPS_Z(values, reg.K1, into)
		return
	}
	VPBROADCASTB(bits, into)
	VPSLLVD(k.shifts, into, into)
	VMASKMOVPS(values, into, into)
}

// advancePointers advances the masks and pointer by the given number of squares.
func (k band) advancePointers(label string, pointer reg.Register, squares int) {
	ADDQ(operand.U32(squares*k.bytes()), pointer)
	ADDQ(operand.U8(squares*k.lanes/8), k.masks)
	TESTQ(operand.U32(7), k.masks)
	JNZ(operand.LabelRef(label + "SameWord"))
	SUBQ(operand.U8(8), k.masks)
	ADDQ(addressArgument("maskStride"), k.masks)
	Label(label + "SameWord")
}

// emitTranspose transposes a square: first within each 4 × 4 block, and then block by block.
// It permutes the registers of square and scratch.
func (s isa) emitTranspose(square []reg.Register, scratch reg.Register) {
	type shuffle func(operands ...operand.Op)
	stage := func(distance int, low, high shuffle) {
		for i := range square {
			if i&distance == 0 {
				first, second := square[i], square[i+distance]
				low(second, first, scratch)
				high(second, first, second)
				square[i], scratch = scratch, first
			}
		}
	}
	blocks := func(choice operand.U8) shuffle {
		return func(operands ...operand.Op) {
			if s == avx512 {
				VSHUFF32X4(choice, operands[0], operands[1], operands[2])
			} else {
				VPERM2F128(choice, operands[0], operands[1], operands[2])
			}
		}
	}
	stage(2, VUNPCKLPS, VUNPCKHPS)
	stage(1, VUNPCKLPS, VUNPCKHPS)
	if s == avx512 {
		even, odd := blocks(0b10_00_10_00), blocks(0b11_01_11_01)
		stage(4, even, odd)
		stage(8, even, odd)
	} else {
		stage(4, blocks(lowHalves), blocks(highHalves))
	}
}
