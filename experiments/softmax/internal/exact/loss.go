package exact

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/simd/dense"
)

// An iterate holds parameters with their mean training loss and its gradient, none of which
// depends on the penalty. It is immutable.
type iterate struct {
	parameters []float64
	loss       float64
	gradient   []float64
}

// A workspace is the memory for one pass over a Design.
type workspace struct {
	logits, partition buffer
}

func (w *workspace) allocateScores(outputs, rows int) [][]float64 {
	return w.logits.allocateZeroed(outputs, rows)
}

// applySoftmax replaces logits by probabilities, and returns the sum over the rows of log Σ exp.
func (w *workspace) applySoftmax(logits [][]float64) float64 {
	rows := len(logits[0])
	both := w.partition.allocateUninitialized(2, rows)
	maxima, sums := both[0], both[1]
	dense.Softmax(logits, maxima, sums)
	total, product := floats.Sum(maxima), 1.0
	for _, sum := range sums {
		product *= sum // log of a product replaces a sum of logs
		if product > 1e200 {
			total += math.Log(product)
			product = 1
		}
	}
	return total + math.Log(product)
}

// predictPanels yields each panel with a row of logits for each class, or with the one row of
// a regression's predictions. It skips the features whose weights are all 0.
func (d *Design) predictPanels(parameters []float64, work *workspace) iter.Seq2[panel, [][]float64] {
	used, weights := d.findUsedColumns(parameters)
	columns := make([][]float64, len(used))
	return func(yield func(panel, [][]float64) bool) {
		for _, p := range d.panels {
			for i, j := range used {
				columns[i] = p.columns[j]
			}
			scores := work.allocateScores(max(1, d.classes), p.rows)
			dense.AddProduct(scores[d.firstClass():], weights, columns)
			if !yield(p, scores) {
				return
			}
		}
	}
}

// findUsedColumns returns the columns with a nonzero weight in some output, and those weights.
func (d *Design) findUsedColumns(parameters []float64) (used []int, weights [][]float64) {
	used = make([]int, 0, d.width+1)
	for j := range d.width + 1 {
		for at := j; at < len(parameters); at += d.width + 1 {
			if parameters[at] != 0 || j == d.width {
				used = append(used, j)
				break
			}
		}
	}
	all := d.splitByOutput(parameters)
	if len(used) == d.width+1 {
		return used, all
	}
	weights = newMatrix(d.outputs, len(used))
	for k, row := range weights {
		for i, j := range used {
			row[i] = all[k][j]
		}
	}
	return used, weights
}

// addMoments adds to out[k][j] the sum over the rows of weights[k] times column j.
func (p panel) addMoments(out, weights [][]float64) { dense.AddDots(out, weights, p.columns) }

// evaluateLoss evaluates parameters on the training set. The result retains the slice.
func (d *Design) evaluateLoss(parameters []float64, work *workspace) *iterate {
	f := &iterate{parameters: parameters, gradient: make([]float64, len(parameters))}
	gradient := d.splitByOutput(f.gradient)
	for p, scores := range d.predictPanels(parameters, work) {
		if d.classes == 0 {
			dense.AddScaled(scores[0], -1, d.targets[p.first:])
			f.loss += computeSquaredNorm(scores[0])
		} else {
			f.loss += work.applySoftmax(scores)
		}
		p.addMoments(gradient, scores[d.firstClass():])
	}
	fraction := 1 / float64(d.rows)
	f.loss *= fraction
	if d.classes == 0 {
		floats.Scale(2*fraction, f.gradient)
		return f
	}
	f.loss = max(0, f.loss-dense.Dot(parameters, d.moments))
	floats.Scale(fraction, f.gradient)
	dense.AddScaled(f.gradient, -1, d.moments)
	return f
}

// fitConstantModel returns the optimal parameters among those whose weights are 0.
func (d *Design) fitConstantModel() []float64 {
	parameters := make([]float64, d.size())
	if d.classes == 0 {
		parameters[d.width] = floats.Sum(d.targets) / float64(d.rows)
		return parameters
	}
	logFraction := func(class int) float64 { return math.Log(max(d.classFractions[class], d.computePseudoFraction())) }
	for k, output := range d.splitByOutput(parameters) {
		output[d.width] = logFraction(d.firstClass()+k) - logFraction(0)
	}
	return parameters
}

// computePseudoFraction returns the weight of a class without training rows: half a row.
// Without it, the bias of that class would have no optimum.
func (d *Design) computePseudoFraction() float64 { return 0.5 / float64(d.rows) }

// ScoreModel returns the mean loss of m and, for a classifier, its accuracy. A tie between
// logits goes to the first class.
func (d *Design) ScoreModel(m Model) (loss, accuracy float64) {
	var work workspace
	for p, scores := range d.predictPanels(m.parameters, &work) {
		if d.classes == 0 {
			dense.AddScaled(scores[0], -1, d.targets[p.first:])
			loss += computeSquaredNorm(scores[0])
			continue
		}
		for i, label := range d.labels[p.first:][:p.rows] {
			loss -= scores[label][i]
			if findArgmax(scores, i) == label {
				accuracy++
			}
		}
		loss += work.applySoftmax(scores)
	}
	return max(0, loss) / float64(d.rows), accuracy / float64(d.rows)
}

// tieTolerance is the difference within which logits tie. Classes of equal size with zero
// weights tie exactly, and the solver's residual error must not decide between them.
const tieTolerance = 1e-5

func findArgmax(logits [][]float64, row int) int {
	best, threshold := 0, logits[0][row]+tieTolerance
	for class, values := range logits {
		if values[row] > threshold {
			best, threshold = class, values[row]+tieTolerance
		}
	}
	return best
}
