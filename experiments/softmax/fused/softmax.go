package fused

import (
	"fmt"
	"math"

	"example.org/tunereg/internal/simd/lanes"
)

// Softmax returns the probabilities of the classes.
func Softmax(logits Node) Node {
	softmax, coefficients := lanes.NewSoftmax(Layout(logits)), lanes.NewCoefficients(countModels(logits))
	for m := range coefficients.Gain {
		coefficients.Gain[m] = 1
	}
	return op{
		name: "softmax", shape: logits.Shape(), accumulates: true,
		run: func(out, base []float32, in [][]float32) { softmax.Apply(out, base, in[0], 1, nil, coefficients) },
		gradients: func(p, grad Node) []Node {
			return []Node{Mul(p, Sub(grad, Spread(RowSums(Mul(p, grad)), p)))}
		},
	}.applyTo(logits)
}

// LogSumExp returns a column with log Σ exp(logits) of each example.
func LogSumExp(logits Node) Node {
	rows, _ := Size(logits)
	column := resizeShape(logits, rows, 1)
	softmax, sums := lanes.NewSoftmax(Layout(logits)), lanes.MakeAligned(toLayout(column).Len())
	return op{
		name: "log-sum-exp", shape: column,
		run: func(out, _ []float32, in [][]float32) {
			softmax.ComputePartition(out, sums, in[0], 1)
			for i, sum := range sums {
				out[i] += float32(math.Log(float64(sum)))
			}
		},
		gradients: func(_, grad Node) []Node { return []Node{Mul(Spread(grad, logits), Softmax(logits))} },
	}.applyTo(logits)
}

// LogSoftmax returns the logarithms of the probabilities of the classes.
func LogSoftmax(logits Node) Node { return Sub(logits, Spread(LogSumExp(logits), logits)) }

// Entropy returns the mean entropy of the predictions.
func Entropy(logits Node) Node {
	// In this form the gradient takes no logarithm.
	return RowMean(Sub(LogSumExp(logits), RowSums(Mul(Softmax(logits), logits))))
}

// CrossEntropies returns the mean loss against labels, which is read when the program runs,
// and the mean loss against uniform labels. They are one op because one pass over the logits
// computes the gradient of any linear combination of the two.
func CrossEntropies(logits Node, labels []int32) (labelled, uniform Node) {
	scale := float32(1)
	if o, ok := logits.Op().(*op); ok && o.scaled != nil && o.factor > 0 {
		logits, scale = o.scaled, o.factor // the kernel applies the scale at no cost
	}
	c := newCrossEntropy(logits, scale, labels)
	both := op{
		name: fmt.Sprint("cross-entropies at scale ", c.scale), shape: resizeShape(logits, 2, 1),
		readsBatch: true, run: c.computeLosses,
		gradients: func(_, grad Node) []Node {
			return []Node{op{
				name: fmt.Sprint("cross-entropy gradient at scale ", c.scale), shape: logits.Shape(),
				accumulates: true, readsBatch: true, run: c.computeGradient,
			}.applyTo(logits, grad)}
		},
	}.applyTo(logits)
	return Rows(both, 0, 1), Rows(both, 1, 2)
}

type crossEntropy struct {
	labels []int32
	scale  float32
	// logits and oneRow are the layouts of the logits and of classTotals.
	logits, oneRow lanes.Layout
	softmax        *lanes.Softmax
	coefficients   lanes.Coefficients
	// sumRows sums the rows of a matrix.
	sumRows                   func(out, base, matrix []float32)
	maxima, sums, classTotals []float32
}

func newCrossEntropy(logits Node, scale float32, labels []int32) *crossEntropy {
	rows, classes := Size(logits)
	oneRow, oneColumn := toLayout(resizeShape(logits, 1, classes)), toLayout(resizeShape(logits, rows, 1))
	return &crossEntropy{
		labels:       labels,
		scale:        scale,
		logits:       Layout(logits),
		oneRow:       oneRow,
		softmax:      lanes.NewSoftmax(Layout(logits)),
		coefficients: lanes.NewCoefficients(countModels(logits)),
		sumRows:      selectTransposedProduct(newOnesColumn(rows), logits),
		maxima:       lanes.MakeAligned(oneColumn.Len()),
		sums:         lanes.MakeAligned(oneColumn.Len()),
		classTotals:  lanes.MakeAligned(oneRow.Len()),
	}
}

func (c *crossEntropy) computeLosses(out, _ []float32, in [][]float32) {
	logits, scale, rows := in[0], float64(c.scale), float64(len(c.labels))
	classes, models := c.logits.Columns, c.logits.Models
	c.softmax.ComputePartition(c.maxima, c.sums, logits, c.scale)
	c.sumRows(c.classTotals, nil, logits)
	for m := range models {
		var logSums, maxima, labelled, all float64
		product := 1.0 // log of a product replaces a sum of logs
		for r, label := range c.labels {
			if product *= float64(c.sums[r*models+m]); product > 1e200 {
				logSums, product = logSums+math.Log(product), 1
			}
			maxima += float64(c.maxima[r*models+m])
			labelled += float64(logits[c.logits.Index(r, int(label), m)])
		}
		logSums += math.Log(product)
		for class := range classes {
			all += float64(c.classTotals[c.oneRow.Index(0, class, m)])
		}
		out[m] = float32((logSums + scale*(maxima-labelled)) / rows)
		out[models+m] = float32((logSums + scale*(maxima-all/float64(classes))) / rows)
	}
}

// computeGradient computes a·(p − label) + b·(p − 1/classes), for weights a and b of the two losses.
func (c *crossEntropy) computeGradient(out, base []float32, in [][]float32) {
	classes, models := c.logits.Columns, c.logits.Models
	perExample := c.scale / float32(len(c.labels))
	for m := range models {
		a, b := float32(perExample*in[1][m]), float32(perExample*in[1][models+m])
		c.coefficients.Gain[m], c.coefficients.Label[m], c.coefficients.Shift[m] = a+b, -a, -b/float32(classes)
	}
	c.softmax.Apply(out, base, in[0], c.scale, c.labels, c.coefficients)
}
