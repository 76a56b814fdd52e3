package bayesopt

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	maxAscentSteps = 200
	maxBacktracks  = 12
	// initialStepLength is the length of a step before there is a curvature
	// estimate.
	initialStepLength = 0.02
	// armijoFraction is the fraction of the predicted increase that a step must
	// achieve.
	armijoFraction = 1e-4
)

// maximizeBFGS moves x to a local maximum of f in the unit cube and returns f
// there. f also sets its gradient. The method is BFGS, projected onto the cube,
// which gonum's optimizers do not support. It stops when the predicted increase
// is below tolerance.
func maximizeBFGS(f func(gradient, x []float64) float64, x []float64, tolerance float64) float64 {
	k := len(x)
	vector := func() []float64 { return make([]float64, k) }
	gradient, next, nextGradient := vector(), vector(), vector()
	projected, direction, step, change := vector(), vector(), vector(), vector()
	var curvature inverseHessian

	value := f(gradient, x)
	for range maxAscentSteps {
		copy(projected, gradient)
		projectGradient(projected, x, gradient)
		curvature.apply(direction, projected)
		projectGradient(direction, x, gradient)
		if !(floats.Dot(direction, projected) > tolerance) {
			break
		}

		var nextValue float64
		accepted := false
		length := min(1, 1/floats.Norm(direction, math.Inf(1)))
		for try := 0; try < maxBacktracks && !accepted; try++ {
			for d := range next {
				next[d] = min(max(x[d]+length*direction[d], 0), 1)
			}
			floats.SubTo(step, next, x)
			nextValue = f(nextGradient, next)
			accepted = nextValue > value+armijoFraction*max(0, floats.Dot(step, gradient))
			length /= 3
		}
		if !accepted {
			break
		}

		floats.SubTo(change, gradient, nextGradient)
		projectGradient(change, x, gradient)
		curvature.update(step, change)
		copy(x, next)
		copy(gradient, nextGradient)
		value = nextValue
	}
	return value
}

// projectGradient zeroes v in the coordinates where the gradient points out of
// the cube.
func projectGradient(v, x, gradient []float64) {
	for d := range v {
		if x[d] == 0 && gradient[d] < 0 || x[d] == 1 && gradient[d] > 0 {
			v[d] = 0
		}
	}
}

// An inverseHessian is the BFGS estimate for −f. The zero value has no estimate
// yet.
type inverseHessian struct {
	rows  [][]float64
	boost float64 // lengthens steps until there is an estimate
}

func (h *inverseHessian) apply(product, v []float64) {
	if h.rows == nil {
		floats.ScaleTo(product, (1+h.boost)*initialStepLength/floats.Norm(v, 2), v)
	}
	for i, row := range h.rows {
		product[i] = floats.Dot(row, v)
	}
}

// update applies the BFGS update for a step and the decrease in the gradient
// over it.
func (h *inverseHessian) update(step, change []float64) {
	curvature := floats.Dot(step, change)
	if curvature <= 1e-8*floats.Norm(step, 2)*floats.Norm(change, 2) {
		// f is not concave along the step, so lengthen the next one.
		h.boost = 3*h.boost + 2
		for _, row := range h.rows {
			floats.Scale(3, row)
		}
		return
	}
	if h.rows == nil {
		for i := range step {
			h.rows = append(h.rows, make([]float64, len(step)))
			h.rows[i][i] = curvature / floats.Dot(change, change)
		}
	}
	image := slices.Clone(change)
	h.apply(image, change)
	scale := 1 + floats.Dot(change, image)/curvature
	for i, row := range h.rows {
		for j := range row {
			row[j] += (scale*step[i]*step[j] - step[i]*image[j] - image[i]*step[j]) / curvature
		}
	}
}
