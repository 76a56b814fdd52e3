package learn

import (
	"example.org/tunereg/core"
)

// A Result is the bound learned from some runs, with advice on its reliability.
type Result struct {
	Runs
	core.Bound
	// Advice has a sentence for each way in which the rows underdetermine λ.
	Advice []string
	// Next is the λ to train next.
	Next []float64
}

// Learn runs LearnLinReg. The options have a bound for every feature.
func Learn(runs Runs, opts core.LearnOptions) (Result, error) {
	bound, err := core.LearnLinReg(runs.Models, opts)
	if err != nil {
		return Result{}, err
	}
	result := Result{Runs: runs, Bound: bound}
	result.computeAdvice(opts.Bounds)
	return result, nil
}
