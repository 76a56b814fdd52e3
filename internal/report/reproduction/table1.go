package reproduction

import (
	"math"
	"slices"

	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// Table1 is Table 1 as the templates show it.
type Table1 struct {
	Groups []Table1Group
	// Measures lists the columns, without the accuracy if no row has one.
	Measures []stats.Measure
	// Warnings holds the signs that a trainer reports wrong values.
	Warnings []string
	// The following say which columns and legends some row needs.
	HasPublished, HasStandard, HasCustom, HasCalibrated, HasIncomplete bool
}

// A Table1Group holds the rows of one case.
type Table1Group struct {
	stats.Case
	Seeds []uint64
	// Reading is empty for the published protocol and for a user's own problem.
	Reading string
	Rows    []Table1Row
}

// A Table1Row holds the medians of one regularizer over the seeds.
type Table1Row struct {
	Title  string
	Lambda float64
	// Incomplete says that its slacks do not cover the grid of every default regularizer.
	Incomplete bool
	Cells      []Table1Cell
}

// A Table1Cell holds our value beside the paper's.
type Table1Cell struct {
	Measure          stats.Measure
	Value, Published float64
	Direction        Direction
	Calibrated       bool
}

func newTable1(tables []stats.Table) Table1 {
	table := Table1{Measures: stats.Measures[:stats.MaxAccuracy], Warnings: checkTrainers(tables, nil)}
	for _, t := range tables {
		if slices.ContainsFunc(t.Rows, func(row stats.Row) bool { return !math.IsNaN(row.Cells[stats.MaxAccuracy]) }) {
			table.Measures = stats.Measures
		}
	}
	for _, seeds := range groupByCase(tables) {
		first := seeds[0]
		group := Table1Group{Case: first.Case, Reading: getVariantName(first)}
		group.Seeds = stats.Map(seeds, func(t stats.Table) uint64 { return t.Seed })
		for _, row := range first.Rows {
			group.Rows = append(group.Rows, table.summarizeRow(seeds, row))
		}
		table.Groups = append(table.Groups, group)
		table.HasStandard = table.HasStandard || first.IsStandard()
		table.HasCustom = table.HasCustom || !first.IsStandard()
	}
	return table
}

func (t *Table1) summarizeRow(seeds []stats.Table, first stats.Row) Table1Row {
	median := func(value func(stats.Row) float64) float64 {
		return stats.SummarizeRange(stats.Map(seeds, func(t stats.Table) float64 { return value(t.Row(first.Name)) })).Value
	}
	row := Table1Row{
		Title:      first.Title,
		Lambda:     median(func(row stats.Row) float64 { return row.Lambda }),
		Incomplete: !first.CompletePool,
	}
	published := stats.FindPublishedCells(seeds[0].Problem, first.Name)
	inPaper := !math.IsNaN(published[stats.MinLoss])
	for _, m := range t.Measures {
		cell := Table1Cell{Measure: m, Published: published[m], Direction: Within}
		cell.Value = median(func(row stats.Row) float64 { return row.Cells[m] })
		if inPaper && seeds[0].IsStandard() {
			cell.Direction = compareCell(seeds, first.Name, m)
			cell.Calibrated = m == stats.MinLoss && isCalibrated(seeds[0].Reading, seeds[0].Problem)
		}
		row.Cells = append(row.Cells, cell)
		t.HasCalibrated = t.HasCalibrated || cell.Calibrated
	}
	t.HasPublished = t.HasPublished || inPaper
	t.HasIncomplete = t.HasIncomplete || row.Incomplete
	return row
}

// getVariantName returns the name of a table's reading, or "" if that is its problem's default.
func getVariantName(t stats.Table) string {
	isDefault := t.Reading == readings.Published.Name ||
		t.Reading == readings.Text.Name && (t.Setup.OwnData || !readings.Published.AppliesTo(t.Problem))
	if isDefault {
		return ""
	}
	return t.Reading
}

// formatMeasure rounds a value as the paper does.
func formatMeasure(m stats.Measure, x float64) string {
	switch {
	case m == stats.MaxAccuracy:
		return render.FormatPercent(2, x)
	case math.Abs(x) < stats.Epsilon:
		return "0"
	default:
		return render.FormatDigits(3, x)
	}
}
