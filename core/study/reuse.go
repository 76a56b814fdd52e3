package study

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/toy"
)

// A ReusePolicy determines how a study treats the trials that are already stored.
type ReusePolicy int

const (
	// VerifyStored reuses them if the problem and the tuners are unchanged. Probes detect most
	// changes. A few stored trials are also retrained if the problem has no probe or the program
	// was rebuilt, and the files of a FileDependent problem must be unchanged.
	VerifyStored ReusePolicy = iota
	// TrustStored retrains no trial, and accepts changed files. It suits a nondeterministic
	// trainer.
	TrustStored
	// IgnoreStored restarts the study. The trials stay in the store, but are never reused.
	IgnoreStored
)

// ErrChanged reports that a repeated trial differs from the stored one. The problem or the tuner
// has changed, or is nondeterministic.
var ErrChanged = errors.New("the stored trials may be out of date")

// registerInstance adds the setups of instance to the store, and returns the key of its trials.
func (s *Study) registerInstance(instance *ProblemInstance, collection string) (store.CollectionKey, error) {
	base, errBase := s.registerSetup(instance.Base.setup)
	setup, errSetup := s.registerSetup(instance.setup)
	key := store.CollectionKey{Collection: cmp.Or(collection, Paper), Setup: setup, Base: base}
	return key, cmp.Or(errBase, errSetup)
}

// registerSetup returns the canonical ID of setup, with its restart count applied.
func (s *Study) registerSetup(setup *store.Setup) (string, error) {
	if id, known := s.canonicalIDs[setup.ID]; known {
		return id, nil
	}
	latest := s.store.ApplyRestarts(setup)
	// If all stored trainings diverged, none can be verified and none is useful.
	models := s.store.Models(s.store.FindSetupID(latest))
	uncheckable := len(setup.Probe) == 0 && len(models) > 0 && models.Best() < 0
	if s.config.Reuse == IgnoreStored || uncheckable {
		latest = latest.WithRestarts(latest.Restarts + 1)
	}
	id, err := s.store.AddSetup(latest)
	s.canonicalIDs[setup.ID] = id
	return id, err
}

// getBuildID identifies this build of the program by the executable's size and modification time.
var getBuildID = sync.OnceValue(func() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return rand.Text() // matches no stored build
	}
	return fmt.Sprintf("%x-%x", info.Size(), info.ModTime().UnixNano())
})

// hasRequestFromThisBuild reports whether this build has made, and thus verified, a matching
// request.
func (s *Study) hasRequestFromThisBuild(matches func(*store.Request) bool) bool {
	return slices.ContainsFunc(s.store.Manifests(), func(m *store.Manifest) bool {
		return m.Executable == getBuildID() && slices.ContainsFunc(m.Requests, matches)
	})
}

// checkModels verifies, once per setup, that instance still trains the stored models.
func (s *Study) checkModels(ctx context.Context, instance *ProblemInstance, setup string) error {
	if s.checked[setup] {
		return nil
	}
	s.checked[setup] = true
	if instance.hasProbe() && s.hasRequestFromThisBuild(func(r *store.Request) bool { return r.Setup == setup }) {
		return nil
	}
	return s.checkStoredTrials(ctx, instance, setup, s.store.Models(setup))
}

// checkStoredTrials retrains a sample of a setup's stored trials, and compares the results. It
// checks the files afterwards, as the trainings show which files are outputs.
func (s *Study) checkStoredTrials(
	ctx context.Context, instance *ProblemInstance, setup string, stored core.History,
) error {
	stored = slices.DeleteFunc(slices.Clone(stored), store.IsExternalTrial)
	if stored.Best() < 0 || s.config.Reuse == TrustStored {
		return nil
	}
	sample, floor := selectBestPerRegularizer(stored), store.TrainingFloor
	if !instance.hasProbe() {
		sample, floor = selectBestAndWorst(stored), 0
	}
	if !s.hasLoggedRetraining {
		s.logf("Retraining a few of the stored trials to verify them.")
		s.hasLoggedRetraining = true
	}
	if err := retrainAndCompare(ctx, instance, sample, floor); err != nil {
		return err
	}

	// A file that is named after a category may belong to neither trial.
	var extra core.History
	for _, trial := range s.findChangedFiles(instance, setup, stored) {
		if !slices.Concat(sample, extra).ContainsLambda(trial.Lambda, 0) {
			extra = append(extra, trial)
		}
	}
	if err := retrainAndCompare(ctx, instance, extra, floor); err != nil {
		return err
	}
	return s.checkFiles(instance, setup, stored)
}

func retrainAndCompare(ctx context.Context, instance *ProblemInstance, trials core.History, floor float64) error {
	for _, before := range trials {
		repeated, err := instance.trainTrials(ctx, before.Lambda)
		if err != nil {
			return err
		}
		current := repeated[0].Observation
		if store.ComputeModelDistance(before.Observation, current, floor) > store.Tolerance {
			return fmt.Errorf("%w: when one of %s was repeated, %s",
				ErrChanged, instance.Name(), describeChange(before.Observation, current))
		}
	}
	return nil
}

// selectBestAndWorst returns the best trial, and the worst, which a fix to the trainer most likely
// affects.
func selectBestAndWorst(stored core.History) core.History {
	finite := stored.MaskOutliers().Finite()
	best := finite[finite.Best()]
	compareLosses := func(a, b core.Trial) int { return cmp.Compare(a.ValidationLoss, b.ValidationLoss) }
	if worst := slices.MaxFunc(finite, compareLosses); !slices.Equal(worst.Lambda, best.Lambda) {
		return core.History{best, worst}
	}
	return core.History{best}
}

