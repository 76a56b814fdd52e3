// Package exact fits a penalised linear model to its optimum: a softmax regression by
// cross-entropy, or a regression by mean squared error.
//
// It is a proximal Newton method. Each step minimises the penalty plus a quadratic model of
// the loss, which sets weights to exactly 0. The model has as much of the Hessian as a cost
// budget allows, in blocks that are reused across steps and penalties, and L-BFGS corrects the
// remainder. A solve ends when the predicted decrease is below a tolerance.
package exact

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/simd/dense"
)

const (
	// tolerance is the predicted decrease, relative to the objective, below which a point is optimal.
	tolerance = 1e-10
	// Up to maxRefinements further steps follow, until one is below stepTolerance times the
	// norm of the weights.
	maxRefinements, stepTolerance = 12, 3e-6
	// After tighteningStart steps the tolerance decreases, by a factor of at most maxTightening.
	tighteningStart, maxTightening = 16, 1000
	// Terms are computed in float32, which gives the objective a relative error of termRounding.
	termTolerance, termRounding = 1e-9, 1e-6
	// lossRounding is the rounding error of the loss, relative to that of the constant model.
	lossRounding = 1e-13
	// perfectFitLoss is the loss, relative to that of the constant model, that counts as 0.
	perfectFitLoss = 1e-7
	// A step must achieve armijoFraction of its predicted decrease, within maxBacktracks reductions.
	armijoFraction, maxBacktracks = 1e-4, 30
	// maxIterations ends a solve that does not converge.
	maxIterations = 1000
	// maxSolutions is the number of solutions that a Solver caches for warm starts.
	maxSolutions = 8
)

// A Solver fits models to one Design, warm-starting each from the best cached solution. It is
// not safe for concurrent use.
type Solver struct {
	design  *Design
	hessian *hessian
	work    workspace
	// constant is the model whose weights are 0, and solutions holds the latest solutions.
	constant  *iterate
	solutions []*iterate
}

// NewSolver returns a solver for a training set.
func NewSolver(d *Design) *Solver {
	s := &Solver{design: d, hessian: newHessian(d)}
	s.constant = d.evaluateLoss(d.fitConstantModel(), &s.work)
	return s
}

// Solve returns the model that minimises the penalised training loss. Its only error is that of ctx.
func (s *Solver) Solve(ctx context.Context, penalty Penalty) (Model, error) {
	if penalty.L1 == 0 && penalty.L2 == 0 {
		// Without a norm the optimum may not be unique, and the result must not depend on a warm start.
		s.hessian, s.solutions = newHessian(s.design), nil
	}
	o := newObjective(s.design, penalty)
	start := slices.MinFunc(append([]*iterate{s.constant}, s.solutions...), func(a, b *iterate) int {
		return cmp.Compare(o.evaluateWithoutTerms(a), o.evaluateWithoutTerms(b))
	})
	end, converged, err := s.minimize(ctx, o, o.evaluatePoint(start))
	if converged && o.OnWeights != nil {
		end, converged, err = s.minimize(ctx, o, s.pruneWeights(o, end))
	}
	if err != nil {
		return Model{}, err
	}
	if s.design.classes > 0 && end.value < perfectFitLoss*s.constant.loss {
		converged = false // the classes are separable, so the loss has no minimum
	}
	if converged && end.iterate != start {
		s.solutions = append(s.solutions[max(0, len(s.solutions)+1-maxSolutions):], end.iterate)
	}
	return s.design.newModel(end.iterate, converged), nil
}

// minimize takes steps from p, and reports whether they reached the optimum.
func (s *Solver) minimize(ctx context.Context, o objective, p point) (point, bool, error) {
	var memory secants
	backtracked, refinements := false, 0
	s.hessian.beginSolve(o.isShiftSensitive())
	for steps := range maxIterations {
		if err := ctx.Err(); err != nil {
			return p, false, err
		}
		l := o.buildLocalModel(p)
		if s.hessian.updateBlocks(o, p, l, backtracked, &s.work) {
			memory = nil
		}
		target, optimal := s.proposeTarget(l, memory, s.computeThreshold(o, p, steps))
		if optimal {
			if refinements == maxRefinements || s.isStepNegligible(l, target) {
				return p, true, nil
			}
			refinements++
		}

		decrease := l.predictDecrease(target)
		next, length := s.searchLine(o, p, target, decrease)
		backtracked = length < 1
		switch {
		case length > 0:
			memory = memory.appendStep(p, next)
			// The blocks model a Term poorly, so with one the secant of a shortened step is kept.
			if backtracked && !o.hasTerms() || !s.acceptsSecants(l, next.parameters, decrease) {
				memory = nil
			}
			p = next
		case optimal:
			return p, true, nil
		case memory != nil:
			memory = nil
		case s.hessian.origin != p.iterate:
			s.hessian.origin = nil // forces a rebuild at p
		default:
			return p, false, nil
		}
	}
	return p, false, nil
}

// acceptsSecants reports whether to use L-BFGS for a step to target. Accurate blocks are more
// reliable across a sign change.
func (s *Solver) acceptsSecants(l localModel, target []float64, decrease float64) bool {
	return s.hessian.isInexact() || l.keepsSigns(target) || l.isL1Negligible(decrease)
}

// isStepNegligible reports whether a step to target is below stepTolerance. Where the
// objective is flat, the weights can change after it has stopped decreasing.
func (s *Solver) isStepNegligible(l localModel, target []float64) bool {
	var moved, size float64
	for k, weights := range s.design.splitByOutput(l.parameters) {
		for j, w := range weights[:s.design.width] {
			change := target[k*len(weights)+j] - w
			moved += change * change
			size += w * w
		}
	}
	return moved <= stepTolerance*stepTolerance*size && l.keepsSigns(target)
}

