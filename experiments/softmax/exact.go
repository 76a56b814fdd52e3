package softmax

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax/internal/exact"
)

// Unconverged is a key in Observation.Metrics. It is present only if the exact solver did not
// reach an optimum.
const Unconverged = core.UnconvergedMetric

// exactPopulation is small, because solves share no work that a larger population would amortise.
const exactPopulation = 8

// An exactSolver is the Solver that minimises the objective of a linear model to a tolerance.
type exactSolver struct {
	task                       *task
	training, validation, test *exact.Design
	scales                     exact.Scales

	// idle holds the workers that are not in use. Each caches its latest solutions.
	idle  []*worker
	mutex sync.Mutex
}

// A worker holds the solver state of one goroutine.
type worker struct {
	solver *exact.Solver
	// expressions has an entry for each term, which is nil if the term has a closed form.
	expressions []*expression
}

// hasClosedForm reports whether the exact solver can minimise the term without evaluating its expression.
func (t term) hasClosedForm() bool { return t.Proximal != (Norms{}) || t.UniformLoss }

func newExactSolver(t *task) (*exactSolver, error) {
	withTerms := false
	for _, r := range t.terms {
		if r.Surrogate {
			return nil, core.Usagef("regularizer %s %w: the exact solver does not support a surrogate gradient",
				r.Name, ErrNeedsAdaGrad)
		}
		withTerms = withTerms || !r.hasClosedForm()
	}
	classes := t.classes
	if t.isRegression() {
		classes = 0
	}
	s := &exactSolver{task: t}
	s.training = exact.NewDesign(exact.Examples(t.training.Examples), classes, withTerms)
	s.validation = s.training.NewHeldOut(exact.Examples(t.validation.Examples))
	if t.test.Len() > 0 {
		s.test = s.training.NewHeldOut(exact.Examples(t.test.Examples))
	}
	// The first worker checks that the terms compile for this data.
	w, err := s.newWorker()
	if err != nil {
		return nil, err
	}
	s.scales, s.idle = w.solver.ComputeScales(), []*worker{w}
	return s, nil
}

// EstimateSolverBytes returns the memory that the exact solver allocates for one training set
// and its held-out rows, in addition to the Examples. classCount is 0 for a regression.
func EstimateSolverBytes(trainingRows, heldOutRows, width, classCount int) float64 {
	return exact.EstimateBytes(trainingRows, heldOutRows, width, classCount)
}

