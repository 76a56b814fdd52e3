// Package softmax trains softmax regressions with AdaGrad, many at once, with or without a
// hidden layer. It also solves linear ones, and least-squares regressions, exactly.
//
// With n training examples and an unpenalised bias, it minimises L̂ + Σ λⱼ·qⱼ, where each qⱼ is the
// Term of a registered Regularizer. Importing package regularizers registers the built-in ones. Under
// AdaGrad, each model occupies one SIMD lane, and all share each minibatch. A model depends only on
// its own λ and the seed: bit for bit under AdaGrad, and within a tolerance under the exact solver.
package softmax

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/onlinerule"
	"example.org/tunereg/internal/settings"
)

// The setting that selects the Solver, and its values.
const (
	SolverSetting = "solver"
	// AdaGrad is the paper's training for a fixed number of epochs, and the default.
	AdaGrad = "adagrad"
	// Exact solves to the optimum.
	Exact = "exact"
)

// maxCountSetting is the maximum of the settings that are counts.
const maxCountSetting = 1e6

// A Solver trains the models of one Trainer. It is safe for concurrent use.
type Solver interface {
	// Checkpoints implements core.Checkpointer. The exact solver supports only a count of 1.
	Checkpoints(ctx context.Context, lambdas [][]float64, count int) ([][]core.Observation, error)
	// Fit returns the model that Checkpoints observes for lambda at the given index.
	Fit(ctx context.Context, lambda []float64, checkpoint int) (Classifier, error)
	// Probe implements core.Problem.
	Probe(ctx context.Context) ([]float64, error)
	// Epochs returns the length of a full training, or 0 for the exact solver.
	Epochs() int
	// ComputeDataRange derives a range for regularizer j from the training set: from a negligible
	// penalty to an almost constant model. ok is false if the solver cannot derive one.
	ComputeDataRange(j int) (r core.Range, ok bool)

	// choosePopulation returns the Block and Population of the core.Description.
	choosePopulation() (blockSize, population int)
}

// A Trainer is the core.Problem of one data set, seed and set of regularizers.
type Trainer struct {
	Solver
	*task
	description core.Description
}

// Open returns the problem of classifying data under the regularizers that the
// options name.
func Open(data Data, opts core.Options) (core.Problem, error) {
	if _, given := opts.Settings[onlinerule.Setting]; given {
		return openOnline(data, opts)
	}
	t, err := NewTrainer(data, opts)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// NewTrainer is like Open, but returns a Trainer, whose Fit method returns the models.
func NewTrainer(data Data, opts core.Options) (*Trainer, error) {
	return newTrainer(data, opts, readFile)
}

func newTrainer(data Data, opts core.Options, read fileReader) (*Trainer, error) {
	if data.Training.Len() == 0 || data.Validation.Len() == 0 {
		return nil, errors.New("the training set and the validation set each need at least one example")
	}
	s := settings.NewReader(opts.Settings)
	t := &Trainer{task: &task{seed: opts.Seed, classes: max(1, data.Classes)}}
	t.description.Data = map[string]string{}
	maps.Copy(t.description.Data, data.Checksums)
	solver := readSolverName(s, data)
	t.hidden = readHidden(s, solver, data)
	t.noisePasses = s.ReadCount("noise_passes", chooseNoisePasses(data.Training.Len()), maxCountSetting)
	newSolver := readSolverSettings(s, solver)
	testFraction := s.ReadOptional(core.TestFractionSetting, settings.Limits{Max: 1, Exclusive: true})
	for _, key := range data.Selectors {
		s.ReadText(key)
	}
	t.readTerms(s, opts.Regularizers, read)
	var err error
	if t.description.Settings, err = s.Finish(); err != nil {
		return nil, err
	}

	if err := t.setExamples(data, testFraction); err != nil {
		return nil, err
	}
	for j := range t.terms {
		if err := t.validateTerm(&t.terms[j]); err != nil {
			return nil, err
		}
	}
	t.description.ValidationExamples = t.validation.Len()
	if t.Solver, err = newSolver(t.task); err != nil {
		return nil, err
	}
	t.description.Block, t.description.Population = t.choosePopulation()
	return t, nil
}

// readTerms resolves the named regularizers, and adds them to the description.
func (t *Trainer) readTerms(s *settings.Reader, names []string, read fileReader) {
	floor := s.ReadOptional("range_floor", settings.Limits{Max: math.Inf(1), Exclusive: true})
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			s.Fail(core.Usagef("%w %q", ErrDuplicateRegularizer, name))
		}
		r := newTerm(name, s)
		r.applyRangeFloor(floor)
		if r.File {
			key, checksum := r.loadFile(s, read)
			t.description.Data[key] = checksum
		}
		t.terms = append(t.terms, r)
		described := core.Regularizer{Name: name, Title: r.Title, Full: r.FullRange, Informed: r.Range}
		t.description.Regularizers = append(t.description.Regularizers, described)
	}
}