// computeThreshold returns the decrease below which p counts as optimal. The step count grows as the square
// root of the factor by which the blocks may underestimate a decrease, so a long solve has a lower threshold.
func (s *Solver) computeThreshold(o objective, p point, steps int) float64 {
	scale := max(math.Abs(p.value), perfectFitLoss*s.constant.loss)
	if o.hasTerms() {
		return termTolerance * scale
	}
	stepRatio := max(1, float64(steps)/tighteningStart)
	return tolerance * scale / min(stepRatio*stepRatio, maxTightening)
}

// proposeTarget returns the end of the next step, and whether both L-BFGS and the blocks
// predict a decrease of at most threshold.
func (s *Solver) proposeTarget(l localModel, memory secants, threshold float64) (target []float64, optimal bool) {
	if len(memory) > 0 {
		target = memory.computeTarget(l, s.hessian)
		decrease := l.predictDecrease(target)
		if !(decrease > 0 && s.acceptsSecants(l, target, decrease)) {
			target = nil
		} else if decrease > threshold {
			return target, false
		}
	}
	blockTarget, reached := s.hessian.minimize(l)
	optimal = reached && l.predictDecrease(blockTarget) <= threshold
	if !optimal || target == nil || !l.keepsSigns(blockTarget) {
		target = blockTarget
	}
	return target, optimal
}

// searchLine backtracks from target towards p until the objective satisfies Armijo's rule. It
// returns the step length as a fraction of the full step, or 0 on failure.
func (s *Solver) searchLine(o objective, p point, target []float64, decrease float64) (point, float64) {
	roundingError := lossRounding * s.constant.loss
	if o.hasTerms() {
		roundingError += termRounding * math.Abs(p.value)
	}
	parameters, length := target, 1.0
	for range maxBacktracks {
		next := o.evaluatePoint(s.design.evaluateLoss(parameters, &s.work))
		increase := next.value - p.value
		if increase <= roundingError-armijoFraction*length*decrease {
			return next, length
		}
		// Quadratic interpolation, with the factor clamped to [0.1, 0.5].
		factor := 0.1
		if parabola := length * decrease / (2 * (increase + length*decrease)); parabola > factor {
			factor = min(parabola, 0.5)
		}
		length *= factor
		parameters = floats.ScaleTo(make([]float64, len(target)), 1-length, p.parameters)
		floats.AddScaled(parameters, length, target)
	}
	return p, 0
}

// pruneWeights zeroes the weights for which 0 is optimal under a nondifferentiable Term. Steps
// only approach 0, since the curvature that approximates the Term grows without bound.
func (s *Solver) pruneWeights(o objective, p point) point {
	l := o.buildLocalModel(p)
	parameters := slices.Clone(p.parameters)
	for k := range o.outputs {
		for j, variance := range o.variances {
			i := k*(o.width+1) + j
			curvature := variance*s.hessian.totals[k] + 2*o.L2
			if math.Abs(curvature*parameters[i]-l.gradient[i]) < l.l1[i] {
				parameters[i] = 0
			}
		}
	}
	return o.evaluatePoint(s.design.evaluateLoss(parameters, &s.work))
}

// maxSecants is the history size of L-BFGS.
const maxSecants = 16

// A secant is a step, with the change of the gradient over it and their inner product.
type secant struct {
	step, change []float64
	curvature    float64
}

// secants holds the latest steps of a solve, oldest first. They supply the curvature that the
// blocks omit: that between classes, that of the Terms, and its change since the blocks were built.
type secants []secant

func (s secants) appendStep(from, to point) secants {
	next := secant{
		step:   floats.SubTo(make([]float64, len(to.smoothGradient)), to.parameters, from.parameters),
		change: floats.SubTo(make([]float64, len(to.smoothGradient)), to.smoothGradient, from.smoothGradient),
	}
	next.curvature = dense.Dot(next.step, next.change)
	if !(next.curvature > 0) {
		return s
	}
	if len(s) == maxSecants {
		s = slices.Delete(s, 0, 1)
	}
	return append(s, next)
}

// computeTarget returns the end of the L-BFGS step. It is the two-loop recursion (Nocedal and
// Wright, algorithm 7.4) with the blocks' minimum between the loops, which determines the signs.
func (s secants) computeTarget(l localModel, h *hessian) []float64 {
	// residual is the gradient in the free parameters.
	residual := make([]float64, len(l.gradient))
	for i, w := range l.parameters {
		if w != 0 || l.l1[i] == 0 {
			residual[i] = l.gradient[i] + l.l1[i]*sign(w)
		}
	}
	corrected := l
	corrected.gradient = floats.SubTo(make([]float64, len(residual)), l.gradient, residual)
	coefficients := make([]float64, len(s))
	for i, secant := range slices.Backward(s) {
		coefficients[i] = dense.Dot(secant.step, residual) / secant.curvature
		dense.AddScaled(residual, -coefficients[i], secant.change)
	}
	dense.AddScaled(corrected.gradient, 1, residual)

	target, _ := h.minimize(corrected)

	step := floats.SubTo(residual, target, l.parameters)
	for i, secant := range s {
		dense.AddScaled(step, -coefficients[i]-dense.Dot(secant.change, step)/secant.curvature, secant.step)
	}
	floats.Add(step, l.parameters)
	if l.isL1Negligible(l.predictDecrease(step)) {
		return step
	}
	for i, signed := range target {
		if l.l1[i] > 0 && step[i]*signed <= 0 {
			step[i] = 0
		}
	}
	return step
}
