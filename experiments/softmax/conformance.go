package softmax

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"example.org/tunereg/core"
)

const (
	// differenceStep is the finite-difference step. At this size the relative error of a
	// gradient is 1e-5 from float32 rounding, and about 1e-4 from truncation.
	differenceStep = 1.0 / 128
	// gradientTolerance is relative to the gradient's largest entry.
	gradientTolerance = 5e-3
	roundingTolerance = 1e-5
	noiseSampleCount  = 400
)

// Check is the conformance suite of a registered regularizer. On a small random
// problem, it checks that
//   - the gradient is finite at the zero start and, unless it is a Surrogate,
//     matches finite differences;
//   - the feature that is reported is the penalty that is trained on, which a
//     Proximal form also equals;
//   - the feature is not negative, unless it is Signed;
//   - its ranges do not extend below 0;
//   - the regularizer changes the trained model, continuously at λ = 0.
//
// The model is linear. A regularizer's File is replaced by synthetic values of the requested shape.
func Check(name string) error { return checkRegularizer(name, 0) }

// CheckHidden is Check on a model with a hidden layer.
func CheckHidden(name string) error { return checkRegularizer(name, 5) }

func checkRegularizer(name string, hidden int) error {
	random := core.Stream(0, "conformance")
	c, err := newChecker(name, hidden, random)
	if err != nil {
		return err
	}
	zero := c.newParameters()
	err = errors.Join(c.checkFiniteGradient(zero), c.checkFeature(zero), c.checkTraining())
	sizes := []float64{0.1, 1}
	if hidden > 0 {
		sizes = []float64{0.1, 0.3} // the scales of the two layers multiply
	}
	for _, size := range sizes {
		p := c.newRandomParameters(size, random)
		err = errors.Join(err, c.checkGradient(p), c.checkFeature(p))
	}
	if err != nil {
		return fmt.Errorf("regularizer %s: %w", name, err)
	}
	return nil
}

// A checker evaluates the training graph of one term on the whole training set.
type checker struct {
	*Trainer
	*isolatedTerm
	term term
}

func newChecker(name string, hidden int, random *rand.Rand) (*checker, error) {
	examples := Examples{Width: 7}
	for i := range 24 {
		examples.Labels = append(examples.Labels, i%3)
		for range examples.Width {
			examples.Features = append(examples.Features, float32(max(0, random.NormFloat64()+0.5)))
		}
	}
	settings := map[string]string{"noise_passes": fmt.Sprint(noiseSampleCount), core.HiddenSetting: fmt.Sprint(hidden)}
	if base, _, _ := strings.Cut(name, "@"); registry[base].File {
		settings[name+".file"] = "synthetic"
	}
	data := Data{Classes: 3, Training: examples, Validation: examples}
	t, err := newTrainer(data, core.Options{Regularizers: []string{name}, Settings: settings}, readSyntheticFile)
	if err != nil {
		return nil, err
	}
	single, err := t.newIsolatedTerm(t.terms[0], examples.Len())
	if err != nil {
		return nil, err
	}
	single.batch.loadRows(t.training, listIndices(t.training.Len()))
	return &checker{Trainer: t, isolatedTerm: single, term: t.terms[0]}, nil
}

// readSyntheticFile is a fileReader that returns values from 0.1 to 0.7 in any shape.
func readSyntheticFile(string) (Source, string, error) {
	return Formula(func(row, column int) float64 { return float64(1+(3*row+5*column)%7) / 10 }), "", nil
}

func (c *checker) checkFiniteGradient(p parameters) error {
	if !(core.Observation{Features: c.computeGradient(p)}).Finite() {
		return fmt.Errorf("%w at the initial weights of 0", ErrNonFiniteGradient)
	}
	return nil
}

