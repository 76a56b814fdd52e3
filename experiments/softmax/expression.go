package softmax

import (
	"context"
	"slices"

	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/experiments/softmax/internal/exact"
)

// An expression evaluates a regularizer's Term for the exact solver, on one model and the whole
// training set. Every evaluation uses the same noise, so it is a deterministic function of the model.
type expression struct {
	*evaluator
	// readsExamples is false for a penalty that depends only on the weights.
	readsExamples bool
	// model holds the parameters, and gradients the gradient on one batch.
	model, gradients block
}

func (t *task) newExpression(r term) (*expression, error) {
	e := &expression{model: t.newBlock(1), gradients: t.newBlock(1)}
	var err error
	e.evaluator, err = t.newEvaluator(t.training, []term{r}, []block{e.model}, e.buildOutputs)
	return e, err
}

// buildOutputs returns the value of the term, followed by its gradients.
func (e *expression) buildOutputs(m *Model, values []fused.Node) []fused.Node {
	traits := fused.InspectTraits(values[0])
	e.readsExamples = traits.ReadsBatch
	// A term that depends on the bias also depends on the weights, so inputs is a prefix of the parts.
	inputs := slices.DeleteFunc(m.listInputs(), func(input fused.Node) bool { return !traits.Inputs[input] })
	return slices.Concat(values, m.backpropagate(values[0], inputs))
}

// addToTerm returns the Term lambda·e + other. other may be nil.
func (e *expression) addToTerm(ctx context.Context, other exact.Term, lambda float64) exact.Term {
	return func(model, gradient []float64) float64 {
		value := lambda * e.evaluateAt(ctx, model, gradient, lambda)
		if other != nil {
			value += other(model, gradient)
		}
		return value
	}
}

// evaluateAt returns the value at model, which is in the exact solver's parameter order. Unless
// gradient is nil, it adds scale times the gradient to it. If ctx is cancelled, both are partial sums.
func (e *expression) evaluateAt(ctx context.Context, model, gradient []float64, scale float64) (value float64) {
	for i, parameter := range e.model.iterateEntries(0) {
		*parameter = float32(model[e.toSolverIndex(i)])
	}
	sums := make([]float64, len(model))
	accumulate := func(result batchResult) {
		value += result.weight * float64(result.outputs[0][0])
		e.gradients.copyFrom(result.outputs[1:])
		for i, derivative := range e.gradients.iterateEntries(0) {
			sums[i] += result.weight * float64(*derivative)
		}
	}
	if e.readsExamples {
		_ = e.runBatches(ctx, accumulate) // the solver checks ctx itself
	} else {
		program := e.bySize[min(evaluationBatchSize, e.examples.Len())].programs[0]
		program.Run()
		accumulate(batchResult{outputs: program.Outputs, weight: 1})
	}
	if gradient != nil {
		for i, sum := range sums {
			gradient[e.toSolverIndex(i)] += scale * sum
		}
	}
	return value
}

// toSolverIndex converts a feature-major parameter index to the exact solver's class-major order.
func (e *expression) toSolverIndex(i int) int {
	classes := e.task.classes
	return i%classes*(e.task.training.Width+1) + i/classes
}
