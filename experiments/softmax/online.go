package softmax

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax/internal/rules"
	"example.org/tunereg/internal/onlinerule"
)

const (
	// maxMeasurements is enough for a rule to converge, for any number of epochs.
	maxMeasurements = 24
	// minMeasurements is 2 because a rule compares two models.
	minMeasurements = 2
	// stopCheckpointCount includes checkpoints down to 2⁻⁹ of the training.
	stopCheckpointCount = 10
)

// An onlineProblem trains models that tune their own L2 strength. The λ that is passed to Train
// holds the initial L2 strength, and the constant strengths of the other terms.
type onlineProblem struct {
	trainer *Trainer
	solver  *adaGradSolver
	rule    string
	// tunedIndex is the index of the term whose λ the rule sets.
	tunedIndex int
	// measurementCount is the number of calls to the rule. Each evaluates the whole training
	// set and validation, which is a subsample of the trainer's validation set.
	measurementCount int
	validation       design
}

// openOnline is Open for options that name a rule.
func openOnline(data Data, opts core.Options) (core.Problem, error) {
	p := &onlineProblem{
		rule:       opts.Settings[onlinerule.Setting],
		tunedIndex: slices.Index(opts.Regularizers, onlinerule.Regularizer),
	}
	if !slices.Contains(onlinerule.Names, p.rule) {
		return nil, core.Usagef("setting %s is %q, but must be one of %s",
			onlinerule.Setting, p.rule, strings.Join(onlinerule.Names, ", "))
	}
	if p.tunedIndex < 0 {
		return nil, core.Usagef("online tuning adjusts regularizer %s, which is not selected", onlinerule.Regularizer)
	}

	opts.Settings = maps.Clone(opts.Settings)
	delete(opts.Settings, onlinerule.Setting)
	var err error
	if p.trainer, err = NewTrainer(data, opts); err != nil {
		return nil, err
	}
	var ok bool
	if p.solver, ok = p.trainer.Solver.(*adaGradSolver); !ok {
		return nil, core.Usagef("online tuning %w: the exact solver has no epochs", ErrNeedsAdaGrad)
	}
	if err := p.planMeasurements(); err != nil {
		return nil, err
	}
	return p, nil
}

// planMeasurements limits the evaluated rows to the number of trained rows. Evaluating a row
// costs about half as much as training on it, so the total time is less than doubled.
func (p *onlineProblem) planMeasurements() error {
	t := p.solver
	examples := t.training.Len()
	trainedRows := t.epochs * examples
	// The smaller set dominates the variance of the gap, so a larger validation set may be
	// subsampled to the size of the training set.
	p.validation = t.validation
	if maxRows := max(examples, trainedRows/maxMeasurements-examples); maxRows < t.validation.Len() {
		p.validation = t.validation.subsampleRows(maxRows)
	}
	rowsPerMeasurement := examples + p.validation.Len()
	p.measurementCount = min(maxMeasurements, trainedRows/rowsPerMeasurement)
	if p.measurementCount < minMeasurements && p.rule != onlinerule.Stop {
		needed := (minMeasurements*rowsPerMeasurement + examples - 1) / examples
		return core.Usagef("online tuning needs epochs ≥ %d on this data, but epochs is %d", needed, t.epochs)
	}
	return nil
}

// Describe implements core.Problem.
func (p *onlineProblem) Describe() core.Description {
	description := p.trainer.Describe()
	description.Settings = maps.Clone(description.Settings)
	description.Settings[onlinerule.Setting] = p.rule
	description.Block = 1
	description.Population = 1
	return description
}

// Probe implements core.Problem.
func (p *onlineProblem) Probe(ctx context.Context) ([]float64, error) {
	trainings, err := p.trainer.Probe(ctx)
	if err != nil {
		return nil, err
	}
	lambdas, err := rules.Probe(p.rule)
	plan := []float64{float64(p.measurementCount), float64(p.validation.Len())}
	if p.rule == onlinerule.Stop {
		plan = []float64{stopCheckpointCount}
	}
	return slices.Concat(trainings, lambdas, plan), err
}

