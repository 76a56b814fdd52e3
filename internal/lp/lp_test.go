package lp

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The seeded tests against exact arithmetic are in core, on its own programs.

var inf = math.Inf(1)

// newProgram returns a Program in x ≥ 0. Each row ends with its B.
func newProgram(cost []float64, costLowerBound float64, rows ...[]float64) Program {
	n := len(cost)
	p := Program{
		Cost: cost, CostLowerBound: costLowerBound, Sizes: slices.Repeat([]float64{1}, n),
		Lower: make([]float64, n), Upper: slices.Repeat([]float64{inf}, n),
	}
	for _, row := range rows {
		p.A, p.B = append(p.A, row[:n]...), append(p.B, row[n])
	}
	return p
}

func setBounds(p Program, lower, upper []float64) Program {
	p.Lower, p.Upper = lower, upper
	return p
}

// beale is the classic program on which the simplex method can cycle.
var beale = newProgram([]float64{-0.75, 150, -0.02, 6}, -1,
	[]float64{-0.25, 60, 0.04, -9, 0}, []float64{-0.5, 90, 0.02, -3, 0}, []float64{0, 0, -1, 0, -1})

func TestSolve(t *testing.T) {
	for name, c := range map[string]struct {
		program  Program
		expected []float64
	}{
		"two rows meet": {newProgram([]float64{1, 1}, 0, []float64{1, 2, 4}, []float64{3, 1, 7}), []float64{2, 1}},
		"negative cost": {newProgram([]float64{-1, -2}, -99, []float64{-1, -1, -4}, []float64{1, -1, -2}), []float64{1, 3}},
		"no rows":       {setBounds(newProgram([]float64{1, -1}, -99), []float64{-3, -5}, []float64{2, -1}), []float64{-3, -1}},
		"free variable": {setBounds(newProgram([]float64{1}, -99, []float64{2, -7}), []float64{-inf}, []float64{inf}), []float64{-3.5}},
		"no cost":       {setBounds(newProgram([]float64{0, 0}, 0), []float64{-9, 2}, []float64{9, 9}), []float64{0, 2}},
		"Beale":         {beale, []float64{0.04, 0, 1, 0}},
	} {
		if got, err := c.program.Solve(); err != nil || !floats.EqualApprox(got, c.expected, 1e-14) {
			t.Errorf("%s: got %v and error %v, expected %v", name, got, err, c.expected)
		}
	}
}

func TestInfeasibleErrorListsConflictingRows(t *testing.T) {
	_, err := newProgram([]float64{1, 1}, 0, []float64{1, 1, 3}, []float64{1, 0, -5}, []float64{-1, -1, -2}).Solve()
	conflict, ok := errors.AsType[*InfeasibleError](err)
	if !ok || !slices.Equal(slices.Sorted(slices.Values(conflict.Rows)), []int{0, 2}) {
		t.Errorf("got %#v, expected rows 0 and 2", err)
	}
}

func TestBlandsRuleAloneReachesTheOptimum(t *testing.T) {
	form := standardize(beale)
	s := newSimplex(form)
	clear(s.multipliers)
	s.multipliers[slices.Index(s.basis.rows, form.costRow())] = 1 // as degenerate as can be
	s.basis.factor()
	for range 50 {
		s.basis.computeVertex(s.z)
		if row := s.findViolatedRow(true); row >= 0 && !s.pivotRow(row, true) {
			t.Fatal("no row can leave the basis")
		}
	}
	if cost := floats.Dot(form.restoreVariables(s.z), beale.Cost); math.Abs(cost+0.05) > 1e-14 || !s.verifyOptimality() {
		t.Errorf("reached cost %g, expected a proven -0.05", cost)
	}
}

func TestVerificationRejectsWrongSolutions(t *testing.T) {
	p := newProgram([]float64{1, 1}, 0, []float64{1, 2, 4})
	for _, x := range [][]float64{{0, 1.999}, {math.NaN(), 9}, {inf, 0}} {
		if p.isFeasible(x, []float64{0, 0}) {
			t.Errorf("%v was accepted as feasible", x)
		}
	}
	s := newSimplex(standardize(p))
	s.multipliers[0] += 0.001
	if s.verifyOptimality() {
		t.Error("wrong multipliers were accepted as a certificate")
	}
	s.weights[0] = -1
	if err := s.certifyInfeasibility(0); !errors.Is(err, ErrNumerical) {
		t.Errorf("a false proof of infeasibility gave %v", err)
	}
}

func TestResidualHasExtendedPrecision(t *testing.T) {
	const tiny = 1.0 / (1 << 30)
	if got := computeResidual(1, []float64{1 + tiny}, []float64{1 - tiny}); got != tiny*tiny {
		t.Errorf("got %g, expected %g", got, tiny*tiny)
	}
}
