package fused

import (
	"slices"
	"testing"

	"gorgonia.org/gorgonia"

	"example.org/tunereg/internal/simd/lanes"
)

func TestCompileFusesOnlyAdditions(t *testing.T) {
	for name, c := range map[string]struct {
		combine  func(x, y Node) (Node, error)
		steps    int
		expected float32
	}{
		"sum":        {combine: gorgonia.Add, steps: 1, expected: 8},
		"difference": {combine: gorgonia.Sub, steps: 2, expected: -4},
		"product":    {combine: gorgonia.HadamardProd, steps: 2, expected: 12},
	} {
		x := NewInput(gorgonia.NewGraph(), "x", 3, 2, lanes.GroupSize)
		twos := slices.Repeat([]float32{2}, x.Shape().TotalSize())
		result := gorgonia.Must(c.combine(x, Scale(x, 3)))

		program := Compile(Bindings{Variables: map[Node][]float32{x: twos}}, new(Scratch), result)
		program.Run()
		if got := program.Outputs[0][0]; got != c.expected || len(program.steps) != c.steps {
			t.Errorf("%s: got %g in %d steps, expected %g in %d", name, got, len(program.steps), c.expected, c.steps)
		}
	}
}

func TestGradientSumIsRecognizedAsAddition(t *testing.T) {
	graph := gorgonia.NewGraph()
	x, seed := NewInput(graph, "x", 3, 2, lanes.GroupSize), NewInput(graph, "seed", 3, 2, lanes.GroupSize)
	usedTwice := Mul(x, Square(x))
	gradients, err := gorgonia.Backpropagate(gorgonia.Nodes{usedTwice}, gorgonia.Nodes{seed}, gorgonia.Nodes{x})
	if err != nil {
		t.Fatal(err)
	}
	if !adaptOp(gradients[0]).isAddition {
		t.Errorf("%v is not recognised", gradients[0].Op())
	}
}