// Train implements core.Problem.
func (p *onlineProblem) Train(ctx context.Context, lambdas [][]float64) ([]core.Observation, error) {
	train := p.trainWithRule
	if p.rule == onlinerule.Stop {
		train = p.trainWithEarlyStopping
	}
	observations := make([]core.Observation, len(lambdas))
	for i, start := range lambdas {
		lambda := slices.Clone(start)
		observation, err := train(ctx, lambda)
		if err != nil {
			return nil, err
		}
		observation.Metrics[onlinerule.LastLambda] = lambda[p.tunedIndex]
		observations[i] = observation
	}
	return observations, nil
}

// trainWithRule trains one model, and stores its final λ in lambda.
func (p *onlineProblem) trainWithRule(ctx context.Context, lambda []float64) (core.Observation, error) {
	s := p.solver
	if err := s.validateLambda(lambda); err != nil {
		return core.Observation{}, err
	}
	lambdas := [][]float64{lambda}
	rule := rules.New(p.rule, lambda[p.tunedIndex])
	evaluateTraining := s.newMonitor(ctx, s.training, s.terms[p.tunedIndex])
	evaluateValidation := s.newMonitor(ctx, p.validation)

	afterStep := s.newIntervalHook(p.measurementCount+1, func(state *adaGradState) error {
		training, err := evaluateTraining(state)
		if err != nil {
			return err
		}
		validation, err := evaluateValidation(state)
		if err != nil {
			return err
		}
		lambda[p.tunedIndex], err = rule(core.Observation{
			ValidationLoss: validation.loss,
			TrainingLoss:   training.loss,
			Features:       training.terms,
		})
		state.setProximal(lambdas)
		return err
	})
	models, err := s.trainModels(ctx, lambdas, []int{0}, afterStep)
	if err != nil {
		return core.Observation{}, err
	}
	return s.observeBest(ctx, models)
}

// trainWithEarlyStopping returns the checkpoint with the minimum validation loss. To make it a strong
// baseline, the candidates are the weights after each epoch and also the averaged weights of
// Checkpoints, which are less noisy and may lie within the first epoch.
func (p *onlineProblem) trainWithEarlyStopping(ctx context.Context, lambda []float64) (core.Observation, error) {
	s := p.solver
	evaluateValidation := s.newMonitor(ctx, s.validation)
	var bestEpoch parameters
	minLoss := math.Inf(1)
	afterStep := s.newIntervalHook(s.epochs, func(state *adaGradState) error {
		result, err := evaluateValidation(state)
		if err == nil && result.loss < minLoss {
			minLoss, bestEpoch = result.loss, state.current.extractModel(0)
		}
		return err
	})
	models, err := s.trainModels(ctx, [][]float64{lambda}, listIndices(stopCheckpointCount), afterStep)
	if err != nil {
		return core.Observation{}, err
	}
	if bestEpoch != nil {
		models = append(models, bestEpoch)
	}
	return s.observeBest(ctx, models)
}

// observeBest returns the finite observation with the minimum validation loss, or else that of models[0].
func (t *task) observeBest(ctx context.Context, models []parameters) (core.Observation, error) {
	observations, err := t.observeModels(ctx, models)
	if err != nil {
		return core.Observation{}, err
	}
	best := observations[0]
	for _, o := range observations {
		if o.Finite() && (!best.Finite() || o.ValidationLoss < best.ValidationLoss) {
			best = o
		}
	}
	return best, nil
}

// newMonitor returns a function that evaluates the current weights of a single model, which must be
// the same in every call. It compiles once: on a small table, compiling for each call would take
// longer than the training.
func (t *task) newMonitor(ctx context.Context, examples design, terms ...term) func(*adaGradState) (evaluation, error) {
	var e *evaluator
	return func(state *adaGradState) (_ evaluation, err error) {
		if e == nil {
			if e, err = t.newEvaluator(examples, terms, []block{state.current}, buildLossOutputs); err != nil {
				return evaluation{}, err
			}
		}
		results, err := e.computeMetrics(ctx, metrics{terms: terms})
		return results[0], err
	}
}

// newIntervalHook returns a stepHook that divides the training of one model into intervalCount
// equal intervals, and calls callback after each except the last.
func (s *adaGradSolver) newIntervalHook(intervalCount int, callback func(*adaGradState) error) stepHook {
	steps := s.computeWindow(0).end
	return func(step int, states []*adaGradState) error {
		endsInterval := (step+1)*intervalCount/steps > step*intervalCount/steps
		if !endsInterval || step+1 == steps {
			return nil
		}
		return callback(states[0])
	}
}
