package main

import (
	"errors"

	"github.com/spf13/cobra"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/experiments"
	"example.org/tunereg/experiments/softmax"
)

func learn() (float64, float64, []float64, int, bool) {
	model := core.Observation{
		ValidationLoss: 0.35,            // V
		TrainingLoss:   0.15,            // L̂, without any penalty
		Features:       []float64{0.10}, // q: for each regularizer, the term that its λ multiplies
	}
	models := []core.Observation{model}
	bound, err := core.LearnLinReg(models, core.LearnOptions{})
	return bound.Measure(models)[0].AdjustedSlack, bound.Alpha, bound.Lambda, bound.Selected, errors.Is(err, core.ErrInfeasible)
}

func tune(seed uint64, budget int, train func([]float64) core.Observation) error {
	space := core.Space{{Min: 0.1, Max: 100, Log: true}}
	search := core.TuneReg{Box: true}.Start(space, seed)

	var history []core.Trial
	for range budget {
		proposal, err := search.Propose(history)
		if err != nil {
			return err
		}
		history = append(history, core.Trial{Proposal: proposal, Observation: train(proposal.Lambda)})
	}
	return nil
}

// extend uses the names that the docs give in their text and tables.
func extend(data softmax.Data) (core.LearnOptions, error) {
	app := experiments.App()
	app.Tuners = append(app.Tuners, core.TuneReg{}, core.TuneReg{Box: true}, plus.Tuner{},
		baselines.Random{}, baselines.GPEIMCMC{}, baselines.GPEIMCMC{Coarse: true}, baselines.GPLogEI{})
	app.Commands = append(app.Commands, func(cli.App) *cobra.Command { return &cobra.Command{Use: "mine"} })
	app.Experiments = append(app.Experiments, core.Experiment{
		Name: "mine",
		Open: func(options core.Options) (core.Problem, error) { return softmax.Open(data, options) },
	})
	return core.LearnOptions{Bounds: []core.Range{{Min: -1, Max: 1}}, NoAlphaFloor: true}, softmax.Check("huber")
}
