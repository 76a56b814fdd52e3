package fused

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"example.org/tunereg/internal/simd/lanes"
)

// Add returns x + y.
func Add(x, y Node) Node {
	requireSameShape("Add", x, y)
	return gorgonia.Must(gorgonia.Add(x, y))
}

// Total returns the sum of one or more nodes of the same shape.
func Total(nodes ...Node) Node {
	total := nodes[0]
	for _, node := range nodes[1:] {
		total = Add(total, node)
	}
	return total
}

// Sub returns x − y.
func Sub(x, y Node) Node { return Add(x, Scale(y, -1)) }

// Mul returns the elementwise product of x and y.
func Mul(x, y Node) Node {
	requireSameShape("Mul", x, y)
	return op{
		name: "mul", shape: x.Shape(),
		run:       func(out, _ []float32, in [][]float32) { lanes.Multiply(out, in[0], in[1]) },
		gradients: func(_, grad Node) []Node { return []Node{Mul(grad, y), Mul(grad, x)} },
	}.applyTo(x, y)
}

// Scale returns factor·x.
func Scale(x Node, factor float64) Node {
	return op{
		name: fmt.Sprint("scale ", factor), shape: x.Shape(), accumulates: true, scaled: x, factor: float32(factor),
		run: func(out, base []float32, in [][]float32) {
			if base == nil {
				lanes.Combine(out, float32(factor), in[0], 0, in[0])
			} else {
				lanes.Combine(out, float32(factor), in[0], 1, base)
			}
		},
		gradients: func(_, grad Node) []Node { return []Node{Scale(grad, factor)} },
	}.applyTo(x)
}

// Map applies f to every element. name appears in error messages.
func Map(name string, x Node, f, derivative func(float32) float32) Node {
	return mapWithDerivative(makeUniqueName(name, x), x, f, derivative)
}

// StraightThrough applies f to every element, and passes gradients back as if f
// were the identity: the usual surrogate for a step function.
func StraightThrough(name string, x Node, f func(float32) float32) Node {
	return mapElements(makeUniqueName(name, x), x, f, passGradient)
}

// makeUniqueName prevents gorgonia from merging two functions with the same name, as occur
// when a regularizer is used with two values of its parameter.
func makeUniqueName(name string, x Node) string {
	return fmt.Sprint(name, " ", x.Graph().Nodes().Len())
}

// passGradient is the gradient function of the identity.
func passGradient(_, grad Node) []Node { return []Node{grad} }

// Detach returns x as a constant, which the gradient does not flow through.
func Detach(x Node) Node {
	return op{
		name: "detach", shape: x.Shape(), detaches: true,
		run: func(out, _ []float32, in [][]float32) { copy(out, in[0]) },
	}.applyTo(x)
}

func mapWithDerivative(name string, x Node, f, derivative func(float32) float32) Node {
	return mapElements(name, x, f, func(_, grad Node) []Node {
		return []Node{Mul(grad, mapElements(name+" derivative", x, derivative, nil))}
	})
}

func mapElements(name string, x Node, f func(float32) float32, gradients func(out, grad Node) []Node) Node {
	return op{
		name: "map " + name, shape: x.Shape(), gradients: gradients,
		run: func(out, _ []float32, in [][]float32) {
			for i, value := range in[0] {
				out[i] = f(value)
			}
		},
	}.applyTo(x)
}

// Round returns the nearest integers, with a straight-through gradient.
func Round(x Node) Node {
	// Adding roundingBias to a float32 discards its fractional bits.
	const roundingBias = 3 << 22
	return op{
		name: "round", shape: x.Shape(),
		run: func(out, _ []float32, in [][]float32) {
			for i, value := range in[0][:len(out)] {
				out[i] = float32(value+roundingBias) - roundingBias
			}
		},
		gradients: passGradient,
	}.applyTo(x)
}

// Shift returns x + constant.
func Shift(x Node, constant float64) Node {
	shift := func(v float32) float32 { return v + float32(constant) }
	return mapElements(fmt.Sprint("shift ", constant), x, shift, passGradient)
}

// Square returns x².
func Square(x Node) Node {
	return op{
		name: "square", shape: x.Shape(),
		run:       func(out, _ []float32, in [][]float32) { lanes.Multiply(out, in[0], in[0]) },
		gradients: func(_, grad Node) []Node { return []Node{Scale(Mul(grad, x), 2)} },
	}.applyTo(x)
}

// Abs returns |x|, whose gradient at 0 is taken to be 0.
func Abs(x Node) Node {
	return mapWithDerivative("abs", x, func(v float32) float32 { return max(v, -v) }, func(v float32) float32 {
		if v == 0 {
			return 0
		}
		return float32(math.Copysign(1, float64(v)))
	})
}

// ReLU returns max(x, 0), whose gradient at 0 is taken to be 0.
func ReLU(x Node) Node {
	return op{
		name: "relu", shape: x.Shape(),
		run: func(out, _ []float32, in [][]float32) { lanes.Gate(out, in[0], in[0]) },
		gradients: func(active, grad Node) []Node {
			return []Node{op{
				name: "relu gradient", shape: x.Shape(),
				run: func(out, _ []float32, in [][]float32) { lanes.Gate(out, in[0], in[1]) },
			}.applyTo(grad, active)}
		},
	}.applyTo(x)
}

// Sqrt returns √x. Its gradient at 0 is defined as 0, so that a norm has a finite gradient at
// the initial weights of 0.
func Sqrt(x Node) Node {
	root := func(v float32) float32 { return float32(math.Sqrt(float64(v))) }
	return mapWithDerivative("sqrt", x, root, func(v float32) float32 {
		if v == 0 {
			return 0
		}
		return 0.5 / root(v)
	})
}

// Exp returns eˣ.
func Exp(x Node) Node {
	exp := func(v float32) float32 { return float32(math.Exp(float64(v))) }
	return mapElements("exp", x, exp, func(out, grad Node) []Node { return []Node{Mul(grad, out)} })
}

// Log returns the natural logarithm of x. LogSoftmax is more stable than Log of Softmax.
func Log(x Node) Node {
	log := func(v float32) float32 { return float32(math.Log(float64(v))) }
	return mapWithDerivative("log", x, log, func(v float32) float32 { return 1 / v })
}

// Pow raises x to a power. As for Sqrt, an infinite gradient at 0 is taken to be 0.
func Pow(x Node, exponent float64) Node {
	switch exponent {
	case 1:
		return x
	case 2:
		return Square(x)
	}
	power := func(v float32) float32 { return float32(math.Pow(float64(v), exponent)) }
	return mapWithDerivative(fmt.Sprint("power ", exponent), x, power, func(v float32) float32 {
		if v == 0 {
			return 0
		}
		return float32(exponent * math.Pow(float64(v), exponent-1))
	})
}
