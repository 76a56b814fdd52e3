package tabular

import (
	"maps"
	"slices"
	"strconv"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
)

// chooseSettings returns the trainers' settings: the user's, over those that suit the data. The
// solver is the exact one, unless the user has asked for something that only AdaGrad does.
func chooseSettings(data *Data, trainingRows int, opts Options, problem core.Options) map[string]string {
	solver, named := problem.Settings[softmax.SolverSetting]
	if !named {
		solver = softmax.Exact
		if opts.EarlyStopping || softmax.NeedsAdaGrad(problem) {
			solver = softmax.AdaGrad
		}
	}
	chosen := map[string]string{softmax.SolverSetting: solver}
	if solver == softmax.AdaGrad && !data.IsRegression() {
		maps.Copy(chosen, chooseSchedule(trainingRows, len(data.columns), len(data.Classes), softmax.HasHidden(problem)))
		for _, name := range []string{"l1", "l2"} {
			// The paper's ranges suit its large data. Small data often wants less.
			if slices.Contains(problem.Regularizers, name) {
				chosen[name+".range"] = "0.01:100:log"
			}
		}
	}
	maps.Copy(chosen, problem.Settings)
	return chosen
}

// chooseSchedule adapts the paper's training to data of any shape. Its 100 epochs are
// too few steps for 100 rows and needlessly many for a million, and few
// standardised features take a greater learning rate than 2,048 do.
func chooseSchedule(rows, features, classes int, hidden bool) map[string]string {
	const batch, maxSteps = 128, 10_000
	minSteps := min(1000, 1_000_000/(features*classes))
	epochsFor := func(steps int) int { return steps*min(batch, rows)/rows + 1 }
	epochs := max(min(100, epochsFor(maxSteps)), epochsFor(minSteps), 3)
	rate := softmax.ComputeLearningRate(features, hidden)
	return map[string]string{
		"epochs":          strconv.Itoa(epochs),
		"averaged_epochs": strconv.Itoa(max(1, epochs/4)),
		"learning_rate":   strconv.FormatFloat(rate, 'g', 3, 64),
		"noise_passes":    strconv.Itoa(min(16, 200_000/rows+1)),
	}
}
