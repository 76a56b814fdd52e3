// Package paper holds the names and the Table 1 of Streeter (2019). Package digitized has its figures.
package paper

import (
	"cmp"
	"math"
	"slices"
)

// The names of the paper's problems, regularizers, tuners and search spaces.
const (
	Coins   = "coins"
	MNIST   = "mnist"
	Flowers = "flowers"

	LogitBeta = "logit_beta"
	L1        = "l1"
	L2        = "l2"
	Smoothing = "label_smoothing"
	Dropout   = "dropout"

	TuneReg = "tunereg"
	GP      = "gp-ei-mcmc"
	Random  = "random"

	Full     = "full"
	Informed = "informed"
)

// The same names, in the paper's order.
var (
	Problems = []string{Coins, MNIST, Flowers}
	// RealProblems are the softmax regressions, and Regularizers the coordinates of their λ.
	RealProblems = []string{MNIST, Flowers}
	Regularizers = []string{L1, L2, Smoothing, Dropout}
	Tuners       = []string{TuneReg, GP, Random}
	Baselines    = []string{GP, Random}
	Spaces       = []string{Full, Informed}
)

// The indices of two of the Regularizers.
var (
	L2Index        = slices.Index(Regularizers, L2)
	SmoothingIndex = slices.Index(Regularizers, Smoothing)
)

// GridPoints is the number of models behind a row of Table 1.
const GridPoints = 50

// The size of Figure 3: the runs of each tuner, and the trainings in each run.
const (
	RunCount = 100
	Budget   = 100
)

// A Row is one row of Table 1.
type Row struct {
	Problem, Regularizer string
	// Slack and AdjustedSlack are maxima over all models of the problem.
	Slack, AdjustedSlack float64
	// Loss and Accuracy are the best on the test set. Accuracy is NaN on coins.
	Loss, Accuracy float64
}

// Table1 lists the rows in the paper's order.
var Table1 = []Row{
	{Coins, LogitBeta, 0, 0, 0.637, math.NaN()},
	{MNIST, L1, 5.83e-1, 1.65e-3, 0.0249, 0.9928},
	{MNIST, L2, 1.70, 1.95e-4, 0.0233, 0.9931},
	{MNIST, Smoothing, 1.78e-1, 2.24e-3, 0.0254, 0.9931},
	{MNIST, Dropout, 6.98e+1, 2.92e-2, 0.0463, 0.9934},
	{Flowers, L1, 1.15, 2.36e-2, 0.309, 0.9008},
	{Flowers, L2, 1.47, 1.11e-4, 0.285, 0.9074},
	{Flowers, Smoothing, 5.03, 8.09e-2, 0.366, 0.8965},
	{Flowers, Dropout, 2.52e+1, 2.60e-1, 0.506, 0.9046},
}

// FindRow returns a row of Table 1. Its values are NaN if the table has no such row.
func FindRow(problem, regularizer string) Row {
	for _, row := range Table1 {
		if row.Problem == problem && row.Regularizer == regularizer {
			return row
		}
	}
	return Row{problem, regularizer, math.NaN(), math.NaN(), math.NaN(), math.NaN()}
}

var titles = map[string]string{
	Coins: "coins", MNIST: "MNIST", Flowers: "flowers",
	LogitBeta: "LogitBeta", L1: "L1", L2: "L2", Smoothing: "label smoothing", Dropout: "dropout",
	TuneReg: "TuneReg", GP: "GP-EI-MCMC", Random: "random search",
}

// Title returns how a sentence names one of the paper's problems, regularizers or tuners.
// Any other name is returned as it is.
func Title(name string) string { return cmp.Or(titles[name], name) }
