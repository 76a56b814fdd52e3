// Package calibration chooses the settings that the paper's text leaves open or that
// its figures contradict. It reads only the published values that describe the training
// problems: Figure 2, Table 1's losses and Figure 3's random-search curves. The slacks
// and the curves of TuneReg and the GP are test data, and choose nothing.
package calibration

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
)

// A TrainFunc returns one model for each λ, whose coordinates are paper.Regularizers.
type TrainFunc func(problem string, settings map[string]string, lambdas [][]float64) ([]core.Observation, error)

// A Score is the calibration error of one candidate value of a setting.
type Score struct {
	Problem, Setting, Candidate string
	// Error is the root mean square of the log ratios to the published values.
	Error float64
	// Default marks the value of the text protocol, and Chosen that of the published one.
	Default, Chosen bool
}

// A Result is the outcome of the calibration.
type Result struct {
	// Scores lists every candidate, in the order of the decisions.
	Scores []Score
	// Protocols holds the chosen settings of each problem.
	Protocols map[string]readings.Protocol
	// SurrogateErrors holds, for each problem, the cross-validated root mean square
	// error in log loss of the surrogate that ranked its search spaces.
	SurrogateErrors map[string]float64
}

// Run calibrates the two softmax problems.
func Run(train TrainFunc) (*Result, error) {
	result := &Result{Protocols: map[string]readings.Protocol{}, SurrogateErrors: map[string]float64{}}
	for _, problem := range paper.RealProblems {
		c := calibrator{Result: result, train: train, problem: problem}
		if err := c.calibrate(); err != nil {
			return nil, err
		}
		result.Protocols[problem] = c.protocol
	}
	return result, nil
}

// A calibrator makes the decisions on one problem, each given those before it.
type calibrator struct {
	*Result
	train    TrainFunc
	problem  string
	protocol readings.Protocol
}

func (c *calibrator) calibrate() error {
	if c.problem == paper.MNIST {
		if err := c.chooseSetting(networkSetting, networks, c.scoreNetwork); err != nil {
			return err
		}
	}
	if err := c.chooseSetting(rateSetting, rates, c.scoreRate); err != nil {
		return err
	}
	gridErrors, err := c.scoreGrids(c.protocol.Settings)
	if err != nil {
		return err
	}
	c.protocol.Grids = c.chooseRanges("grids", gridCandidates(), gridErrors, 0)
	return c.chooseSpaces()
}

// chooseSetting scores each value of a setting. The first value is the problem's default.
func (c *calibrator) chooseSetting(
	key string, values []string, score func(settings map[string]string) (float64, error),
) error {
	errors := make([]float64, len(values))
	for i := range values {
		var err error
		if errors[i], err = score(withSetting(c.protocol.Settings, key, values, i)); err != nil {
			return err
		}
	}
	c.protocol.Settings = withSetting(c.protocol.Settings, key, values, c.choose(key, values, errors, 0))
	return nil
}

// withSetting returns a copy of settings with values[index]. The default, at index 0, is
// left implicit, so that its setup equals that of the text protocol and shares its trials.
func withSetting(settings map[string]string, key string, values []string, index int) map[string]string {
	if index == 0 {
		return settings
	}
	extended := map[string]string{key: values[index]}
	maps.Copy(extended, settings)
	return extended
}

// chooseRanges returns the chosen ranges, or nil if they are the default ones.
func (c *calibrator) chooseRanges(setting string, candidates []ranges, errors []float64, defaultIndex int) core.Ranges {
	names := make([]string, len(candidates))
	for i, candidate := range candidates {
		names[i] = candidate.byName().String()
	}
	chosen := c.choose(setting, names, errors, defaultIndex)
	if chosen == defaultIndex {
		return nil
	}
	return candidates[chosen].byName()
}

// maxErrorRatio is the fraction of the default's error that a candidate must not exceed to replace it.
const maxErrorRatio = 2.0 / 3

// choose records the scores of a decision, and returns the index of the chosen candidate.
func (c *calibrator) choose(setting string, candidates []string, errors []float64, defaultIndex int) int {
	chosen := floats.MinIdx(errors)
	if errors[chosen] > maxErrorRatio*errors[defaultIndex] {
		chosen = defaultIndex
	}
	for i, candidate := range candidates {
		c.Scores = append(c.Scores, Score{
			Problem: c.problem, Setting: setting, Candidate: candidate, Error: errors[i],
			Default: i == defaultIndex, Chosen: i == chosen,
		})
	}
	return chosen
}

func findMinLoss(models []core.Observation) float64 {
	byLoss := func(a, b core.Observation) int { return cmp.Compare(a.ValidationLoss, b.ValidationLoss) }
	return slices.MinFunc(models, byLoss).ValidationLoss
}
