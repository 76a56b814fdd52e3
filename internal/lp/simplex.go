package lp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// feasibilityTolerance is the permitted violation of a row, relative to the
	// size of its terms.
	feasibilityTolerance = 1e-11
	// vertexNoise is the rounding error assumed in each coordinate of a vertex,
	// relative to the largest. It matters for rows whose terms are all near zero.
	vertexNoise = 1e-15
	// tieBreakCost is added to the cost of the variables, which has size 1. It
	// selects one of several optima, and makes the first steps nondegenerate.
	tieBreakCost = 1e-11
	// harrisTolerance is how far below zero a step may take a multiplier, in
	// return for a larger pivot.
	harrisTolerance = 1e-13
	// stepsBeforeBland is the number of steps per variable after which cycling is
	// suspected and Bland's rule applies. A typical program needs 2 to 5.
	stepsBeforeBland = 50
	// maxSteps is the number of steps per variable at which the method fails.
	maxSteps = 2000
)

// A simplex is the state of the dual simplex method. The cost is always a
// non-negative combination of the basis rows, so their vertex is optimal for
// those rows alone. Each step pivots in a violated row.
type simplex struct {
	form        *standardForm
	basis       *basis
	z           []float64 // the vertex
	multipliers []float64 // the cost, in terms of the basis rows
	weights     []float64 // the entering row, in terms of the basis rows
	violations  []float64 // b − a·z, for every row
}

// newSimplex starts from the lower bounds. If lowering the cost would move a
// variable off its bound, the row Cost·x ≥ CostLowerBound replaces one of them.
func newSimplex(form *standardForm) *simplex {
	n := len(form.parts)
	s := &simplex{
		form: form, z: make([]float64, n), multipliers: make([]float64, n),
		weights: make([]float64, n), violations: make([]float64, form.costRow()),
	}
	rows := make([]int, n)
	for j := range rows {
		rows[j], s.multipliers[j] = form.lowerBoundRow(j), tieBreakCost
	}
	if cost := form.row(form.costRow()); floats.Min(cost) >= 0 {
		floats.Add(s.multipliers, cost)
	} else {
		steepest := blas64.Iamax(blas64.Vector{N: n, Inc: 1, Data: cost})
		rows[steepest], s.multipliers[steepest] = form.costRow(), 1
	}
	s.basis = newBasis(form, rows)
	return s
}

func (s *simplex) run() error {
	if !s.basis.factor() {
		return ErrNumerical
	}
	for step := range maxSteps * len(s.z) {
		s.basis.computeVertex(s.z)
		if noise := s.estimateNoise(); math.IsNaN(noise) || math.IsInf(noise, 0) {
			break
		}
		bland := step >= stepsBeforeBland*len(s.z)
		entering := s.findViolatedRow(bland)
		if entering < 0 {
			return nil
		}
		if !s.pivotRow(entering, bland) {
			return s.certifyInfeasibility(entering)
		}
	}
	return ErrNumerical
}

func (s *simplex) estimateNoise() float64 { return vertexNoise * floats.Norm(s.z, 1) }

// findViolatedRow returns the row that the vertex violates most or, under Bland's
// rule, first. It returns -1 if there is none.
func (s *simplex) findViolatedRow(bland bool) int {
	m, n := len(s.violations), len(s.z)
	copy(s.violations, s.form.b)
	blas64.Gemv(blas.NoTrans, -1, blas64.General{Rows: m, Cols: n, Stride: n, Data: s.form.a},
		blas64.Vector{N: n, Inc: 1, Data: s.z}, 1, blas64.Vector{N: m, Inc: 1, Data: s.violations})

	worst, maxViolation, noise := -1, 0.0, s.estimateNoise()
	for i, violation := range s.violations {
		if violation > maxViolation && violation > s.computeTolerance(i, noise) && !slices.Contains(s.basis.rows, i) {
			if bland {
				return i
			}
			worst, maxViolation = i, violation
		}
	}
	return worst
}

