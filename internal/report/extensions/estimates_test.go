package extensions

import (
	"math"
	"slices"
	"testing"

	"example.org/tunereg/internal/report/stats"
)

func TestProportionHasWilsonInterval(t *testing.T) {
	for p, expected := range map[proportion]stats.Estimate{
		{Count: 0, Total: 14}:  {Value: 0, Low: 0, High: 0.2153},
		{Count: 5, Total: 10}:  {Value: 0.5, Low: 0.2366, High: 0.7634},
		{Count: 14, Total: 14}: {Value: 1, Low: 0.7847, High: 1},
	} {
		assertEstimate(t, p.Estimate(), expected)
	}
}

func TestGeometricMeanCountsEachClusterOnce(t *testing.T) {
	matches := []match{{dataSet: "a", stepCount: 10}, {dataSet: "b", stepCount: 20}, {dataSet: "c", stepCount: 40}}
	// The logarithms have the standard deviation ln 2, and Student's quantile is 4.30265.
	factor := math.Exp(4.30265 * math.Ln2 / math.Sqrt(3))
	for _, items := range [][]match{matches, slices.Concat(matches, matches)} {
		mean := estimateGeometricMean(items, match.computeStepRatio, func(m match) string { return m.dataSet })
		assertEstimate(t, mean, stats.Estimate{Value: 2, Low: 2 / factor, High: 2 * factor})
	}
}

func TestMedianNeedsSixValuesForAnInterval(t *testing.T) {
	values := []float64{6, 1, 5, 2, 4, 3}
	assertEstimate(t, estimateMedian(values), stats.Estimate{Value: 3.5, Low: 1, High: 6})
	if median := estimateMedian(values[:5]); median.Value != 4 || median.HasInterval() {
		t.Errorf("the median of five values is %+v", median)
	}
}
