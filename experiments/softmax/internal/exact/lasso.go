package exact

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/internal/simd/dense"
)

const (
	// A lasso takes at most maxSteps Newton steps, with at most maxSweeps of coordinate descent between them.
	maxSweeps = 4
	maxSteps  = 100
	// minCandidates is the number of entries that may enter the support together, however small it is.
	minCandidates = 16
	// inexactTolerance is the fraction of its decrease that a step may lose by ignoring sign changes.
	inexactTolerance = 0.01
	// violationTolerance is the relative margin by which a gradient must exceed l1 to violate optimality.
	violationTolerance = 1e-10
)

// A lasso is the problem of minimising, over x = start + δ,
//
//	linear·δ + ½·δᵀ(AᵀA + diag(ridge))δ + Σ l1·|x|
//
// for the A of a block. Coordinate descent finds the support and its signs. It converges slowly
// on correlated columns, so Newton steps with those signs fixed complete the minimisation.
type lasso struct {
	*block
	start, linear, ridge, l1 []float64
	current                  []float64
	// product is A·δ in a wide block, and otherwise AᵀA·δ.
	product []float64
	// atStart is true while δ is 0.
	atStart bool

	support                               []int
	candidates                            []candidate
	step, before, crossings, coefficients []float64
	moved                                 [][]float64
}

// A candidate is a column at 0, with the decrease that a coordinate step in it would achieve.
type candidate struct {
	column   int
	decrease float64
}

func (q *lasso) reset(b *block) {
	q.block, q.atStart = b, true
	for _, values := range []*[]float64{&q.start, &q.linear, &q.ridge, &q.l1, &q.current} {
		*values = resizeZeroed(*values, len(b.columns))
	}
	q.product = resizeZeroed(q.product, len(b.vectors[0]))
}

// minimize reports whether it reached the minimum.
func (q *lasso) minimize() bool {
	if accepted, reached := q.tryFullStep(); accepted {
		return reached
	}
	converged := false
	for steps := 0; steps < maxSteps; {
		changed := q.expandSupport()
		if converged && !changed {
			return true
		}
		for sweeps := 0; changed && sweeps < maxSweeps; sweeps++ {
			changed = q.sweepSupport()
		}
		for converged = false; !converged && steps < maxSteps; steps++ {
			q.findStep()
			converged = q.takeStep()
		}
	}
	return false
}

// tryFullStep takes one Newton step that ignores sign changes, if the ridge dominates l1 enough for
// the step to end within inexactTolerance of the minimum. That is the usual case for a negligible L1.
func (q *lasso) tryFullStep() (accepted, reached bool) {
	// A gradient error e loses at most e²/(2·ridge), and one coordinate step achieves minDecrease.
	var maxLost, minDecrease float64
	for j, x := range q.current {
		maxLost += q.l1[j] * q.l1[j] / q.ridge[j]
		derivative := q.linear[j] + q.l1[j]*sign(x)
		if x == 0 {
			derivative = softThreshold(derivative, q.l1[j])
		}
		minDecrease = max(minDecrease, derivative*derivative/(q.diagonal[j]+q.ridge[j]))
	}
	if inexactTolerance*maxLost > minDecrease {
		return false, false
	}

	q.support, q.step = q.support[:0], q.step[:0]
	for j, x := range q.current {
		q.support = append(q.support, j)
		q.step = append(q.step, -q.linear[j]-q.l1[j]*sign(x))
	}
	q.system.solve(q)
	var lost, decrease float64
	for j, x := range q.current {
		signError := q.l1[j] * (sign(x+q.step[j]) - sign(x))
		lost += signError * signError / q.ridge[j]
		decrease -= q.step[j] * (q.linear[j] + q.l1[j]*sign(x))
	}
	if lost > 0 && lost > inexactTolerance*decrease {
		return false, false
	}
	dense.AddScaled(q.current, 1, q.step)
	return true, lost == 0
}

// computeDerivative returns the derivative in entry j of the objective without its L1 term.
func (q *lasso) computeDerivative(j int) float64 {
	if q.atStart {
		return q.linear[j]
	}
	derivative := q.linear[j] + q.ridge[j]*(q.current[j]-q.start[j])
	if q.wide {
		return derivative + dense.Dot(q.product, q.vectors[j])
	}
	return derivative + q.product[j]
}

