package softmax

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"

	"example.org/tunereg/experiments/softmax/fused"
)

// graphMutex serialises graph construction, during which gorgonia uses global state.
var graphMutex sync.Mutex

// An outputBuilder returns the nodes that a program computes, given the value of each term.
type outputBuilder func(m *Model, termValues []fused.Node) []fused.Node

// compilePrograms returns one program per block, which reads the minibatch b. Consecutive blocks of
// the same width share a graph. A panic in a Term becomes an error.
func (t *task) compilePrograms(
	b *batch, terms []term, blocks []block, scratch *fused.Scratch, buildOutputs outputBuilder,
) (programs []*fused.Program, err error) {
	graphMutex.Lock()
	defer graphMutex.Unlock()
	var m *Model
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("regularizer %s%s: %w", m.current.Name, locatePanic(m.current.Term), cause)
		default:
			err = fmt.Errorf("regularizer %s%s: %v", m.current.Name, locatePanic(m.current.Term), cause)
		}
	}()
	var outputs []fused.Node
	for _, block := range blocks {
		if m == nil || m.blockWidth != block.width() {
			m = t.newModel(b, block.width())
			// The first pass detects a dropout, whose partial product Logits reuses in the second.
			m.buildTerms(terms)
			outputs = buildOutputs(m, m.buildTerms(terms))
		}
		programs = append(programs, fused.Compile(m.bindInputs(block), scratch, outputs...))
	}
	return programs, nil
}

// locatePanic returns the innermost line of term's source file on the stack of the current panic,
// as " (file.go:12)". It is empty if the panic occurred outside that file.
func locatePanic(term func(*Model) fused.Node) string {
	entry := reflect.ValueOf(term).Pointer()
	termFile, _ := runtime.FuncForPC(entry).FileLine(entry)
	for depth := 0; ; depth++ {
		_, file, line, ok := runtime.Caller(depth)
		if !ok {
			return ""
		}
		if file == termFile {
			return fmt.Sprintf(" (%s:%d)", filepath.Base(file), line)
		}
	}
}

func (t *task) newModel(b *batch, width int) *Model {
	m := &Model{task: t, batch: b, graph: gorgonia.NewGraph(), blockWidth: width}
	for i, shape := range t.listLayers() {
		m.layers = append(m.layers, layerNodes{
			weights: fused.NewInput(m.graph, fmt.Sprint("weights ", i), shape.inputs, shape.outputs, width),
			bias:    fused.NewInput(m.graph, fmt.Sprint("bias ", i), 1, shape.outputs, width),
		})
	}
	return m
}

func (m *Model) buildTerms(terms []term) []fused.Node {
	values := make([]fused.Node, len(terms))
	for i, t := range terms {
		m.current, m.perturbationCount, m.constantCount = t, 0, 0
		values[i] = t.Term(m)
		if rows, columns := fused.Size(values[i]); rows*columns != 1 {
			panic(fmt.Errorf("%w: Term returns %d×%d values, expected 1×1: apply fused.Sum",
				fused.ErrShape, rows, columns))
		}
	}
	return values
}

// listInputs returns the nodes of the parameters, in the order of a block's parts.
func (m *Model) listInputs() []fused.Node {
	var inputs []fused.Node
	for _, layer := range m.layers {
		inputs = append(inputs, layer.weights, layer.bias)
	}
	return inputs
}

// bindInputs binds the inputs of the graph to the values of b.
func (m *Model) bindInputs(b block) fused.Bindings {
	bindings := fused.Bindings{Variables: map[fused.Node][]float32{}, Constants: map[fused.Node][]float32{}}
	parameters := bindings.Variables
	if b.frozen {
		parameters = bindings.Constants
	}
	for i, input := range m.listInputs() {
		parameters[input] = b.parts[i].values
	}
	for j, strength := range m.strengths {
		bindings.Constants[strength] = b.strengths[j]
	}
	if m.gradientSeed != nil {
		bindings.Constants[m.gradientSeed] = slices.Repeat([]float32{1}, fused.Layout(m.gradientSeed).Len())
	}
	return bindings
}

// differentiateObjective returns the gradient of loss + Σ λⱼ·termValues[j] for each part of a block.
func (m *Model) differentiateObjective(loss fused.Node, termValues []fused.Node) []fused.Node {
	total := loss
	for j, value := range termValues {
		strength := fused.NewInput(m.graph, fmt.Sprint("λ", j), 1, 1, m.blockWidth)
		m.strengths = append(m.strengths, strength)
		total = fused.Add(total, fused.Mul(strength, value))
	}
	return m.backpropagate(total, m.listInputs())
}

// backpropagate returns the gradient of a 1×1 value with respect to each of inputs.
func (m *Model) backpropagate(value fused.Node, inputs []fused.Node) []fused.Node {
	m.gradientSeed = fused.NewInput(m.graph, "ones", 1, 1, m.blockWidth)
	gradients, err := gorgonia.Backpropagate(gorgonia.Nodes{value}, gorgonia.Nodes{m.gradientSeed}, inputs)
	if err != nil {
		panic(err)
	}
	return gradients
}
