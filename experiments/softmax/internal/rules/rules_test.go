package rules

import (
	"math"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/onlinerule"
)

func TestLPMatchesLearnLinRegUnlessUnderfitting(t *testing.T) {
	checkpoints := []core.Observation{
		{ValidationLoss: 0.60, TrainingLoss: 0.58, Features: []float64{0.01}},
		{ValidationLoss: 0.35, TrainingLoss: 0.15, Features: []float64{0.10}},
		{ValidationLoss: 0.50, TrainingLoss: 0.05, Features: []float64{0.40}},
	}
	bound, err := core.LearnLinReg(checkpoints, core.LearnOptions{})
	if err != nil {
		t.Fatal(err)
	}
	rule := New(onlinerule.LP, 0)
	var lambda float64
	for _, checkpoint := range append(checkpoints, core.Diverged(1)) {
		if lambda, err = rule(checkpoint); err != nil {
			t.Fatal(err)
		}
	}
	if expected := lpScale * bound.Lambda[0]; lambda != expected {
		t.Errorf("λ = %g, expected %g", lambda, expected)
	}
	backedOff, err := rule(checkpoints[0])
	if err != nil || math.Abs(backedOff-lpBackOff*lambda) > 1e-12 {
		t.Errorf("λ = %g after %g and an underfit model: %v", backedOff, lambda, err)
	}
}

// A probe invalidates trials only for the branches of a rule that it covers.
func TestProbeCoversIncreaseAndBackOff(t *testing.T) {
	for _, name := range []string{onlinerule.Gap, onlinerule.LP} {
		lambdas, err := Probe(name)
		if err != nil {
			t.Fatal(err)
		}
		var factors []float64
		for i := 1; i < len(lambdas); i++ {
			factors = append(factors, lambdas[i]/lambdas[i-1])
		}
		rises := slices.ContainsFunc(factors, func(factor float64) bool { return factor > 1 })
		backsOff := slices.ContainsFunc(factors, func(factor float64) bool { return math.Abs(factor-0.8) < 1e-9 })
		if !rises || !backsOff {
			t.Errorf("%s: λ sequence %.3g lacks an increase or a back-off", name, lambdas)
		}
	}
}
