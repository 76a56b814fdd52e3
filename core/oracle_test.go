package core_test

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"example.org/tunereg/core"
)

// learnExactly is LearnLinReg in rational arithmetic, sharing no code with it. It
// returns the selected model, or -1 if there is none, and the total slack.
func learnExactly(models []core.Observation, opts core.LearnOptions) (selected int, totalSlack float64) {
	order := make([]int, len(models))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Compare(models[i].ValidationLoss, models[j].ValidationLoss)
	})
	for _, s := range order {
		if slack := computeExactSlack(models, s, opts); slack != nil {
			totalSlack, _ = slack.Float64()
			return s, totalSlack
		}
	}
	return -1, 0
}

// An affine holds the coefficients of α and of each λ, and then a constant.
type affine []*big.Rat

func newAffine(alpha float64, lambda []float64, constant float64) affine {
	var a affine
	for _, x := range slices.Concat([]float64{alpha}, lambda, []float64{constant}) {
		a = append(a, new(big.Rat).SetFloat64(x))
	}
	return a
}

// addScaled returns a + factor·b.
func (a affine) addScaled(factor *big.Rat, b affine) affine {
	sum := make(affine, len(a))
	for j := range sum {
		sum[j] = new(big.Rat).Mul(factor, b[j])
		sum[j].Add(sum[j], a[j])
	}
	return sum
}

// scaleToIntegers returns scale·a, where scale is the largest denominator. All
// denominators are powers of two.
func (a affine) scaleToIntegers() (row []*big.Int, scale *big.Int) {
	scale = big.NewInt(1)
	for _, x := range a {
		if x.Denom().Cmp(scale) > 0 {
			scale.Set(x.Denom())
		}
	}
	for _, x := range a {
		entry := new(big.Int).Quo(scale, x.Denom())
		row = append(row, entry.Mul(entry, x.Num()))
	}
	return row, scale
}

func computeExactSlack(models []core.Observation, selected int, opts core.LearnOptions) *big.Rat {
	k, one, minusOne := len(models[0].Features), big.NewRat(1, 1), big.NewRat(-1, 1)
	f := func(o core.Observation) affine { return newAffine(0, o.Features, o.TrainingLoss) }
	total := newAffine(0, make([]float64, k), 0)
	constraints := []affine{newAffine(1, make([]float64, k), -computeMinAlpha(models, opts))}
	for _, o := range models {
		slack := newAffine(-o.ValidationLoss, o.Features, o.TrainingLoss)
		total = total.addScaled(one, slack)
		constraints = append(constraints, slack, f(o).addScaled(minusOne, f(models[selected])))
	}
	for j, r := range resolveBounds(opts, k) {
		for sign, end := range []float64{r.Min, r.Max} {
			if unit := make([]float64, k); !math.IsInf(end, 0) {
				unit[j] = float64(1 - 2*sign)
				constraints = append(constraints, newAffine(0, unit, -unit[j]*end))
			}
		}
	}
	return minimiseExactly(total, constraints)
}

// minimiseExactly minimises an objective that is bounded below, subject to every
// constraint ≥ 0, or returns nil. It is the textbook primal simplex method on a
// dictionary, with Bland's rule, after the least-index criss-cross method has
// found a feasible point.
func minimiseExactly(objective affine, constraints []affine) *big.Rat {
	n := len(objective) - 1
	d := dictionary{denominator: big.NewInt(1), columnNames: slices.Repeat([]int{-1}, n)}
	for i, constraint := range constraints {
		row, _ := constraint.scaleToIntegers()
		d.rows, d.rowNames = append(d.rows, row), append(d.rowNames, i)
	}
	cost, costScale := objective.scaleToIntegers()
	d.rows = append(d.rows, cost)
	// Pivot the free variables into the basis, where their rows constrain
	// nothing.
	for j := range n {
		if i := d.findFirstRow(func(i int) bool { return d.rows[i][j].Sign() != 0 }); i >= 0 {
			d.pivot(i, j)
		}
	}
	for {
		i := d.findFirstRow(func(i int) bool { return d.rows[i][n].Sign() < 0 })
		if i < 0 {
			break
		}
		j := d.findFirstColumn(func(j int) bool { return d.rows[i][j].Sign() > 0 })
		if j < 0 {
			return nil
		}
		d.pivot(i, j)
	}
	for {
		j := d.findFirstColumn(func(j int) bool { return cost[j].Sign() < 0 })
		if j < 0 {
			return new(big.Rat).SetFrac(cost[n], costScale.Mul(costScale, d.denominator))
		}
		d.pivot(d.findBlockingRow(j), j)
	}
}

// A dictionary writes the variables named by rowNames, and last the objective,
// in terms of those named by columnNames. The name -1 marks a free variable.
// The coefficients are rows[i][j]/denominator, with denominator > 0.
type dictionary struct {
	rows                  [][]*big.Int
	denominator           *big.Int
	rowNames, columnNames []int
}

func findByMinName(names []int, matches func(int) bool) int {
	first := -1
	for i, name := range names {
		if name >= 0 && (first < 0 || name < names[first]) && matches(i) {
			first = i
		}
	}
	return first
}

func (d dictionary) findFirstRow(matches func(int) bool) int {
	return findByMinName(d.rowNames, matches)
}

func (d dictionary) findFirstColumn(matches func(int) bool) int {
	return findByMinName(d.columnNames, matches)
}

func (d dictionary) findBlockingRow(j int) int {
	ratios := map[int]*big.Rat{}
	var nearest *big.Rat
	for i, name := range d.rowNames {
		if row := d.rows[i]; name >= 0 && row[j].Sign() < 0 {
			ratios[i] = new(big.Rat).SetFrac(row[len(row)-1], row[j])
			if nearest == nil || ratios[i].Cmp(nearest) > 0 {
				nearest = ratios[i]
			}
		}
	}
	return d.findFirstRow(func(i int) bool { return ratios[i] != nil && ratios[i].Cmp(nearest) == 0 })
}

// pivot exchanges the variables of row i and column j, in place. The division by
// the previous denominator is exact (Edmonds 1967), so it needs no GCD.
func (d dictionary) pivot(i, j int) {
	pivotRow, pivot := d.rows[i], new(big.Int).Set(d.rows[i][j])
	var left, right big.Int
	for r, row := range d.rows {
		for c, entry := range row {
			if r != i && c != j {
				left.Sub(left.Mul(entry, pivot), right.Mul(row[j], pivotRow[c]))
				entry.Quo(&left, d.denominator)
			}
		}
	}
	for _, entry := range pivotRow {
		entry.Neg(entry)
	}
	pivotRow[j].Set(d.denominator)
	d.denominator.Abs(pivot)
	if pivot.Sign() < 0 {
		for _, entry := range slices.Concat(d.rows...) {
			entry.Neg(entry)
		}
	}
	d.rowNames[i], d.columnNames[j] = d.columnNames[j], d.rowNames[i]
}
