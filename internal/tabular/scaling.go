package tabular

import "math"

// A Scaling maps an input x to (x − Mean)/Deviation, or to 0 if Deviation is 0.
type Scaling struct {
	// Mean is that of the training rows.
	Mean float64 `json:"mean"`
	// Deviation is their standard deviation, and 0 if they are all the same.
	Deviation float64 `json:"deviation"`
}

// unscaled leaves an input as it is.
var unscaled = Scaling{Deviation: 1}

// maxScaledValue caps a scaled value, so that it stays within float32.
const maxScaledValue = 1e12

func (s Scaling) apply(x float64) float64 {
	if s.Deviation == 0 {
		return 0
	}
	scaled := (x - s.Mean) / s.Deviation
	if math.Abs(scaled) > maxScaledValue {
		return math.Copysign(maxScaledValue, scaled)
	}
	return scaled
}

// fitScaling standardises the values.
func fitScaling(values []float64) Scaling {
	if len(values) == 0 {
		return Scaling{}
	}
	low, high := findMinMax(values)
	if isNearlyEqual(low, high) {
		return Scaling{Mean: low}
	}
	// Work near 1, where no sum or square overflows or vanishes.
	size := max(math.Abs(low), math.Abs(high), 1e-300)
	scale, n := 1/size, float64(len(values))
	mean, squares := 0.0, 0.0
	for _, x := range values {
		mean += x*scale - low*scale
	}
	mean = mean/n + low*scale
	for _, x := range values {
		offset := x*scale - mean
		squares += offset * offset
	}
	return Scaling{Mean: size * mean, Deviation: size * math.Sqrt(squares/n)}
}