func (c *checker) checkGradient(p parameters) error {
	if c.term.Surrogate {
		return nil
	}
	value, gradient := c.computeValue(p), c.computeGradient(p)
	tolerance := gradientTolerance*max(slices.Max(gradient), -slices.Min(gradient)) + roundingTolerance
	for i, derivative := range gradient {
		above, below := slices.Clone(p), slices.Clone(p)
		above[i] += differenceStep
		below[i] -= differenceStep
		forward, backward := c.computeValue(above)-value, value-c.computeValue(below)
		estimate, allowed := (forward+backward)/(2*differenceStep), tolerance
		if c.hidden > 0 {
			// If a ReLU switches within the step, the one-sided differences differ by twice the error.
			allowed += math.Abs(forward-backward) / (2 * differenceStep)
		}
		if !isClose(derivative, estimate, allowed) {
			return fmt.Errorf("%w: entry %d is %.4g, expected %.4g", ErrGradientMismatch, i, derivative, estimate)
		}
	}
	return nil
}

func (c *checker) checkFeature(p parameters) error {
	observations, err := c.observeModels(context.Background(), []parameters{p})
	if err != nil {
		return err
	}
	feature := observations[0].Features[0]

	var penalty, squares float64
	for range noiseSampleCount {
		c.batch.resampleNoise(c.training, listIndices(c.training.Len()))
		value := c.computeValue(p)
		penalty, squares = penalty+value/noiseSampleCount, squares+value*value/noiseSampleCount
	}
	standardError := math.Sqrt(2 * max(0, squares-penalty*penalty) / noiseSampleCount)
	tolerance := 5*standardError + roundingTolerance*(1+math.Abs(penalty))

	norms := c.computeProximalPenalty(p)
	switch {
	case !isClose(feature, penalty, tolerance):
		return fmt.Errorf("feature value %.6g differs from the training penalty %.6g", feature, penalty)
	case c.term.Proximal != (Norms{}) && !isClose(feature, norms, tolerance):
		return fmt.Errorf("%w: Term is %.6g, Proximal is %.6g", ErrProximalMismatch, feature, norms)
	case !c.term.Signed && feature < -roundingTolerance:
		return fmt.Errorf("%w %.4g: LearnLinReg has no intercept, so shift the penalty to a minimum of 0",
			ErrNegativeFeature, feature)
	}
	return nil
}

// computeProximalPenalty returns the value at p of the term's Proximal form.
func (c *checker) computeProximalPenalty(p parameters) float64 {
	var sum float64
	for layer := range c.listLayers() {
		weights, _ := c.sliceLayer(p, layer)
		for _, w := range toFloat64(weights) {
			sum += c.term.Proximal.L1*math.Abs(w) + c.term.Proximal.L2*w*w
		}
	}
	return sum / float64(c.training.Len())
}

func (c *checker) checkTraining() error {
	if err := c.validateLambda([]float64{min(c.term.Range.Min, c.term.FullRange.Min)}); err != nil {
		return fmt.Errorf("its range includes an invalid λ: %w", err)
	}
	maxLambda := c.term.Range.Max
	o, err := c.Train(context.Background(), [][]float64{{0}, {maxLambda * 1e-9}, {maxLambda}})
	switch {
	case err != nil:
		return err
	case !o[2].Finite():
		return fmt.Errorf("training diverges at λ = %g", maxLambda)
	case !isClose(o[0].TrainingLoss, o[1].TrainingLoss, 10*roundingTolerance):
		return fmt.Errorf("training loss is discontinuous at λ = 0: %.6g versus %.6g",
			o[0].TrainingLoss, o[1].TrainingLoss)
	case isClose(o[0].TrainingLoss, o[2].TrainingLoss, roundingTolerance):
		return fmt.Errorf("λ = %g has no effect on training", maxLambda)
	}
	return nil
}

// isClose reports whether |x − y| ≤ tolerance. It is false for NaN.
func isClose(x, y, tolerance float64) bool { return math.Abs(x-y) <= tolerance }
