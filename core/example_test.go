package core_test

import (
	"fmt"
	"log"

	"example.org/tunereg/core"
)

// Learn the strength of L2 from three models that were trained with increasing
// strengths.
func ExampleLearnLinReg() {
	models := []core.Observation{
		{ValidationLoss: 0.50, TrainingLoss: 0.05, Features: []float64{0.40}},
		{ValidationLoss: 0.35, TrainingLoss: 0.15, Features: []float64{0.10}},
		{ValidationLoss: 0.60, TrainingLoss: 0.58, Features: []float64{0.01}},
	}
	bound, err := core.LearnLinReg(models, core.LearnOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("α = %.3f, λ = %.3f, which picks model %d\n", bound.Alpha, bound.Lambda[0], bound.Selected)
	// Output: α = 0.611, λ = 0.639, which picks model 1
}

// This bound holds everywhere, but picks a model that is 0.1 worse than the best.
func ExampleBound_Measure() {
	bound := core.Bound{Alpha: 1, Lambda: []float64{2}}
	for _, tightness := range bound.Measure([]core.Observation{
		{ValidationLoss: 0.4, TrainingLoss: 0.1, Features: []float64{0.3}},
		{ValidationLoss: 0.5, TrainingLoss: 0.3, Features: []float64{0.1}},
	}) {
		fmt.Printf("%+.1f\n", tightness)
	}
	// Output:
	// {+0.3 +0.2 +0.1}
	// {+0.0 +0.0 +0.0}
}

// Ridge regression of one weight, whose estimate from the training data is 1 and
// whose true value is 0.25. The best λ is 3, and TuneReg finds it at step k+2.
func ExampleTuneReg() {
	train := func(lambda []float64) core.Observation {
		weight := 1 / (1 + lambda[0])
		return core.Observation{
			ValidationLoss: (weight-0.25)*(weight-0.25) + 3.0/16, // noise adds the constant
			TrainingLoss:   (weight - 1) * (weight - 1),
			Features:       []float64{weight * weight},
		}
	}

	search := core.TuneReg{Box: true}.Start(core.Space{{Min: 0.1, Max: 100, Log: true}}, 1)
	var history []core.Trial
	for range 3 {
		proposal, err := search.Propose(history)
		if err != nil {
			log.Fatal(err)
		}
		history = append(history, core.Trial{Proposal: proposal, Observation: train(proposal.Lambda)})
	}
	fmt.Printf("λ = %.3f, from the %s\n", history[2].Lambda[0], history[2].Origin)
	// Output: λ = 3.000, from the lp
}
