package exact

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// inflation compensates for the curvature between classes, which per-class blocks omit. The
	// exact factor is 2 if each row's probability is split between two classes, and 1 for very many.
	inflation = 1.5
	// initialBudget is the initial cost limit of the blocks, in steps.
	initialBudget = 16
	// Blocks are stale, and then invalid, once the mean squared change of the logits exceeds these.
	staleDrift, invalidDrift = 0.05, 2
	// maxStepsPerBuild is the number of steps of one solve after which the blocks may be rebuilt.
	maxStepsPerBuild = 15
	// minCurvature keeps the curvature of a perfectly fitted row positive.
	minCurvature = 1e-18
	// The costs, in multiplications, of reading one value from memory, of exponentiating one
	// logit, and of one step's overhead per parameter.
	readCost, logitCost, parameterCost = 8, 100, 1000
	// maxBudget bounds the cost, and therefore the memory, of the blocks.
	maxBudget = 1e11
)

// A hessian approximates the Hessian of the loss by one block that couples the outputs, if
// that is within budget, or else by one block per output. Blocks are reused across steps and
// penalties. They are rebuilt when the parameters have drifted and the steps since the last
// build have cost as much as that build, which balances the two costs.
type hessian struct {
	*Design
	// The first count blocks are in use. count is 1 or the number of outputs.
	blocks []block
	count  int
	// shiftSensitive is true if the objective depends on a common shift of the logits. A
	// coupled block assumes that it does not.
	shiftSensitive bool
	// origin is the iterate at which the blocks were built, and totals the curvature of each bias there.
	origin *iterate
	totals []float64
	// budget limits the cost of the per-output blocks. A coupled block is factored for every
	// penalty, so its limit is couplingBudget: the maximum cost of one solve without coupling.
	budget, couplingBudget float64
	// costSinceBuild is the cost of the steps since the blocks were built, and uncoupledCost
	// that of the current solve's steps without a coupled block.
	costSinceBuild, uncoupledCost float64
	// steps counts the current solve's steps since the blocks were built.
	steps int

	probabilities, byRow, scratch buffer
}

func newHessian(d *Design) *hessian {
	h := &hessian{Design: d, blocks: make([]block, d.outputs)}
	h.budget = initialBudget * h.estimateStepCost()
	h.couplingBudget = h.budget
	return h
}

// beginSolve starts a solve.
func (h *hessian) beginSolve(shiftSensitive bool) {
	if shiftSensitive != h.shiftSensitive {
		h.origin = nil
	}
	h.shiftSensitive, h.steps, h.uncoupledCost = shiftSensitive, 0, 0
}

// isTruncated reports whether the budget excluded rows above the cutoff from any block.
func (h *hessian) isTruncated() bool {
	return slices.ContainsFunc(h.blocks[:h.count], func(b block) bool { return b.truncated })
}

// isInexact reports whether the blocks omit much of the Hessian, even at the origin.
func (h *hessian) isInexact() bool { return h.count > 1 || h.isTruncated() }

func (h *hessian) estimateStepCost() float64 {
	perRow := h.width*(readCost+2*h.outputs) + logitCost*h.classes
	return float64(h.rows*perRow + parameterCost*h.size())
}

// sliceForBlock returns the part of l that block k models.
func (h *hessian) sliceForBlock(l localModel, k int) localModel {
	if h.count == 1 {
		return l
	}
	return l.sliceOutput(k, h.width)
}

// updateBlocks prepares the blocks for a step from p. It reports whether it rebuilt them because
// the curvature had changed. backtracked is true if the last line search shortened its step.
func (h *hessian) updateBlocks(o objective, p point, l localModel, backtracked bool, work *workspace) (changed bool) {
	var cost float64
	var uncovered []int
	for k := range h.count {
		cost += h.blocks[k].cost
		if !h.blocks[k].coversSupport(h.sliceForBlock(l, k)) {
			uncovered = append(uncovered, k)
		}
	}
	drift, amortized := h.estimateDrift(p.iterate), h.costSinceBuild >= cost
	slow := amortized && h.steps >= maxStepsPerBuild
	if slow && h.isTruncated() {
		h.budget = max(h.budget, min(2*h.costSinceBuild, maxBudget), min(2*h.budget, maxBudget))
	}
	changed = drift > invalidDrift || drift > staleDrift && (amortized || backtracked)

	switch {
	case changed, slow && (h.isInexact() || drift > 0), len(uncovered) == h.count:
		h.buildBlocks(l, h.computeCurvatures(o, p.parameters, work))
		h.origin, h.costSinceBuild, h.steps = p.iterate, 0, 0
	case len(uncovered) > 0:
		c := h.computeCurvatures(o, p.parameters, work)
		for _, k := range uncovered {
			h.buildOutput(k, l, c)
		}
	}
	h.costSinceBuild += h.estimateStepCost()
	h.steps++
	if h.count > 1 {
		h.uncoupledCost += h.estimateStepCost()
		h.couplingBudget = max(h.couplingBudget, h.uncoupledCost)
	}
	return changed
}

