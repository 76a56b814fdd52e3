package extensions

import (
	"slices"
	"testing"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/report/stats"
)

func TestIntervalPlotMarksCensoredAndCroppedValues(t *testing.T) {
	newPoint := func(group, label string, value float64, censored bool) point {
		return point{Estimate: stats.NewPointEstimate(value), row: plotRow{group: group, label: label}, censored: censored}
	}
	panel := plotIntervals("", intervalPanel{
		axis: chart.Axis{Max: 10},
		points: []point{
			newPoint("first", "exact", 1, false),
			newPoint("second", "censored", 2, true),
			newPoint("first", "cropped", 30, false),
		},
	}).Panels[0]

	if !slices.Equal(panel.Y.TickNames, []string{"exact", "cropped", "censored"}) {
		t.Errorf("the rows are %q", panel.Y.TickNames)
	}
	solid, hollow := panel.Series[0], panel.Series[1]
	if solid.Hollow || !slices.Equal(solid.X, []float64{1}) {
		t.Errorf("the solid series is %+v", solid)
	}
	if !hollow.Hollow || !slices.Equal(hollow.X, []float64{2, 10}) || !slices.Equal(hollow.Y, []float64{-3, -1}) {
		t.Errorf("the hollow series is %+v", hollow)
	}
	if keyCount := len(panel.Series) - 2; keyCount != 2 {
		t.Errorf("the legend has %d keys for hollow markers, expected 2", keyCount)
	}
}
