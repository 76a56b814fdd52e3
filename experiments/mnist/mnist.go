// Package mnist is the paper's MNIST experiment: softmax regression on the last
// hidden layer of a LeNet. `tunereg features mnist` rebuilds the features.
package mnist

import (
	"embed"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/combin"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/vision/lenet"
)

// The names of the built-in files.
const (
	FeaturesFile = "mnist-features.npy.gz"
	LabelsFile   = "mnist-labels.npy"
	RecordFile   = "mnist.json"
)

//go:embed cache
var cache embed.FS

var source = dataset.Source{Cache: cache, Features: FeaturesFile, Labels: LabelsFile}

// Experiment returns the factory of MNIST problems. The setting "network"
// selects the features of one of the Networks.
func Experiment() core.Experiment {
	return dataset.NewExperiment("mnist", "MNIST", Load)
}

// Load returns the official split: the first six sevenths of the rows train, and
// the last seventh validates. All callers share the examples, so none may
// modify them.
func Load(opts core.Options) (softmax.Data, error) {
	data, err := loadData(opts)
	data.Selectors = []string{networkSetting}
	return data, err
}

func loadData(opts core.Options) (softmax.Data, error) {
	if network, given := opts.Settings[networkSetting]; given && network != lenet.BuiltIn.Name {
		if opts.Features != "" {
			return softmax.Data{}, core.Usagef("%s has features of its own, so it takes none from a file", network)
		}
		return LoadNetwork(network)
	}
	set, err := source.Load(opts)
	if err != nil {
		return softmax.Data{}, err
	}
	return splitByPosition(set)
}

func splitByPosition(set *dataset.Set) (softmax.Data, error) {
	cut := set.Len() * 6 / 7
	training, validation := sliceRows(set.Examples, 0, cut), sliceRows(set.Examples, cut, set.Len())
	if err := checkShuffled(set, validation); err != nil {
		return softmax.Data{}, err
	}
	return set.Split(training, validation)
}

func sliceRows(e softmax.Examples, from, to int) softmax.Examples {
	return softmax.Examples{
		Width:    e.Width,
		Features: e.Features[from*e.Width : to*e.Width : to*e.Width],
		Labels:   e.Labels[from:to:to],
	}
}

// significanceLevel is the probability below which a class's count in the
// validation rows is attributed to the order of the file.
const significanceLevel = 1e-9

var errNotShuffled = errors.New("mnist validates on the last seventh of the rows, so shuffle them, " +
	"or use the problem flowers, which splits at random")

// checkShuffled rejects rows that are wholly or partly ordered by class, since
// their last seventh is not a random sample.
func checkShuffled(set *dataset.Set, validation softmax.Examples) error {
	runs := 1
	for i := 1; i < set.Len(); i++ {
		if set.Labels[i] != set.Labels[i-1] {
			runs++
		}
	}
	if runs == len(set.Classes) {
		return fmt.Errorf("%s is sorted by class: %w", set.LabelsFile, errNotShuffled)
	}
	totals := set.CountByClass(set.Examples)
	for class, count := range set.CountByClass(validation) {
		total := totals[class]
		logCombinations := computeLogBinomial(total, count) + computeLogBinomial(set.Len()-total, validation.Len()-count)
		logProbability := logCombinations - computeLogBinomial(set.Len(), validation.Len())
		if logProbability < math.Log(significanceLevel) {
			return fmt.Errorf(
				"%s has %d of its %d examples with label %d in the last seventh, which is improbable in a random order: %w",
				set.LabelsFile, count, total, set.Classes[class], errNotShuffled)
		}
	}
	return nil
}

func computeLogBinomial(n, k int) float64 {
	return combin.LogGeneralizedBinomial(float64(n), float64(k))
}
