package stats

import (
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/readings"
)

// A Table is the part of Table 1 for one case and seed.
type Table struct {
	Case
	// Seed is that of the problem.
	Seed uint64
	// Setup is that of its first grid.
	Setup *study.Setup
	// Reading is the name of the reading that it belongs to.
	Reading string
	// Rows holds the default regularizers in their order, then any others.
	Rows []Row
	// Trials holds those of all its grids.
	Trials core.History
	// Fixed holds the value at which the grids keep each parameter that has no feature.
	Fixed map[string]float64
}

// Row returns the row of a regularizer, which has no cells if there is none.
func (t Table) Row(regularizer string) Row {
	for _, row := range t.Rows {
		if row.Name == regularizer {
			return row
		}
	}
	return newEmptyRow(regularizer)
}

// NewTables returns one table for each case and seed, in that order.
func NewTables(grids []study.Grid, reading readings.Reading) []Table {
	key := func(g study.Grid) instance { return instance{Case: NewCase(g.Setup), seed: g.Setup.Seed} }
	return Map(groupByInstance(grids, key), func(group []study.Grid) Table { return newTable(group, reading) })
}

func newTable(grids []study.Grid, reading readings.Reading) Table {
	setup := grids[0].Setup
	t := Table{Case: NewCase(setup), Seed: setup.Seed, Setup: setup, Reading: reading.Name, Fixed: map[string]float64{}}
	for j, parameter := range setup.Regularizers {
		if len(grids[0].Trials) > 0 && slices.Contains(setup.Featureless, parameter.Name) {
			t.Fixed[parameter.Name] = grids[0].Trials[0].Lambda[j]
		}
	}
	for _, grid := range grids {
		t.Trials = append(t.Trials, grid.Trials...)
	}
	names := Map(grids, func(g study.Grid) string { return g.Regularizer })
	slices.SortFunc(names, func(x, y string) int { return CompareNames(setup.Defaults, x, y) })
	for _, name := range slices.Compact(names) {
		t.Rows = append(t.Rows, newRow(name, setup.Defaults, grids, reading.OtherTie))
	}
	return t
}

// SummarizeCell returns the median and range of one cell, over the tables that have all its models.
func SummarizeCell(tables []Table, regularizer string, m Measure) (summary Estimate, seedCount int) {
	var values []float64
	for _, t := range tables {
		if row := t.Row(regularizer); row.IsComplete(m) && !math.IsNaN(row.Cells[m]) {
			values = append(values, row.Cells[m])
		}
	}
	return SummarizeRange(values), len(values)
}
