package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
)

// excessOffset is added to a run's relative excess over the task's best loss, so that negligible
// differences do not dominate its logarithm.
const excessOffset = 0.003

// An effect is the relative change in the excess, with its 95% interval over tables.
type effect struct{ mean, low, high float64 }

// measureEffects returns the effect of each change. The tasks on one table count as one.
func measureEffects(variants []variant, runs []study.Run, budget int) ([]effect, error) {
	losses := map[string]map[string]float64{} // by task and tuner
	for _, run := range runs {
		if losses[run.Setup.Problem] == nil {
			losses[run.Setup.Problem] = map[string]float64{}
		}
		losses[run.Setup.Problem][run.Tuner] = core.History(run.Trials[:min(budget, len(run.Trials))]).BestLoss()
	}

	byTable := map[string][][]float64{}
	for _, task := range slices.Sorted(maps.Keys(losses)) {
		if _, wasRun := losses[task][variants[0].tuner.Name()]; !wasRun {
			continue // stored by another screening
		}
		coefficients, err := fitCoefficients(variants, losses[task])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", task, err)
		}
		_, table := study.SplitTaskName(task)
		byTable[table] = append(byTable[table], coefficients)
	}
	if len(byTable) < 2 {
		return nil, errors.New("a confidence interval requires development tasks on two tables or more")
	}

	effects := make([]effect, len(variants[0].indicators))
	for j := range effects {
		var means []float64
		for _, table := range slices.Sorted(maps.Keys(byTable)) {
			sum := 0.0
			for _, coefficients := range byTable[table] {
				sum += coefficients[j]
			}
			means = append(means, sum/float64(len(byTable[table])))
		}
		effects[j] = estimateEffect(means)
	}
	return effects, nil
}

// fitCoefficients fits the logarithm of the variants' excess on one task to the changes that they have.
func fitCoefficients(variants []variant, losses map[string]float64) (coefficients []float64, err error) {
	best := math.Inf(1)
	for _, v := range variants {
		best = min(best, losses[v.tuner.Name()])
	}
	inputs := mat.NewDense(len(variants), 1+len(variants[0].indicators), nil)
	outputs := mat.NewVecDense(len(variants), nil)
	for i, v := range variants {
		inputs.SetRow(i, append([]float64{1}, v.indicators...))
		outputs.SetVec(i, math.Log(losses[v.tuner.Name()]/best-1+excessOffset))
	}
	var fit mat.VecDense
	if err := fit.SolveVec(inputs, outputs); err != nil {
		return nil, fmt.Errorf("too few variants to separate the effects of the changes: %w", err)
	}
	return fit.RawVector().Data[1:], nil
}

func estimateEffect(logRatios []float64) effect {
	count := float64(len(logRatios))
	mean, deviation := stat.MeanStdDev(logRatios, nil)
	margin := stat.StdErr(deviation, count) * distuv.StudentsT{Sigma: 1, Nu: count - 1}.Quantile(0.975)
	return effect{mean: math.Expm1(mean), low: math.Expm1(mean - margin), high: math.Expm1(mean + margin)}
}
