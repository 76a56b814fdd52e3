// Package fused provides the operations in which regularizers are written: gorgonia ops on
// many models at once, backed by SIMD kernels.
//
// Every node has the shape (rows, columns, models), and no operation mixes models, so an
// expression is written as if for one model. Weights are (features, classes), logits are
// (examples, classes) and a scalar is (1, 1). gorgonia differentiates the expression and a
// Program runs it. gorgonia's own elementwise operations also work, but are slower.
//
// Like gorgonia.Must, these functions panic on incompatible shapes. The panic value matches ErrShape.
package fused

import (
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"example.org/tunereg/internal/simd/lanes"
)

// A Node is a value in a gorgonia graph.
type Node = *gorgonia.Node

// ErrShape is the error of an operation on nodes of incompatible shapes.
var ErrShape = errors.New("shape mismatch")

// An op adapts a kernel and its derivative to gorgonia's interfaces.
type op struct {
	// name includes every parameter, as gorgonia merges ops of one name on the
	// same inputs.
	name  string
	shape tensor.Shape
	arity int
	// run computes the op. base is nil unless the op accumulates.
	run func(out, base []float32, in [][]float32)
	// accumulates is true if run can add its result to base, which may alias out.
	accumulates bool
	// isAddition is true for gorgonia's addition.
	isAddition bool
	// readsBatch is true if the result can change while the inputs stay the same.
	readsBatch bool
	// mixesRows is true if a row of the result can depend on other rows of an input.
	mixesRows bool
	// ignoresInputs is true if the input only attaches the op to a graph.
	ignoresInputs bool
	// detaches is true if the op stops the gradient.
	detaches bool
	// gradients returns one node for each input. It is nil for an op that is treated as a constant.
	gradients func(out, grad Node) []Node
	// scaled is set if the op only multiplies its input by factor.
	scaled Node
	factor float32
	// transposed is set if the op only transposes its input.
	transposed Node
}

func (o op) applyTo(inputs ...Node) Node {
	o.arity = len(inputs)
	return gorgonia.Must(gorgonia.ApplyOp(&o, inputs...))
}

// NewInput returns a node whose value is given to Compile.
func NewInput(g *gorgonia.ExprGraph, name string, rows, columns, models int) Node {
	return gorgonia.NewTensor(g, tensor.Float32, 3, gorgonia.WithName(name), gorgonia.WithShape(rows, columns, models))
}

// Size returns the rows and columns that x has for each model.
func Size(x Node) (rows, columns int) { return x.Shape()[0], x.Shape()[1] }

func countModels(x Node) int { return x.Shape()[2] }

// Layout returns the memory layout of the value of x.
func Layout(x Node) lanes.Layout { return toLayout(x.Shape()) }

func toLayout(shape tensor.Shape) lanes.Layout {
	return lanes.Layout{Rows: shape[0], Columns: shape[1], Models: shape[2]}
}

// countValues returns the number of values that hold the op's result.
func (o *op) countValues() int { return toLayout(o.shape).Len() }

// resizeShape returns the shape of x with the given rows and columns.
func resizeShape(x Node, rows, columns int) tensor.Shape {
	return tensor.Shape{rows, columns, countModels(x)}
}

func requireSameShape(name string, x, y Node) {
	if !slices.Equal(x.Shape(), y.Shape()) {
		panicOnShapes(name, x, y)
	}
}

func panicOnShapes(operation string, x, y Node) {
	panic(fmt.Errorf("%w: %s of %v and %v", ErrShape, operation, x.Shape()[:2], y.Shape()[:2]))
}

func (o *op) Arity() int            { return o.arity }
func (o *op) ReturnsPtr() bool      { return false }
func (o *op) CallsExtern() bool     { return false }
func (o *op) OverwritesInput() int  { return -1 }
func (o *op) String() string        { return fmt.Sprint(o.name, o.shape) }
func (o *op) WriteHash(h hash.Hash) { fmt.Fprint(h, o) }
func (o *op) Hashcode() uint32      { return crc32.ChecksumIEEE([]byte(o.String())) }

func (o *op) Type() hm.Type {
	return hm.NewFnType(slices.Repeat([]hm.Type{hm.TypeVariable('a')}, o.arity+1)...)
}

func (o *op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) { return o.shape.Clone(), nil }

// Do runs the op in gorgonia's virtual machines, which do not support the single-model layout.
func (o *op) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	if toLayout(o.shape).IsSingle() {
		return nil, fmt.Errorf("op %v has the single-model layout, which only a Program can run", o)
	}
	in := make([][]float32, len(values))
	for i, value := range values {
		in[i] = value.Data().([]float32)
	}
	out := lanes.MakeAligned(o.countValues())
	o.run(out, nil, in)
	return tensor.New(tensor.WithShape(o.shape...), tensor.WithBacking(out)), nil
}

func (o *op) DiffWRT(inputs int) []bool { return slices.Repeat([]bool{o.gradients != nil}, inputs) }

func (o *op) SymDiff(_ gorgonia.Nodes, out, grad Node) (gorgonia.Nodes, error) {
	return o.gradients(out, grad), nil
}
