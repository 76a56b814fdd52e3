package exact

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/simd/dense"
)

// A Penalty is what the solver adds to the mean training loss. The bias is never penalised.
type Penalty struct {
	// L1 multiplies ‖W‖₁, and L2 multiplies ‖W‖₂².
	L1, L2 float64
	// Smoothing multiplies the mean loss against uniform labels.
	Smoothing float64
	// OnWeights depends only on the weights, and may be nondifferentiable where one is 0.
	// OnExamples is a smooth function that reads the examples. Either may be nil.
	OnWeights, OnExamples Term
}

// A Term returns its value at some parameters, and adds its gradient to gradient. Both
// hold, for one class after another, the weights and then the bias.
type Term func(parameters, gradient []float64) float64

func (p Penalty) hasTerms() bool { return p.OnWeights != nil || p.OnExamples != nil }

// An objective is the training loss plus one Penalty.
type objective struct {
	*Design
	Penalty
	// softLabels holds, for each class, the weight of an additional label on every row.
	softLabels []float64
	softTotal  float64
}

func newObjective(d *Design, p Penalty) objective {
	o := objective{Design: d, Penalty: p}
	if d.firstClass() > 0 {
		o.L2 /= 2 // the single column u represents the two columns −u/2 and u/2
	}
	for _, fraction := range d.classFractions {
		soft := p.Smoothing / float64(d.classes)
		if fraction == 0 {
			soft += d.computePseudoFraction()
		}
		o.softLabels = append(o.softLabels, soft)
		o.softTotal += soft
	}
	return o
}

// A point is an iterate evaluated under one objective.
type point struct {
	*iterate
	value float64
	// smoothGradient is the gradient of the objective without the L1 norm.
	smoothGradient []float64
	// onWeights and onExamples are the contributions of those Terms to smoothGradient.
	onWeights, onExamples []float64
}

func (o objective) evaluatePoint(f *iterate) point {
	p := point{iterate: f, value: o.evaluateWithoutTerms(f), smoothGradient: slices.Clone(f.gradient)}
	if o.softTotal > 0 {
		dense.AddScaled(p.smoothGradient, o.softTotal, f.gradient)
		dense.AddScaled(p.smoothGradient, o.softTotal, o.moments)
	}
	weights := o.splitByOutput(f.parameters)
	for k, derivative := range o.splitByOutput(p.smoothGradient) {
		dense.AddScaled(derivative[:o.width], 2*o.L2, weights[k])
		if o.softTotal > 0 {
			derivative[o.width] -= o.softLabels[o.firstClass()+k]
		}
	}
	p.onWeights = p.addTerm(o.OnWeights)
	p.onExamples = p.addTerm(o.OnExamples)
	return p
}

// addTerm adds a Term, which may be nil, to the point, and returns its gradient.
func (p *point) addTerm(term Term) []float64 {
	if term == nil {
		return nil
	}
	gradient := make([]float64, len(p.smoothGradient))
	p.value += term(p.parameters, gradient)
	dense.AddScaled(p.smoothGradient, 1, gradient)
	return gradient
}

// evaluateWithoutTerms returns the part of the objective that needs no pass over the examples.
func (o objective) evaluateWithoutTerms(f *iterate) float64 {
	value := f.loss
	if o.softTotal > 0 {
		value += o.softTotal * o.computeMeanLogSum(f)
	}
	for k, output := range o.splitByOutput(f.parameters) {
		weights := output[:o.width]
		value += o.L1*floats.Norm(weights, 1) + o.L2*computeSquaredNorm(weights)
		if o.softTotal > 0 {
			// The features are centred, so a class's mean logit is its bias.
			value -= o.softLabels[o.firstClass()+k] * output[o.width]
		}
	}
	return value
}

// computeMeanLogSum returns the mean over the rows of log Σ exp(logits).
func (d *Design) computeMeanLogSum(f *iterate) float64 {
	return f.loss + dense.Dot(f.parameters, d.moments)
}

// A localModel approximates the objective near a point, except for the curvature of the loss:
// changing parameter i from w by δ adds gradient·δ + ½·ridge·δ² + l1·(|w+δ| − |w|).
type localModel struct {
	parameters, gradient, ridge, l1 []float64
}

// subgradientOffset is the distance from 0, relative to the gradient, at which a Term's
// one-sided derivative is evaluated.
const subgradientOffset = 1e-9

// buildLocalModel returns the localModel at p. A Term on the weights is approximated by an L1
// term with the same derivative (Zou and Li 2008), plus the curvature of the parabola through
// 0 with that derivative. Neither changes the optimality conditions.
func (o objective) buildLocalModel(p point) localModel {
	l := localModel{
		parameters: p.parameters, gradient: p.smoothGradient,
		ridge: make([]float64, o.size()), l1: make([]float64, o.size()),
	}
	for k := range o.outputs {
		first := k * (o.width + 1)
		fillValues(l.ridge[first:][:o.width], 2*o.L2)
		fillValues(l.l1[first:][:o.width], o.L1)
	}
	if o.OnExamples != nil {
		o.addExampleCurvature(l, p.onExamples)
	}
	if o.OnWeights == nil {
		return l
	}
	l.gradient = slices.Clone(p.smoothGradient)
	probe := slices.Clone(p.parameters)
	for i, w := range probe {
		if w == 0 {
			probe[i] = -subgradientOffset * softThreshold(p.smoothGradient[i], l.l1[i])
		}
	}
	gradient := make([]float64, len(probe))
	o.OnWeights(probe, gradient)
	for i, w := range p.parameters {
		if w == 0 {
			l.l1[i] += max(0, (gradient[i]-p.onWeights[i])*sign(probe[i]))
			continue
		}
		directional := max(0, p.onWeights[i]*sign(w))
		l.l1[i] += directional
		l.gradient[i] -= directional * sign(w)
		l.ridge[i] += directional / math.Abs(w)
	}
	return l
}

