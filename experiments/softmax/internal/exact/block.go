package exact

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/simd/dense"
)

const (
	// minExtraColumns is the minimum number of zero-weight columns in a working set.
	minExtraColumns = 64
	// rowCurvatureCutoff is the fraction of the mean curvature below which a row is omitted.
	rowCurvatureCutoff = 0.02
	// damping, relative to a column's curvature, keeps the system nonsingular for collinear
	// columns. A wide block needs more, because its solution divides by it.
	damping, wideDamping = 1e-11, 1e-9
)

// A block approximates the Hessian of the loss in the weights of one output, on a working set
// of columns, by AᵀA + diag(correction). A holds the rows of largest curvature, each scaled by
// its square root. The columns of A are centred, which eliminates the bias. A block that a
// coupling builds spans all outputs, and has the biases among its columns instead.
type block struct {
	columns []int
	// means holds the offsets by which the columns were centred, or nil. total is the curvature of the bias.
	means []float64
	total float64
	// vectors holds the columns of A if A is wide (fewer rows than columns), and otherwise those of AᵀA.
	vectors [][]float64
	wide    bool
	// diagonal is that of AᵀA, and correction approximates the omitted rows.
	diagonal, correction []float64
	// truncated is true if the budget excluded rows above the cutoff.
	truncated bool
	// cost is the work of building the block, in multiplications.
	cost float64

	memory buffer
	system system
	lasso  lasso
}

// coversSupport reports whether every column outside the block is 0 and optimal at 0.
func (b *block) coversSupport(l localModel) bool {
	next := 0
	for j, w := range l.parameters[:len(l.parameters)-1] {
		switch {
		case next < len(b.columns) && b.columns[next] == j:
			next++
		case w != 0 || math.Abs(l.gradient[j]) > l.l1[j]:
			return false
		}
	}
	return b.columns != nil
}

// isActive reports whether column j has a nonzero weight, or an L1 coefficient that is
// negligible relative to its gradient.
func (l localModel) isActive(j int) bool {
	const negligibleRatio = 1e-3
	return l.parameters[j] != 0 || l.l1[j] <= negligibleRatio*math.Abs(l.gradient[j])
}

// selectWorkingSet returns the active columns, plus the inactive ones that are closest to
// violating optimality: as many as there are active ones, and at least minExtra.
func selectWorkingSet(l localModel, variances []float64, minExtra int) []int {
	var columns, inactive []int
	for j := range variances {
		if l.isActive(j) {
			columns = append(columns, j)
		} else {
			inactive = append(inactive, j)
		}
	}
	if limit := max(len(columns), minExtra); limit < len(inactive) {
		violations := make([]float64, len(variances))
		for _, j := range inactive {
			violations[j] = (math.Abs(l.gradient[j]) - l.l1[j]) / math.Sqrt(variances[j])
		}
		inactive = selectLargest(inactive, violations, limit)
	}
	columns = append(columns, inactive...)
	slices.Sort(columns)
	return columns
}

// copyCost is the cost of gathering one value, in multiplications.
const copyCost = 40

// estimateBlockCost returns the work of gathering, multiplying and factoring a block.
func estimateBlockCost(rows, columns int) float64 {
	short, long := float64(min(rows, columns)), float64(max(rows, columns))
	return short*long*(copyCost+short/2) + estimateFactorCost(short)
}

// estimateFactorCost assumes that a Cholesky factorisation runs at half the speed of a product.
func estimateFactorCost(size float64) float64 { return size * size * size / 3 }

// countRowsWithinBudget returns how many of rowCount rows a block can hold within a budget of work.
func countRowsWithinBudget(rowCount, columnCount int, budget float64) int {
	return sort.Search(rowCount, func(n int) bool { return estimateBlockCost(n+1, columnCount) > budget })
}