// selectBestPerRegularizer returns the best trial and, for each regularizer that the sample does
// not use yet, the best trial that uses it.
func selectBestPerRegularizer(stored core.History) core.History {
	sample := core.History{stored[stored.Best()]}
	for j := range sample[0].Lambda {
		uses := func(trial core.Trial) bool { return trial.Lambda[j] != 0 }
		using := slices.DeleteFunc(slices.Clone(stored), func(trial core.Trial) bool { return !uses(trial) })
		if best := using.Best(); best >= 0 && !slices.ContainsFunc(sample, uses) {
			sample = append(sample, using[best])
		}
	}
	return sample
}

func describeChange(before, current core.Observation) string {
	lossDistance := store.ComputeDistance([]float64{before.ValidationLoss}, []float64{current.ValidationLoss}, 0)
	switch {
	case current.Failure != "":
		return "it " + current.Failure
	case lossDistance > store.Tolerance:
		return fmt.Sprintf("its validation loss was %.6g instead of %.6g",
			current.ValidationLoss, before.ValidationLoss)
	}
	return "its training loss or its features were not the same"
}

// checkRuns replays the tuner's longest stored run under collectionKey, if another build of the
// program stored it. The tuner's probe covers only its first steps.
func (s *Study) checkRuns(ctx context.Context, tuner *probedTuner, collectionKey store.CollectionKey) error {
	same := func(r *store.Request) bool {
		return r.CollectionKey == collectionKey && slices.Contains(r.Tuners, tuner.id)
	}
	keys := slices.DeleteFunc(s.store.ListRuns(collectionKey.Collection), func(key store.RunKey) bool {
		return key.CollectionKey != collectionKey || key.Tuner != tuner.id
	})
	if len(keys) == 0 || s.config.Reuse == TrustStored || s.hasRequestFromThisBuild(same) {
		return nil
	}
	longest := slices.MaxFunc(keys, func(a, b store.RunKey) int { return len(s.store.Run(a)) - len(s.store.Run(b)) })
	if _, err := replayRun(ctx, s.store.Store, tuner, longest); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: when a run of %s was repeated on %w", ErrChanged, tuner.Name(), err))
	}
	return nil
}

// A probedTuner is a tuner with the results of its probe.
type probedTuner struct {
	core.Tuner
	// id is the tuner's canonical ID in the store.
	id string
	// isRandom is true if it proposed only the run's random points, which can then be trained in
	// advance. No result depends on it.
	isRandom bool
}

// registerTuner adds a tuner to the store, which identifies it by its proposals on fixed histories.
func (s *Study) registerTuner(tuner core.Tuner) (*probedTuner, error) {
	probed := &probedTuner{Tuner: tuner, isRandom: true}
	var proposed []float64
	for _, history := range buildProbeHistories() {
		search := tuner.Start(core.Space{{Min: 0.1, Max: 10, Log: true}, {Min: 0, Max: 1}}, 1)
		for n := range len(history) + 1 {
			proposal, err := search.Propose(history[:n:n])
			if err != nil {
				return nil, fmt.Errorf("probing %s: %w", tuner.Name(), err)
			}
			proposed = append(proposed, proposal.Lambda...)
			probed.isRandom = probed.isRandom && proposal.Origin == core.FromRandom
		}
	}
	var err error
	probed.id, err = s.store.AddTuner(store.NewTuner(tuner.Name(), proposed))
	return probed, err
}

// buildProbeHistories is part of the stored format: a change invalidates every stored run. The
// first history contains a diverged training, and the exact λ that LearnLinReg would propose. In
// the second, the best λ is outside the space.
func buildProbeHistories() []core.History {
	points := [][]float64{{0.25, 0.875}, {6, 0.125}, {1, 0.625}, {0.5, 0.25}, {3, 0.75}, {2, 0.5}, {9, 0.375}}
	buildHistory := func(problem toy.Shrinker) core.History {
		var history core.History
		for _, lambda := range points {
			proposal := core.Proposal{Lambda: lambda, Origin: core.FromRandom}
			history = append(history, core.Trial{Proposal: proposal, Observation: problem.Train(lambda)})
		}
		return history
	}
	perfect := buildHistory(toy.Shrinker{Ideal: []float64{2, 0.5}})
	perfect[4].ValidationLoss = math.NaN()
	imperfect := buildHistory(toy.Shrinker{Ideal: []float64{0.75, 1.5}, Cubic: 0.25})
	return []core.History{perfect, imperfect}
}

// DetectCodeChanges probes one stored setup of each configuration on the suite, and records
// those that have changed. Reports then exclude their results on every table, including
// the tables and the mixes that this study does not train again.
func (s *Study) DetectCodeChanges(ctx context.Context, experiments []core.Experiment) error {
	for _, collectionKey := range s.store.SampleSuiteConfigurations() {
		stored := s.store.Setup(collectionKey.Setup)
		i := slices.IndexFunc(experiments, func(e core.Experiment) bool { return e.Name == stored.Problem })
		if i < 0 {
			continue
		}
		options := core.Options{Seed: stored.Seed, Regularizers: stored.RegularizerNames(), Settings: stored.Overrides}
		instance, err := Open(ctx, experiments[i], options)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			continue // another program stored it, with a custom regularizer
		}
		current := s.store.ApplyRestarts(instance.setup)
		if current.Matches(stored) {
			continue
		}
		id, err := s.store.AddSetup(current)
		if err != nil {
			return err
		}
		collectionKey.Setup, collectionKey.Base = id, id
		if err := s.store.AddRequests(&store.Request{CollectionKey: collectionKey}); err != nil {
			return err
		}
	}
	return nil
}
