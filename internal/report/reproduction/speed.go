package reproduction

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/paper/digitized"
	"example.org/tunereg/internal/report/stats"
)

// lateStep is the second step of TuneReg that the baselines have to match, besides its jump.
const lateStep = 10

// tieTolerances are those at which the step counts are also given.
var tieTolerances = []float64{0, stats.TieTolerance, 0.01}

// A Speed measures TuneReg's lead on one problem and space, on our curves and the paper's.
type Speed struct {
	Problem, Space string
	// MeasuredExcess and PublishedExcess are those over the best loss at step k+2.
	MeasuredExcess, PublishedExcess float64
	Matches                         []Match
}

// A Match holds the steps that a baseline needs to match TuneReg's mean at one step.
type Match struct {
	Baseline  string
	Step      int
	Tolerance float64
	// AtJump says that Step is k+2.
	AtJump              bool
	Measured, Published stats.StepCount
}

// Speeds returns an entry for each problem and space whose runs reach lateStep.
func (r *Reading) Speeds() []Speed {
	if r.speeds == nil {
		for _, c := range r.listStandardComparisons() {
			for _, space := range paper.Spaces {
				if c.Curve(paper.TuneReg, space).StepCount() >= lateStep {
					r.speeds = append(r.speeds, measureSpeed(c, space))
				}
			}
		}
	}
	return r.speeds
}

func measureSpeed(c stats.Comparison, space string) Speed {
	tuneReg, published := c.Curve(paper.TuneReg, space), interpolateCurve(c.Problem, paper.TuneReg, space)
	best := findBestLosses(c)
	s := Speed{
		Problem: c.Problem, Space: space,
		MeasuredExcess:  stats.ComputeExcess(tuneReg.Means()[c.JumpStep()-1], best.measured),
		PublishedExcess: stats.ComputeExcess(published[c.JumpStep()-1], best.published),
	}
	for _, baseline := range paper.Baselines {
		candidateRuns, baselineRuns := stats.PairSamples(tuneReg.Sample, c.Curve(baseline, space).Sample)
		if candidateRuns.RunCount() == 0 {
			continue
		}
		publishedBaseline := interpolateCurve(c.Problem, baseline, space)
		for _, step := range []int{c.JumpStep(), lateStep} {
			for _, tolerance := range tieTolerances {
				count := stats.FindMatchingStep(publishedBaseline, published[step-1], tolerance)
				s.Matches = append(s.Matches, Match{
					Baseline: baseline, Step: step, Tolerance: tolerance, AtJump: step == c.JumpStep(),
					Measured:  stats.CountStepsToMatch(candidateRuns, baselineRuns, step, tolerance),
					Published: stats.StepCount{Estimate: stats.NewPointEstimate(float64(count)), Limit: len(publishedBaseline)},
				})
			}
		}
	}
	return s
}

// interpolateCurve returns a published curve at every step up to its last visible one. It is
// linear in the logarithm of the step, and made non-increasing against digitization noise.
func interpolateCurve(problem, tuner, space string) []float64 {
	var losses []float64
	var previous digitized.Point
	for _, point := range digitized.Curve(problem, tuner, space) {
		for step := previous.Step + 1; step < point.Step; step++ {
			loss := math.Inf(1)
			if previous.Step > 0 {
				segment := core.Range{Min: float64(previous.Step), Max: float64(point.Step), Log: true}
				fraction := segment.Unit(float64(step))
				loss = previous.Loss + fraction*(point.Loss-previous.Loss)
			}
			losses = append(losses, loss)
		}
		losses, previous = append(losses, point.Loss), point
	}
	for i := 1; i < len(losses); i++ {
		losses[i] = min(losses[i], losses[i-1])
	}
	return losses
}

// AtDefaultTolerance returns the matches at stats.TieTolerance.
func (s Speed) AtDefaultTolerance() []Match {
	return stats.Filter(s.Matches, func(m Match) bool { return m.Tolerance == stats.TieTolerance })
}

// AtJump returns the matches of step k+2, at every tolerance.
func (s Speed) AtJump() []Match {
	return stats.Filter(s.Matches, func(m Match) bool { return m.AtJump })
}

// A SpeedRange holds the extremes of a baseline's steps to match the jump, and of the jump's excess.
type SpeedRange struct {
	MinSteps, MaxSteps stats.StepCount
	Excess             stats.Estimate
}

// SummarizeSpeeds returns the ranges over the softmax problems, on the paper's curves or on ours.
func (r *Reading) SummarizeSpeeds(baseline string, published bool) SpeedRange {
	var counts []stats.StepCount
	var excesses []float64
	for _, s := range stats.Filter(r.Speeds(), func(s Speed) bool { return s.Problem != paper.Coins }) {
		for _, m := range s.AtDefaultTolerance() {
			switch {
			case m.Baseline != baseline || !m.AtJump:
			case published:
				counts, excesses = append(counts, m.Published), append(excesses, s.PublishedExcess)
			default:
				counts, excesses = append(counts, m.Measured), append(excesses, s.MeasuredExcess)
			}
		}
	}
	byValue := func(a, b stats.StepCount) int { return cmp.Compare(a.Value, b.Value) }
	return SpeedRange{
		MinSteps: slices.MinFunc(counts, byValue),
		MaxSteps: slices.MaxFunc(counts, byValue),
		Excess:   stats.SummarizeRange(excesses),
	}
}