// build computes the block from the curvature of each row, within a budget in multiplications.
func (b *block) build(d *Design, columns []int, curvatures []float64, budget float64, scratch *buffer) {
	b.columns, b.total = columns, floats.Sum(curvatures)
	b.system.invalidateFactor()
	rows := selectRowsAbove(curvatures, rowCurvatureCutoff*b.total/float64(d.rows))
	selectedCurvature := sumCurvatures(rows, curvatures)
	maxRows := countRowsWithinBudget(len(rows), len(columns), budget)
	b.truncated = maxRows < len(rows)
	if b.truncated {
		rows = selectLargest(rows, curvatures, max(1, maxRows))
	}
	b.wide = len(rows) < len(columns)
	b.cost = estimateBlockCost(len(rows), len(columns))

	if b.wide {
		b.vectors = b.memory.allocateUninitialized(len(columns), len(rows))
		b.centerColumns(b.vectors, d, rows, curvatures)
	} else {
		scaled := scratch.allocateUninitialized(len(columns), len(rows))
		b.centerColumns(scaled, d, rows, curvatures)
		b.vectors = b.memory.allocateZeroed(len(columns), len(columns))
		addGram(b.vectors, scaled, 0)
		mirrorLowerTriangle(b.vectors)
	}

	// The rows that exceed the budget are treated as uncorrelated. Those below the cutoff
	// matter only for a column that is constant on the other rows, such as a rare category.
	truncatedCurvature := max(0, selectedCurvature-sumCurvatures(rows, curvatures))
	cutoffCurvature := max(0, b.total-selectedCurvature)
	uniformCorrection := truncatedCurvature + damping*b.total
	if b.wide {
		uniformCorrection += wideDamping * b.total
	}
	b.correction = resizeZeroed(b.correction, len(columns))
	for i, j := range columns {
		variance := d.variances[j]
		b.correction[i] = uniformCorrection*variance + max(0, cutoffCurvature*variance-b.diagonal[i])
	}
}

// selectLargest keeps the count indices with the largest values, in their original order.
func selectLargest(indices []int, values []float64, count int) []int {
	sorted := make([]float64, len(indices))
	for i, index := range indices {
		sorted[i] = values[index]
	}
	slices.Sort(sorted)
	top := sorted[len(sorted)-count:]
	threshold := top[0]
	ties := sort.Search(count, func(i int) bool { return top[i] > threshold })
	return slices.DeleteFunc(indices, func(index int) bool {
		if values[index] == threshold {
			ties--
			return ties < 0
		}
		return values[index] < threshold
	})
}

func selectRowsAbove(curvatures []float64, threshold float64) []int {
	rows := make([]int, 0, len(curvatures))
	for i, curvature := range curvatures {
		if curvature >= threshold {
			rows = append(rows, i)
		}
	}
	return rows
}

func sumCurvatures(rows []int, curvatures []float64) (total float64) {
	for _, i := range rows {
		total += curvatures[i]
	}
	return total
}

// centerColumns sets out to the columns of A, and computes their means and squared norms.
func (b *block) centerColumns(out [][]float64, d *Design, rows []int, curvatures []float64) {
	roots := make([]float64, len(rows))
	for i, row := range rows {
		roots[i] = math.Sqrt(curvatures[row])
	}
	d.gatherColumns(out, b.columns, rows, roots)
	kept := computeSquaredNorm(roots)
	b.means, b.diagonal = resizeZeroed(b.means, len(out)), resizeZeroed(b.diagonal, len(out))
	for i, column := range out {
		moment := dense.Dot(column, roots)
		dense.AddScaled(column, -moment/kept, roots)
		b.means[i] = moment / b.total
		b.diagonal[i] = computeSquaredNorm(column)
	}
}

// gatherColumns sets out to a submatrix, with each row multiplied by its scale. rows must be ascending.
func (d *Design) gatherColumns(out [][]float64, columns, rows []int, scales []float64) {
	done := 0
	for _, p := range d.panels {
		end, _ := slices.BinarySearch(rows, p.first+p.rows)
		for i, j := range columns {
			gatherScaled(out[i][done:end], p.columns[j], rows[done:end], p.first, scales[done:end])
		}
		done = end
	}
}

func gatherScaled(out, column []float64, rows []int, first int, scales []float64) {
	out, scales = out[:len(rows)], scales[:len(rows)]
	for i, row := range rows {
		out[i] = column[row-first] * scales[i]
	}
}

// minimize sets target, a copy of l.parameters, to the minimum of l plus the block's
// curvature. If it returns false, target is an improvement but not the minimum.
func (b *block) minimize(l localModel, target []float64) (reached bool) {
	bias := len(target) - 1
	q := &b.lasso
	q.reset(b)
	for i, j := range b.columns {
		q.start[i], q.current[i] = l.parameters[j], l.parameters[j]
		q.linear[i] = l.gradient[j]
		q.ridge[i] = l.ridge[j] + b.correction[i]
		q.l1[i] = l.l1[j]
	}
	if b.means != nil {
		dense.AddScaled(q.linear, -l.gradient[bias], b.means)
	}
	reached = q.minimize()
	for i, j := range b.columns {
		target[j] = q.current[i]
	}
	if b.means != nil {
		dense.AddScaled(q.current, -1, q.start)
		target[bias] -= l.gradient[bias]/b.total + dense.Dot(b.means, q.current)
	}
	return reached
}
