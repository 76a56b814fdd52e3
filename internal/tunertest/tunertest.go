// Package tunertest holds cheap functions on which tests run tuners.
package tunertest

import (
	"math"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/toy"
)

// A Problem is a cheap loss function with its search space.
type Problem struct {
	Name  string
	Space core.Space
	Loss  func(lambda []float64) float64
}

// New returns a Problem.
func New(name string, space core.Space, loss func(lambda []float64) float64) Problem {
	return Problem{name, space, loss}
}

// BraninMinimum is the minimum value of Branin.
const BraninMinimum = 0.397887

// Branin is the usual test function of Bayesian optimization.
var Branin = Problem{"branin", core.Space{{Min: -5, Max: 10}, {Max: 15}}, func(x []float64) float64 {
	valley := x[1] - 5.1/(4*math.Pi*math.Pi)*x[0]*x[0] + 5/math.Pi*x[0] - 6
	return valley*valley + 10*(1-1/(8*math.Pi))*math.Cos(x[0]) + 10
}}

// ComputeTradeoffLoss is shaped like a validation loss under four regularizers that partly
// substitute for one another. scripts/bench_gp.py minimises the same function.
func ComputeTradeoffLoss(lambda []float64) float64 {
	strength := 0.01 + lambda[0]/4 + lambda[1]/5 + 10*lambda[2] + 2*lambda[3]
	return 0.27 + 0.02*math.Pow(math.Log(strength), 2) + 0.3*lambda[2] + 0.02*math.Log1p(lambda[0]) + 0.01*lambda[3]
}

// Mocks of the spaces and problems of the paper.
var (
	Wide     = core.Range{Min: 0.1, Max: 100}
	wideLog  = core.Range{Min: 0.1, Max: 100, Log: true}
	Full     = Problem{"full", core.Space{Wide, Wide, {Max: 1}, {Max: 1}}, ComputeTradeoffLoss}
	Informed = Problem{"informed", core.Space{wideLog, wideLog, {Max: 0.1}, {Max: 1}}, ComputeTradeoffLoss}
	Coin     = Problem{"coin", core.Space{Wide}, func(lambda []float64) float64 {
		theta := (1 + lambda[0]) / (1 + 2*lambda[0])
		return -(2*math.Log(theta) + math.Log(1-theta)) / 3
	}}
)

// Train returns the Loss, with a synthetic training loss and features that
// decrease with λ.
func (p Problem) Train(lambda []float64) core.Observation {
	o := toy.Shrinker{}.Train(lambda)
	o.ValidationLoss = p.Loss(lambda)
	return o
}

// Propose fails the test on an error.
func Propose(tb testing.TB, search core.Search, history []core.Trial) core.Proposal {
	tb.Helper()
	proposal, err := search.Propose(history)
	if err != nil {
		tb.Fatalf("step %d: %v", len(history)+1, err)
	}
	return proposal
}

// Run returns the trials of one run.
func (p Problem) Run(tb testing.TB, tuner core.Tuner, seed uint64, steps int) core.History {
	tb.Helper()
	return Run(tb, tuner.Start(p.Space, seed), steps, p.Train)
}

// Run alternates a search with a trainer.
func Run(tb testing.TB, search core.Search, steps int, train func([]float64) core.Observation) core.History {
	tb.Helper()
	var history core.History
	for range steps {
		proposal := Propose(tb, search, history)
		history = append(history, core.Trial{Proposal: proposal, Observation: train(proposal.Lambda)})
	}
	return history
}
