// Package reproduction judges the paper's claims on stored trials, and renders the report.
// It also renders the paper's analysis of a user's own problem, which judges nothing.
// All prose is in the directory templates.
package reproduction

import (
	"slices"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/stats"
)

// A Report holds every number that the reproduction shows.
type Report struct {
	// Readings has one entry for each of readings.All, with or without trials.
	Readings []*Reading
	// Published and Text are the entries of the two protocols.
	Published, Text *Reading
	// Tables and Comparisons hold each case under the published protocol or, if it has no
	// trials there, under the text's.
	Tables      []stats.Table
	Comparisons []stats.Comparison
	// Dropout holds the tests of §2.1 and §3 on each problem.
	Dropout []DropoutResult

	results *study.Results
	// figures caches Figures.
	figures *Figures
}

// Analyze computes all that the results allow.
func Analyze(results *study.Results) *Report {
	r := &Report{results: results, Dropout: analyzeDropout(results.FilterByCollection(study.Dropout).Grids)}
	for _, definition := range readings.All {
		r.Readings = append(r.Readings, newReading(definition, results, r.Text))
		r.Published, r.Text = r.findReading(readings.Published.Name), r.findReading(readings.Text.Name)
	}
	r.Tables = preferPublished(r.Published.Tables, r.Text.Tables, func(t stats.Table) stats.Case { return t.Case })
	r.Comparisons = preferPublished(r.Published.Comparisons, r.Text.Comparisons,
		func(c stats.Comparison) stats.Case { return c.Case })
	return r
}

func (r *Report) findReading(name string) *Reading {
	for _, reading := range r.Readings {
		if reading.Name == name {
			return reading
		}
	}
	return nil
}

func preferPublished[T any](published, text []T, caseOf func(T) stats.Case) []T {
	covered := stats.Map(published, caseOf)
	uncovered := stats.Filter(text, func(item T) bool { return !slices.Contains(covered, caseOf(item)) })
	merged := slices.Concat(published, uncovered)
	slices.SortStableFunc(merged, func(a, b T) int { return caseOf(a).Compare(caseOf(b)) })
	return merged
}

// Main returns the protocol whose verdicts lead the report: the published one, unless
// only the text's was run. It is nil if the paper's claims apply to no trial.
func (r *Report) Main() *Reading {
	for _, reading := range []*Reading{r.Published, r.Text} {
		if len(reading.Verdicts) > 0 {
			return reading
		}
	}
	return nil
}

// Variations returns the readings besides the two protocols that have a verdict.
func (r *Report) Variations() []*Reading {
	return stats.Filter(r.Readings, func(reading *Reading) bool { return !reading.Primary && len(reading.Verdicts) > 0 })
}

// Table1 returns the table of each case, as the median over its seeds.
func (r *Report) Table1() Table1 { return newTable1(r.Tables) }

// Findings returns the results on the user's own problems, data or settings.
func (r *Report) Findings() Findings { return newFindings(r.Tables, r.Comparisons) }

// selectFirstSeeds returns the table of each case's lowest seed.
func selectFirstSeeds(tables []stats.Table) []stats.Table {
	return stats.Map(groupByCase(tables), func(seeds []stats.Table) stats.Table { return seeds[0] })
}

func groupByCase(tables []stats.Table) [][]stats.Table {
	return stats.GroupBy(tables, func(t stats.Table) stats.Case { return t.Case })
}
