package paper

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// ComputeDistance returns the root mean square of log ratios. The calibration and the
// verdicts on Figure 3 both measure a difference from the published values by it.
func ComputeDistance(logRatios []float64) float64 {
	return floats.Norm(logRatios, 2) / math.Sqrt(float64(len(logRatios)))
}