// addExampleCurvature approximates a Term on the examples by the ridge, on standardised features,
// with the same directional derivative along the weights. Feature noise is close to such a ridge.
func (o objective) addExampleCurvature(l localModel, gradient []float64) {
	var directional, squares float64
	for k, weights := range o.splitByOutput(l.parameters) {
		directional += dense.Dot(weights[:o.width], gradient[k*(o.width+1):])
		for j, variance := range o.variances {
			squares += variance * weights[j] * weights[j]
		}
	}
	if directional > 0 {
		for _, ridge := range o.splitByOutput(l.ridge) {
			dense.AddScaled(ridge[:o.width], directional/squares, o.variances)
		}
	}
}

// predictDecrease returns the first-order decrease of the objective for a step to target.
func (l localModel) predictDecrease(target []float64) float64 {
	var change float64
	for i, w := range l.parameters {
		change += l.gradient[i]*(target[i]-w) + l.l1[i]*(math.Abs(target[i])-math.Abs(w))
	}
	return -change
}

// keepsSigns reports whether a step to target preserves the sign of every parameter with l1 > 0.
func (l localModel) keepsSigns(target []float64) bool {
	for i, w := range l.parameters {
		if l.l1[i] > 0 && w*target[i] <= 0 && w != target[i] {
			return false
		}
	}
	return true
}

// isL1Negligible reports whether the ridge dominates l1 enough that sign changes lose little of decrease.
func (l localModel) isL1Negligible(decrease float64) bool {
	var maxLost float64
	for i, l1 := range l.l1 {
		if l1 > 0 {
			maxLost += l1 * l1 / l.ridge[i]
		}
	}
	return inexactTolerance*maxLost <= decrease
}

// sliceOutput returns the localModel of the weights and bias of output k.
func (l localModel) sliceOutput(k, width int) localModel {
	first, last := k*(width+1), (k+1)*(width+1)
	return localModel{
		parameters: l.parameters[first:last],
		gradient:   l.gradient[first:last],
		ridge:      l.ridge[first:last],
		l1:         l.l1[first:last],
	}
}

func softThreshold(x, threshold float64) float64 {
	if math.Abs(x) <= threshold {
		return 0
	}
	return x - math.Copysign(threshold, x)
}

func sign(x float64) float64 {
	if x == 0 {
		return 0
	}
	return math.Copysign(1, x)
}

// tieBreakRidge, relative to l1, selects the smallest weights among equally good shifts.
const tieBreakRidge = 1e-6

// A penalizedWeight is the weight of a feature for one class, with its L1 coefficient.
type penalizedWeight struct{ weight, l1 float64 }

// optimizeShifts subtracts from each feature's weights in target the constant that minimises the
// penalty. That changes no probability, so only the penalty has curvature in this direction: per-class
// blocks would overestimate it and converge slowly. The biases have none, and are shifted to sum to 0.
func (d *Design) optimizeShifts(l localModel, target []float64) {
	weights := make([]penalizedWeight, d.outputs)
	for j := range d.width + 1 {
		var curvature, linear, l1Sum, sum, size float64
		for k := range weights {
			i := k*(d.width+1) + j
			weights[k] = penalizedWeight{weight: target[i], l1: l.l1[i]}
			curvature += l.ridge[i]
			linear += l.gradient[i] + l.ridge[i]*(target[i]-l.parameters[i])
			l1Sum += l.l1[i]
			sum += target[i]
			size += math.Abs(target[i])
		}
		var shift float64
		switch {
		case size == 0:
			continue
		case curvature > 0:
			shift = findBestShift(weights, curvature, linear)
		case l1Sum > 0:
			ridge := tieBreakRidge * l1Sum / size
			shift = findBestShift(weights, ridge*float64(d.outputs), ridge*sum)
		default:
			shift = sum / float64(d.outputs)
		}
		for k := range weights {
			target[k*(d.width+1)+j] -= shift
		}
	}
}

// findBestShift minimises ½·curvature·c² − linear·c + Σ l1·|weight − c|. It may reorder weights.
func findBestShift(weights []penalizedWeight, curvature, linear float64) float64 {
	var l1Sum, atZero, derivative float64
	for _, w := range weights {
		l1Sum += w.l1
		derivative -= w.l1 * sign(w.weight)
		if w.weight == 0 {
			atZero += w.l1
		}
	}
	if l1Sum == 0 {
		return linear / curvature
	}
	if math.Abs(derivative-linear) <= atZero {
		return 0
	}
	slices.SortFunc(weights, func(a, b penalizedWeight) int { return cmp.Compare(a.weight, b.weight) })
	linear += l1Sum
	for _, w := range weights {
		if linear < curvature*w.weight {
			break
		}
		linear -= 2 * w.l1
		if linear <= curvature*w.weight {
			return w.weight
		}
	}
	return linear / curvature
}

// isShiftSensitive reports whether OnExamples depends on a common shift of the logits, as their
// squares do. The curvature along such a shift is then similar to that of the loss in one class.
func (o objective) isShiftSensitive() bool {
	const offset = 10 // far from the optimal shift of any Term
	if o.OnExamples == nil {
		return false
	}
	shifted, gradient := o.fitConstantModel(), make([]float64, o.size())
	for _, output := range o.splitByOutput(shifted) {
		output[o.width] += offset
	}
	o.OnExamples(shifted, gradient)
	var derivative float64
	for _, output := range o.splitByOutput(gradient) {
		derivative += output[o.width]
	}
	return math.Abs(derivative) > termRounding
}
