package learn

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/printable"
)

// relativeTolerance is the relative size below which a difference is rounding.
const relativeTolerance = 1e-6

// computeAdvice fills in Advice and Next. The next run is at the learned λ, as in
// TuneReg, unless the rows show that it would add no information.
func (r *Result) computeAdvice(bounds []core.Range) {
	r.Next = slices.Clone(r.Lambda)
	var free []int
	for j, bound := range bounds {
		if bound.Min < bound.Max {
			free = append(free, j)
		}
	}
	if r.Alpha == 0 {
		r.addAdvicef("α is 0, so the bound says nothing about the validation loss. Leave out --no-alpha-floor.")
	}
	unknownCount := len(free) + 1 // Theorem 1
	runCount := r.countDistinctRuns(unknownCount + 1)
	if runCount < unknownCount {
		r.addAdvicef("Too few runs: α and λ are %d unknowns, which take %d different runs, and the table has %d. Add %d or more, at λs far apart.",
			unknownCount, unknownCount, runCount, unknownCount-runCount)
		r.raiseZeroLambdas(free...)
	} else {
		r.checkVariation(free)
	}
	best := r.findBestModel()
	switch {
	case r.Models[best].ValidationLoss < r.Models[r.Selected].ValidationLoss:
		r.addAdvicef("Row %d has the least validation loss, but no bound with an allowed λ selects it. Noise can do that, and so can a feature that is not the term its λ multiplies.", r.Rows[best])
	case runCount == unknownCount && len(free) > 0:
		r.addAdvicef("Just enough runs: %d fix α and λ, but leave none to check them. Add the next run and learn again.",
			runCount)
	case runCount > unknownCount && len(free) > 0 && !r.isBoundExact():
		r.checkBracketing(free)
	}
	for j, bound := range bounds {
		r.Next[j] = min(max(r.Next[j], bound.Min), bound.Max)
		if bound.Min < bound.Max && r.Lambda[j] != 0 && (isClose(r.Lambda[j], bound.Min) || isClose(r.Lambda[j], bound.Max)) {
			r.addAdvicef("The λ of %s is at an end of its bounds, and may be better beyond it.", r.Features[j])
		}
	}
}

func (r *Result) addAdvicef(format string, args ...any) {
	r.Advice = append(r.Advice, printable.Escape(fmt.Sprintf(format, args...)))
}

func isClose(x, y float64) bool { return math.Abs(x-y) <= relativeTolerance*math.Abs(x) }

// countDistinctRuns counts the different models, up to limit.
func (r *Result) countDistinctRuns(limit int) int {
	var seen []core.Observation
	for _, model := range r.Models {
		isSame := func(o core.Observation) bool {
			return o.TrainingLoss == model.TrainingLoss && slices.Equal(o.Features, model.Features)
		}
		if len(seen) < limit && !slices.ContainsFunc(seen, isSame) {
			seen = append(seen, model)
		}
	}
	return len(seen)
}

// findBestModel returns the index of the minimum validation loss.
func (r *Result) findBestModel() int {
	return floats.MinIdx(r.collectValues(getValidationLoss))
}

// isBoundExact reports whether the bound passes through every run, as it does for a
// perfect regularizer. Then λ is correct for any set of runs.
func (r *Result) isBoundExact() bool {
	return r.TotalSlack <= relativeTolerance*r.Alpha*floats.Norm(r.collectValues(getValidationLoss), 1)
}

// checkVariation finds, by Gram–Schmidt, the features that are constant or
// linearly dependent on the others.
func (r *Result) checkVariation(free []int) {
	var basis [][]float64
	for _, j := range free {
		q := r.collectValues(newFeatureGetter(j))
		norm := floats.Norm(q, 2)
		floats.AddConst(-stat.Mean(q, nil), q)
		centeredNorm := floats.Norm(q, 2)
		for _, direction := range basis {
			floats.AddScaled(q, -floats.Dot(q, direction), direction)
		}
		switch residualNorm := floats.Norm(q, 2); {
		case centeredNorm <= relativeTolerance*norm:
			r.addAdvicef("The feature %s is the same in every run, so the runs say nothing about its λ. Add a run that changes it.", r.Features[j])
			r.raiseZeroLambdas(j)
		case residualNorm <= relativeTolerance*norm:
			r.addAdvicef("The feature %s follows from the others, so their λs cannot be told apart. Add a run that changes its λ alone.", r.Features[j])
			r.raiseZeroLambdas(j)
		default:
			floats.Scale(1/residualNorm, q)
			basis = append(basis, q)
		}
	}
}

// raiseZeroLambdas replaces a zero in Next by a λ that is large enough to matter: the
// penalties of all features would sum to half the validation loss.
func (r *Result) raiseZeroLambdas(features ...int) {
	targetPenalty := floats.Norm(r.collectValues(getValidationLoss), 1) / float64(2*len(r.Features))
	for _, j := range features {
		if lambda := targetPenalty / floats.Norm(r.collectValues(newFeatureGetter(j)), 1); r.Next[j] == 0 && lambda < math.Inf(1) {
			r.Next[j] = lambda
		}
	}
}

// checkBracketing looks for runs on both sides of the selected one. Regularization
// raises the training loss, so that orders the runs whatever their features.
func (r *Result) checkBracketing(free []int) {
	losses := r.collectValues(getTrainingLoss)
	weakest, strongest := losses[r.Selected] == slices.Min(losses), losses[r.Selected] == slices.Max(losses)
	if weakest == strongest {
		return
	}
	if floats.Norm(r.Next, 1) == 0 {
		r.raiseZeroLambdas(free...) // to have a direction to move in
	}
	// The table does not hold the selected run's λ. On a grid of powers of ten it
	// is about 3 times further out than low or high, so the step factor must exceed
	// that. Several λs all change at once, so their factor is smaller.
	stepFactor := 10.0
	if len(free) > 1 {
		stepFactor = 3
	}
	low, high := r.findSelectionInterval(r.Next)
	const oneSided = "One-sided runs: the best, in row %d, is also the %s regularized, so a still %s λ may do better. Add the next run and learn again."
	if strongest {
		r.addAdvicef(oneSided, r.Rows[r.Selected], "most", "larger")
		floats.Scale(max(1, min(low, 1)*stepFactor), r.Next)
	} else {
		r.addAdvicef(oneSided, r.Rows[r.Selected], "least", "smaller")
		floats.Scale(min(1, high/stepFactor), r.Next)
	}
}

// findSelectionInterval returns the range of t ≥ 0 in which the selected run minimises L̂ + t·λ·q.
func (r *Result) findSelectionInterval(lambda []float64) (low, high float64) {
	selected := r.Models[r.Selected]
	high = math.Inf(1)
	for _, model := range r.Models {
		penalty := floats.Dot(lambda, model.Features) - floats.Dot(lambda, selected.Features)
		crossover := (selected.TrainingLoss - model.TrainingLoss) / penalty
		if penalty > 0 {
			low = max(low, crossover)
		} else if penalty < 0 {
			high = min(high, crossover)
		}
	}
	return low, high
}
