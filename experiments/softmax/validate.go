package softmax

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/internal/simd/lanes"
)

// weightScales are the magnitudes of the random weights at which a term is tested for a
// nonzero gradient. A valid penalty may be constant at most of them.
var weightScales = []float64{0.1, 1, 0.001, 30, 10_000}

// validateTerm builds the graph of r before any training. It sets r.mixesExamples, and rejects
// a term that is unsupported or has no effect.
func (t *task) validateTerm(r *term) error {
	needsClasses := core.Usagef("regularizer %s %w: a regression supports only penalties on the weights",
		r.Name, ErrNeedsClasses)
	switch {
	case r.UniformLoss && t.isRegression():
		return needsClasses
	case r.hasClosedForm():
		return nil
	}
	single, err := t.newIsolatedTerm(*r, min(evaluationBatchSize, t.training.Len()))
	if err != nil {
		return err
	}
	r.mixesExamples = single.traits.MixesExamples || single.batch.hasPairs()
	switch {
	case single.traits.ReadsBatch && t.isRegression():
		return needsClasses
	case single.traits.Detaches && !r.Surrogate:
		return fmt.Errorf("regularizer %s: %w", r.Name, ErrUndeclaredSurrogate)
	case !single.hasGradient():
		return fmt.Errorf("regularizer %s: %w, so it has no effect. "+
			"To compare two perturbations, create each with a separate call", r.Name, ErrZeroGradient)
	}
	return nil
}

// An isolatedTerm computes one term of one model on one batch as in training, but without the loss.
type isolatedTerm struct {
	task             *task
	traits           fused.Traits
	batch            *batch
	model, gradients block
	// program computes the value, followed by the gradients.
	program *fused.Program
}

func (t *task) newIsolatedTerm(r term, rows int) (*isolatedTerm, error) {
	l := &isolatedTerm{
		task:      t,
		batch:     newBatch(rows, t.training.Width, func(name string) *rand.Rand { return core.Stream(1, name) }),
		model:     t.newBlock(1),
		gradients: t.newBlock(1),
	}
	scalar := lanes.Layout{Rows: 1, Columns: 1, Models: l.model.width()}
	l.model.strengths = [][]float32{slices.Repeat([]float32{1}, scalar.Len())}
	buildOutputs := func(m *Model, values []fused.Node) []fused.Node {
		l.traits = fused.InspectTraits(values[0])
		// gorgonia requires the objective to depend on every parameter.
		zeroLoss := fused.Scale(m.Loss(m.Logits()), 0)
		return slices.Concat(values, m.differentiateObjective(zeroLoss, values))
	}
	programs, err := t.compilePrograms(l.batch, []term{r}, []block{l.model}, new(fused.Scratch), buildOutputs)
	if err != nil {
		return nil, err
	}
	l.program = programs[0]
	return l, nil
}

func (l *isolatedTerm) computeValue(p parameters) float64 {
	l.model.setModel(0, p)
	l.program.Run()
	return float64(l.program.Outputs[0][0])
}

func (l *isolatedTerm) computeGradient(p parameters) []float64 {
	l.model.setModel(0, p)
	l.program.Run()
	l.gradients.copyFrom(l.program.Outputs[1:])
	return toFloat64(l.gradients.extractModel(0))
}

// hasGradient reports whether the gradient is nonzero for some random model and minibatch.
func (l *isolatedTerm) hasGradient() bool {
	t, random := l.task, core.Stream(0, "trial models")
	size := l.batch.features.Rows
	for _, queue := range t.iterateMinibatches(size, t.training.Len()/size+1) {
		l.batch.loadRows(t.training, queue[:size])
		for _, scale := range weightScales {
			gradient := l.computeGradient(t.newRandomParameters(scale, random))
			if slices.ContainsFunc(gradient, func(derivative float64) bool { return derivative != 0 }) {
				return true
			}
		}
	}
	return false
}

// newRandomParameters avoids the nondifferentiable points: a weight of 0 for a norm, and an input
// of 0 for a ReLU. A large bias makes every third hidden unit inactive, and the others active.
func (t *task) newRandomParameters(size float64, random *rand.Rand) parameters {
	const biasMargin = 8
	p := t.newParameters()
	for i := range p {
		p[i] = float32(math.Copysign(size*(0.5+random.Float64()), random.NormFloat64()))
	}
	_, bias := t.sliceLayer(p, 0)
	for unit := range t.hidden {
		bias[unit] = float32(biasMargin * size)
		if unit%3 == 2 {
			bias[unit] = -bias[unit]
		}
	}
	return p
}