// expandSupport takes a coordinate step in the zero entries that most violate optimality, and reports whether
// there were any. It limits their number, because correlated columns all violate it until a few have entered.
func (q *lasso) expandSupport() bool {
	q.candidates = q.candidates[:0]
	supportSize := 0
	for j, x := range q.current {
		if x != 0 {
			supportSize++
		} else if excess := math.Abs(q.computeDerivative(j)) - (1+violationTolerance)*q.l1[j]; excess > 0 {
			decrease := excess * excess / (q.diagonal[j] + q.ridge[j])
			q.candidates = append(q.candidates, candidate{column: j, decrease: decrease})
		}
	}
	if limit := max(minCandidates, supportSize/2); len(q.candidates) > limit {
		slices.SortFunc(q.candidates, func(a, b candidate) int { return cmp.Compare(b.decrease, a.decrease) })
		q.candidates = q.candidates[:limit]
	}
	for _, e := range q.candidates {
		q.minimizeCoordinate(e.column)
	}
	return len(q.candidates) > 0
}

// sweepSupport minimises in each nonzero entry, and reports whether a sign has changed.
func (q *lasso) sweepSupport() (changed bool) {
	for j, old := range q.current {
		if old != 0 {
			q.minimizeCoordinate(j)
			changed = changed || old*q.current[j] <= 0
		}
	}
	return changed
}

// minimizeCoordinate minimises in entry j only.
func (q *lasso) minimizeCoordinate(j int) {
	old, curvature := q.current[j], q.diagonal[j]+q.ridge[j]
	q.current[j] = softThreshold(old*curvature-q.computeDerivative(j), q.l1[j]) / curvature
	q.atStart = false
	dense.AddScaled(q.product, q.current[j]-old, q.vectors[j])
}

// findStep sets step to the Newton step on the support, assuming that no sign changes.
func (q *lasso) findStep() {
	q.support, q.step = q.support[:0], q.step[:0]
	for j, x := range q.current {
		if x != 0 || q.l1[j] == 0 {
			q.support = append(q.support, j)
			q.step = append(q.step, -q.computeDerivative(j)-q.l1[j]*sign(x))
		}
	}
	if len(q.support) > 0 {
		q.system.solve(q)
	}
}

// takeStep reports whether it took the whole step. If not, it has set an entry to 0.
func (q *lasso) takeStep() bool {
	q.before = append(q.before[:0], q.current...)
	q.crossings = q.crossings[:0]
	for i, j := range q.support {
		if crossing := q.findCrossing(j, q.step[i]); crossing < 1 {
			q.crossings = append(q.crossings, crossing)
		}
	}
	if len(q.crossings) == 0 {
		q.applyStep(1)
		return true
	}
	// Stopping at the first zero crossing guarantees a decrease. Passing several may decrease more.
	slices.Sort(q.crossings)
	value := q.computeValue()
	for past := len(q.crossings) - 1; ; past /= 2 {
		q.applyStep(q.crossings[past])
		if past == 0 || q.computeValue() < value {
			return false
		}
	}
}

// findCrossing returns the fraction of step at which entry j reaches 0.
func (q *lasso) findCrossing(j int, step float64) float64 {
	if q.l1[j] == 0 || q.before[j]*step >= 0 {
		return math.Inf(1)
	}
	return -q.before[j] / step
}

// applyStep sets current to before + length·step. An entry that reaches 0 stays at 0.
func (q *lasso) applyStep(length float64) {
	for i, j := range q.support {
		q.current[j] = q.before[j] + length*q.step[i]
		if q.findCrossing(j, q.step[i]) <= length {
			q.current[j] = 0
		}
	}
	q.coefficients, q.moved = q.coefficients[:0], q.moved[:0]
	for j, x := range q.current {
		if x != q.start[j] {
			q.coefficients = append(q.coefficients, x-q.start[j])
			q.moved = append(q.moved, q.vectors[j])
		}
	}
	q.atStart = false
	clear(q.product)
	dense.AddProduct([][]float64{q.product}, [][]float64{q.coefficients}, q.moved)
}

func (q *lasso) computeValue() float64 {
	var value, quadratic float64
	for j, x := range q.current {
		change := x - q.start[j]
		value += change*(q.linear[j]+q.ridge[j]*change/2) + q.l1[j]*(math.Abs(x)-math.Abs(q.start[j]))
		if !q.wide {
			quadratic += change * q.product[j]
		}
	}
	if q.wide {
		quadratic = computeSquaredNorm(q.product)
	}
	return value + quadratic/2
}
