package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An isa is a vector instruction set. Each kernel is written once, in terms of it.
type isa struct {
	name      string // suffix of the generated functions
	lanes     int    // float32 values in a vector
	registers int
}

var (
	avx2   = isa{name: "AVX2", lanes: 8, registers: 16}
	avx512 = isa{name: "AVX512", lanes: 16, registers: 32}
)

// bytes returns the size of a vector.
func (s isa) bytes() int { return 4 * s.lanes }

// vector returns vector register i. Registers are assigned manually, since avo's allocator
// would give AVX2 code the upper 16, which only AVX-512 has.
func (s isa) vector(i int) reg.Register {
	if i >= s.registers {
		panic("out of vector registers in " + s.name)
	}
	size := reg.S256
	if s == avx512 {
		size = reg.S512
	}
	return reg.Vector.Lookup(reg.Index(i), size)
}

// vectors returns count vector registers, starting at first.
func (s isa) vectors(first, count int) []reg.Register {
	vectors := make([]reg.Register, count)
	for i := range vectors {
		vectors[i] = s.vector(first + i)
	}
	return vectors
}

// getLowPart returns the low part of a vector register.
func getLowPart(vector reg.Register, size reg.Spec) reg.Register {
	return reg.Vector.Lookup(vector.(reg.Physical).PhysicalIndex(), size)
}

const (
	// sliceBytes is the size of a Go slice, which starts with its pointer.
	sliceBytes = 24
	// With these, VPERM2F128 joins the low or the high halves of two vectors.
	lowHalves, highHalves = 0x20, 0x31
)

// currentKernel starts the names of a kernel's constants, which must be unique.
var currentKernel string

// beginKernel starts a function whose pointer arguments do not escape.
func beginKernel(name string, s isa, signature string) {
	currentKernel = name + s.name
	TEXT(currentKernel, NOSPLIT, signature)
	Pragma("noescape")
}

func loadArgument(name string) reg.Register { return Load(Param(name), GP64()) }

// addressArgument returns the stack address of an argument.
func addressArgument(name string) operand.Mem {
	basic, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// broadcastArgument fills a vector with a float32 argument.
func broadcastArgument(name string, into reg.Register) { VBROADCASTSS(addressArgument(name), into) }

func newZeroRegister() reg.Register {
	register := GP64()
	XORQ(register, register)
	return register
}

func copyToRegister(value operand.Op) reg.Register {
	copied := GP64()
	MOVQ(value, copied)
	return copied
}

// loadRowPointer returns the data pointer of slice i in an array of slices.
func loadRowPointer(rows reg.Register, i int) reg.Register {
	return copyToRegister(operand.Mem{Base: rows, Disp: i * sliceBytes})
}

func addressOffset(base, offset reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: offset, Scale: 1}
}

// emitFor emits a loop that runs body at offsets 0, step, … below length.
func emitFor(label string, length, step operand.Op, body func(offset reg.Register)) {
	emitForFrom(label, operand.U32(0), length, step, body)
}

func emitForFrom(label string, first, length, step operand.Op, body func(offset reg.Register)) {
	offset := GP64()
	MOVQ(first, offset)
	Label(label)
	body(offset)
	ADDQ(step, offset)
	CMPQ(offset, length)
	JLT(operand.LabelRef(label))
}

// emitWhile emits a loop that runs body and advances counter, while counter < end.
func emitWhile(label string, counter reg.Register, end operand.Op, step int, body func()) {
	CMPQ(counter, end)
	JGE(operand.LabelRef(label + "Done"))
	Label(label)
	body()
	ADDQ(operand.U32(step), counter)
	CMPQ(counter, end)
	JLT(operand.LabelRef(label))
	Label(label + "Done")
}

// emitIfNonzero emits body, guarded by a test that pointer is not 0.
func emitIfNonzero(label string, pointer reg.Register, body func()) {
	TESTQ(pointer, pointer)
	JZ(operand.LabelRef(label))
	body()
	Label(label)
}

func emitReturn() {
	VZEROUPPER()
	RET()
}
