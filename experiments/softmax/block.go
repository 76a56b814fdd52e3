package softmax

import (
	"iter"
	"slices"

	"example.org/tunereg/internal/simd/lanes"
)

// A block holds the parameters of one or more models in the layout of the SIMD kernels.
type block struct {
	// values is the weights and then the bias of each layer.
	values []float32
	// parts holds one view of values per matrix.
	parts []part
	// modelCount is the number of lanes in use.
	modelCount int
	// strengths holds the λ of each differentiated term in every lane, if the block is being trained.
	strengths [][]float32
	// frozen is true if values never changes, so that programs may precompute from it.
	frozen bool
}

// width returns the number of lanes: modelCount rounded up to a size that the kernels accept.
func (b block) width() int { return b.parts[0].Models }

// A part is the weights or the bias of one layer, for every model of a block.
type part struct {
	lanes.Layout
	values []float32
	isBias bool
}

// partitionModels splits models into the blocks in which they run fastest. A hidden layer is
// wide enough to fill the SIMD lanes, so such models share a minibatch but not a block.
func (t *task) partitionModels[Element any](models []Element) [][]Element {
	if t.hidden > 0 {
		return slices.Collect(slices.Chunk(models, 1))
	}
	return lanes.PartitionModels(models, t.classes, t.training.density)
}

// computeBlockWidth rounds a model count up to a size that the kernels accept.
func (t *task) computeBlockWidth(models int) int {
	if t.hidden > 0 && models == 1 {
		return 1
	}
	return lanes.PadWidth(models, t.training.density)
}

// newBlock returns a zeroed block for the given number of models.
func (t *task) newBlock(models int) block {
	width := t.computeBlockWidth(models)
	b := block{modelCount: models}
	for _, layer := range t.listLayers() {
		weights := part{Layout: lanes.Layout{Rows: layer.inputs, Columns: layer.outputs, Models: width}}
		bias := part{Layout: lanes.Layout{Rows: 1, Columns: layer.outputs, Models: width}, isBias: true}
		b.parts = append(b.parts, weights, bias)
	}
	size := 0
	for _, p := range b.parts {
		size += p.Len()
	}
	b.values = lanes.MakeAligned(size)
	rest := b.values
	for i, p := range b.parts {
		b.parts[i].values, rest = rest[:p.Len()], rest[p.Len():]
	}
	return b
}

// setModel stores the parameters p in a lane.
func (b block) setModel(lane int, p parameters) {
	for i, value := range b.iterateEntries(lane) {
		*value = p[i]
	}
}

// copyFrom overwrites the first len(parts) parts of b.
func (b block) copyFrom(parts [][]float32) {
	for i, values := range parts {
		copy(b.parts[i].values, values)
	}
}

// extractModel returns a copy of the parameters in a lane.
func (b block) extractModel(lane int) parameters {
	size := 0
	for _, p := range b.parts {
		size += p.Rows * p.Columns
	}
	model := make(parameters, size)
	for i, value := range b.iterateEntries(lane) {
		model[i] = *value
	}
	return model
}

// iterateEntries yields each parameter index of the model in a lane, with a pointer to its value.
func (b block) iterateEntries(lane int) iter.Seq2[int, *float32] {
	return func(yield func(int, *float32) bool) {
		i := 0
		for _, p := range b.parts {
			for row := range p.Rows {
				for column := range p.Columns {
					if !yield(i, &p.values[p.Index(row, column, lane)]) {
						return
					}
					i++
				}
			}
		}
	}
}
