package reproduction

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/stats"
)

// poorRatio is the multiple of L2's slack and loss above which dropout's are poor.
const poorRatio = 1.1

// A cellTable holds the four rows of one softmax problem, ours or the paper's.
type cellTable map[string]stats.Cells

func newMeasuredTable(tables []stats.Table) cellTable {
	table := cellTable{}
	for _, name := range paper.Regularizers {
		table[name] = computeMedians(tables, name)
	}
	return table
}

func newPublishedTable(problem string) cellTable {
	table := cellTable{}
	for _, name := range paper.Regularizers {
		table[name] = stats.FindPublishedCells(problem, name)
	}
	return table
}

func (t cellTable) summarize(m stats.Measure) stats.Estimate {
	return stats.SummarizeRange(stats.Map(paper.Regularizers, func(name string) float64 { return t[name][m] }))
}

// rank returns the regularizers by ascending value of a measure.
func (t cellTable) rank(m stats.Measure) []string {
	return slices.SortedStableFunc(slices.Values(paper.Regularizers), func(a, b string) int {
		return cmp.Compare(t[a][m], t[b][m])
	})
}

// An observation is one of §5.2's. It returns its main statistic, and whether it holds.
type observation func(t cellTable, exampleCount int) (statistic float64, holds bool)

var observations = []struct {
	name string
	test observation
}{{"slack", testSlack}, {"ranking", testRanking}, {"dropout", testDropout}}

// testSlack holds if no maximum slack is low, but L2's adjusted slack is. Its statistic is
// the latter, as a fraction of the best loss.
func testSlack(t cellTable, _ int) (float64, bool) {
	bestLoss := t.summarize(stats.MinLoss).Low
	adjusted := t[paper.L2][stats.MaxAdjustedSlack] / bestLoss
	return adjusted, adjusted < stats.LowSlack && t.summarize(stats.MaxSlack).Low/bestLoss >= stats.LowSlack
}

// testRanking counts the pairs of regularizers that loss and adjusted slack order differently.
func testRanking(t cellTable, _ int) (float64, bool) {
	discordant := 0.0
	for i, a := range paper.Regularizers {
		for _, b := range paper.Regularizers[:i] {
			byLoss := cmp.Compare(t[a][stats.MinLoss], t[b][stats.MinLoss])
			if byLoss != cmp.Compare(t[a][stats.MaxAdjustedSlack], t[b][stats.MaxAdjustedSlack]) {
				discordant++
			}
		}
	}
	return discordant, discordant == 0
}

// testDropout holds if dropout's accuracy is high, and its slack and loss are poor. Its
// statistic is the ratio of its loss to L2's.
func testDropout(t cellTable, exampleCount int) (float64, bool) {
	dropout, l2, bestAccuracy := t[paper.Dropout], t[paper.L2], t.summarize(stats.MaxAccuracy).High
	accurate := bestAccuracy-dropout[stats.MaxAccuracy] <= computeAccuracyMargin(bestAccuracy, exampleCount)
	lossRatio := dropout[stats.MinLoss] / l2[stats.MinLoss]
	return lossRatio, accurate && lossRatio > poorRatio && dropout[stats.MaxSlack] > poorRatio*l2[stats.MaxSlack]
}

// judgeObservations returns verdicts without an Outcome, on the medians of one problem's tables.
func judgeObservations(tables []stats.Table) []Verdict {
	problem, exampleCount := tables[0].Problem, tables[0].Setup.ValidationExamples
	var verdicts []Verdict
	for _, o := range observations {
		reference, _ := o.test(newPublishedTable(problem), exampleCount)
		value, holds := o.test(newMeasuredTable(tables), exampleCount)
		verdicts = append(verdicts, Verdict{
			Claim: claimObservations, Problem: problem, Case: o.name, Reference: reference,
			Estimate: stats.NewPointEstimate(value), Direction: newDirection(holds, value-reference),
		})
	}
	return verdicts
}

// A Ranking orders the regularizers of one problem by two measures.
type Ranking struct{ ByLoss, ByAdjustedSlack []string }

// Ranking returns the orders of a problem's medians.
func (r *Reading) Ranking(problem string) Ranking {
	table := newMeasuredTable(r.selectStandardTables(problem))
	return Ranking{ByLoss: table.rank(stats.MinLoss), ByAdjustedSlack: table.rank(stats.MaxAdjustedSlack)}
}

func (r *Reading) selectStandardTables(problem string) []stats.Table {
	return stats.Filter(r.Tables, func(t stats.Table) bool { return t.IsStandard() && t.Problem == problem })
}

// CountLossDifferenceRows counts the softmax rows of the first seed whose maximum adjusted
// slack equals their best loss minus the best loss of any row.
func (r *Reading) CountLossDifferenceRows() int {
	count := 0
	for _, problem := range paper.RealProblems {
		table := newMeasuredTable(selectFirstSeeds(r.selectStandardTables(problem)))
		for _, cells := range table {
			difference := cells[stats.MinLoss] - table.summarize(stats.MinLoss).Low
			if math.Abs(cells[stats.MaxAdjustedSlack]-difference) < stats.Epsilon {
				count++
			}
		}
	}
	return count
}
