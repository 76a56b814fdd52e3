package reproduction

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/paper/digitized"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/stats"
)

const (
	// maxDistance and maxCoinsDistance are the distances up to which two curves agree.
	maxDistance, maxCoinsDistance = 0.05, 0.005
	// firstBaselineStep skips the two random points with which every tuner starts.
	firstBaselineStep = 3
)

// bestLosses holds the loss by which each side's curves are normalized.
type bestLosses struct{ measured, published float64 }

// findBestLosses returns TuneReg's informed value on each side, at the last published step
// that our runs reach. They are NaN if the runs end before the jump.
func findBestLosses(c stats.Comparison) bestLosses {
	means := c.Curve(paper.TuneReg, paper.Informed).Means()
	best := bestLosses{measured: math.NaN(), published: math.NaN()}
	for _, point := range digitized.Curve(c.Problem, paper.TuneReg, paper.Informed) {
		if c.JumpStep() <= point.Step && point.Step <= len(means) {
			best = bestLosses{measured: means[point.Step-1], published: point.Loss}
		}
	}
	return best
}

// computeLogRatios returns log(ours/paper) of the normalized losses, at each published step
// that a curve's distance covers. The tuner names the published curve.
func computeLogRatios(c stats.Comparison, curve stats.Curve, tuner string) []float64 {
	firstStep := firstBaselineStep
	if tuner == paper.TuneReg {
		firstStep = c.JumpStep()
	}
	best, means := findBestLosses(c), curve.Means()
	var logRatios []float64
	for _, point := range digitized.Curve(c.Problem, tuner, curve.Space) {
		if firstStep <= point.Step && point.Step <= len(means) {
			logRatios = append(logRatios, math.Log((means[point.Step-1]/best.measured)/(point.Loss/best.published)))
		}
	}
	return logRatios
}

// judgeCurves returns a verdict on the distance of each of a problem's curves from the paper's.
func (r *Reading) judgeCurves(problem string) []Verdict {
	comparison, found := r.findComparison(problem)
	if !found {
		return nil
	}
	tolerance := maxDistance
	if problem == paper.Coins {
		tolerance = maxCoinsDistance
	}
	var verdicts []Verdict
	for _, tuning := range r.Figure3 {
		tuner := tuning.Tuner
		if tuner == r.GP {
			tuner = paper.GP
		}
		if !slices.Contains(paper.Tuners, tuner) || r.Borrows(tuning.Tuner) {
			continue
		}
		for _, space := range paper.Spaces {
			curve := comparison.Curve(tuning.Tuner, space)
			if curve.RunCount() == 0 {
				continue
			}
			logRatios := computeLogRatios(comparison, curve, tuner)
			distance := paper.ComputeDistance(logRatios)
			v := Verdict{
				Claim: tuner, Problem: problem, Case: space, Reference: tolerance,
				Estimate:  stats.NewPointEstimate(distance),
				Direction: newDirection(distance <= tolerance, floats.Sum(logRatios)),
			}
			calibrated := tuner == paper.Random && isCalibrated(r.Name, problem)
			verdicts = append(verdicts, v.decide(r.hasEnoughRuns(comparison, curve), calibrated))
		}
	}
	return verdicts
}

// hasEnoughRuns reports whether a curve, and the one that normalizes it, have the size that the reading sets.
func (r *Reading) hasEnoughRuns(c stats.Comparison, curve stats.Curve) bool {
	isComplete := func(curve stats.Curve) bool {
		return slices.ContainsFunc(r.Figure3, func(t readings.Tuning) bool {
			return t.Tuner == curve.Tuner && curve.RunCount() >= t.Runs*max(1, r.Splits) && curve.StepCount() >= t.Budget
		})
	}
	return isComplete(curve) && isComplete(c.Curve(paper.TuneReg, paper.Informed))
}

// A DistanceRow holds the verdicts on the curves of one problem and space.
type DistanceRow struct {
	Problem, Space string
	// Verdicts has an entry for each of paper.Tuners, which is nil if it has no curve.
	Verdicts []*Verdict
}

// Distances returns a row for each problem and space that has a curve.
func (r *Reading) Distances() []DistanceRow {
	curves := stats.Filter(r.Verdicts, func(v Verdict) bool { return slices.Contains(paper.Tuners, v.Claim) })
	byCase := stats.GroupBy(curves, func(v Verdict) [2]string { return [2]string{v.Problem, v.Case} })
	return stats.Map(byCase, func(group []Verdict) DistanceRow {
		row := DistanceRow{Problem: group[0].Problem, Space: group[0].Case, Verdicts: make([]*Verdict, len(paper.Tuners))}
		for _, v := range group {
			row.Verdicts[slices.Index(paper.Tuners, v.Claim)] = &v
		}
		return row
	})
}
