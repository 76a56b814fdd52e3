// Package flowers is the paper's transfer learning experiment: softmax
// regression on the Inception-v3 features of 3,670 photos of flowers.
// `tunereg features flowers` rebuilds the features.
package flowers

import (
	"embed"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/dataset"
)

// The names of the built-in files.
const (
	FeaturesFile = "flowers-features.npy"
	LabelsFile   = "flowers-labels.npy"
)

//go:embed cache
var cache embed.FS

var source = dataset.Source{Cache: cache, Features: FeaturesFile, Labels: LabelsFile}

// Experiment returns the factory of flowers problems.
func Experiment() core.Experiment {
	return dataset.NewExperiment("flowers", "Flowers", Load)
}

// Load splits the examples in half, at random by the seed.
func Load(opts core.Options) (softmax.Data, error) {
	set, err := source.Load(opts)
	if err != nil {
		return softmax.Data{}, err
	}
	return set.SplitEvenly(core.Stream(opts.Seed, "flowers split"))
}
