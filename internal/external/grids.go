package external

import "slices"

// Middle returns the λ in the middle of every range.
func (t *Trainer) Middle() []float64 {
	var lambda []float64
	for _, p := range t.Params {
		lambda = append(lambda, p.Range.At(0.5))
	}
	return lambda
}

// ComputeBasePoint returns the values of the other parameters while one varies over its grid. The
// featureless ones are at the midpoints of their ranges. A strength is at its
// minimum, as the trainer may not accept the paper's 0.
func (t *Trainer) ComputeBasePoint(featureless []int) []float64 {
	lambda := t.Middle()
	for j, p := range t.Params {
		if !slices.Contains(featureless, j) {
			lambda[j] = p.Range.Min
		}
	}
	return lambda
}
