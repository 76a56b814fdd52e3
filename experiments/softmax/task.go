package softmax

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"example.org/tunereg/core"
)

// A task holds the data, the model architecture and the regularizers, which both solvers use.
type task struct {
	seed  uint64
	terms []term
	// classes is 1 for a regression.
	classes int
	// hidden is the number of hidden units, or 0 for a linear model.
	hidden int
	// noisePasses is the number of noise samples over which a perturbation's feature is averaged.
	noisePasses int
	// test is empty unless the data or a setting provides a test set.
	training, validation, test design
	// width is the number of features in the data. columns holds the indices of those
	// that are trained, and means their means.
	width   int
	columns []int
	means   []float32
}

func (t *task) isRegression() bool { return t.training.Targets != nil }

// setExamples builds the training, validation and test sets, without the features that are 0
// in every training example.
func (t *task) setExamples(data Data, testFraction float64) error {
	validation, test, err := splitHeldOut(data, testFraction, t.seed)
	if err != nil {
		return err
	}
	t.width = data.Training.Width
	t.columns, t.means = findNonzeroColumns(data.Training)
	if len(t.columns) == 0 {
		return errors.New("every feature is 0 in every training example")
	}
	t.training = newDesign(data.Training, t.columns)
	t.validation = newDesign(validation, t.columns)
	t.test = newDesign(test, t.columns)
	return nil
}

// listDifferentiatedTerms returns the indices of the terms whose gradient lambda needs. The
// other terms have λ = 0 or a proximal step.
func (t *task) listDifferentiatedTerms(lambda []float64) []int {
	var needed []int
	for j, r := range t.terms {
		if lambda[j] != 0 && r.Proximal == (Norms{}) {
			needed = append(needed, j)
		}
	}
	return needed
}

// Group identifies the graph that lambda needs. Only models of the same group share a block.
func (t *task) Group(lambda []float64) string { return fmt.Sprint(t.listDifferentiatedTerms(lambda)) }

// groupByTerms partitions the indices of lambdas by Group. A model therefore has the same
// graph as if it were trained separately, and computes only its own regularizers.
func (t *task) groupByTerms(lambdas [][]float64) ([][]int, error) {
	var groups [][]int
	var names []string
	for i, lambda := range lambdas {
		if err := t.validateLambda(lambda); err != nil {
			return nil, err
		}
		name := t.Group(lambda)
		at := slices.Index(names, name)
		if at < 0 {
			at, groups, names = len(groups), append(groups, nil), append(names, name)
		}
		groups[at] = append(groups[at], i)
	}
	return groups, nil
}

func (t *task) validateLambda(lambda []float64) error {
	if len(lambda) != len(t.terms) {
		return fmt.Errorf("λ has %d values for %d regularizers", len(lambda), len(t.terms))
	}
	if j := slices.IndexFunc(lambda, func(v float64) bool { return v < 0 }); j >= 0 {
		return core.Usagef("λ of regularizer %s is %g, but must not be negative", t.terms[j].Name, lambda[j])
	}
	return nil
}

// maxHidden is the maximum of the setting core.Hidden. If that is absent or 0, the model is linear.
const maxHidden = 4096

// A layerShape is the size of a layer's weights.
type layerShape struct{ inputs, outputs int }

// size counts the layer's weights and biases.
func (l layerShape) size() int { return (l.inputs + 1) * l.outputs }

// listLayers returns the shape of each layer, from the features to the logits.
func (t *task) listLayers() []layerShape {
	if t.hidden == 0 {
		return []layerShape{{inputs: t.training.Width, outputs: t.classes}}
	}
	return []layerShape{
		{inputs: t.training.Width, outputs: t.hidden},
		{inputs: t.hidden, outputs: t.classes},
	}
}

// parameters holds the layers of one model: for each, the weights in [input][output] order and
// then the biases.
type parameters []float32

func (t *task) newParameters() parameters {
	size := 0
	for _, layer := range t.listLayers() {
		size += layer.size()
	}
	return make(parameters, size)
}

// sliceLayer returns the weights and the biases of one of a model's layers, without copying them.
func (t *task) sliceLayer(p parameters, index int) (weights, bias []float32) {
	layers := t.listLayers()
	for _, earlier := range layers[:index] {
		p = p[earlier.size():]
	}
	layer := layers[index]
	at := layer.inputs * layer.outputs
	return p[:at], p[at:layer.size()]
}

// newInitialParameters returns the initial model, which is 0 if linear. Hidden units need
// distinct weights, which are sampled as in Glorot and Bengio (2010).
func (t *task) newInitialParameters() parameters {
	p := t.newParameters()
	if t.hidden == 0 {
		return p
	}
	for index, layer := range t.listLayers() {
		random := core.Stream(t.seed, "initial weights", index)
		limit := math.Sqrt(6 / float64(layer.inputs+layer.outputs))
		weights, _ := t.sliceLayer(p, index)
		for i := range weights {
			weights[i] = float32(limit * (2*random.Float64() - 1))
		}
	}
	return p
}
