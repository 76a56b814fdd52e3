package extensions

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/report/stats"
)

// An intervalPanel shows estimates against a vertical reference line, on labelled rows.
type intervalPanel struct {
	title, subtitle string
	// axis must have its Min and Max. A value outside them is drawn hollow, at the axis's end.
	axis      chart.Axis
	reference float64
	points    []point
}

// A point is an estimate in an intervalPanel.
type point struct {
	stats.Estimate
	row    plotRow
	series legendKey
	// censored means that the value is a lower bound. It is drawn hollow.
	censored bool
}

// A plotRow identifies a row in every panel. An empty row separates the groups.
type plotRow struct {
	group, label string
	// id distinguishes rows whose labels are equal.
	id int
}

// A legendKey identifies a series.
type legendKey struct {
	name  string
	style chart.Style
}

// The dimensions of an interval plot.
const (
	figureWidth    = 7.2 * vg.Inch
	maxColumnCount = 3
	// frameHeight is the part of a panel's height that its title and axis take.
	frameHeight vg.Length = 70
	// A row is minRowHeight high, and seriesHeight higher for each series in it.
	minRowHeight, seriesHeight vg.Length = 7, 3
	// rowSpread is the fraction of a row over which its series are offset.
	rowSpread = 0.7
)

// plotIntervals draws panels that share their rows, in order of first appearance.
func plotIntervals(title string, panels ...intervalPanel) chart.Figure {
	var rows []plotRow
	var points []point
	for _, panel := range panels {
		points = append(points, panel.points...)
	}
	distinctRows := listDistinct(points, func(p point) plotRow { return p.row })
	for i, group := range stats.GroupBy(distinctRows, func(r plotRow) string { return r.group }) {
		if i > 0 {
			rows = append(rows, plotRow{})
		}
		rows = append(rows, group...)
	}

	figure := chart.Figure{Title: title, Columns: min(len(panels), maxColumnCount)}
	figure.Width = figureWidth / vg.Length(figure.Columns)
	for _, panel := range panels {
		drawn, maxSeriesCount := panel.draw(rows)
		rowHeight := minRowHeight + seriesHeight*vg.Length(maxSeriesCount)
		figure.Height = max(figure.Height, frameHeight+rowHeight*vg.Length(len(rows)))
		figure.Panels = append(figure.Panels, drawn)
	}
	return figure
}

// draw also returns the maximum number of series in a row.
func (p intervalPanel) draw(rows []plotRow) (panel chart.Panel, maxSeriesCount int) {
	getSeries := func(pt point) legendKey { return pt.series }
	seriesByRow := map[plotRow][]legendKey{}
	for _, points := range stats.GroupBy(p.points, func(pt point) plotRow { return pt.row }) {
		keys := listDistinct(points, getSeries)
		seriesByRow[points[0].row] = keys
		maxSeriesCount = max(maxSeriesCount, len(keys))
	}

	panel = chart.Panel{
		Title:    p.title,
		Subtitle: p.subtitle,
		X:        p.axis,
		Y:        chart.NewListAxis(stats.Map(rows, func(r plotRow) string { return r.label })),
		Rules:    []chart.Rule{{X: p.reference}},
	}
	for _, points := range stats.GroupBy(p.points, getSeries) {
		key := points[0].series
		key.style.Line = chart.NoLine
		solid, hollow := chart.Series{Name: key.name, Style: key.style}, chart.Series{Style: key.style}
		hollow.Hollow = true
		for _, pt := range points {
			series := &solid
			if pt.censored || p.isOutside(pt) {
				series = &hollow
			}
			keys := seriesByRow[pt.row]
			offset := rowSpread * ((float64(slices.Index(keys, pt.series))+0.5)/float64(len(keys)) - 0.5)
			series.X = append(series.X, min(max(pt.Value, p.axis.Min), p.axis.Max))
			series.Y = append(series.Y, -float64(slices.Index(rows, pt.row))-offset)
			series.Left = append(series.Left, pt.Low)
			series.Right = append(series.Right, pt.High)
		}
		panel.Series = append(panel.Series, solid, hollow)
	}
	panel.Series = append(panel.Series, p.listHollowKeys()...)
	return panel, maxSeriesCount
}

func (p intervalPanel) isOutside(pt point) bool {
	return pt.Value < p.axis.Min || pt.Value > p.axis.Max
}

// listHollowKeys returns the legend's entries for the panel's hollow markers.
func (p intervalPanel) listHollowKeys() []chart.Series {
	style := chart.Style{Color: chart.Ink, Marker: chart.Circle, Line: chart.NoLine, Hollow: true}
	var keys []chart.Series
	if slices.ContainsFunc(p.points, func(pt point) bool { return pt.censored }) {
		keys = append(keys, chart.Series{Name: "Hollow: censored, so a lower bound", Style: style})
	}
	if slices.ContainsFunc(p.points, p.isOutside) {
		keys = append(keys, chart.Series{Name: "Hollow: beyond the axis", Style: style})
	}
	return keys
}

// fitLogAxis returns a logarithmic axis that spans the positive, finite values.
func fitLogAxis(label string, values []float64) chart.Axis {
	const padding = 1.05
	extent := stats.SummarizeRange(stats.Filter(values, func(x float64) bool { return x > 0 && !math.IsInf(x, 1) }))
	return chart.Axis{Label: label, Log: true, Min: extent.Low / padding, Max: extent.High * padding}
}