// readSolverName returns the value of SolverSetting, or its default. Only the exact solver
// supports regression.
func readSolverName(s *settings.Reader, data Data) string {
	solver, given := s.ReadText(SolverSetting)
	switch {
	case !given && data.Classes == 0:
		return Exact
	case !given:
		return AdaGrad
	case solver != AdaGrad && solver != Exact:
		s.Fail(core.Usagef("setting %s is %q, but must be %s or %s", SolverSetting, solver, AdaGrad, Exact))
	case solver == AdaGrad && data.Classes == 0:
		s.Fail(core.Usagef("AdaGrad %w: a regression requires %s=%s", ErrNeedsClasses, SolverSetting, Exact))
	}
	return solver
}

// readHidden returns the number of hidden units.
func readHidden(s *settings.Reader, solver string, data Data) int {
	hidden := int(s.ReadOptional(core.HiddenSetting, settings.Limits{Max: maxHidden, Integer: true}))
	switch {
	case hidden > 0 && data.Classes == 0:
		s.Fail(core.Usagef("setting %s %w: a regression is always linear", core.HiddenSetting, ErrNeedsClasses))
	case hidden > 0 && solver == Exact:
		s.Fail(core.Usagef("setting %s %w: the exact solver supports only linear models", core.HiddenSetting, ErrNeedsAdaGrad))
	}
	return hidden
}

// HasHidden reports whether opts requests a hidden layer.
func HasHidden(opts core.Options) bool {
	hidden, _ := strconv.ParseFloat(opts.Settings[core.HiddenSetting], 64)
	return hidden > 0
}

// NeedsAdaGrad reports whether opts has a setting or a regularizer that the exact solver rejects.
func NeedsAdaGrad(opts core.Options) bool {
	given := func(key string) bool {
		_, ok := opts.Settings[key]
		return ok
	}
	surrogate := func(name string) bool {
		base, _, _ := strings.Cut(name, "@")
		return registry[base].Surrogate
	}
	return HasHidden(opts) ||
		slices.ContainsFunc(adaGradSettings, given) ||
		slices.ContainsFunc(opts.Regularizers, surrogate)
}

// readSolverSettings reads the settings of the named solver, and returns its constructor.
func readSolverSettings(s *settings.Reader, solver string) func(*task) (Solver, error) {
	if solver != Exact {
		schedule := readSchedule(s)
		return func(t *task) (Solver, error) { return &adaGradSolver{task: t, schedule: schedule}, nil }
	}
	for _, key := range adaGradSettings {
		if _, given := s.ReadText(key); given {
			s.Fail(core.Usagef("setting %s %w: the exact solver does not use it", key, ErrNeedsAdaGrad))
		}
	}
	return func(t *task) (Solver, error) { return newExactSolver(t) }
}

// chooseNoisePasses targets 200,000 perturbed examples, at a cost of 2% to 8% of a training.
func chooseNoisePasses(examples int) int { return min(max(200_000/examples+1, 4), 16) }

// Describe implements core.Problem.
func (t *Trainer) Describe() core.Description { return t.description }

// Train implements core.Problem.
func (t *Trainer) Train(ctx context.Context, lambdas [][]float64) ([]core.Observation, error) {
	checkpoints, err := t.Checkpoints(ctx, lambdas, 1)
	return slices.Concat(checkpoints...), err
}
