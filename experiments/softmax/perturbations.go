package softmax

import (
	"fmt"
	"math/rand/v2"

	"example.org/tunereg/experiments/softmax/fused"
)

// A dropoutSplit identifies the masks of one dropout.
type dropoutSplit struct {
	name string
	keep fixedPoint
}

// allocatePerturbationName returns a new perturbation name, which keys an independent random stream.
func (m *Model) allocatePerturbationName() string {
	m.perturbationCount++
	if m.perturbationCount == 1 {
		return m.current.Name
	}
	return fmt.Sprintf("%s, perturbation %d", m.current.Name, m.perturbationCount)
}

// LogitsWithWeights returns the logits for the given weights, which have the shape of Weights.
func (m *Model) LogitsWithWeights(weights fused.Node) fused.Node {
	requireSameShape("LogitsWithWeights", weights, m.Weights())
	if m.task.hidden == 0 {
		return m.buildFirstLayerWith(weights)
	}
	features := m.task.training.Width
	first := fused.Rows(weights, 0, features)
	second := fused.Transpose(fused.Rows(weights, features, features+m.Classes()))
	return m.buildOutputLayer(fused.ReLU(m.buildFirstLayerWith(first)), second)
}

// LogitsWithActivations returns the logits for the given hidden activations, which have the
// shape of Activations.
func (m *Model) LogitsWithActivations(activations fused.Node) fused.Node {
	requireSameShape("LogitsWithActivations", activations, m.Activations())
	return m.buildOutputLayer(activations, m.layers[1].weights)
}

func requireSameShape(method string, given, expected fused.Node) {
	rows, columns := fused.Size(given)
	expectedRows, expectedColumns := fused.Size(expected)
	if rows != expectedRows || columns != expectedColumns {
		panic(fmt.Errorf("%w: %s got %d×%d values, expected %d×%d",
			fused.ErrShape, method, rows, columns, expectedRows, expectedColumns))
	}
}

// LogitsWithDropout returns the logits when each feature is dropped with probability p and the
// rest are scaled by 1/(1−p). Every call samples independent masks.
func (m *Model) LogitsWithDropout(p float64) fused.Node {
	split := dropoutSplit{name: m.allocatePerturbationName(), keep: roundToFixedPoint(1 - p)}
	if m.split == nil {
		m.split = &split
	}
	return m.buildLogits(fused.Scale(m.buildRetainedOutputs(split), 1/split.keep.toFloat()))
}

// buildRetainedOutputs returns the outputs of the first layer under dropout, before rescaling.
func (m *Model) buildRetainedOutputs(split dropoutSplit) fused.Node {
	weights := m.layers[0].weights
	features := m.batch.ensureDropout(split.name, split.keep).features
	offset := fused.Scale(m.buildOffset(weights), split.keep.toFloat())
	return fused.Affine("kept by "+split.name, features, weights, offset)
}

// LogitsWithFeatures returns the logits after transform has modified each example's features in place.
// It receives the features that have a row in Weights, and must take all randomness from noise.
func (m *Model) LogitsWithFeatures(transform func(features []float32, noise *rand.Rand)) fused.Node {
	name := m.allocatePerturbationName()
	return m.buildPerturbedLogits(name, m.batch.ensureTransform(name, transform))
}

// buildPerturbedLogits returns the logits of the features of a perturbation.
func (m *Model) buildPerturbedLogits(name string, f *perturbation) fused.Node {
	weights := m.layers[0].weights
	return m.buildLogits(fused.Affine("altered by "+name, f.features, weights, m.buildOffset(weights)))
}

// LogitsWithNoise returns the logits when a sample of a symmetric distribution is added to every
// feature. It is cheaper than LogitsWithFeatures: the examples of a minibatch share a few noise
// vectors, each with a random sign, which preserves the distribution of every example's noise.
func (m *Model) LogitsWithNoise(sample func(noise *rand.Rand) float64) fused.Node {
	name := m.allocatePerturbationName()
	f := m.batch.ensureAdditiveNoise(name, sample)
	zero := fused.Scale(m.layers[0].bias, 0)
	shifts := fused.Affine("noise of "+name, f.features, m.layers[0].weights, zero)
	return m.buildLogits(fused.Add(m.buildFirstLayer(), fused.Affine("signs of "+name, f.signs, shifts, zero)))
}

