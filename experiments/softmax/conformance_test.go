package softmax_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
)

func TestCheckDetectsInvalidRegularizers(t *testing.T) {
	type term = func(m *softmax.Model) fused.Node
	cube := func(v float32) float32 { return v * v * max(v, -v) }
	for name, c := range map[string]struct {
		term     term
		proximal softmax.Norms
		expected error
	}{
		"stock ops": {term: func(m *softmax.Model) fused.Node {
			return fused.Sum(gorgonia.Must(gorgonia.HadamardProd(m.Weights(), m.Weights())))
		}},
		"altered features": {term: func(m *softmax.Model) fused.Node {
			return m.Loss(m.LogitsWithFeatures(func(features []float32, noise *rand.Rand) {
				features[noise.IntN(len(features))] *= 2
			}))
		}},
		"log-softmax": {term: func(m *softmax.Model) fused.Node {
			return fused.RowMean(fused.Scale(fused.LogSoftmax(m.Logits()), -1))
		}},
		"wrong derivative": {expected: softmax.ErrGradientMismatch, term: func(m *softmax.Model) fused.Node {
			return fused.Sum(fused.Map("cube", m.Weights(), cube, func(v float32) float32 { return 2 * v }))
		}},
		"unguarded root": {expected: softmax.ErrNonFiniteGradient, term: func(m *softmax.Model) fused.Node {
			return fused.Map("root", fused.Sum(fused.Square(m.Weights())), cube, func(v float32) float32 { return 1 / v })
		}},
		"negative": {expected: softmax.ErrNegativeFeature, term: func(m *softmax.Model) fused.Node {
			return fused.Scale(fused.Entropy(m.Logits()), -1)
		}},
		"missing 1/n": {expected: softmax.ErrProximalMismatch, proximal: softmax.Norms{L2: 1},
			term: func(m *softmax.Model) fused.Node {
				return fused.Sum(fused.Square(m.Weights()))
			}},
		"not a scalar": {expected: fused.ErrShape, term: func(m *softmax.Model) fused.Node { return m.Weights() }},
		"wrong shapes": {expected: fused.ErrShape, term: func(m *softmax.Model) fused.Node {
			return fused.Sum(fused.Mul(m.Weights(), m.Logits()))
		}},
		"same mask twice": {expected: softmax.ErrZeroGradient, term: func(m *softmax.Model) fused.Node {
			logits := m.LogitsWithDropout(0.5)
			return fused.RowMean(fused.Square(fused.Sub(logits, logits)))
		}},
		"no perturbation": {expected: softmax.ErrZeroGradient, term: func(m *softmax.Model) fused.Node {
			return m.AddedLoss(m.Logits())
		}},
		"constant": {expected: softmax.ErrZeroGradient, term: func(m *softmax.Model) fused.Node {
			return fused.Sum(m.Labels())
		}},
		"undeclared Detach": {expected: softmax.ErrUndeclaredSurrogate, term: func(m *softmax.Model) fused.Node {
			return m.SoftLoss(m.Logits(), fused.Detach(fused.Softmax(m.Logits())))
		}},
		"undeclared file": {expected: softmax.ErrUndeclaredFile, term: func(m *softmax.Model) fused.Node {
			return fused.Sum(m.LikeWeights(m.File()))
		}},
		"wrong product": {expected: fused.ErrShape, term: func(m *softmax.Model) fused.Node {
			return fused.Sum(fused.MatMul(m.Weights(), m.Weights()))
		}},
		"no hidden units": {expected: softmax.ErrNeedsHidden, term: func(m *softmax.Model) fused.Node {
			return fused.Sum(m.Activations())
		}},
		"two functions of one name": {term: func(m *softmax.Model) fused.Node {
			times := func(factor float32) fused.Node {
				scale := func(v float32) float32 { return factor * v }
				return fused.Map("times", m.Weights(), scale, func(float32) float32 { return factor })
			}
			return fused.Sum(fused.Square(fused.Sub(times(2), times(1))))
		}},
		"zero scale": {expected: softmax.ErrZeroGradient, term: func(m *softmax.Model) fused.Node {
			return fused.Scale(fused.Sum(m.Weights()), 0)
		}},
	} {
		name := name + " " + t.TempDir() // unique under -count
		softmax.Register(softmax.Regularizer{Name: name, Range: core.Range{Max: 1}, Term: c.term, Proximal: c.proximal})
		if err := softmax.Check(name); !errors.Is(err, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, c.expected)
		}
	}
}

func TestOpenAcceptsZeroGradientAtSmallWeights(t *testing.T) {
	name := "max norm " + t.TempDir()
	excess := func(m *softmax.Model) fused.Node {
		return fused.Sum(fused.ReLU(fused.Shift(fused.RowNorms(m.Weights()), -500)))
	}
	softmax.Register(softmax.Regularizer{Name: name, Range: core.Range{Max: 1}, Term: excess})
	if _, err := softmax.Open(generateData(20, 3, 2, 1), core.Options{Regularizers: []string{name}}); err != nil {
		t.Error(err)
	}
}

func TestCheckRejectsANegativeRange(t *testing.T) {
	term := func(m *softmax.Model) fused.Node { return fused.Sum(fused.Square(m.Weights())) }
	for minimum, isValid := range map[float64]bool{-1: false, 0: true} {
		name := "range " + t.TempDir()
		softmax.Register(softmax.Regularizer{Name: name, Range: core.Range{Min: minimum, Max: 1}, Term: term})
		if err := softmax.Check(name); (err == nil) != isValid {
			t.Errorf("Range.Min = %g: got the error %v", minimum, err)
		}
	}
}

func TestShapeErrorNamesTheLineOfTheTerm(t *testing.T) {
	name := "line " + t.TempDir()
	var previousLine int
	softmax.Register(softmax.Regularizer{Name: name, Range: core.Range{Max: 1}, Term: func(m *softmax.Model) fused.Node {
		_, _, previousLine, _ = runtime.Caller(0)
		return fused.Sum(fused.Mul(m.Weights(), m.Logits()))
	}})
	err := softmax.Check(name)
	if expected := fmt.Sprintf("conformance_test.go:%d", previousLine+1); !strings.Contains(fmt.Sprint(err), expected) {
		t.Errorf("got %v, expected an error at %s", err, expected)
	}
}
