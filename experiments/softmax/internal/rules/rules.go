// Package rules implements the rules that set λ within one training: core/online and its baselines.
package rules

import (
	"errors"
	"math"

	"example.org/tunereg/core"
	"example.org/tunereg/core/online"
	"example.org/tunereg/internal/onlinerule"
)

// A Rule takes an observation with one feature, and returns the next λ.
type Rule func(model core.Observation) (float64, error)

// New returns the named rule for one training with the initial value lambda.
func New(name string, lambda float64) Rule {
	switch name {
	case onlinerule.Gap:
		return newGapRule(lambda)
	case onlinerule.LP:
		return (&checkpointLP{lambda: lambda}).updateLambda
	default:
		return func(core.Observation) (float64, error) { return lambda, nil }
	}
}

func newGapRule(start float64) Rule {
	tuner := online.Tuner{Lambda: []float64{start}}
	return func(model core.Observation) (float64, error) {
		lambda, err := tuner.Next(model)
		if err != nil {
			return 0, err
		}
		return lambda[0], nil
	}
}

// Probe returns a rule's λ values on two synthetic trainings, so that a change of the rule
// invalidates its trials. On a real training, rounding could change the comparison of two losses.
func Probe(name string) ([]float64, error) {
	const epochs = 25
	var lambdas []float64
	for _, training := range []func(epoch float64) core.Observation{simulateOscillation, simulateOverfitting} {
		rule := New(name, 1)
		for epoch := range epochs {
			lambda, err := rule(training(float64(epoch)))
			if err != nil {
				return nil, err
			}
			lambdas = append(lambdas, lambda)
		}
	}
	return lambdas, nil
}

// simulateOscillation simulates a model that alternately underfits and overfits.
func simulateOscillation(epoch float64) core.Observation {
	fit := 2.5 - 1.8*math.Cos(0.7*epoch)
	return core.Observation{
		ValidationLoss: 1/fit + 0.1*fit + 0.3,
		TrainingLoss:   1 / fit,
		Features:       []float64{fit * fit},
	}
}

// simulateOverfitting simulates a model that increasingly overfits, while its validation loss never rises.
func simulateOverfitting(epoch float64) core.Observation {
	training := math.Pow(0.8, epoch)
	return core.Observation{
		ValidationLoss: 1 + training*training,
		TrainingLoss:   training,
		Features:       []float64{1 + epoch},
	}
}

// These were tuned on the same development data as core/online's constants.
const (
	// lpScale compensates for LearnLinReg underestimating λ on the checkpoints of one training.
	lpScale = 2
	// lpBackOff is the maximum ratio of the next λ to the current one while the model underfits.
	lpBackOff = 0.8
)

// A checkpointLP is the online TuneReg that the paper's §7 proposes: its λ is
// LearnLinReg's on all the checkpoints so far.
type checkpointLP struct {
	lambda      float64
	checkpoints []core.Observation
	// best is the checkpoint with the minimum validation loss.
	best core.Observation
}

func (r *checkpointLP) updateLambda(model core.Observation) (float64, error) {
	if !model.Finite() {
		return r.lambda, nil
	}
	r.checkpoints = append(r.checkpoints, model)
	if len(r.checkpoints) == 1 {
		r.best = model
		return r.lambda, nil
	}

	lambda := r.lambda
	bound, err := core.LearnLinReg(r.checkpoints, core.LearnOptions{})
	if err == nil {
		lambda = lpScale * bound.Lambda[0]
	} else if !errors.Is(err, core.ErrInfeasible) {
		return 0, err
	}

	if model.ValidationLoss < r.best.ValidationLoss {
		r.best = model
	} else if model.TrainingLoss > r.best.TrainingLoss {
		lambda = min(lambda, lpBackOff*r.lambda)
	}
	r.lambda = lambda
	return lambda, nil
}
