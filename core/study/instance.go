package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
)

// A ProblemInstance is an open problem, with the setup that identifies its trials in a store.
type ProblemInstance struct {
	core.Problem
	// Base refers to the instance itself, unless the caller makes it a variation of another: an
	// additional seed or a reading. A report shows it with its base.
	Base Base
	// Spaces replaces ranges of the problem's search spaces, by the name of the space.
	// The setup does not include them, so models are shared between all spaces.
	Spaces map[string]core.Ranges

	setup *store.Setup
}

// A Base identifies a ProblemInstance without retaining its data.
type Base struct{ setup *store.Setup }

// Open loads an experiment's problem and probes its behaviour.
func Open(ctx context.Context, experiment core.Experiment, options core.Options) (*ProblemInstance, error) {
	problem, err := experiment.Open(options)
	if err != nil {
		return nil, err
	}
	return NewInstance(ctx, experiment, options, problem)
}

// NewInstance is Open for a problem that the caller has already opened with options.
func NewInstance(
	ctx context.Context, experiment core.Experiment, options core.Options, problem core.Problem,
) (*ProblemInstance, error) {
	probe, err := problem.Probe(ctx)
	if err != nil {
		return nil, fmt.Errorf("probing %s: %w", experiment.Name, err)
	}
	setup := store.NewSetup(experiment, options, problem.Describe(), probe)
	return &ProblemInstance{Problem: problem, Base: Base{setup}, setup: setup}, nil
}

// Name returns the name of the experiment.
func (s *ProblemInstance) Name() string { return s.setup.Problem }

func (s *ProblemInstance) hasProbe() bool { return len(s.setup.Probe) > 0 }

// trainTrials returns a trial for each λ.
func (s *ProblemInstance) trainTrials(ctx context.Context, lambdas ...[]float64) (core.History, error) {
	observations, err := s.Train(ctx, lambdas)
	if err == nil && len(observations) != len(lambdas) {
		err = errors.New("Train did not return one observation for each λ")
	}
	if err != nil {
		return nil, fmt.Errorf("training %s: %w", s.Name(), err)
	}

	k := len(s.setup.Regularizers)
	hasWrongFeatureCount := func(o core.Observation) bool { return len(o.Features) != k }
	trials := make(core.History, len(lambdas))
	for i, model := range observations {
		if failure := model.Failure; failure != "" {
			model = core.Diverged(k)
			model.Failure = failure
		}
		if hasWrongFeatureCount(model) || slices.ContainsFunc(model.Checkpoints, hasWrongFeatureCount) {
			return nil, fmt.Errorf("training %s: Train did not return one feature for each regularizer", s.Name())
		}
		trials[i] = core.Trial{Proposal: core.Proposal{Lambda: lambdas[i]}, Observation: model}
	}
	return trials, nil
}

// The spaces of the paper's §5.3.
const (
	// FullSpace gives each regularizer its Full range.
	FullSpace = "full"
	// InformedSpace gives each its Informed range.
	InformedSpace = "informed"
)

// BuildSpace returns the problem's search space with the given name.
func (s *ProblemInstance) BuildSpace(name string) (core.Space, error) {
	return buildRunSpace(s.setup, store.RunKey{Space: name})
}

func buildRunSpace(setup *store.Setup, key store.RunKey) (core.Space, error) {
	if key.Space != FullSpace && key.Space != InformedSpace {
		return nil, core.Usagef("unknown space %q: choose from %s, %s", key.Space, FullSpace, InformedSpace)
	}
	overrides, err := core.ParseRanges(key.Ranges)
	if err != nil {
		return nil, err
	}
	var space core.Space
	for _, r := range setup.Regularizers {
		if key.Space == FullSpace {
			space = append(space, cmp.Or(overrides[r.Name], r.Full))
		} else {
			space = append(space, cmp.Or(overrides[r.Name], r.Informed))
		}
	}
	return space, space.Validate()
}

// deriveRunSeed does not depend on the tuner, so that paired runs share their random points. A
// space whose Ranges equal the informed space has the same seed, and thus the same runs.
func deriveRunSeed(setup *store.Setup, key store.RunKey) uint64 {
	name := key.Space
	if key.Ranges != "" {
		space, _ := buildRunSpace(setup, key) // a run cannot start in an invalid space
		if informed, _ := buildRunSpace(setup, store.RunKey{Space: InformedSpace}); slices.Equal(space, informed) {
			name = InformedSpace
		}
	}
	return core.Stream(setup.Seed, "run", setup.Problem, name, key.Number).Uint64()
}
