package fused

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"example.org/tunereg/internal/simd/lanes"
)

// A Program computes some nodes of a graph repeatedly, without allocating. Unlike gorgonia's tape
// machine, it eliminates nodes that the outputs do not need (a gradient seldom needs the loss),
// computes constants once, and fuses an addition into the kernel that produces one of its operands.
type Program struct {
	// Outputs are valid from Run until any program on the same Scratch runs.
	Outputs [][]float32
	steps   []func()
}

// Run recomputes Outputs from the variables and the minibatch.
func (p *Program) Run() {
	for _, step := range p.steps {
		step()
	}
}

// Scratch holds intermediate values. Programs that run sequentially share one, so that it
// stays in the cache. The zero value is ready to use.
type Scratch struct{ bySize map[int][][]float32 }

// Bindings maps each input of a graph to the slice that holds its value.
type Bindings struct {
	// Variables may change between runs; Constants may not.
	Variables, Constants map[Node][]float32
}

// Compile returns a Program that computes outputs.
func Compile(bindings Bindings, scratch *Scratch, outputs ...Node) *Program {
	if scratch.bySize == nil {
		scratch.bySize = map[int][][]float32{}
	}
	c := compiler{scratch: scratch, usedCounts: map[int]int{}, nodes: map[Node]*compiledNode{}}
	for node, value := range bindings.Variables {
		c.nodes[node] = &compiledNode{value: value, varies: true}
	}
	for node, value := range bindings.Constants {
		c.nodes[node] = &compiledNode{value: value}
	}
	for _, output := range outputs {
		c.visitNode(output)
	}
	for _, output := range outputs {
		c.program.Outputs = append(c.program.Outputs, c.emitNode(c.nodes[output]))
	}
	return &c.program
}

type compiler struct {
	program    Program
	scratch    *Scratch
	usedCounts map[int]int
	nodes      map[Node]*compiledNode
}

type compiledNode struct {
	op     *op // nil for an input
	inputs []*compiledNode
	uses   int
	varies bool
	value  []float32
}

// isTemporary reports whether the node's only consumer may overwrite or fuse it.
func (n *compiledNode) isTemporary() bool { return n.op != nil && n.varies && n.uses == 1 }

// visitNode counts the uses of each node that the outputs need.
func (c *compiler) visitNode(node Node) *compiledNode {
	n, seen := c.nodes[node]
	if !seen {
		n = &compiledNode{op: adaptOp(node)}
		n.varies = n.op.readsBatch
		for _, input := range n.op.listOperands(node) {
			n.inputs = append(n.inputs, c.visitNode(input))
			n.varies = n.varies || c.nodes[input].varies
		}
		c.nodes[node] = n
	}
	n.uses++
	return n
}

// emitNode schedules a node after its inputs, and returns the slice that will hold it.
func (c *compiler) emitNode(n *compiledNode) []float32 {
	if n.value != nil {
		return n.value
	}
	work, base := n, []float32(nil)
	if term, rest := n.findFusibleOperands(); term != nil {
		work, base = term, c.emitNode(rest)
		if rest.isTemporary() {
			n.value = base
		}
	}
	in := make([][]float32, len(work.inputs))
	for i, input := range work.inputs {
		in[i] = c.emitNode(input)
	}
	if !n.varies {
		n.value = lanes.MakeAligned(n.op.countValues())
		work.op.run(n.value, base, in)
		return n.value
	}
	if n.value == nil {
		n.value = c.allocateScratch(n.op.countValues())
	}
	c.program.steps = append(c.program.steps, func() { work.op.run(n.value, base, in) })
	return n.value
}

// findFusibleOperands returns the operands of an addition, if term can accumulate into rest.
func (n *compiledNode) findFusibleOperands() (term, rest *compiledNode) {
	if n.op.isAddition {
		for _, i := range []int{1, 0} {
			if n.inputs[i].isTemporary() && n.inputs[i].op.accumulates {
				return n.inputs[i], n.inputs[1-i]
			}
		}
	}
	return nil, nil
}

