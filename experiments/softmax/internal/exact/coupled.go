package exact

import (
	"math"
	"slices"
)

const (
	// maxCoupledParameters bounds the size of a block that couples the classes.
	maxCoupledParameters = 3000
	// minExtraCoupled is its minimum number of zero-weight parameters per class.
	minExtraCoupled = 24
	// scanCost is the cost of computing the weight of one row for one pair, in multiplications.
	scanCost = 20
)

// A coupling is the plan of one block for all classes. Their Hessian is a sum over pairs of
// classes a and b: (eₐ − e_b)(eₐ − e_b)ᵀ times the Gram matrix of the rows, each weighted by
// pₐ·p_b. That weight is negligible for most rows, which makes the sum cheap.
type coupling struct {
	*Design
	// columns holds each class's working set, and ends with the bias.
	columns [][]int
	pairs   []pair
	cost    float64
}

// A pair is two classes. Its rows are those with a significant probability of both.
type pair struct {
	classes [2]int
	// columns is the union of their working sets.
	columns []int
	// minWeight is the weight below which a row is omitted.
	minWeight float64
}

// planCoupling returns nil if the block would cost more than the budget.
func planCoupling(d *Design, l localModel, c curvatures, budget float64) *coupling {
	var used float64
	for i := range l.parameters {
		if l.isActive(i) {
			used++
		}
	}
	if estimateFactorCost(used) > budget {
		return nil
	}

	plan := &coupling{Design: d}
	var size float64
	for k := range d.outputs {
		columns := append(selectWorkingSet(l.sliceOutput(k, d.width), d.variances, minExtraCoupled), d.width)
		plan.columns = append(plan.columns, columns)
		size += float64(len(columns))
	}
	plan.cost = estimateFactorCost(size) + copyCost*size*size + float64(scanCost*d.rows*d.outputs*d.outputs/2)
	if size > maxCoupledParameters {
		return nil
	}
	for a := range d.outputs {
		for b := 0; b < a && plan.cost <= budget; b++ {
			plan.addPair(a, b, c)
		}
	}
	if plan.cost > budget {
		return nil
	}
	return plan
}

func (c *coupling) addPair(a, b int, curvature curvatures) {
	p := pair{classes: [2]int{a, b}, columns: slices.Concat(c.columns[a], c.columns[b])}
	slices.Sort(p.columns)
	p.columns = slices.Compact(p.columns)
	p.minWeight = rowCurvatureCutoff * min(curvature.totals[a], curvature.totals[b]) / float64(c.rows*(c.outputs-1))
	// The cost is an estimate, so a subsample of the rows suffices.
	const sampled = 500
	stride, rows := c.rows/sampled+1, 0
	for i := 0; i < c.rows; i += stride {
		if curvature.scale*curvature.probabilities[a][i]*curvature.probabilities[b][i] >= p.minWeight {
			rows += stride
		}
	}
	c.pairs = append(c.pairs, p)
	width := float64(len(p.columns))
	c.cost += width * (float64(rows)*(copyCost+width/2) + 4*copyCost*width)
}

// build computes b, whose columns index all parameters, including the biases.
func (c *coupling) build(b *block, curvature curvatures, scratch *buffer) {
	b.columns, b.means, b.wide, b.truncated, b.cost = nil, nil, false, false, c.cost
	b.system.invalidateFactor()
	offsets := make([]int, c.outputs)
	for k, columns := range c.columns {
		offsets[k] = len(b.columns)
		for _, j := range columns {
			b.columns = append(b.columns, k*(c.width+1)+j)
		}
	}

	b.vectors = b.memory.allocateZeroed(len(b.columns), len(b.columns))
	var grams buffer
	rows, roots := make([]int, c.rows), make([]float64, c.rows)
	for _, p := range c.pairs {
		count := p.selectRows(curvature, rows, roots)
		scaled := scratch.allocateUninitialized(len(p.columns), count)
		c.gatherColumns(scaled, p.columns, rows[:count], roots)
		gram := grams.allocateZeroed(len(p.columns), len(p.columns))
		addGram(gram, scaled, 0)
		mirrorLowerTriangle(gram)
		positions := [2][]int{p.findPositions(c.columns[p.classes[0]]), p.findPositions(c.columns[p.classes[1]])}
		for side, class := range p.classes {
			for i, position := range positions[side] {
				row := b.vectors[offsets[class]+i]
				addGathered(row[offsets[class]:], 1, gram[position], positions[side])
				addGathered(row[offsets[p.classes[1-side]]:], -1, gram[position], positions[1-side])
			}
		}
	}

	b.diagonal, b.correction = resizeZeroed(b.diagonal, len(b.columns)), resizeZeroed(b.correction, len(b.columns))
	for k, columns := range c.columns {
		bias := offsets[k] + len(columns) - 1
		cutoffCurvature := max(0, curvature.totals[k]-b.vectors[bias][bias])
		for i, j := range columns {
			at, variance := offsets[k]+i, 1.0
			if j < c.width {
				variance = c.variances[j]
			}
			b.diagonal[at] = b.vectors[at][at]
			b.correction[at] = damping*curvature.totals[k]*variance + max(0, cutoffCurvature*variance-b.diagonal[at])
		}
	}
}

// selectRows stores the pair's rows and the square roots of their weights, and returns their count.
func (p pair) selectRows(curvature curvatures, rows []int, roots []float64) (count int) {
	second := curvature.probabilities[p.classes[1]]
	for i, first := range curvature.probabilities[p.classes[0]] {
		rows[count], roots[count] = i, curvature.scale*first*second[i]
		if roots[count] >= p.minWeight {
			count++
		}
	}
	for i, weight := range roots[:count] {
		roots[i] = math.Sqrt(weight)
	}
	return count
}

// findPositions returns the index in p.columns of each of columns.
func (p pair) findPositions(columns []int) []int {
	positions := make([]int, len(columns))
	for i, j := range columns {
		positions[i], _ = slices.BinarySearch(p.columns, j)
	}
	return positions
}

func addGathered(out []float64, scale float64, values []float64, positions []int) {
	for i, position := range positions {
		out[i] += scale * values[position]
	}
}
