package softmax

import (
	"gorgonia.org/gorgonia"

	"example.org/tunereg/experiments/softmax/fused"
)

// A Model is the argument of a regularizer's Term: a classifier on the current minibatch, as
// nodes of a gorgonia graph. It is a softmax regression, or has one hidden layer of ReLUs.
type Model struct {
	task  *task
	batch *batch
	graph *gorgonia.ExprGraph
	// blockWidth is the width of the blocks that the graph is built for.
	blockWidth int
	layers     []layerNodes
	// current is the term being built. The two counts are of the nodes that it has requested so far.
	current                          term
	perturbationCount, constantCount int
	// split is the first dropout that any Term requests.
	split *dropoutSplit
	// strengths holds the input for the λ of each term, and gradientSeed the input of
	// backpropagation, which is 1. Both are nil unless the graph is differentiated.
	strengths    []fused.Node
	gradientSeed fused.Node
}

// layerNodes are the parameters of one layer.
type layerNodes struct{ weights, bias fused.Node }

// Weights returns all the weights as one matrix, with a row for each feature. Features that
// are 0 in every training example have none. A linear model has a column for each class.
// With a hidden layer there is a column for each hidden unit, and the rows of the features
// are followed by one for each class, which holds its weights in the output layer.
func (m *Model) Weights() fused.Node {
	if m.task.hidden == 0 {
		return m.layers[0].weights
	}
	return fused.Stack(m.layers[0].weights, fused.Transpose(m.layers[1].weights))
}

// Layers returns the weights of each layer, with a row for each input and a column for each output.
func (m *Model) Layers() []fused.Node {
	var weights []fused.Node
	for _, layer := range m.layers {
		weights = append(weights, layer.weights)
	}
	return weights
}

// Examples returns n, the size of the training set.
func (m *Model) Examples() int { return m.task.training.Len() }

// Classes returns the number of classes.
func (m *Model) Classes() int { return m.task.classes }

// Parameter returns the value of the regularizer's Parameter.
func (m *Model) Parameter() float64 { return m.current.parameter }

// PerExample divides a penalty on the weights by n, so that the best λ is stable as the training set grows.
func (m *Model) PerExample(penalty fused.Node) fused.Node {
	return fused.Scale(penalty, 1/float64(m.Examples()))
}

// Features returns the minibatch, with a row for each example and a column for each feature
// that has a row of Weights.
func (m *Model) Features() fused.Node {
	b := m.batch
	rows, columns := b.features.Rows, b.features.Columns
	if b.plainFeatures == nil {
		b.plainFeatures = make([]float32, rows*columns)
	}
	return fused.NewBatchMatrix("features", m.layers[0].bias, rows, columns, b.plainFeatures)
}

// Labels returns a row for each example, with 1 in the column of its class and 0 in the others.
func (m *Model) Labels() fused.Node {
	b := m.batch
	if b.oneHot == nil {
		b.oneHot = make([]float32, len(b.labels)*m.Classes())
	}
	return fused.NewBatchMatrix("labels", m.layers[0].bias, len(b.labels), m.Classes(), b.oneHot)
}

// SoftLoss returns the mean cross-entropy of some logits against targets of the same shape.
func (m *Model) SoftLoss(logits, targets fused.Node) fused.Node {
	return fused.Scale(fused.RowMean(fused.Mul(targets, fused.LogSoftmax(logits))), -1)
}

// Loss returns the mean cross-entropy of some logits against the labels.
func (m *Model) Loss(logits fused.Node) fused.Node {
	labelled, _ := fused.CrossEntropies(logits, m.batch.labels)
	return labelled
}

// UniformLoss returns the mean cross-entropy of some logits against uniform labels.
func (m *Model) UniformLoss(logits fused.Node) fused.Node {
	_, uniform := fused.CrossEntropies(logits, m.batch.labels)
	return uniform
}

// AddedLoss returns the loss of the perturbed logits minus that of the unperturbed ones, which
// is the regularizer equivalent to the perturbation (the paper's §2.1).
func (m *Model) AddedLoss(perturbed fused.Node) fused.Node {
	return fused.Sub(m.Loss(perturbed), m.Loss(m.Logits()))
}

// Logits returns the unperturbed logits.
func (m *Model) Logits() fused.Node { return m.buildLogits(m.buildFirstLayer()) }

// Activations returns the outputs of the hidden units, a row for each example. On a linear
// model the regularizer fails with ErrNeedsHidden.
func (m *Model) Activations() fused.Node {
	m.requireHidden()
	return fused.ReLU(m.buildFirstLayer())
}

func (m *Model) requireHidden() {
	if m.task.hidden == 0 {
		panic(ErrNeedsHidden)
	}
}

// buildFirstLayer returns the outputs of the first layer, before any ReLU.
func (m *Model) buildFirstLayer() fused.Node {
	weights := m.layers[0].weights
	if m.split == nil {
		return m.buildFirstLayerWith(weights)
	}
	// Dropout has already computed the product of the retained features, so only the dropped ones remain.
	dropped := m.batch.ensureDropout(m.split.name, m.split.keep).dropped
	offset := fused.Scale(m.buildOffset(weights), 1-m.split.keep.toFloat())
	return fused.Add(m.buildRetainedOutputs(*m.split), fused.Affine("dropped", dropped, weights, offset))
}

func (m *Model) buildFirstLayerWith(weights fused.Node) fused.Node {
	return fused.Affine("features", m.batch.features, weights, m.buildOffset(weights))
}

// buildLogits applies the remaining layers to the outputs of the first layer.
func (m *Model) buildLogits(first fused.Node) fused.Node {
	if m.task.hidden == 0 {
		return first
	}
	return m.buildOutputLayer(fused.ReLU(first), m.layers[1].weights)
}

func (m *Model) buildOutputLayer(activations, weights fused.Node) fused.Node {
	product := fused.MatMul(activations, weights)
	return fused.Add(fused.Spread(m.layers[1].bias, product), product)
}

// buildOffset returns bias − mean·weights. Adding it to the first layer centres the features,
// which accelerates AdaGrad and preserves their sparsity.
func (m *Model) buildOffset(weights fused.Node) fused.Node {
	negated := make([]float32, len(m.task.means))
	for j, mean := range m.task.means {
		negated[j] = -mean
	}
	return fused.Affine("negated means", fused.NewRowMatrix(negated), weights, m.layers[0].bias)
}
