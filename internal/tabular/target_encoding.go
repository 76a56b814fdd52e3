package tabular

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
)

// maxOneHotCategories bounds the inputs of a column in training, as the solvers store them densely.
const maxOneHotCategories = 1000

func (f feature) isTargetEncoded() bool { return len(f.categories) > maxOneHotCategories }

// countOutputs returns the number of inputs that replace a target-encoded column.
func (d *Data) countOutputs() int {
	if len(d.Classes) <= 2 {
		return 1
	}
	return len(d.Classes)
}

// trainingInputs are a model's inputs as a solver sees them. A column with too many categories is
// replaced by each category's mean label. That is linear in the column's one-hot inputs, so the
// trained weights convert to a weight for each category, and the saved model needs no special case.
type trainingInputs struct {
	// data and encoding have the replaced columns.
	data     Data
	encoding Encoding
	// modelEncoding has a one-hot input for every category.
	modelEncoding Encoding
	// effects holds, for each replaced column of modelEncoding, a value by output and input.
	effects map[int][][]float64
}

// newTrainingInputs fits the encoding and the effects on the training rows alone.
func (d *Data) newTrainingInputs(trainingRows []int, standardise bool, seed uint64) trainingInputs {
	in := trainingInputs{data: *d, modelEncoding: d.fitEncoding(trainingRows, standardise), effects: map[int][][]float64{}}
	in.data.columns = nil
	encoder := in.modelEncoding.newEncoder(d.Features)
	scalings := in.modelEncoding.Scalings
	add := func(f feature, column Column, scalings ...Scaling) {
		in.data.columns = append(in.data.columns, f)
		in.encoding.Columns = append(in.encoding.Columns, column)
		in.encoding.Scalings = append(in.encoding.Scalings, scalings...)
	}
	for j, column := range in.modelEncoding.Columns {
		width := column.countInputs()
		if d.columns[j].isTargetEncoded() {
			fitter := d.newEffectFitter(encoder, j, trainingRows, seed)
			for output := range d.countOutputs() {
				effects, values := fitter.fit(d.computeResiduals(output, trainingRows))
				in.effects[j] = append(in.effects[j], effects)
				add(feature{kind: Numbers, values: values}, Column{Kind: Numbers}, unscaled)
			}
		} else {
			add(d.columns[j], column, scalings[:width]...)
		}
		scalings = scalings[width:]
	}
	return in
}

func (in *trainingInputs) encodeExamples(rows []int) softmax.Examples {
	return in.data.encodeExamples(rows, in.encoding)
}

// expandWeights converts a classifier on these inputs to the same one on the model's inputs.
func (in *trainingInputs) expandWeights(c softmax.Classifier) softmax.Classifier {
	firstLayer := &c.Weights
	if c.Hidden != nil {
		firstLayer = &c.Hidden.Weights
	}
	trained, expanded := *firstLayer, [][]float64(nil)
	for j, column := range in.modelEncoding.Columns {
		width, effects := column.countInputs(), in.effects[j]
		if effects == nil {
			expanded, trained = append(expanded, trained[:width]...), trained[width:]
			continue
		}
		for input := range width {
			weights := make([]float64, len(trained[0]))
			for output := range effects {
				floats.AddScaled(weights, effects[output][input], trained[output])
			}
			expanded = append(expanded, weights)
		}
		trained = trained[len(effects):]
	}
	*firstLayer = expanded
	return c
}

// computeResiduals returns each row's label, or its indicator of a class, less their mean.
func (d *Data) computeResiduals(class int, rows []int) []float64 {
	residuals := make([]float64, len(rows))
	for i, row := range rows {
		if d.IsRegression() {
			residuals[i] = d.Targets[row]
		} else if d.Labels[row] == class {
			residuals[i] = 1
		}
	}
	floats.AddConst(-floats.Sum(residuals)/float64(len(rows)), residuals)
	return residuals
}

// crossFitFolds keeps a training row's own label, and those of its group, out of its encoding.
const crossFitFolds = 10

// An effectFitter computes the target encoding of one column.
type effectFitter struct {
	// inputs holds each row's one-hot input, below inputCount, or −1 if it has none.
	inputs     []int
	inputCount int
	// folds holds the cross-fitting fold of each of the trainingRows.
	trainingRows, folds []int
}

func (d *Data) newEffectFitter(e encoder, j int, trainingRows []int, seed uint64) effectFitter {
	f := effectFitter{inputCount: e.Columns[j].countInputs(), trainingRows: trainingRows}
	for row := range d.RowCount() {
		f.inputs = append(f.inputs, e.findCategoryInput(j, row))
	}
	groupIndices, ranks := d.listGroupIndices(), core.Stream(seed, "target encoding").Perm(len(d.groups))
	for _, row := range trainingRows {
		f.folds = append(f.folds, ranks[groupIndices[row]]%crossFitFolds)
	}
	return f
}

// fit returns the shrunken mean residual of each input, and each row's value: its input's effect
// or, for a training row, that from the other folds. Both are scaled to a mean square of 1.
func (f effectFitter) fit(residuals []float64) (effects, values []float64) {
	const priorRowCount = 2 // shrinks the mean of a rare category towards 0
	type total struct{ sum, count float64 }
	totals, foldTotals := make([]total, f.inputCount), make([][crossFitFolds]total, f.inputCount)
	for i, row := range f.trainingRows {
		if input := f.inputs[row]; input >= 0 {
			for _, t := range []*total{&totals[input], &foldTotals[input][f.folds[i]]} {
				t.sum += residuals[i]
				t.count++
			}
		}
	}
	effects, values = make([]float64, f.inputCount), make([]float64, len(f.inputs))
	for input, t := range totals {
		effects[input] = t.sum / (t.count + priorRowCount)
	}
	for row, input := range f.inputs {
		if input >= 0 {
			values[row] = effects[input]
		}
	}
	var squares float64
	for i, row := range f.trainingRows {
		if input := f.inputs[row]; input >= 0 {
			all, own := totals[input], foldTotals[input][f.folds[i]]
			values[row] = (all.sum - own.sum) / (all.count - own.count + priorRowCount)
			squares += values[row] * values[row]
		}
	}
	if squares > 0 {
		scale := math.Sqrt(float64(len(f.trainingRows)) / squares)
		floats.Scale(scale, effects)
		floats.Scale(scale, values)
	}
	return effects, values
}