func (s *exactSolver) newWorker() (*worker, error) {
	t := s.task
	w := &worker{solver: exact.NewSolver(s.training), expressions: make([]*expression, len(t.terms))}
	for j, r := range t.terms {
		var err error
		if !r.hasClosedForm() {
			w.expressions[j], err = t.newExpression(r)
		}
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

// acquireWorker returns an idle worker, or else a new one.
func (s *exactSolver) acquireWorker() (*worker, error) {
	s.mutex.Lock()
	last := len(s.idle) - 1
	if last < 0 {
		s.mutex.Unlock()
		return s.newWorker()
	}
	defer s.mutex.Unlock()
	w := s.idle[last]
	s.idle = s.idle[:last]
	return w, nil
}

// runWithWorker returns as soon as ctx is cancelled, since one Newton step can take many
// seconds. The job then ends in the background at its next check of ctx. Its results and its
// worker are invalid, and are discarded.
func (s *exactSolver) runWithWorker(ctx context.Context, job func(*worker) error) error {
	w, err := s.acquireWorker()
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- job(w) }()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.idle = append(s.idle, w)
	return err
}

// solveModel returns the optimum for one λ.
func (s *exactSolver) solveModel(ctx context.Context, w *worker, lambda []float64) (exact.Model, error) {
	t := s.task
	if err := t.validateLambda(lambda); err != nil {
		return exact.Model{}, err
	}
	var penalty exact.Penalty
	for j, r := range t.terms {
		e := w.expressions[j]
		switch {
		case lambda[j] == 0:
		case math.IsNaN(lambda[j]) || math.IsInf(lambda[j], 0):
			return exact.Model{}, fmt.Errorf("λ of regularizer %s is %g, but must be finite", r.Name, lambda[j])
		case r.UniformLoss:
			penalty.Smoothing += lambda[j]
		case e == nil:
			perExample := lambda[j] / float64(t.training.Len())
			penalty.L1 += perExample * r.Proximal.L1
			penalty.L2 += perExample * r.Proximal.L2
		case e.readsExamples:
			penalty.OnExamples = e.addToTerm(ctx, penalty.OnExamples, lambda[j])
		default:
			penalty.OnWeights = e.addToTerm(ctx, penalty.OnWeights, lambda[j])
		}
	}
	return w.solver.Solve(ctx, penalty)
}

func (s *exactSolver) Epochs() int { return 0 }

func (s *exactSolver) choosePopulation() (blockSize, population int) { return 1, exactPopulation }

func (s *exactSolver) Checkpoints(ctx context.Context, lambdas [][]float64, count int) ([][]core.Observation, error) {
	if count > 1 {
		return nil, core.Usagef("early stopping %w: the exact solver has no checkpoints", ErrNeedsAdaGrad)
	}
	observations := make([][]core.Observation, len(lambdas))
	err := s.runWithWorker(ctx, func(w *worker) error {
		for i, lambda := range lambdas {
			model, err := s.solveModel(ctx, w, lambda)
			if err != nil {
				return err
			}
			observations[i] = []core.Observation{s.observeModel(ctx, w, model)}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return observations, nil
}

func (s *exactSolver) observeModel(ctx context.Context, w *worker, model exact.Model) core.Observation {
	loss, accuracy := s.validation.ScoreModel(model)
	observation := core.Observation{ValidationLoss: loss, TrainingLoss: model.Loss, Metrics: map[string]float64{}}
	if !s.task.isRegression() {
		observation.Metrics[core.AccuracyMetric] = accuracy
	}
	if s.test != nil {
		observation.Metrics[core.TestLossMetric], _ = s.test.ScoreModel(model)
	}
	if !model.Converged {
		observation.Metrics[Unconverged] = 1
	}

	var norm, squares float64
	for _, weights := range model.Weights {
		norm += floats.Norm(weights, 1)
		squares += floats.Dot(weights, weights)
	}
	for j, r := range s.task.terms {
		var feature float64
		switch {
		case r.UniformLoss:
			feature = model.UniformLoss
		case r.hasClosedForm():
			feature = (r.Proximal.L1*norm + r.Proximal.L2*squares) / float64(s.task.training.Len())
		default:
			feature = w.expressions[j].evaluateAt(ctx, model.Parameters(), nil, 0)
		}
		observation.Features = append(observation.Features, feature)
	}
	return observation
}

func (s *exactSolver) Fit(ctx context.Context, lambda []float64, _ int) (Classifier, error) {
	var model exact.Model
	err := s.runWithWorker(ctx, func(w *worker) (err error) {
		model, err = s.solveModel(ctx, w, lambda)
		return err
	})
	if err != nil {
		return Classifier{}, err
	}
	c := Classifier{
		Weights:     newMatrix(s.task.width, s.task.classes),
		Bias:        make([]float64, s.task.classes),
		Unconverged: !model.Converged,
	}
	for class, weights := range model.Weights {
		c.Bias[class] = model.Bias[class] - floats.Dot(weights, s.training.Means())
		for row, column := range s.task.columns {
			c.Weights[column][class] = weights[row]
		}
	}
	return c, nil
}

// An optimum does not depend on the optimization path, so a small submatrix of the data
// suffices to detect a change of the objective.
const exactProbeExamples, exactProbeColumns = 64, 8

// Probe solves once with every regularizer. An additional L2 penalty makes the objective
// strongly convex, so that the kernel paths agree on the optimum.
func (s *exactSolver) Probe(ctx context.Context) ([]float64, error) {
	t := s.task
	probe := *t
	sample := t.training.subsampleRows(exactProbeExamples).Examples
	columnCount := min(exactProbeColumns, sample.Width)
	probe.training = newDesign(sample, listIndices(columnCount))
	probe.validation, probe.test = probe.training, design{}
	probe.columns = t.columns[:columnCount]
	probe.means = make([]float32, columnCount)
	probe.noisePasses = 1

	var lambda []float64
	for _, r := range t.terms {
		lambda = append(lambda, r.Range.At(0.25))
	}
	probe.terms = append(slices.Clone(t.terms), term{Regularizer: Regularizer{Proximal: Norms{L2: 1}}})
	solver, err := newExactSolver(&probe)
	if err != nil {
		return nil, err
	}
	checkpoints, err := solver.Checkpoints(ctx, [][]float64{append(lambda, exactProbeExamples)}, 1)
	if err != nil {
		return nil, err
	}
	observation := checkpoints[0][0]
	return append(observation.Features[:len(t.terms)], observation.TrainingLoss), nil
}

const (
	// l1Decades is the number of decades by which the L1 range extends below the λ that zeroes all weights.
	l1Decades = 7
	// The L2 range starts at minRidge, for a feature of variance 1. It ends where the
	// penalty's curvature is maxRidge times that of the loss, summed over all features.
	minRidge, maxRidge = 1e-5, 3
)

// ComputeDataRange supports a Proximal form that is either L1 or L2.
func (s *exactSolver) ComputeDataRange(j int) (r core.Range, ok bool) {
	norms, examples := s.task.terms[j].Proximal, float64(s.task.training.Len())
	if (norms.L1 > 0) == (norms.L2 > 0) {
		return r, false
	}
	// Powers of ten are readable, and insensitive to rounding in the data.
	power := func(exponent float64) float64 { return math.Pow10(int(math.Ceil(exponent))) }
	scales := s.scales
	r.Log = true
	if norms.L1 > 0 {
		maxLambda := math.Log10(examples * scales.MaxGradient / norms.L1)
		if math.IsInf(maxLambda, 0) {
			maxLambda = 0 // no feature is correlated with the label
		}
		r.Min, r.Max = power(maxLambda-l1Decades), power(maxLambda)
	} else {
		r.Min = power(math.Round(math.Log10(minRidge * scales.MinVariance / norms.L2)))
		r.Max = power(math.Log10(maxRidge * examples * scales.Curvature / (2 * norms.L2)))
	}
	return r, 0 < r.Min && r.Min < r.Max
}
