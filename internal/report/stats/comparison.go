package stats

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
)

// A Comparison holds the curves of all tuners on one case. On a single seed, it is a panel of Figure 3.
type Comparison struct {
	Case
	// Setup is that of the first seed.
	Setup *study.Setup
	// Seeds ascends.
	Seeds []uint64
	// Curves has the paper's tuners first, each in the full and then the informed space.
	Curves []Curve
}

// NewComparison analyses non-empty runs that differ only in their seed, tuner, space and number.
func NewComparison(c Case, runs []study.Run) Comparison {
	first := slices.MinFunc(runs, func(a, b study.Run) int { return cmp.Compare(a.Setup.Seed, b.Setup.Seed) })
	seeds := Map(runs, func(r study.Run) uint64 { return r.Setup.Seed })
	comparison := Comparison{
		Case:   c,
		Setup:  first.Setup,
		Seeds:  slices.Compact(slices.Sorted(slices.Values(seeds))),
		Curves: Map(GroupBy(runs, func(r study.Run) [2]string { return [2]string{r.Tuner, r.Space} }), newCurve),
	}
	slices.SortFunc(comparison.Curves, func(a, b Curve) int {
		return cmp.Or(CompareNames(paper.Tuners, a.Tuner, b.Tuner), CompareNames(paper.Spaces, a.Space, b.Space))
	})
	return comparison
}

// NewComparisons returns one comparison for each case and seed, in that order.
func NewComparisons(runs []study.Run) []Comparison {
	key := func(r study.Run) instance { return instance{Case: NewRunCase(r.Setup), seed: r.Setup.Seed} }
	return Map(groupByInstance(DropEmptyRuns(runs), key), func(group []study.Run) Comparison {
		return NewComparison(NewRunCase(group[0].Setup), group)
	})
}

// DropEmptyRuns returns the runs that have a trial.
func DropEmptyRuns(runs []study.Run) []study.Run {
	return Filter(runs, func(r study.Run) bool { return len(r.Trials) > 0 })
}

// JumpStep returns k+2, the step at which TuneReg first trains a λ from its linear program.
func (c Comparison) JumpStep() int { return len(listRegularizers(c.Setup)) + 2 }

// Curve returns the curve of a tuner in a space, which has no runs if there is none.
func (c Comparison) Curve(tuner, space string) Curve {
	for _, curve := range c.Curves {
		if curve.Tuner == tuner && curve.Space == space {
			return curve
		}
	}
	return Curve{Tuner: tuner, Space: space}.Truncate(0)
}

// SelectTuners returns the comparison with only the curves of some tuners.
func (c Comparison) SelectTuners(tuners ...string) Comparison {
	c.Curves = Filter(c.Curves, func(curve Curve) bool { return slices.Contains(tuners, curve.Tuner) })
	return c
}

// StepCount returns the length of the longest curve.
func (c Comparison) StepCount() int {
	count := 0
	for _, curve := range c.Curves {
		count = max(count, curve.StepCount())
	}
	return count
}

// FindBestLoss returns the minimum validation loss of any trial on a seed.
func (c Comparison) FindBestLoss(seed uint64) float64 {
	best := math.Inf(1)
	for _, curve := range c.Curves {
		for _, run := range curve.Runs {
			if run.Seed == seed {
				best = min(best, run.Best().ValidationLoss)
			}
		}
	}
	return best
}

// ExcessScore scores a validation loss by its excess over the best loss on its seed.
func (c Comparison) ExcessScore() Score {
	best := map[uint64]float64{}
	for _, seed := range c.Seeds {
		best[seed] = c.FindBestLoss(seed)
	}
	return func(seed uint64, incumbent core.Trial) float64 {
		return ComputeExcess(incumbent.ValidationLoss, best[seed])
	}
}
