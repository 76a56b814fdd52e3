package reproduction

import (
	"slices"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/stats"
)

// firstSeed is the seed of Figure 3, and of every variation's Table 1.
const firstSeed = 0

// A Reading holds the results of one reading of the paper.
type Reading struct {
	readings.Reading
	// Tables has one entry for each case and seed. So has Comparisons, except that a
	// variation pools its seeds.
	Tables      []stats.Table
	Comparisons []stats.Comparison
	// Verdicts holds those on the standard cases that have trials.
	Verdicts []Verdict
	// Agreement compares the trials with those of a reference directory.
	Agreement study.Agreements

	grids []study.Grid
	// speeds caches Speeds, whose bootstrap is slow.
	speeds []Speed
}

// newReading analyses a reading. A variation takes the rows and tuners that it does not
// change from text, but never the trials that it lacks.
func newReading(definition readings.Reading, results *study.Results, text *Reading) *Reading {
	own := results.FilterByCollection(definition.Collection())
	r := &Reading{Reading: definition, Agreement: results.Agreements[definition.Collection()], grids: own.Grids}
	if definition.Primary {
		r.Tables, r.Comparisons = stats.NewTables(own.Grids, definition), stats.NewComparisons(own.Runs)
	} else {
		r.Tables = stats.NewTables(append(r.selectSharedGrids(text.grids), own.Grids...), definition)
		r.Comparisons = r.compareVariation(own.Runs, text)
	}
	for _, problem := range paper.Problems {
		r.Verdicts = slices.Concat(r.Verdicts, r.judgeTable(problem), r.judgeCurves(problem))
	}
	return r
}

func (r *Reading) selectSharedGrids(textGrids []study.Grid) []study.Grid {
	return stats.Filter(textGrids, func(shared study.Grid) bool {
		sharedCase := stats.NewCase(shared.Setup)
		if r.OtherTie {
			return sharedCase.IsStandard() && shared.Setup.Seed == firstSeed
		}
		return !r.Changes(shared.Regularizer) && slices.ContainsFunc(r.grids, func(own study.Grid) bool {
			return stats.NewCase(own.Setup) == sharedCase && own.Setup.Seed == shared.Setup.Seed
		})
	})
}

func (r *Reading) compareVariation(runs []study.Run, text *Reading) []stats.Comparison {
	var comparisons []stats.Comparison
	for _, problem := range paper.Problems {
		selected := stats.Filter(stats.DropEmptyRuns(runs), func(run study.Run) bool {
			c := stats.NewRunCase(run.Setup)
			return c.Problem == problem && c.IsStandard() && slices.Contains(r.ListSeeds(firstSeed), run.Setup.Seed)
		})
		if len(selected) == 0 {
			continue
		}
		comparison := stats.NewComparison(stats.NewRunCase(selected[0].Setup), selected)
		if shared, found := text.findComparison(problem); found && r.GP != "" {
			comparison.Curves = append(shared.SelectTuners(paper.TuneReg).Curves, comparison.Curves...)
		}
		comparisons = append(comparisons, comparison)
	}
	return comparisons
}

// findComparison returns the standard case of a problem, on its lowest seed.
func (r *Reading) findComparison(problem string) (stats.Comparison, bool) {
	i := slices.IndexFunc(r.Comparisons, func(c stats.Comparison) bool { return c.IsStandard() && c.Problem == problem })
	if i < 0 {
		return stats.Comparison{}, false
	}
	return r.Comparisons[i], true
}

// listStandardComparisons returns the result of findComparison for each of the paper's problems.
func (r *Reading) listStandardComparisons() []stats.Comparison {
	var comparisons []stats.Comparison
	for _, problem := range paper.Problems {
		if comparison, found := r.findComparison(problem); found {
			comparisons = append(comparisons, comparison)
		}
	}
	return comparisons
}

// Table1 returns the reading's table of each case, as the median over its seeds.
func (r *Reading) Table1() Table1 { return newTable1(r.Tables) }

// TableFindings returns the reading's Table 1 results on the user's own problems, data or settings.
func (r *Reading) TableFindings() Findings { return newFindings(r.Tables, nil) }

// CurveFindings is TableFindings for Figure 3.
func (r *Reading) CurveFindings() Findings { return newFindings(nil, r.Comparisons) }

// IsComplete reports whether every claim has all its cases, and each is decided.
func (r *Reading) IsComplete() bool {
	return !slices.ContainsFunc(claims, func(claim string) bool { return r.Claim(claim).Outcome() == Undecided })
}

// isCalibrated reports whether the published protocol of a problem was fitted to the
// paper's test losses and random-search curves.
func isCalibrated(reading, problem string) bool {
	return reading == readings.Published.Name && slices.Contains(paper.RealProblems, problem)
}
