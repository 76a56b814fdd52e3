package stats

import (
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
)

// A Curve is the runs of one tuner in one space.
type Curve struct {
	// Tuner and Space are their names in files.
	Tuner, Space string
	// Sample holds the best validation loss so far. Every step averages the same
	// runs, or the mean would move when a run merely ends.
	Sample
	// Runs holds every run, in the Sample or not, by ascending ID.
	Runs []Run
}

// A Run is one search, as its progress.
type Run struct {
	RunID
	// Trials is its history.
	Trials core.History
	// Incumbents holds the best trial so far at each step. Before the first finite
	// trial, that has an infinite loss.
	Incumbents []core.Trial
}

// Best returns the run's best trial.
func (r Run) Best() core.Trial { return r.Incumbents[len(r.Incumbents)-1] }

// ListIncumbents returns the best trial so far at each step, as in a Run.
func ListIncumbents(trials core.History) []core.Trial {
	return Map(trials.BestSoFar(), func(best int) core.Trial {
		if best < 0 {
			return core.Trial{Observation: core.Observation{ValidationLoss: math.Inf(1)}}
		}
		return trials[best]
	})
}

// A Score measures the best trial so far of a run on some seed.
type Score func(seed uint64, incumbent core.Trial) float64

// ValidationLoss is the Score that tuners minimise.
func ValidationLoss(_ uint64, incumbent core.Trial) float64 { return incumbent.ValidationLoss }

// TestLoss is the Score on examples that no tuner sees, or NaN if there are none.
func TestLoss(_ uint64, incumbent core.Trial) float64 {
	if loss, measured := incumbent.Metrics[core.TestLossMetric]; measured {
		return loss
	}
	return math.NaN()
}

// ScoreSteps scores the steps from first to last, counting from 1, of every run that is long enough.
func (c Curve) ScoreSteps(first, last int, score Score) Sample {
	var ids []RunID
	var values [][]float64
	for _, run := range c.Runs {
		if len(run.Incumbents) < last {
			continue
		}
		scores := make([]float64, 0, last-first+1)
		for _, incumbent := range run.Incumbents[first-1 : last] {
			scores = append(scores, score(run.Seed, incumbent))
		}
		ids = append(ids, run.RunID)
		values = append(values, scores)
	}
	return newSample(ids, values)
}

// ScoreStep scores one step of every run that is long enough.
func (c Curve) ScoreStep(step int, score Score) Sample { return c.ScoreSteps(step, step, score) }

// Rescore returns the curve's Sample under another score.
func (c Curve) Rescore(score Score) Sample { return c.ScoreSteps(1, c.StepCount(), score) }

// Truncate returns the curve of the first steps, over every run that has that many.
func (c Curve) Truncate(steps int) Curve {
	c.Sample = c.ScoreSteps(1, steps, ValidationLoss)
	return c
}

// CountExcludedTrials counts the trials that are not in the Sample.
func (c Curve) CountExcludedTrials() int {
	trials := 0
	for _, run := range c.Runs {
		trials += len(run.Incumbents)
	}
	return trials - c.RunCount()*c.StepCount()
}

// newCurve averages runs over the length that includes the most trials.
func newCurve(runs []study.Run) Curve {
	curve := Curve{Tuner: runs[0].Tuner, Space: runs[0].Space}
	var lengths []int
	for _, run := range runs {
		id := RunID{Seed: run.Setup.Seed, Number: run.Number}
		curve.Runs = append(curve.Runs, Run{RunID: id, Trials: run.Trials, Incumbents: ListIncumbents(run.Trials)})
		lengths = append(lengths, len(run.Trials))
	}
	slices.SortFunc(curve.Runs, func(a, b Run) int { return a.compare(b.RunID) })

	slices.Sort(lengths)
	steps, maxTrials := 0, 0
	for i, length := range lengths {
		if trials := length * (len(lengths) - i); trials > maxTrials {
			steps, maxTrials = length, trials
		}
	}
	return curve.Truncate(steps)
}
