package main

//go:generate go run . -kernels gemm -pkg gemm -out ../gemm/kernel_amd64.s

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() { generators["gemm"] = emitGemmKernels }

const (
	tileVectors = 2 // vectors in a row of a tile
	tileUnroll  = 4 // steps along k per iteration of the main loop
	tileAhead   = 8 // bytes of tile.b read for each byte of tile.ahead prefetched
)

// tileRows must agree with the kernels' sizes in package gemm.
var tileRows = map[isa]int{avx2: 6, avx512: 8}

func emitGemmKernels(s isa) {
	beginTile("mul", s).emitMultiply()
	// Pooling is memory-bound, so wider vectors would not make it faster.
	if s == avx2 {
		beginTile("sum", s).emitSum()
		beginTile("max", s).emitMax()
	}
}

// A tileKernel emits a function that keeps one gemm.tile of results in registers.
type tileKernel struct {
	isa
	tile gotypes.Component
	rows int
}

// beginTile opens a function and loads the starting values of its results.
func beginTile(name string, s isa) tileKernel {
	build.TEXT(name+s.name, build.NOSPLIT, "func(t *"+readTileType()+")")
	k := tileKernel{s, build.Dereference(build.Param("t")), tileRows[s]}

	bias := k.loadBase("bias")
	build.TESTQ(bias, bias)
	build.JZ(operand.LabelRef("resume"))
	for i := range k.rows {
		for j := range tileVectors {
			build.VMOVUPS(operand.Mem{Base: bias, Disp: j * s.bytes()}, k.getResult(i, j))
		}
	}
	build.JMP(operand.LabelRef("started"))
	build.Label("resume")
	k.forEachOutput(func(result reg.Register, c operand.Mem) { build.VMOVUPS(c, result) })
	build.Label("started")
	return k
}

// readTileType reads the type tile from its source, so that its layout is defined once.
func readTileType() string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "../gemm/tile.go", nil, 0)
	if err != nil {
		log.Fatal(err)
	}
	pkg, err := new(types.Config).Check("gemm", files, []*ast.File{file}, nil)
	if err != nil {
		log.Fatal(err)
	}
	return pkg.Scope().Lookup("tile").Type().Underlying().String()
}

func (k tileKernel) emitMultiply() {
	b, ahead := k.loadBase("b"), k.loadBase("ahead")
	width := tileVectors * k.bytes()
	k.emitDepthLoop(func(step int, a []operand.Mem) {
		for j := range tileVectors {
			build.VMOVUPS(operand.Mem{Base: b, Disp: step*width + j*k.bytes()}, k.getScratch(j))
		}
		for i := range a {
			scalar := k.getScratch(tileVectors + i%2)
			build.VBROADCASTSS(a[i], scalar)
			for j := range tileVectors {
				build.VFMADD231PS(k.getScratch(j), scalar, k.getResult(i, j))
			}
		}
	}, func(steps int) {
		build.ADDQ(operand.U32(steps*width), b)
		build.PREFETCHT1(operand.Mem{Base: ahead})
		build.ADDQ(operand.U32(steps*width/tileAhead), ahead)
	})
	k.endTile()
}

func (k tileKernel) emitSum() {
	weights := k.loadBase("b")
	k.emitDepthLoop(func(step int, a []operand.Mem) {
		build.VBROADCASTSS(operand.Mem{Base: weights, Disp: 4 * step}, k.getScratch(0))
		k.forEachPooled(a, func(result reg.Register, run operand.Mem) { build.VFMADD231PS(run, k.getScratch(0), result) })
	}, func(steps int) { build.ADDQ(operand.U8(4*steps), weights) })
	k.endTile()
}

func (k tileKernel) emitMax() {
	k.emitDepthLoop(func(_ int, a []operand.Mem) {
		k.forEachPooled(a, func(result reg.Register, run operand.Mem) { build.VMAXPS(run, result, result) })
	}, func(int) {})
	k.endTile()
}

// forEachPooled pairs each result register with the address of the values that it pools.
func (k tileKernel) forEachPooled(a []operand.Mem, emit func(result reg.Register, run operand.Mem)) {
	for i := range a {
		for j := range tileVectors {
			emit(k.getResult(i, j), a[i].Offset(j*k.bytes()))
		}
	}
}

// emitDepthLoop emits the loop over k. It passes body the addresses of column k of a, and
// calls advance after each group of steps.
func (k tileKernel) emitDepthLoop(body func(step int, a []operand.Mem), advance func(steps int)) {
	data, offsets, column := k.loadBase("a"), k.loadBase("aRows"), build.GP64()
	a := make([]operand.Mem, k.rows)
	for i := range a {
		row := build.GP64()
		build.MOVQ(operand.Mem{Base: offsets, Disp: 8 * i}, row)
		build.LEAQ(operand.Mem{Base: data, Index: row, Scale: 4}, row)
		a[i] = operand.Mem{Base: row, Index: column, Scale: 4}
	}
	columns, left := k.loadBase("aCols"), build.Load(k.tile.Field("aCols").Len(), build.GP64())
	loop := func(label string, steps int) {
		build.JMP(operand.LabelRef(label + "Test"))
		build.Label(label)
		for step := range steps {
			build.MOVQ(operand.Mem{Base: columns, Disp: 8 * step}, column)
			body(step, a)
		}
		advance(steps)
		build.ADDQ(operand.U8(8*steps), columns)
		build.SUBQ(operand.U8(steps), left)
		build.Label(label + "Test")
		build.CMPQ(left, operand.U8(steps))
		build.JGE(operand.LabelRef(label))
	}
	loop("unrolled", tileUnroll)
	loop("rest", 1)
}

// endTile applies the ReLU if requested, stores the results and returns.
func (k tileKernel) endTile() {
	relu := build.Load(k.tile.Field("relu"), build.GP8L())
	build.TESTB(relu, relu)
	build.JZ(operand.LabelRef("store"))
	zero := k.getScratch(0)
	build.VXORPS(zero, zero, zero)
	for i := range k.rows {
		for j := range tileVectors {
			build.VMAXPS(k.getResult(i, j), zero, k.getResult(i, j)) // in this order, NaN stays NaN
		}
	}
	build.Label("store")
	k.forEachOutput(func(result reg.Register, c operand.Mem) { build.VMOVUPS(result, c) })
	build.VZEROUPPER()
	build.RET()
}

// forEachOutput pairs each result register with its address in c.
func (k tileKernel) forEachOutput(emit func(result reg.Register, c operand.Mem)) {
	c, offsets, row := k.loadBase("c"), k.loadBase("cRows"), build.GP64()
	for i := range k.rows {
		build.MOVQ(operand.Mem{Base: offsets, Disp: 8 * i}, row)
		for j := range tileVectors {
			emit(k.getResult(i, j), operand.Mem{Base: c, Index: row, Scale: 4, Disp: j * k.bytes()})
		}
	}
}

func (k tileKernel) loadBase(field string) reg.Register {
	return build.Load(k.tile.Field(field).Base(), build.GP64())
}

func (k tileKernel) getResult(i, j int) reg.Register { return k.vector(i*tileVectors + j) }
func (k tileKernel) getScratch(i int) reg.Register   { return k.vector(k.rows*tileVectors + i) }
