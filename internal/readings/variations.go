package readings

import (
	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
)

type settings = map[string]string

var (
	mnist   = []string{paper.MNIST}
	logGrid = core.Range{Min: 1e-5, Max: 1, Log: true}
)

// Variations lists the readings that vary Text, in the order that the report shows them.
var Variations = []Reading{
	{
		Name:        "lenet-slim",
		Description: "TF-Slim's LeNet, with 1,024 hidden units",
		Protocols:   applyTo(mnist, Protocol{Settings: settings{"network": "lenet-slim"}}),
		Table1:      true,
		Figure3: []Tuning{
			{Tuner: "tunereg", Runs: 16, Budget: 16},
			{Tuner: "gp-ei-mcmc", Runs: 16, Budget: 64},
			{Tuner: "random", Runs: 5, Budget: 64}, // a model here costs several times one of ours
		},
	},
	{
		Name:        "lenet-tutorial",
		Description: "The LeNet of TensorFlow's tutorial, with 512 hidden units",
		Protocols:   applyTo(mnist, Protocol{Settings: settings{"network": "lenet-tutorial"}}),
		Table1:      true,
	},
	{
		Name:        "rate-0.3",
		Description: "AdaGrad's learning rate is 0.3, not 0.1",
		Protocols:   applyTo(paper.RealProblems, Protocol{Settings: settings{"learning_rate": "0.3"}}),
		Chaotic:     true,
		Table1:      true,
	},
	{
		Name:        "rate-1",
		Description: "AdaGrad's learning rate is 1, not 0.1",
		Protocols:   applyTo(paper.RealProblems, Protocol{Settings: settings{"learning_rate": "1"}}),
		Chaotic:     true,
		Table1:      true,
	},
	{
		Name:        "slim-rate-0.3",
		Description: "TF-Slim's LeNet, and a learning rate of 0.3",
		Protocols:   applyTo(mnist, Protocol{Settings: settings{"network": "lenet-slim", "learning_rate": "0.3"}}),
		Chaotic:     true,
		Table1:      true,
	},
	{
		Name:        "slim-rate-1",
		Description: "TF-Slim's LeNet, and a learning rate of 1",
		Protocols:   applyTo(mnist, Protocol{Settings: settings{"network": "lenet-slim", "learning_rate": "1"}}),
		Chaotic:     true,
		Table1:      true,
	},
	{
		Name:        "last-iterate",
		Description: "The last weights, not their average over 5 epochs",
		Protocols:   applyTo(paper.RealProblems, Protocol{Settings: settings{"averaged_epochs": "0"}}),
		Chaotic:     true,
		Table1:      true,
	},
	{
		Name:        "shorter",
		Description: "25 epochs, not 100",
		Protocols:   applyTo(paper.RealProblems, Protocol{Settings: settings{"epochs": "25"}}),
		Table1:      true,
	},
	{
		Name:        "longer",
		Description: "400 epochs, not 100",
		Protocols:   applyTo(paper.RealProblems, Protocol{Settings: settings{"epochs": "400"}}),
		Table1:      true,
	},
	{
		Name:        "log-grid",
		Description: "Log-spaced grids on [1e-5, 1] for label smoothing and dropout",
		Protocols: applyTo(paper.RealProblems, Protocol{
			Grids: core.Ranges{paper.Smoothing: logGrid, paper.Dropout: logGrid},
		}),
		Table1:       true,
		Regularizers: []string{"label_smoothing", "dropout"},
	},
	{
		Name:        "other-tie",
		Description: "Of two models that tie, the one with the higher validation loss is selected",
		Protocols:   applyTo(paper.Problems, Protocol{}),
		Table1:      true,
		OtherTie:    true,
	},
	{
		Name:         "exact",
		Description:  "The true optimum for L1 and L2, in place of 100 epochs of AdaGrad",
		Protocols:    applyTo(paper.RealProblems, Protocol{Settings: settings{"solver": "exact"}}),
		Table1:       true,
		Regularizers: []string{"l1", "l2"},
	},
	{
		Name:        "splits",
		Description: "Five more splits of the flowers",
		Protocols:   applyTo([]string{"flowers"}, Protocol{}),
		Figure3:     listTunings(10),
		Splits:      5,
	},
	{
		Name:        "gp-corner",
		Description: "The GP starts at a corner and the centre, as Spearmint does, and takes the losses as noiseless",
		Protocols:   applyTo(paper.Problems, Protocol{}),
		Figure3:     listGPTunings("gp-ei-mcmc-corner"),
		GP:          "gp-ei-mcmc-corner",
	},
	{
		Name:        "gp-coarse",
		Description: "The GP takes the best of 1,000 candidates, without local search",
		Protocols:   applyTo(paper.Problems, Protocol{}),
		Figure3:     listGPTunings("gp-ei-mcmc-coarse"),
		GP:          "gp-ei-mcmc-coarse",
	},
	{
		Name:        "coins-narrow",
		Description: "LogitBeta's range is [0.1, 10], not [0.1, 100]",
		Protocols:   applyTo([]string{"coins"}, Protocol{Settings: settings{"logit_beta.range": "0.1:10:log"}}),
		Figure3:     append(listTunings(100), Tuning{Tuner: "tunereg-box", Runs: 100, Budget: 16}),
	},
}

func applyTo(problems []string, protocol Protocol) map[string]Protocol {
	protocols := map[string]Protocol{}
	for _, problem := range problems {
		protocols[problem] = protocol
	}
	return protocols
}

// listTunings returns the paper's three tuners. The baselines run for long enough to test "an
// order of magnitude more" against TuneReg's jump.
func listTunings(runs int) []Tuning {
	return []Tuning{
		{Tuner: "tunereg", Runs: runs, Budget: 16},
		{Tuner: "gp-ei-mcmc", Runs: runs, Budget: 64},
		{Tuner: "random", Runs: runs, Budget: 64},
	}
}

// listGPTunings returns a GP of the given name, and the runs of TuneReg that it is compared with.
func listGPTunings(gp string) []Tuning {
	return []Tuning{
		{Tuner: "tunereg", Runs: 10, Budget: 16},
		{Tuner: gp, Runs: 10, Budget: 64},
	}
}
