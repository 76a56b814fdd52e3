package reproduction

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/stats"
)

// minRunsForInterval is the number of runs below which a bootstrap interval is not shown.
const minRunsForInterval = 5

// Findings summarize the cases to which the paper's claims do not apply.
type Findings struct {
	Tables []TableFinding
	Curves []CurveFinding
	// Warnings holds the signs that a trainer reports wrong values.
	Warnings []string
}

// IsEmpty reports whether there is no such case.
func (f Findings) IsEmpty() bool { return len(f.Tables)+len(f.Curves) == 0 }

// A TableFinding names the best regularizer of a table.
type TableFinding struct {
	stats.Table
	// BoundCount counts the rows with a bound, of which Best has the minimum loss.
	BoundCount int
	Best       stats.Row
	// AtGridEnd says that the best model has the first or last λ of its grid.
	AtGridEnd            bool
	Slack, AdjustedSlack float64
}

// A CurveFinding names the best tuners in one space.
type CurveFinding struct {
	stats.Comparison
	Space string
	// Leaders tie for the minimum mean best Loss at Step, which all tuners have reached.
	Leaders        []string
	Loss           float64
	Step, RunCount int
	// JumpLoss is TuneReg's at step k+2, or NaN. Matches holds the steps that each other tuner needs for it.
	JumpLoss float64
	Matches  []Match
}

func newFindings(tables []stats.Table, comparisons []stats.Comparison) Findings {
	findings := Findings{Warnings: checkTrainers(tables, comparisons)}
	for _, table := range selectFirstSeeds(tables) {
		if !table.IsStandard() {
			findings.Tables = append(findings.Tables, newTableFinding(table))
		}
	}
	for _, c := range comparisons {
		for _, space := range paper.Spaces {
			curves := stats.Filter(c.Curves, func(curve stats.Curve) bool { return curve.Space == space })
			if !c.IsStandard() && len(curves) > 0 {
				findings.Curves = append(findings.Curves, newCurveFinding(c, curves))
			}
		}
	}
	return findings
}

func newTableFinding(table stats.Table) TableFinding {
	rows := stats.Filter(table.Rows, stats.Row.HasBound)
	f := TableFinding{Table: table, BoundCount: len(rows)}
	if len(rows) == 0 {
		return f
	}
	f.Best = slices.MinFunc(rows, func(a, b stats.Row) int {
		return cmp.Compare(a.Cells[stats.MinLoss], b.Cells[stats.MinLoss])
	})
	lambda, models := f.Best.Best().Lambda, f.Best.Models
	f.AtGridEnd = lambda == models[0].Lambda || lambda == models[len(models)-1].Lambda
	f.Slack, f.AdjustedSlack = f.Best.Cells[stats.MaxSlack], f.Best.Cells[stats.MaxAdjustedSlack]
	return f
}

func newCurveFinding(c stats.Comparison, curves []stats.Curve) CurveFinding {
	f := CurveFinding{Comparison: c, Space: curves[0].Space, JumpLoss: math.NaN()}
	f.Step = slices.Min(stats.Map(curves, stats.Curve.StepCount))
	f.RunCount = slices.Min(stats.Map(curves, stats.Curve.RunCount))
	losses := stats.Map(curves, func(curve stats.Curve) float64 { return curve.Means()[f.Step-1] })
	f.Loss = slices.Min(losses)
	for i, curve := range curves {
		if stats.ComputeExcess(losses[i], f.Loss) <= stats.TieTolerance {
			f.Leaders = append(f.Leaders, paper.Title(curve.Tuner))
		}
	}

	tuneReg, jump := c.Curve(paper.TuneReg, f.Space), c.JumpStep()
	if tuneReg.StepCount() < jump || math.IsInf(tuneReg.Means()[jump-1], 0) {
		return f
	}
	f.JumpLoss = tuneReg.Means()[jump-1]
	for _, curve := range curves {
		candidate, baseline := stats.PairSamples(tuneReg.Sample, curve.Sample)
		if curve.Tuner == paper.TuneReg || candidate.RunCount() == 0 {
			continue
		}
		count := stats.CountStepsToMatch(candidate, baseline, jump, stats.TieTolerance)
		if candidate.RunCount() < minRunsForInterval {
			count.Estimate = stats.NewPointEstimate(count.Value)
		}
		f.Matches = append(f.Matches, Match{Baseline: curve.Tuner, Step: jump, Measured: count})
	}
	return f
}

// selectSteps returns the steps on either side of the jump, the powers of two from 8 on, and the last.
func selectSteps(c stats.Comparison) []int {
	last := c.StepCount()
	steps := []int{min(c.JumpStep()-1, last), min(c.JumpStep(), last), last}
	for step := 8; step < last; step *= 2 {
		steps = append(steps, step)
	}
	return slices.Compact(slices.Sorted(slices.Values(steps)))
}

// getMeanLoss returns a curve's value at a step, or NaN past its end.
func getMeanLoss(curve stats.Curve, step int) float64 {
	if step > curve.StepCount() {
		return math.NaN()
	}
	return curve.Means()[step-1]
}
