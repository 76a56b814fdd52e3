package extensions

import (
	"cmp"
	"math"

	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/stats"
)

// jumpFraction is the fraction of the gap to the best loss that a jump closes.
const jumpFraction = 0.90

// A claim is one of the paper's, or its control, as a threshold on a measure of a task.
type claim struct {
	// name is its column in the CSV file, and its key in the template.
	name string
	// measure returns NaN if the trials do not determine it. The claim then does not hold.
	measure   func(replication) float64
	threshold float64
	// isMinimum says that the claim holds above the threshold, and not below it.
	isMinimum bool
}

func (c claim) holds(value float64) bool {
	if c.isMinimum {
		return value >= c.threshold
	}
	return value <= c.threshold
}

var (
	informedJump = newJumpClaim(paper.TuneReg, paper.Informed)
	slackRanking = claim{name: "pairs_in_order", measure: measureRanking, threshold: 1, isMinimum: true}
	l2Slack      = claim{name: "l2_adjusted_slack", measure: measureL2Slack, threshold: stats.LowSlack}

	claims = []claim{
		informedJump,
		newJumpClaim(paper.Random, paper.Informed),
		newJumpClaim(paper.TuneReg, paper.Full),
		newJumpClaim(paper.Random, paper.Full),
		newExcessClaim(paper.TuneReg, paper.Informed),
		newExcessClaim(paper.Random, paper.Informed),
		slackRanking,
		l2Slack,
		{name: "l2_choice_excess", measure: measureL2Selection, threshold: stats.ArgminTolerance},
	}
)

// newJumpClaim measures the fraction of the gap from step 1 to the best loss that step k+2 closes.
func newJumpClaim(tuner, space string) claim {
	return claim{
		name:      tuner + "_" + space + "_gap_closed",
		measure:   measureJump(tuner, space, func(first, jump, best float64) float64 { return (first - jump) / (first - best) }),
		threshold: jumpFraction,
		isMinimum: true,
	}
}

// newExcessClaim measures the excess over the best loss at step k+2.
func newExcessClaim(tuner, space string) claim {
	return claim{
		name:      tuner + "_" + space + "_excess",
		measure:   measureJump(tuner, space, func(_, jump, best float64) float64 { return stats.ComputeExcess(jump, best) }),
		threshold: stats.LossTolerance,
	}
}

// measureJump scores a tuner's mean losses at steps 1 and k+2, and takes the median over the splits.
func measureJump(tuner, space string, score func(first, jump, best float64) float64) func(replication) float64 {
	return func(r replication) float64 {
		return computeMedian(r.splits, func(s replicationSplit) float64 {
			means := s.curves.Curve(tuner, space).Means()
			if len(means) < s.curves.JumpStep() {
				return math.NaN()
			}
			return score(means[0], means[s.curves.JumpStep()-1], s.bestLoss)
		})
	}
}

// computeCell returns a cell of Table 1, as the median over the splits.
func (r replication) computeCell(regularizer string, m stats.Measure) float64 {
	return computeMedian(r.splits, func(s replicationSplit) float64 { return s.table.Row(regularizer).Cells[m] })
}

// measureRanking returns the fraction of the pairs of regularizers that adjusted slack puts
// in the order of their best losses.
func measureRanking(r replication) float64 {
	var concordantCount, pairCount float64
	rows := r.splits[0].table.Rows
	for i, a := range rows {
		for _, b := range rows[:i] {
			compare := func(m stats.Measure) int { return cmp.Compare(r.computeCell(a.Name, m), r.computeCell(b.Name, m)) }
			if compare(stats.MinLoss) == compare(stats.MaxAdjustedSlack) {
				concordantCount++
			}
			pairCount++
		}
	}
	return concordantCount / pairCount
}

// measureL2Slack returns L2's maximum adjusted slack, as a fraction of the best loss of any regularizer.
func measureL2Slack(r replication) float64 {
	losses := stats.Map(r.splits[0].table.Rows, func(row stats.Row) float64 { return r.computeCell(row.Name, stats.MinLoss) })
	return r.computeCell(paper.L2, stats.MaxAdjustedSlack) / stats.SummarizeRange(losses).Low
}

// measureL2Selection returns the excess of the model that L2's bound selects over L2's best model.
func measureL2Selection(r replication) float64 {
	return computeMedian(r.splits, func(s replicationSplit) float64 {
		row := s.table.Row(paper.L2)
		if !row.HasBound() {
			return math.NaN()
		}
		return stats.ComputeExcess(row.Selected().ValidationLoss, row.Best().ValidationLoss)
	})
}
