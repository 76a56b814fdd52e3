// Package trainercheck detects mistakes in the observations that a user's trainer reports.
package trainercheck

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
)

// UnusedFeaturePrefix starts the name of a metric that stores a feature without a parameter.
const UnusedFeaturePrefix = "feature:"

// IsDue reports whether the warnings may have changed during a search: at the first
// result, at result MinResults, and when the trainer reports other features.
func IsDue(history core.History) bool {
	succeeded := history.Finite()
	resultCount := len(succeeded)
	if resultCount <= 1 || resultCount == MinResults {
		return true
	}
	before, last := succeeded[resultCount-2], succeeded[resultCount-1]
	return !slices.Equal(before.Featureless, last.Featureless) || len(before.Metrics) != len(last.Metrics)
}

// ListWarnings returns a sentence for each indication in history that the trainer's
// observations violate the tuner's assumptions.
func ListWarnings(params []core.Regularizer, history core.History) []string {
	succeeded := history.Finite()
	if len(succeeded) == 0 {
		return nil
	}
	var warnings []string
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	featured := succeeded.FeatureIndices(len(params))
	for j, p := range params {
		isNegative := func(trial core.Trial) bool { return trial.Features[j] < 0 }
		if p.Informed.Integer || len(featured) == 0 {
			continue // an integer never has a feature, and a pure black box needs none
		}
		if !slices.Contains(featured, j) {
			warnf("The trainer reports no feature named %s, so %[1]s is tuned as a black box.", p.Name)
		} else if slices.ContainsFunc(succeeded, isNegative) {
			warnf("The feature %s is negative. The LP has no intercept, "+
				"so add the constant that makes a penalty's minimum 0.", p.Name)
		}
	}
	metrics := map[string]float64{}
	for _, trial := range succeeded {
		maps.Copy(metrics, trial.Metrics)
	}
	for _, metric := range slices.Sorted(maps.Keys(metrics)) {
		if name, unused := strings.CutPrefix(metric, UnusedFeaturePrefix); unused {
			warnf("The feature %q has no parameter of its name, and is not used.", name)
		}
	}
	succeeded = slices.DeleteFunc(succeeded, func(trial core.Trial) bool { return trial.LacksAnyFeature(featured) })
	if len(succeeded) < MinResults {
		return warnings
	}
	if looksLikeAccuracy(succeeded) {
		warnf("validation_loss looks like an accuracy. It is minimised, " +
			"so report a loss, ideally the one that is trained on.")
	}
	if warning := diagnoseFeatures(params, succeeded, featured); warning != "" {
		warnings = append(warnings, warning)
	}
	return warnings
}

// looksLikeAccuracy reports whether the losses are high fractions, or percentages, that
// count examples or that decrease as the training loss increases.
func looksLikeAccuracy(trials core.History) bool {
	var values, training []float64
	for _, t := range trials {
		values = append(values, t.ValidationLoss)
		training = append(training, t.TrainingLoss)
	}
	maxValue := slices.Max(values)
	scale := 1.0
	if maxValue > 1 {
		scale = 100
	}
	if slices.Min(values) < 0 || maxValue > scale || maxValue < 0.6*scale {
		return false
	}
	const maxExamples = 100_000
	for n := 2; n <= maxExamples; n++ {
		isNotMultiple := func(v float64) bool { return math.Abs(math.Remainder(v/scale, 1/float64(n))) > 1e-7 }
		if !slices.ContainsFunc(values, isNotMultiple) {
			// A rounded loss has a power of ten for a denominator, and any float32
			// comes this near to a fraction with a large one.
			if 1e6%n != 0 && n < 10_000 {
				return true
			}
			break
		}
	}
	return stat.Correlation(values, training, nil) < -0.9
}
