package reproduction

import (
	"math"

	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/stats"
)

const (
	// requiredSeeds is the number of seeds whose median judges a protocol's Table 1.
	requiredSeeds = 10
	// slackFactor is the ratio within which two slacks agree.
	slackFactor = 3
)

// judgeTable returns the verdicts on a problem's cells of Table 1, and on §5.2's observations.
func (r *Reading) judgeTable(problem string) []Verdict {
	tables := stats.Filter(r.Tables, func(t stats.Table) bool {
		return t.IsStandard() && t.Problem == problem && t.Seed < requiredSeeds
	})
	if len(tables) == 0 {
		return nil
	}
	hasEnoughSeeds := func(count int) bool { return count == requiredSeeds || count > 0 && !r.Primary }
	claim := claimTable
	if problem == paper.Coins {
		claim = claimCoins
	}

	var verdicts []Verdict
	allDecided := true
	for _, row := range stats.Filter(paper.Table1, func(row paper.Row) bool { return row.Problem == problem }) {
		published := stats.FindPublishedCells(problem, row.Regularizer)
		for _, m := range stats.Measures {
			if math.IsNaN(published[m]) {
				continue
			}
			v := Verdict{Claim: claim, Problem: problem, Case: row.Regularizer + " " + m.Name(), Reference: published[m]}
			var seedCount int
			v.Estimate, seedCount = stats.SummarizeCell(tables, row.Regularizer, m)
			v.Direction = compareCell(tables, row.Regularizer, m)
			calibrated := m == stats.MinLoss && isCalibrated(r.Name, problem)
			verdicts = append(verdicts, v.decide(hasEnoughSeeds(seedCount), calibrated))
			allDecided = allDecided && hasEnoughSeeds(seedCount)
		}
	}
	if problem != paper.Coins {
		for _, v := range judgeObservations(tables) {
			verdicts = append(verdicts, v.decide(allDecided, false))
		}
	}
	return verdicts
}

// computeMedians returns the median over some tables of each cell of a row.
func computeMedians(tables []stats.Table, regularizer string) stats.Cells {
	var cells stats.Cells
	for _, m := range stats.Measures {
		summary, _ := stats.SummarizeCell(tables, regularizer, m)
		cells[m] = summary.Value
	}
	return cells
}

// compareCell compares the median of a cell over some tables of one case with the paper's.
func compareCell(tables []stats.Table, regularizer string, m stats.Measure) Direction {
	problem := tables[0].Problem
	measured, published := computeMedians(tables, regularizer), stats.FindPublishedCells(problem, regularizer)
	x, p := measured[m], published[m]
	var agrees bool
	switch {
	case math.IsNaN(x) || math.IsNaN(p):
		agrees = true
	case m == stats.MinLoss && problem == paper.Coins:
		agrees = math.Abs(math.Round(1000*x)-math.Round(1000*p)) <= 1
	case m == stats.MinLoss:
		agrees = math.Abs(x-p) <= stats.LossTolerance*p
	case m == stats.MaxAccuracy:
		agrees = math.Abs(x-p) <= computeAccuracyMargin(p, tables[0].Setup.ValidationExamples)
	default:
		bothLow := x < stats.LowSlack*measured[stats.MinLoss] && p < stats.LowSlack*published[stats.MinLoss]
		agrees = bothLow || x <= slackFactor*p && p <= slackFactor*x
	}
	return newDirection(agrees, x-p)
}

// computeAccuracyMargin returns two binomial standard errors of an accuracy.
func computeAccuracyMargin(accuracy float64, exampleCount int) float64 {
	return 2 * math.Sqrt(accuracy*(1-accuracy)/float64(exampleCount))
}
