package online_test

import (
	"fmt"
	"log"

	"example.org/tunereg/core"
	"example.org/tunereg/core/online"
)

// A regression with 60 weights overfits its 100 examples, unless it has an L2 penalty.
func ExampleTuner() {
	model := newRegression(noisy)

	var tuner online.Tuner
	lambda := []float64{0}
	for range epochs {
		model.trainEpoch(lambda[0]) // minimises L̂ + λ·‖w‖²

		var err error
		lambda, err = tuner.Next(core.Observation{
			ValidationLoss: model.loss(model.validation),
			TrainingLoss:   model.loss(model.training),
			Features:       []float64{model.squaredNorm()},
		})
		if err != nil {
			log.Fatal(err)
		}
	}

	fmt.Printf("tuned: %.2f\n", model.loss(model.validation))
	fmt.Printf("no penalty: %.2f\n", trainWithFixedLambda(noisy, 0))
	// Output:
	// tuned: 0.54
	// no penalty: 0.72
}
