package readings

import (
	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
)

// Text is the experiment as the paper's text describes it.
var Text = Reading{
	Name:        "text",
	Description: "The protocol of the paper's text",
	Primary:     true,
	Table1:      true,
	Figure3:     listEqualTunings(paper.RunCount, 64),
	Prefix:      Prefix{Runs: 5, ExactRuns: 20, Budget: 32},
}

// Published is the experiment that the paper's figures show. The coins' range is that of
// Figure 2(c). The other problems' settings are those that package calibration chooses.
var Published = Reading{
	Name:        "published",
	Description: "The protocol of the paper's figures",
	Primary:     true,
	Table1:      true,
	Figure3:     listEqualTunings(paper.RunCount, paper.Budget),
	// Its runs fill whole blocks of models, and end two steps after TuneReg's jump.
	Prefix: Prefix{Runs: 16, ExactRuns: paper.RunCount, Budget: 8},
	Protocols: map[string]Protocol{
		paper.Coins: {
			Grids:      core.Ranges{paper.LogitBeta: {Min: 0.1, Max: 10, Log: true}},
			GridPoints: 25,
			Spaces: map[string]core.Ranges{
				paper.Full:     {paper.LogitBeta: {Min: 0.1, Max: 10}},
				paper.Informed: {paper.LogitBeta: {Min: 0.1, Max: 10, Log: true}},
			},
		},
		paper.MNIST: {
			Grids: core.Ranges{
				paper.L1:        {Min: 1, Max: 1000, Log: true},
				paper.L2:        {Min: 1, Max: 1000, Log: true},
				paper.Smoothing: {Min: 0, Max: 1},
			},
			Spaces: map[string]core.Ranges{
				paper.Full: {
					paper.L1:        {Min: 0.1, Max: 100, Log: true},
					paper.L2:        {Min: 0.1, Max: 100, Log: true},
					paper.Smoothing: {Min: 0, Max: 0.1},
				},
			},
		},
		paper.Flowers: {
			Spaces: map[string]core.Ranges{
				paper.Full: {
					paper.L1:        {Min: 0.1, Max: 100},
					paper.L2:        {Min: 0.1, Max: 100},
					paper.Smoothing: {Min: 1e-3, Max: 0.1, Log: true},
				},
			},
		},
	},
}

func listEqualTunings(runs, budget int) []Tuning {
	var tunings []Tuning
	for _, tuner := range paper.Tuners {
		tunings = append(tunings, Tuning{Tuner: tuner, Runs: runs, Budget: budget})
	}
	return tunings
}
