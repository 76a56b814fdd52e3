// Package lp solves linear programs that have few variables and many
// inequalities, by the dual simplex method on the active constraints.
package lp

import (
	"errors"
	"math"
)

// ErrNumerical means that rounding errors prevented a verified solution. It
// does not imply that the program is feasible or infeasible.
var ErrNumerical = errors.New("the linear program could not be solved accurately")

// An InfeasibleError reports that no point satisfies a Program.
type InfeasibleError struct {
	// Rows lists rows of A that contradict one another or the bounds.
	Rows []int
}

func (*InfeasibleError) Error() string { return "the linear program is infeasible" }

// A Program is
//
//	minimise Cost·x  subject to  A·x ≥ B  and  Lower ≤ x ≤ Upper.
//
// Bounds may be infinite, and all other numbers are finite.
type Program struct {
	Cost []float64
	// CostLowerBound is a lower bound on Cost·x at every feasible x. It excludes
	// unbounded programs, and gives the method its starting point.
	CostLowerBound float64
	// A holds len(B) rows of len(Cost) coefficients, one row after another.
	A, B         []float64
	Lower, Upper []float64
	// Sizes holds the typical magnitude, above 0, of each variable's coefficients.
	// Tolerances are relative to it, so the variables' units do not matter.
	Sizes []float64
}

// Solve returns an optimal point, which lies exactly within the bounds. Ties
// are broken toward zero. The solution is verified against every row, and its
// multipliers against the cost.
//
// The error is an *InfeasibleError or ErrNumerical.
func (p Program) Solve() ([]float64, error) {
	form := standardize(p)
	s := newSimplex(form)
	if err := s.run(); err != nil {
		return nil, err
	}
	x := form.restoreVariables(s.z)
	if !s.verifyOptimality() || !p.isFeasible(x, form.propagateNoise(4*s.estimateNoise())) {
		return nil, ErrNumerical
	}
	return x, nil
}

// checkTolerance is the relative error at which verification fails. It is far
// looser than the method's own tolerances, so only a numerical breakdown
// exceeds it.
const checkTolerance = 1e-7

// isFeasible checks x against the original rows. Each x[j] may have an error of
// noise[j].
func (p Program) isFeasible(x, noise []float64) bool {
	for i, b := range p.B {
		surplus, allowed := -b, checkTolerance*math.Abs(b)
		for j, a := range p.A[i*len(x):][:len(x)] {
			surplus += a * x[j]
			allowed += math.Abs(a) * (checkTolerance*math.Abs(x[j]) + noise[j])
		}
		if !(surplus >= -allowed) || math.IsInf(allowed, 0) {
			return false
		}
	}
	return true
}
