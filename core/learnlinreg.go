package core

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.org/tunereg/internal/lp"
)

// ErrInfeasible means that no λ within the bounds gives an upper bound on the
// validation loss.
var ErrInfeasible = errors.New("no λ within the bounds gives an upper bound on the validation loss")

// LearnOptions adjusts LearnLinReg. The zero value gives the author's choices.
type LearnOptions struct {
	// Bounds holds a range for each λ, whose ends may be negative or infinite.
	// If it is nil, every λ ≥ 0.
	Bounds []Range
	// NoAlphaFloor lets α go down to 0. By default α ≥ 0.01·Σ|L̂|/Σ|V|, as
	// otherwise the empty bound α = λ = 0 can win.
	NoAlphaFloor bool
}

// LearnLinReg learns the linear regularizer that would have selected the best of
// the models (§3 of the paper). With f = L̂ + λ·q, it takes each model s in order
// of validation loss V, the earlier first among equals, and returns the solution
// of the first of these linear programs that has one:
//
//	minimise    Σᵢ fᵢ − α·Vᵢ    over α and λ
//	subject to  fᵢ ≥ α·Vᵢ  and  fᵢ ≥ fₛ  for every model i.
//
// Models that are not Finite are ignored. The error is ErrInfeasible if no
// program has a solution. A numerical failure is a different error, since skipping
// to the next model would silently return a worse λ.
func LearnLinReg(models []Observation, opts LearnOptions) (Bound, error) {
	order := sortFiniteByValidationLoss(models)
	if len(order) == 0 {
		return Bound{}, errors.New("no model has finite losses and features to learn from")
	}
	builder, err := newProgramBuilder(models, order, opts)
	if err != nil {
		return Bound{}, err
	}
	// The few models that made earlier candidates infeasible do so for most later
	// ones too. Solving with those first avoids a pass over all models for every
	// candidate.
	var conflictingModels []int
	for _, candidate := range order {
		if len(conflictingModels) > 0 {
			_, err := builder.buildProgram(candidate, append(conflictingModels, candidate)).Solve()
			if _, infeasible := errors.AsType[*lp.InfeasibleError](err); infeasible {
				continue
			}
		}
		x, err := builder.buildProgram(candidate, order).Solve()
		if err == nil {
			return newBound(x, candidate, models), nil
		}
		conflict, infeasible := errors.AsType[*lp.InfeasibleError](err)
		if !infeasible {
			return Bound{}, fmt.Errorf("learning from %d models: %w", len(order), err)
		}
		for _, row := range conflict.Rows {
			if model := order[row/rowsPerModel]; !slices.Contains(conflictingModels, model) {
				conflictingModels = append(conflictingModels, model)
			}
		}
	}
	return Bound{}, ErrInfeasible
}

func sortFiniteByValidationLoss(models []Observation) []int {
	order := make([]int, 0, len(models))
	for i, model := range models {
		if model.Finite() {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(models[i].ValidationLoss, models[j].ValidationLoss), i-j)
	})
	return order
}

func newBound(x []float64, selected int, models []Observation) Bound {
	bound := Bound{Alpha: x[0], Lambda: x[1:], Selected: selected}
	for _, model := range models {
		if model.Finite() {
			bound.TotalSlack += math.Max(0, bound.Objective(model)-bound.Alpha*model.ValidationLoss)
		}
	}
	return bound
}

const (
	// alphaFloor is the minimum α, as a fraction of Σ|L̂|/Σ|V|.
	alphaFloor = 0.01
	// roundingError is the relative difference up to which two measurements are
	// treated as equal.
	roundingError = 1e-15
	// rowsPerModel counts the constraints fᵢ ≥ α·Vᵢ and fᵢ ≥ fₛ.
	rowsPerModel = 2
)

// programBuilder builds LearnLinReg's linear programs, in x = (α, λ).
type programBuilder struct {
	models  []Observation
	program lp.Program
}

// newProgramBuilder validates opts against the models at the indices in used.
func newProgramBuilder(models []Observation, used []int, opts LearnOptions) (*programBuilder, error) {
	k := len(models[used[0]].Features)
	var training, validation float64
	for _, i := range used {
		if len(models[i].Features) != k {
			return nil, fmt.Errorf("model %d has %d features, but model %d has %d", i, len(models[i].Features), used[0], k)
		}
		training += math.Abs(models[i].TrainingLoss)
		validation += math.Abs(models[i].ValidationLoss)
	}
	if opts.Bounds != nil && len(opts.Bounds) != k {
		return nil, fmt.Errorf("there are %d bounds for %d features", len(opts.Bounds), k)
	}

	lower, upper := make([]float64, k+1), make([]float64, k+1)
	for j := range upper {
		upper[j] = math.Inf(1)
	}
	for j, r := range opts.Bounds {
		if !(r.Min <= r.Max) || math.IsInf(r.Min, 1) || math.IsInf(r.Max, -1) {
			return nil, fmt.Errorf("the bounds [%g, %g] of feature %d leave no value for λ", r.Min, r.Max, j)
		}
		lower[j+1], upper[j+1] = r.Min, r.Max
	}
	switch {
	case opts.NoAlphaFloor:
	case training == 0 || validation == 0:
		lower[0] = alphaFloor
	default:
		lower[0] = alphaFloor * training / validation
	}
	size := rowsPerModel * (len(used) + 1)
	return &programBuilder{models, lp.Program{
		Cost: make([]float64, k+1), Lower: lower, Upper: upper, Sizes: estimateScales(models, used),
		A: make([]float64, 0, size*(k+1)), B: make([]float64, 0, size),
	}}, nil
}

// estimateScales returns the approximate geometric mean of V and of each
// feature. Unlike the maximum, it is robust to an outlier.
func estimateScales(models []Observation, used []int) []float64 {
	sizes := make([]float64, 1+len(models[used[0]].Features))
	for j := range sizes {
		sum, count := 0, 0
		for _, i := range used {
			value := models[i].ValidationLoss
			if j > 0 {
				value = models[i].Features[j-1]
			}
			if value != 0 {
				sum += math.Ilogb(value)
				count++
			}
		}
		sizes[j] = math.Ldexp(1, sum/max(count, 1))
	}
	return sizes
}

// buildProgram returns the program that bounds the listed models and makes the
// selected one minimise f. It is valid until the next call.
func (b *programBuilder) buildProgram(selected int, listed []int) lp.Program {
	p, best := b.program, &b.models[selected]
	clear(p.Cost)
	for _, i := range listed {
		model := &b.models[i]

		// λ·q − α·V ≥ −L̂. The sum of these rows is the constraint total slack ≥ 0.
		p.A = append(append(p.A, -model.ValidationLoss), model.Features...)
		p.B = append(p.B, -model.TrainingLoss)
		for j, a := range p.A[len(p.A)-len(p.Cost):] {
			p.Cost[j] += a
		}
		p.CostLowerBound -= model.TrainingLoss

		// λ·(q − qₛ) ≥ L̂ₛ − L̂.
		p.A = append(p.A, 0)
		for j, q := range model.Features {
			p.A = append(p.A, subtractWithTolerance(q, best.Features[j]))
		}
		p.B = append(p.B, subtractWithTolerance(best.TrainingLoss, model.TrainingLoss))
	}
	return p
}

// subtractWithTolerance returns a − b, or 0 if that is within roundingError. A
// large enough λ could otherwise turn a rounding error into the selection of
// any model.
func subtractWithTolerance(a, b float64) float64 {
	if math.Abs(a-b) <= roundingError*math.Abs(a) {
		return 0
	}
	return a - b
}
