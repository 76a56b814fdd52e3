package core

import (
	"math"
	"math/rand/v2"
)

// A Range is the interval in which one λ is searched.
type Range struct {
	// Min and Max are the inclusive limits.
	Min, Max float64
	// Log selects a logarithmic scale, and requires Min > 0.
	Log bool
	// Integer restricts the values to integers. Min and Max must then be
	// integers.
	Integer bool
	// Choices is a comma-separated list of unordered categories. A value is then
	// an index into it. Categories constructs such a range.
	Choices string
}

// Categorical reports whether the range holds categories.
func (r Range) Categorical() bool { return r.Choices != "" }

// Relaxed returns the continuous relaxation: the range of all numbers that
// round to its values.
func (r Range) Relaxed() Range {
	if !r.Integer {
		return r
	}
	return Range{Min: r.Min - 0.5, Max: r.Max + 0.5, Log: r.Log}
}

// Clamp returns the value of the range that is nearest to x.
func (r Range) Clamp(x float64) float64 {
	if r.Integer {
		x = math.Floor(x + 0.5)
	}
	return min(max(x, r.Min), r.Max)
}

// At maps u in [0, 1] into the range. 0 and 1 map exactly to Min and Max. An
// Integer range rounds the point of its continuous relaxation.
func (r Range) At(u float64) float64 {
	switch {
	case r.Integer:
		return r.Clamp(r.Relaxed().At(u))
	case u <= 0:
		return r.Min
	case u >= 1:
		return r.Max
	case r.Log:
		return min(r.Max, r.Min*math.Pow(r.Max/r.Min, u))
	default:
		return r.Min + u*(r.Max-r.Min)
	}
}

// Unit is the inverse of At. It leaves [0, 1] when x leaves the range.
func (r Range) Unit(x float64) float64 {
	switch {
	case r.Min == r.Max:
		return 0
	case r.Integer:
		return r.Relaxed().Unit(x)
	case r.Log:
		return math.Log(x/r.Min) / math.Log(r.Max/r.Min)
	default:
		return (x - r.Min) / (r.Max - r.Min)
	}
}

// Grid returns n ≥ 2 evenly spaced points, from Min to Max.
func (r Range) Grid(n int) []float64 {
	points := make([]float64, n)
	for i := range points {
		points[i] = r.At(float64(i) / float64(n-1))
	}
	return points
}

// A Space is a box of λ vectors, with one Range for each regularizer.
type Space []Range

// At maps a point of the unit cube into the space.
func (s Space) At(unit []float64) []float64 {
	lambda := make([]float64, len(s))
	for j, r := range s {
		lambda[j] = r.At(unit[j])
	}
	return lambda
}

// DrawPoint returns the image under At of a uniform point of the unit cube.
func (s Space) DrawPoint(random *rand.Rand) []float64 {
	unit := make([]float64, len(s))
	for j := range unit {
		unit[j] = random.Float64()
	}
	return s.At(unit)
}

// Unit is the inverse of At.
func (s Space) Unit(lambda []float64) []float64 {
	unit := make([]float64, len(s))
	for j, r := range s {
		unit[j] = r.Unit(lambda[j])
	}
	return unit
}

// Clamp returns the point of the space that is nearest to λ.
func (s Space) Clamp(lambda []float64) []float64 {
	clamped := make([]float64, len(s))
	for j, r := range s {
		clamped[j] = r.Clamp(lambda[j])
	}
	return clamped
}

// Validate returns an error that matches ErrUsage if the space cannot be sampled.
func (s Space) Validate() error {
	if len(s) == 0 {
		return Usagef("the space has no range")
	}
	for _, r := range s {
		switch {
		case !isFinite(r.Max-r.Min) || r.Min > r.Max:
			return Usagef("the range from %g to %g cannot be searched: it must be finite, and not empty", r.Min, r.Max)
		case r.Log && r.Min <= 0:
			return Usagef("the range from %g to %g is on a log scale, so it must start above 0", r.Min, r.Max)
		case r.Integer && !(isExactInteger(r.Min) && isExactInteger(r.Max)):
			return Usagef("the range from %g to %g is of integers, so its ends must be whole numbers", r.Min, r.Max)
		}
	}
	return nil
}

// isExactInteger reports whether x is an integer, and small enough for x ± 0.5
// to be exact.
func isExactInteger(x float64) bool { return x == math.Trunc(x) && math.Abs(x) < 1<<52 }
