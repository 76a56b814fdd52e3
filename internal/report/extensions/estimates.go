package extensions

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.org/tunereg/internal/report/stats"
)

// computeMedian returns the median of the items' values that are not NaN.
func computeMedian[T any](items []T, value func(T) float64) float64 {
	return stats.SummarizeRange(stats.Map(items, value)).Value
}

// estimateMedian returns the median with the sign test's interval, which covers at least 95%
// under any distribution. Fewer than six values give no interval.
func estimateMedian(values []float64) stats.Estimate {
	median := stats.NewPointEstimate(stats.SummarizeRange(values).Value)
	sorted := slices.Sorted(slices.Values(values))
	countBelow := distuv.Binomial{N: float64(len(sorted)), P: 0.5}
	for i := 0; countBelow.CDF(float64(i)) <= 1-stats.UpperQuantile; i++ {
		median.Low, median.High = sorted[i], sorted[len(sorted)-1-i]
	}
	return median
}

// estimateRatio gives a ratio the interval of the mean of some independent log ratios.
func estimateRatio(ratio float64, logRatios []float64) stats.Estimate {
	standardError := stat.StdErr(stat.StdDev(logRatios, nil), float64(len(logRatios)))
	return stats.EstimateRatio(ratio, standardError, len(logRatios))
}

// estimateGeometricMean returns the geometric mean of the items' values, with an interval in
// which the items of one cluster are one unit. It is NaN if any value is.
func estimateGeometricMean[T any](items []T, value func(T) float64, cluster func(T) string) stats.Estimate {
	sumLogs := func(subset []T) float64 {
		sum := 0.0
		for _, item := range subset {
			sum += math.Log(value(item))
		}
		return sum
	}
	itemCount := float64(len(items))
	mean := sumLogs(items) / itemCount

	clusters := stats.GroupBy(items, cluster)
	sumOfSquares := 0.0
	for _, members := range clusters {
		deviation := sumLogs(members) - mean*float64(len(members))
		sumOfSquares += deviation * deviation
	}
	clusterCount := float64(len(clusters))
	standardError := math.Sqrt(sumOfSquares*clusterCount/(clusterCount-1)) / itemCount
	return stats.EstimateRatio(math.Exp(mean), standardError, len(clusters))
}

// A proportion counts the tasks on which a condition holds.
type proportion struct{ Count, Total int }

// Estimate returns the fraction with Wilson's interval.
func (p proportion) Estimate() stats.Estimate {
	z := distuv.UnitNormal.Quantile(stats.UpperQuantile)
	count, n := float64(p.Count), float64(p.Total)
	center := (count + z*z/2) / (n + z*z)
	radius := z * math.Sqrt(count*(n-count)/n+z*z/4) / (n + z*z)
	return stats.Estimate{Value: count / n, Low: max(0, center-radius), High: min(1, center+radius)}
}

// transformEstimate applies an increasing function to an estimate.
func transformEstimate(e stats.Estimate, f func(float64) float64) stats.Estimate {
	return stats.Estimate{Value: f(e.Value), Low: f(e.Low), High: f(e.High)}
}

func convertToPercent(fraction float64) float64 { return 100 * fraction }