func (c *compiler) allocateScratch(size int) []float32 {
	if c.usedCounts[size] == len(c.scratch.bySize[size]) {
		c.scratch.bySize[size] = append(c.scratch.bySize[size], lanes.MakeAligned(size))
	}
	c.usedCounts[size]++
	return c.scratch.bySize[size][c.usedCounts[size]-1]
}

// addition is the op with which gorgonia adds two nodes, and so sums gradients.
// Its type is not exported, so it is taken from a sum.
var addition = func() gorgonia.Op {
	x := NewInput(gorgonia.NewGraph(), "x", 1, 1, lanes.GroupSize)
	return Add(x, x).Op()
}()

// adaptOp returns a node's op, wrapping it if it is one of gorgonia's own.
func adaptOp(node Node) *op {
	if o, ok := node.Op().(*op); ok {
		return o
	}
	if node.Op() == nil {
		panic(fmt.Sprintf("input %s has no binding", node.Name()))
	}
	inputs := listInputs(node)
	differs := func(input Node) bool { return !slices.Equal(input.Shape(), node.Shape()) }
	if len(inputs) == 0 || slices.ContainsFunc(inputs, differs) {
		panic(fmt.Sprintf("gorgonia's %v is not elementwise on nodes of one shape", node.Op()))
	}
	o := &op{shape: node.Shape(), isAddition: node.Op() == addition}
	if o.isAddition {
		o.run = func(out, _ []float32, in [][]float32) { lanes.Combine(out, 1, in[0], 1, in[1]) }
		return o
	}
	o.run = func(out, _ []float32, in [][]float32) {
		values := make([]gorgonia.Value, len(in))
		for i := range in {
			values[i] = tensor.New(tensor.WithShape(len(out), 1, 1), tensor.WithBacking(in[i]))
		}
		result, err := node.Op().Do(values...)
		if err != nil {
			panic(err)
		}
		copy(out, result.Data().([]float32))
	}
	return o
}

// listOperands returns the inputs that a node with this op reads.
func (o *op) listOperands(node Node) []Node {
	if o.ignoresInputs {
		return nil
	}
	return listInputs(node)
}

func listInputs(node Node) []Node {
	var inputs []Node
	for children := node.Graph().From(node.ID()); children.Next(); {
		inputs = append(inputs, children.Node().(Node))
	}
	return inputs
}

// Traits describes the dependencies of an expression.
type Traits struct {
	// Inputs is true for each graph input that the gradient reaches.
	Inputs map[Node]bool
	// ReadsBatch is true if the value depends on the minibatch or on noise.
	ReadsBatch bool
	// MixesExamples is true if the value depends on which examples share a minibatch.
	MixesExamples bool
	// Detaches is true if the expression contains a Detach.
	Detaches bool
}

// InspectTraits returns the Traits of the expression rooted at node.
func InspectTraits(node Node) Traits {
	i := inspection{Traits: Traits{Inputs: map[Node]bool{}}, readsBatch: map[path]bool{}}
	i.ReadsBatch = i.visitPath(path{node: node, differentiated: true})
	return i.Traits
}

type inspection struct {
	Traits
	// readsBatch has an entry for each path that was visited.
	readsBatch map[path]bool
}

// A path is a node, with whether the gradient flows to it along the traversed edges.
type path struct {
	node           Node
	differentiated bool
}

// visitPath records the traits of a node and of its inputs, and reports whether it reads the batch.
func (i *inspection) visitPath(p path) bool {
	if reads, seen := i.readsBatch[p]; seen {
		return reads
	}
	if p.node.Op() == nil {
		i.Inputs[p.node] = i.Inputs[p.node] || p.differentiated
		return false
	}
	o := adaptOp(p.node)
	reads := o.readsBatch
	for _, input := range o.listOperands(p.node) {
		reads = i.visitPath(path{node: input, differentiated: p.differentiated && !o.detaches}) || reads
	}
	i.MixesExamples = i.MixesExamples || o.mixesRows && reads
	i.Detaches = i.Detaches || o.detaches
	i.readsBatch[p] = reads
	return reads
}