func (h *hessian) buildBlocks(l localModel, c curvatures) {
	h.totals = c.totals
	if h.outputs > 1 && !h.shiftSensitive {
		if plan := planCoupling(h.Design, l, c, h.couplingBudget); plan != nil {
			h.count = 1
			plan.build(&h.blocks[0], c, &h.scratch)
			return
		}
	}
	h.count = h.outputs
	for k := range h.outputs {
		h.buildOutput(k, l, c)
	}
}

func (h *hessian) buildOutput(k int, l localModel, c curvatures) {
	rows := h.byRow.allocateZeroed(1, h.rows)[0]
	c.fillRows(k, rows)
	if h.outputs > 1 {
		floats.Scale(inflation, rows)
	}
	columns := selectWorkingSet(l.sliceOutput(k, h.width), h.variances, minExtraColumns)
	h.blocks[k].build(h.Design, columns, rows, h.budget/float64(h.outputs), &h.scratch)
}

// estimateDrift estimates the mean squared change of the logits since the blocks were built,
// with the rows weighted by their curvature.
func (h *hessian) estimateDrift(f *iterate) float64 {
	if h.origin == nil {
		return math.Inf(1)
	}
	if h.classes == 0 {
		return 0 // the Hessian of a squared loss is constant
	}
	var quadratic float64
	for i, w := range f.parameters {
		quadratic += (w - h.origin.parameters[i]) * (f.gradient[i] - h.origin.gradient[i])
	}
	return quadratic / floats.Sum(h.totals)
}

// curvatures are the loss's second derivatives in the outputs of each row.
type curvatures struct {
	// probabilities has a row for each output, and is nil for a regression.
	probabilities [][]float64
	// scale multiplies the derivatives, and totals holds each output's sum over the rows.
	scale  float64
	totals []float64
}

func (h *hessian) computeCurvatures(o objective, parameters []float64, work *workspace) curvatures {
	if h.classes == 0 {
		return curvatures{scale: 2 / float64(h.rows), totals: []float64{2}}
	}
	c := curvatures{
		probabilities: h.probabilities.allocateUninitialized(h.outputs, h.rows),
		scale:         (1 + o.softTotal) / float64(h.rows),
	}
	for p, scores := range h.predictPanels(parameters, work) {
		work.applySoftmax(scores)
		for k, probabilities := range scores[h.firstClass():] {
			copy(c.probabilities[k][p.first:], probabilities)
		}
	}
	rows := h.byRow.allocateZeroed(1, h.rows)[0]
	for k := range h.outputs {
		c.fillRows(k, rows)
		c.totals = append(c.totals, floats.Sum(rows))
	}
	return c
}

// fillRows sets out to each row's second derivative in output k.
func (c curvatures) fillRows(k int, out []float64) {
	if c.probabilities == nil {
		fillValues(out, c.scale)
		return
	}
	for i, probability := range c.probabilities[k] {
		out[i] = c.scale * (probability*(1-probability) + minCurvature)
	}
}

// minimize returns the minimum of l plus the blocks' curvature, and whether it reached it.
func (h *hessian) minimize(l localModel) (target []float64, reached bool) {
	target, reached = slices.Clone(l.parameters), true
	for k, part := range reshapeRows(target, h.count, len(target)/h.count) {
		reached = h.blocks[k].minimize(h.sliceForBlock(l, k), part) && reached
	}
	if h.outputs > 1 && !h.shiftSensitive {
		h.optimizeShifts(l, target)
	}
	return target, reached
}