func (s *simplex) computeTolerance(row int, noise float64) float64 {
	tolerance := 0.0
	for j, a := range s.form.row(row) {
		tolerance += math.Abs(a) * (feasibilityTolerance*math.Abs(s.z[j]) + noise)
	}
	return tolerance
}

// pivotRow swaps a row into the basis. It reports false if no row can leave.
func (s *simplex) pivotRow(entering int, bland bool) bool {
	s.basis.computeWeights(s.weights, s.form.row(entering))
	for {
		leaving := s.findLeavingRow(bland)
		if leaving < 0 {
			return false
		}
		if !s.basis.replaceRow(leaving, entering) {
			s.weights[leaving] = 0 // a rounding error
			continue
		}
		length := s.multipliers[leaving] / s.weights[leaving]
		for i, weight := range s.weights {
			s.multipliers[i] = max(0, s.multipliers[i]-length*weight)
		}
		s.multipliers[leaving] = length
		return true
	}
}

// findLeavingRow returns the position in the basis whose multiplier reaches zero
// first as the entering row's grows, or -1. Among near ties it takes the largest
// pivot (Harris's test) or, under Bland's rule, the first row.
func (s *simplex) findLeavingRow(bland bool) int {
	maxStep := math.Inf(1)
	for i, weight := range s.weights {
		if weight > 0 {
			maxStep = min(maxStep, (s.multipliers[i]+harrisTolerance)/weight)
		}
	}
	leaving := -1
	for i, weight := range s.weights {
		if weight <= 0 || s.multipliers[i]/weight > maxStep {
			continue
		}
		if leaving < 0 || bland && s.basis.rows[i] < s.basis.rows[leaving] || !bland && weight > s.weights[leaving] {
			leaving = i
		}
	}
	return leaving
}

// verifyOptimality checks that the rows, weighted by the multipliers, sum to
// the cost.
func (s *simplex) verifyOptimality() bool {
	return s.form.isCombination(s.basis.rows, s.multipliers, s.form.costRow())
}

// certifyInfeasibility checks the Farkas certificate: the violated row is a
// combination of basis rows with negative weights, so no point that satisfies
// those violates it less than the vertex does.
func (s *simplex) certifyInfeasibility(violated int) error {
	var rows []int
	var weights []float64
	for i, weight := range s.weights {
		if weight < 0 {
			rows, weights = append(rows, s.basis.rows[i]), append(weights, weight)
		}
	}
	if !s.form.isCombination(rows, weights, violated) {
		// A nearly singular basis gives inaccurate weights, so refit them without
		// its other rows.
		weights = s.form.fitNegativeWeights(rows, violated)
		if !s.form.isCombination(rows, weights, violated) {
			return ErrNumerical
		}
	}
	added := func(row int) bool { return row >= s.form.programRowCount }
	return &InfeasibleError{slices.DeleteFunc(append(rows, violated), added)}
}

// isCombination reports whether the weighted sum of some rows is the target row.
func (f *standardForm) isCombination(rows []int, weights []float64, target int) bool {
	rest, size := slices.Clone(f.row(target)), 1.0
	for i, weight := range weights {
		floats.AddScaled(rest, -weight, f.row(rows[i]))
		size += math.Abs(weight)
	}
	return floats.Norm(rest, 1) <= checkTolerance*size
}

// fitNegativeWeights returns the least-squares weights of the rows for the target row,
// with any positive ones dropped.
func (f *standardForm) fitNegativeWeights(rows []int, target int) []float64 {
	if len(rows) == 0 {
		return nil
	}
	n, weights := len(f.parts), make([]float64, len(rows))
	columns := mat.NewDense(n, len(rows), nil)
	for i, row := range rows {
		columns.SetCol(i, f.row(row))
	}
	// The error only warns of poor conditioning, and the caller checks the result.
	_ = mat.NewVecDense(len(rows), weights).SolveVec(columns, mat.NewVecDense(n, f.row(target)))
	for i, weight := range weights {
		weights[i] = min(weight, 0)
	}
	return weights
}
