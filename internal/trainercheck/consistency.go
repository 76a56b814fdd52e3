package trainercheck

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
)

const (
	// MinResults is the minimum number of results for the checks on a trainer.
	MinResults = 6
	// MaxResults bounds the check of the features, which is quadratic in the trials.
	MaxResults = 64
	// unconvergedExcess exceeds that of correct networks and boosted trees, whose trainings stop
	// before their minima. That of a solver that converges is below convergedExcess.
	unconvergedExcess, convergedExcess = 0.25, 0.01
	// A correction explains an excess if it leaves at most this fraction of it.
	maxResidualFraction = 0.05
	// trialsPerFactor are required to attribute less than unconvergedExcess to a factor.
	// With fewer, false positives are common.
	trialsPerFactor = 5
)

// An objective holds one trial's terms of L̂ + λ·q.
type objective struct {
	lambda, features []float64
	loss             float64
	// blackBox encodes the other parameters. A trial does not minimise over those: with
	// another depth or learning rate, a model may well have a lower objective.
	blackBox string
}

// computeExcess is how far the worst trial is from minimising L̂ + λ·q, at its own λ,
// among those with its black-box values. It is 0 if the features are right and training converges.
func computeExcess(trials []objective) float64 {
	maxExcess := 0.0
	for _, t := range trials {
		ownValue := t.loss + floats.Dot(t.lambda, t.features)
		for _, other := range trials {
			if other.blackBox != t.blackBox {
				continue
			}
			if otherValue := other.loss + floats.Dot(t.lambda, other.features); otherValue < ownValue {
				maxExcess = max(maxExcess, (ownValue-otherValue)/math.Abs(otherValue))
			}
		}
	}
	return maxExcess
}

// diagnoseFeatures describes the likely error in the features, or returns "".
func diagnoseFeatures(params []core.Regularizer, succeeded core.History, featured []int) string {
	succeeded = succeeded[:min(len(succeeded), MaxResults)]
	var trials []objective
	groupSizes := map[string]int{}
	for i, trial := range succeeded.Project(featured) {
		others := slices.Clone(succeeded[i].Lambda)
		for _, j := range featured {
			others[j] = 0
		}
		o := objective{lambda: trial.Lambda, features: trial.Features, loss: trial.TrainingLoss, blackBox: fmt.Sprint(others)}
		trials = append(trials, o)
		groupSizes[o.blackBox]++
	}
	excess := computeExcess(trials)
	if len(featured) == 0 || excess < convergedExcess {
		return ""
	}
	const prefix = "The trials do not minimise training_loss + λ·features at their own λ, which misleads the tuner: "
	if computeExcess(subtractPenalty(trials)) < maxResidualFraction*excess {
		// A correction without a free parameter takes precedence.
		return prefix + "training_loss seems to include the penalty: leave it out."
	}
	maxGroupSize := slices.Max(slices.Collect(maps.Values(groupSizes)))
	if excess < unconvergedExcess && maxGroupSize <= trialsPerFactor*len(featured) {
		return ""
	}

	cause, residual := "", maxResidualFraction*excess
	for i, j := range featured {
		if factor, e := findBestFactor(trials, i); e < residual {
			cause, residual = describeScaleError("the feature "+params[j].Name, factor), e
		}
	}
	if factor, e := findBestFactor(trials, -1); e < residual {
		cause = describeScaleError("every feature", factor)
	}
	switch {
	case cause != "":
		return prefix + cause + "."
	case excess >= unconvergedExcess:
		return prefix + "check that each feature is exactly the term that its λ multiplies, " +
			"that training_loss leaves the penalty out, and that training converges."
	}
	return ""
}

func describeScaleError(subject string, factor float64) string {
	if factor < 1 {
		return fmt.Sprintf("%s seems about %.2g times too large (a missing ½ or 1/n?)", subject, 1/factor)
	}
	return fmt.Sprintf("%s seems about %.2g times too small (an extra ½ or 1/n?)", subject, factor)
}

// subtractPenalty subtracts λ·q from each loss, unless that would make one negative.
func subtractPenalty(trials []objective) []objective {
	corrected := slices.Clone(trials)
	for i, t := range corrected {
		if corrected[i].loss -= floats.Dot(t.lambda, t.features); corrected[i].loss < 0 {
			return trials
		}
	}
	return corrected
}

// findBestFactor finds the factor on one feature, or on all if feature is −1, that
// minimises the excess. Among ties it returns the median.
func findBestFactor(trials []objective, feature int) (factor, minExcess float64) {
	const octaves, steps = 24, 4
	var best []float64
	minExcess = math.Inf(1)
	for power := -octaves * steps; power <= octaves*steps; power++ {
		factor := math.Exp2(float64(power) / steps)
		scaled := slices.Clone(trials)
		for i, t := range trials {
			scaled[i].features = slices.Clone(t.features)
			for j := range t.features {
				if j == feature || feature < 0 {
					scaled[i].features[j] *= factor
				}
			}
		}
		if e := computeExcess(scaled); e < minExcess {
			best, minExcess = []float64{factor}, e
		} else if e == minExcess {
			best = append(best, factor)
		}
	}
	return best[len(best)/2], minExcess
}
