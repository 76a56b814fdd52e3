package reproduction

import (
	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/stats"
	"example.org/tunereg/internal/trainercheck"
)

// checkTrainers runs tune's checks on the trials of a user's trainer, which is the only
// problem whose data is a command.
func checkTrainers(tables []stats.Table, comparisons []stats.Comparison) []string {
	var warnings []string
	check := func(setup *study.Setup, trials core.History) {
		if _, isTrainer := setup.Data["command"]; isTrainer {
			warnings = append(warnings, trainercheck.ListWarnings(setup.Regularizers, subsample(trials.Finite()))...)
		}
	}
	for _, table := range tables {
		check(table.Setup, table.Trials)
	}
	for _, c := range comparisons {
		var trials core.History
		for _, curve := range c.Curves {
			trials = append(trials, curve.Runs[0].Trials...)
		}
		check(c.Setup, trials.MaskOutliers())
	}
	return removeDuplicates(warnings)
}

// subsample returns evenly spaced trials, since the checks read only the first trainercheck.MaxResults.
func subsample(trials core.History) core.History {
	sample := make(core.History, min(len(trials), trainercheck.MaxResults))
	for i := range sample {
		sample[i] = trials[i*len(trials)/len(sample)]
	}
	return sample
}
