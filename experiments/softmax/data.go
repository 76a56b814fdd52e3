package softmax

import (
	"math/bits"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/simd/lanes"
)

// Examples is a feature matrix with a class label or a regression target for each row.
type Examples struct {
	// Width is the number of features in a row.
	Width int
	// Features is in row-major order.
	Features []float32
	// Labels holds the zero-based class indices. It is nil for a regression.
	Labels []int
	// Targets holds the regression targets. It is nil for a classification.
	Targets []float64
}

// Len returns the number of examples.
func (e Examples) Len() int { return max(len(e.Labels), len(e.Targets)) }

// Row returns the features of example i, without copying them.
func (e Examples) Row(i int) []float32 { return e.Features[i*e.Width : (i+1)*e.Width] }

// Select returns a copy of the given examples, in the given order.
func (e Examples) Select(rows []int) Examples {
	selected := Examples{Width: e.Width, Features: make([]float32, 0, len(rows)*e.Width)}
	for _, row := range rows {
		selected.Features = append(selected.Features, e.Row(row)...)
		if e.Targets != nil {
			selected.Targets = append(selected.Targets, e.Targets[row])
		} else {
			selected.Labels = append(selected.Labels, e.Labels[row])
		}
	}
	return selected
}

// Data is a classification, whose loss is the mean cross-entropy, or a regression,
// whose loss is the mean squared error.
type Data struct {
	// Classes is 0 for a regression.
	Classes int
	// Models are fitted to Training and evaluated on Validation.
	Training, Validation Examples
	// Test, if it is not empty, gives every observation a core.TestLoss.
	Test Examples
	// Checksums becomes core.Description.Data.
	Checksums map[string]string
	// Selectors names the settings that select the data set. The problem records their values
	// without interpreting them.
	Selectors []string
}

// splitHeldOut moves a random fraction of data.Validation to the test set, unless data has a Test set.
func splitHeldOut(data Data, fraction float64, seed uint64) (validation, test Examples, err error) {
	heldOut := data.Validation
	switch {
	case data.Test.Len() > 0 && fraction > 0:
		return validation, test, core.Usagef("setting %s is not allowed for data that has a test set", core.TestFractionSetting)
	case data.Test.Len() > 0:
		return heldOut, data.Test, nil
	case fraction == 0:
		return heldOut, heldOut.Select(nil), nil
	}
	order, testCount := core.Stream(seed, "test split").Perm(heldOut.Len()), int(fraction*float64(heldOut.Len()))
	if testCount == 0 {
		err = core.Usagef("%s=%g selects 0 of the %d held-out examples for testing",
			core.TestFractionSetting, fraction, heldOut.Len())
	}
	return heldOut.Select(order[testCount:]), heldOut.Select(order[:testCount]), err
}

// A design is a set of examples with the sparsity masks that minibatches need.
type design struct {
	Examples
	// masks marks each row's nonzero features.
	masks []uint64
	// density is the fraction of the feature values that are nonzero.
	density float64
}

// newDesign keeps the given columns of the examples.
func newDesign(e Examples, columns []int) design {
	d := design{Examples: e}
	if len(columns) < e.Width {
		d.Width, d.Features = len(columns), make([]float32, 0, e.Len()*len(columns))
		for i := range e.Len() {
			row := e.Row(i)
			for _, j := range columns {
				d.Features = append(d.Features, row[j])
			}
		}
	}
	d.masks = make([]uint64, d.Len()*lanes.CountWords(d.Width))
	for i := range d.Len() {
		lanes.ComputeMasks(d.getMask(i), d.Row(i))
	}
	nonzero := 0
	for _, mask := range d.masks {
		nonzero += bits.OnesCount64(mask)
	}
	d.density = float64(nonzero) / float64(max(1, len(d.Features)))
	return d
}

func (d design) getMask(i int) []uint64 {
	words := lanes.CountWords(d.Width)
	return d.masks[i*words : (i+1)*words]
}

// listIndices returns 0, 1, …, count−1.
func listIndices(count int) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// prefetchRows loads the given rows into the CPU cache, which shuffled access would miss.
func (d design) prefetchRows(rows []int) {
	lanes.Prefetch(d.masks, lanes.CountWords(d.Width), rows)
	lanes.Prefetch(d.Labels, 1, rows)
	lanes.Prefetch(d.Features, d.Width, rows)
}

// findNonzeroColumns returns the features that are nonzero in some example, and their means.
// The other features would keep a weight of 0, so training omits them.
func findNonzeroColumns(e Examples) (columns []int, means []float32) {
	sums, nonzero := make([]float64, e.Width), make([]bool, e.Width)
	for i := range e.Len() {
		for j, value := range e.Row(i) {
			sums[j] += float64(value)
			nonzero[j] = nonzero[j] || value != 0
		}
	}
	for j, sum := range sums {
		if nonzero[j] {
			columns, means = append(columns, j), append(means, float32(sum/float64(e.Len())))
		}
	}
	return columns, means
}

// subsampleRows returns at most n evenly spaced examples.
func (d design) subsampleRows(n int) design {
	rows := make([]int, min(n, d.Len()))
	var masks []uint64
	for i := range rows {
		rows[i] = i * d.Len() / len(rows)
		masks = append(masks, d.getMask(rows[i])...)
	}
	return design{Examples: d.Select(rows), masks: masks, density: d.density}
}
