package plus

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
)

const (
	// totalKnee, in units, is the total strength below which the loss is nearly
	// constant.
	totalKnee = 0.2
	// maxLogImbalance caps |log(total strength)| in the prior mean, so that data
	// can outweigh the prior.
	maxLogImbalance = 2
	// maxUnitRatio is the maximum factor between the best trial's total strength
	// and one unit. Beyond it the units are rescaled, as the features are assumed
	// to be wrong.
	maxUnitRatio = 20
)

// An embedding maps each λ to coordinates whose length scales are about 1 on
// every problem, so that a surrogate need not estimate them from few trials.
type embedding struct {
	Design
	space core.Space
	units units
	// shifts are added to the strengths, whose sums are then searched on log scales.
	shifts []float64
	// region is the search space of λ + shifts.
	region core.Space
}

func newEmbedding(design Design, space core.Space, history core.History, measured units) embedding {
	a := embedding{
		Design: design,
		space:  space,
		units:  slices.Clone(measured),
		shifts: make([]float64, len(space)),
		region: slices.Clone(space),
	}
	best := history[history.Best()].Lambda
	if total := measured.sumStrengths(best); total > 0 && len(history.Finite()) >= a.LearnFrom {
		floats.Scale(total/min(max(total, 1.0/maxUnitRatio), maxUnitRatio), a.units)
	}
	for j, r := range space {
		if a.units[j] > 0 {
			a.shifts[j] = a.Knee*a.units[j] - min(r.Min, 0)
			reachInUnits := r.Min + a.Reach*max(a.units[j], measured[j])
			top := min(r.Max, max(reachInUnits, a.Reach*best[j]))
			a.region[j] = core.Range{Min: r.Min + a.shifts[j], Max: top + a.shifts[j], Log: true}
		}
	}
	return a
}

// decodePoint maps a point of the unit cube into the region.
func (a embedding) decodePoint(point []float64) []float64 {
	lambda := a.region.At(point)
	for j, r := range a.space {
		lambda[j] = r.Clamp(lambda[j] - a.shifts[j])
		if point[j] == 0 {
			lambda[j] = r.Min // exactly, as a regularizer at 0 costs nothing to train
		}
	}
	return lambda
}

// encodeLambda is the inverse of lambdaAt.
func (a embedding) encodeLambda(lambda []float64) []float64 {
	point := make([]float64, len(lambda))
	for j, r := range a.region {
		point[j] = r.Unit(lambda[j] + a.shifts[j])
	}
	return point
}

// embed returns the coordinates of a λ and its prior mean: the expected excess
// over the best loss, in standard deviations of the loss.
func (a embedding) embed(lambda []float64) (coordinates []float64, prior float64) {
	coordinates = make([]float64, 0, len(lambda)+1)
	for j, r := range a.space {
		switch {
		case a.units[j] > 0:
			inUnits := (lambda[j] + a.shifts[j]) / a.units[j]
			coordinates = append(coordinates, math.Log(inUnits)/a.StrengthLength)
		case r.Categorical():
			oneHot := make([]float64, int(r.Max)+1)
			oneHot[int(lambda[j])] = a.CategoryDistance / math.Sqrt2
			coordinates = append(coordinates, oneHot...)
		default:
			fromCentre := r.Unit(lambda[j]) - 0.5
			coordinates = append(coordinates, fromCentre/a.NumberLength)
			prior += a.Centre * fromCentre * fromCentre
		}
	}
	if a.units.countStrengths() > 0 {
		balance := math.Log((a.units.sumStrengths(lambda) + totalKnee) / (1 + totalKnee))
		coordinates = append(coordinates, balance/a.TotalLength)
		prior += a.Balance * min(balance*balance, maxLogImbalance*maxLogImbalance)
	}
	return coordinates, prior
}

const (
	// minGapFraction is the lower limit of the gap, as a fraction of the
	// validation loss. An easy validation set can make the measured gap negative.
	minGapFraction = 0.1
	// minFeatureFraction is the lower limit of a feature, as a fraction of its
	// maximum. A model whose weights are all 0 has features of 0.
	minFeatureFraction = 1e-4
)

// units holds, for each strength by its index in λ, the value at which its penalty alone
// would equal the gap between validation and training loss. Other parameters have 0.
type units []float64

// estimateUnits estimates the units from the best trial that has features.
func estimateUnits(space core.Space, history core.History, largestWeight float64) units {
	u := make(units, len(space))
	strengthIndices := findStrengthIndices(space, history)
	measured := history.Project(strengthIndices).Finite()
	if len(measured) == 0 {
		return u
	}
	best := measured[measured.Best()]
	gap := max(best.ValidationLoss-best.TrainingLoss, minGapFraction*math.Abs(best.ValidationLoss))

	for i, j := range strengthIndices {
		largest := 0.0
		for _, trial := range measured {
			largest = max(largest, math.Abs(trial.Features[i]))
		}
		atBest := max(math.Abs(best.Features[i]), minFeatureFraction*largest)
		feature := math.Pow(atBest, 1-largestWeight) * math.Pow(largest, largestWeight)
		if unit := gap / feature; unit > 0 && !math.IsInf(unit, 1) {
			u[j] = max(min(unit, space[j].Max-space[j].Min), space[j].Min)
		}
	}
	return u
}

// countStrengths returns the number of strengths that have a unit.
func (u units) countStrengths() int {
	return floats.Count(func(unit float64) bool { return unit > 0 }, u)
}

// sampleMix returns lambda with its strengths replaced by fractions of their
// units that sum to 1. The fractions are only nearly equal, or LearnLinReg
// could not distinguish similar regularizers.
func (u units) sampleMix(space core.Space, lambda []float64, random *rand.Rand) []float64 {
	weights := make([]float64, len(u))
	for j, unit := range u {
		if unit > 0 {
			weights[j] = 1 + random.Float64()
		}
	}
	mix := slices.Clone(lambda)
	for j, weight := range weights {
		if weight > 0 {
			mix[j] = space[j].Clamp(u[j] * weight / floats.Sum(weights))
		}
	}
	return mix
}

// sumStrengths returns the sum of the strengths of a λ, each in its unit.
func (u units) sumStrengths(lambda []float64) float64 {
	sum := 0.0
	for j, unit := range u {
		if unit > 0 {
			sum += math.Abs(lambda[j]) / unit
		}
	}
	return sum
}