// Noise returns a matrix of independent samples with the shape of like, resampled at each
// step. Use it to perturb the weights, the labels or the hidden units.
func (m *Model) Noise(like fused.Node, sample func(noise *rand.Rand) float64) fused.Node {
	name := m.allocatePerturbationName()
	rows, columns := fused.Size(like)
	values := m.batch.ensureNoiseMatrix(name, rows*columns, sample).values
	return fused.NewBatchMatrix("noise of "+name, like, rows, columns, values)
}

// A Mixture pairs each example with a partner from its minibatch, and interpolates the two. The
// partners are a random permutation, resampled at each step, so an example may be its own partner.
type Mixture struct {
	model *Model
	name  string
	pairs *pairing
}

// A pairing holds a Mixture's samples for the current minibatch.
type pairing struct {
	// partners[r] is the partner of row r, and partnerOf is its inverse.
	partners, partnerOf []int
	// weights[r] is the weight of row r in its interpolation.
	weights []float32
}

// Mix returns a Mixture in which each example has a weight w from sampleWeight, and its partner has 1 − w.
func (m *Model) Mix(sampleWeight func(noise *rand.Rand) float64) *Mixture {
	name, rows := m.allocatePerturbationName(), m.batch.features.Rows
	f := m.batch.ensurePerturbation(name, func(f *perturbation, noise *rand.Rand) {
		f.pairs = &pairing{partners: make([]int, rows), partnerOf: make([]int, rows), weights: make([]float32, rows)}
		f.resample = func(examples design, loaded []int) {
			f.pairs.samplePairs(sampleWeight, noise)
			if f.features != nil {
				f.features.Fill(func(r int, interpolated []float32) {
					f.pairs.interpolateRow(interpolated, r, examples, loaded)
				})
			}
		}
	})
	return &Mixture{model: m, name: name, pairs: f.pairs}
}

func (p *pairing) samplePairs(sampleWeight func(noise *rand.Rand) float64, noise *rand.Rand) {
	for r := range p.partners {
		other := noise.IntN(r + 1)
		p.partners[r] = p.partners[other]
		p.partners[other] = r
		p.weights[r] = float32(sampleWeight(noise))
	}
	for r, partner := range p.partners {
		p.partnerOf[partner] = r
	}
}

// interpolateRow sets out to the interpolated features of row r of a minibatch.
func (p *pairing) interpolateRow(out []float32, r int, examples design, loaded []int) {
	own, other, weight := examples.Row(loaded[r]), examples.Row(loaded[p.partners[r]]), p.weights[r]
	for j := range out {
		out[j] = weight*own[j] + (1-weight)*other[j]
	}
}

// Logits returns the logits of the interpolated features.
func (x *Mixture) Logits() fused.Node {
	b := x.model.batch
	f := b.perturbations[x.name]
	if f.features == nil {
		f.features = b.newFeatures()
	}
	return x.model.buildPerturbedLogits(x.name, f)
}

// Of interpolates the rows of a node that has one row per example, such as Labels, Logits or Activations.
func (x *Mixture) Of(node fused.Node) fused.Node {
	rows := len(x.pairs.weights)
	if given, _ := fused.Size(node); given != rows {
		panic(fmt.Errorf("%w: Mixture.Of got %d rows, expected one per example (%d)", fused.ErrShape, given, rows))
	}
	weights := fused.Spread(fused.NewBatchMatrix("weights of "+x.name, node, rows, 1, x.pairs.weights), node)
	partners := fused.Permute(x.name, node, x.pairs.partners, x.pairs.partnerOf)
	return fused.Add(partners, fused.Mul(weights, fused.Sub(node, partners)))
}
