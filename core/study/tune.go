package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
)

// A Tuning requests the best λ of one problem instance, within its informed ranges.
type Tuning struct {
	// Instance is the problem to train.
	Instance *ProblemInstance
	// Tuner proposes the trials. core.Confine keeps it in the ranges, and from about step 100 it
	// receives a subsample of the history.
	Tuner core.Tuner
	// Budget is the number of trials, including stored and failed ones. Trials that are reused from
	// a search in other ranges are additional.
	Budget int
	// Imported holds this search's trials from a journal that predates the store. They start the
	// run if the store has no search on the problem in these ranges.
	Imported core.History
	// External holds trials that the user ran elsewhere. They precede the run's own trials, do not
	// count towards Budget, and are not stored. One is trained before it can be the result.
	External core.History
	// OnTrial, if set, is called with the history after each trial.
	OnTrial func(core.History)
}

// Tune executes one run, with up to Config.Workers concurrent trials, and returns its history, in
// which at least one trial is finite.
func (s *Study) Tune(ctx context.Context, t Tuning) (core.History, error) {
	if t.Instance == nil || t.Tuner == nil || t.Budget < 1 {
		return nil, core.Usagef("a Tuning requires an Instance, a Tuner and a Budget of at least 1")
	}
	release, err := store.LockSearch(s.dir, t.Instance.setup, t.Tuner.Name())
	if err != nil {
		return nil, err
	}
	defer release()
	if corrupt := s.store.CorruptLines; len(corrupt) > 0 {
		s.logf("Note: Corrupt lines of the store are skipped, %d in all; the first is in %v.", len(corrupt), corrupt[0])
	}

	tuner, errTuner := s.registerTuner(wrapTuner(t.Tuner))
	collectionKey, errKey := s.registerInstance(t.Instance, store.Tuning)
	if err := cmp.Or(errTuner, errKey); err != nil {
		return nil, err
	}
	key := store.RunKey{CollectionKey: collectionKey, Tuner: tuner.id, Space: InformedSpace}
	if err := s.prepareRun(ctx, t, key); err != nil {
		return nil, err
	}
	external := selectExternalTrials(t.External, s.store.Run(key))
	if len(external) > 0 {
		s.logf("Counting %d earlier runs as trials.", len(external))
		tuner.isRandom = false // it skips the random points that were given
	}
	tuner.Tuner = warmStartTuner{Tuner: tuner.Tuner, external: external}

	r := newRunner(s)
	q := r.getOrCreateQueue(t.Instance, &store.Request{
		CollectionKey: collectionKey,
		Tuners:        []string{tuner.id},
		Spaces:        []string{key.Space},
		Runs:          1,
		Budget:        t.Budget + s.store.Run(key).CountOrigin(core.FromEarlier),
	})
	search, err := r.addSearch(q, tuner, key)
	if err != nil {
		return nil, err
	}
	search.maxPending = s.config.Workers
	search.onTrial = func(run core.History) error {
		history := prependExternalTrials(external, run)
		if t.OnTrial != nil {
			t.OnTrial(history)
		}
		if search.retries > 0 || len(history) < maxInitialFailures {
			return nil
		}
		return checkHasFiniteTrial(history)
	}
	if err := r.runTasks(ctx, "Tuning"); err != nil {
		return nil, err
	}
	history, err := s.verifyBestTrial(ctx, t.Instance, collectionKey, external, search.history)
	if err != nil {
		return nil, err
	}
	return history.MaskOutliers(), checkHasFiniteTrial(history)
}

// StartTuning returns the search that Tune makes on a problem of the given name and seed,
// for a caller that trains the proposals and keeps the trials itself.
func StartTuning(tuner core.Tuner, problem string, space core.Space, seed uint64) core.Search {
	setup := &store.Setup{Problem: problem, Seed: seed}
	return wrapTuner(tuner).Start(space, deriveRunSeed(setup, store.RunKey{Space: InformedSpace}))
}

func wrapTuner(tuner core.Tuner) core.Tuner { return core.Confine(subsamplingTuner{tuner}) }

func checkHasFiniteTrial(history core.History) error {
	if history.Best() >= 0 {
		return nil
	}
	return &TrainerError{FailureCount: len(history), Last: history[len(history)-1].Observation}
}

// prepareRun adds the initial trials to a new run, and verifies the stored ones.
func (s *Study) prepareRun(ctx context.Context, t Tuning, key store.RunKey) error {
	inherited := s.findRunOfOtherTunerVersion(key)
	if len(t.Imported) > 0 && s.isFirstSearch(key.Setup) {
		inherited = t.Imported
	}
	if len(inherited) > 0 && len(s.store.Run(key)) == 0 {
		if err := s.store.AppendTrials(key, inherited...); err != nil {
			return err
		}
	}
	stored := len(s.store.Run(key))
	if stored > 0 {
		s.logf("Resuming from %d trials in %s.", stored, s.dir)
	}
	if err := s.checkModels(ctx, t.Instance, key.Setup); err != nil || stored > 0 {
		return err
	}

	earlier, err := s.collectEarlierTrials(ctx, t.Instance, key)
	if err != nil || len(earlier) == 0 {
		return err
	}
	s.logf("Starting from the %d trials of earlier searches that lie in these ranges.", len(earlier))
	return s.store.AppendTrials(key, earlier...)
}

// findRunOfOtherTunerVersion returns the longest run that differs from key only in the version of
// its tuner, so that an upgrade does not repeat a user's trainings.
func (s *Study) findRunOfOtherTunerVersion(key store.RunKey) core.History {
	var longest core.History
	for _, other := range s.store.ListRuns(key.Collection) {
		if other.CollectionKey == key.CollectionKey && s.hasSameTunerName(other, key) &&
			len(s.store.Run(other)) > len(longest) {
			longest = s.store.Run(other)
		}
	}
	return longest
}

func (s *Study) hasSameTunerName(a, b store.RunKey) bool {
	return s.store.Tuner(a.Tuner).Name == s.store.Tuner(b.Tuner).Name
}

// isFirstSearch reports whether the setup was never restarted, and no tuner or seed has a stored
// search on its data in its ranges.
func (s *Study) isFirstSearch(id string) bool {
	setup := s.store.Setup(id)
	return setup.Restarts == 0 && !slices.ContainsFunc(s.store.ListRuns(store.Tuning), func(key store.RunKey) bool {
		other := s.store.Setup(key.Setup)
		return maps.Equal(other.Data, setup.Data) && slices.Equal(other.Regularizers, setup.Regularizers)
	})
}

// collectEarlierTrials returns the trials of the same search in other ranges that lie in the
// current ranges.
func (s *Study) collectEarlierTrials(
	ctx context.Context, instance *ProblemInstance, key store.RunKey,
) (core.History, error) {
	var collected core.History
	for _, run := range s.findEarlierRuns(key) {
		usable := slices.DeleteFunc(run.trials, func(trial core.Trial) bool {
			return !trial.Finite() || collected.ContainsLambda(trial.Lambda, 0)
		})
		err := s.checkStoredTrials(ctx, instance, run.setup, usable)
		if errors.Is(err, ErrChanged) && instance.hasProbe() {
			continue // a problem with a probe is never noisy, so these are outdated
		} else if err != nil {
			return nil, err
		}
		for _, trial := range usable {
			trial.Origin = core.FromEarlier
			collected = append(collected, trial)
		}
	}
	return collected, nil
}

// An earlierRun holds the trials that were stored for the setup with that ID.
type earlierRun struct {
	setup  string
	trials core.History
}

// findEarlierRuns returns the runs that differ from key only in their ranges, converted to key's
// ranges. The longest is first, as it may contain the others' trials, which then need no check.
func (s *Study) findEarlierRuns(key store.RunKey) []earlierRun {
	setup := s.store.Setup(key.Setup)
	var runs []earlierRun
	for _, otherKey := range s.store.ListRuns(key.Collection) {
		other := s.store.Setup(otherKey.Setup)
		otherRanges := !slices.Equal(other.Regularizers, setup.Regularizers)
		sameProblem := other.Restarts == setup.Restarts && other.MatchesIgnoringRanges(setup)
		if s.hasSameTunerName(otherKey, key) && otherRanges && sameProblem {
			runs = append(runs, earlierRun{
				setup: otherKey.Setup, trials: convertToRanges(s.store.Run(otherKey), other, setup),
			})
		}
	}
	slices.SortStableFunc(runs, func(a, b earlierRun) int { return len(b.trials) - len(a.trials) })
	return runs
}

// convertToRanges returns the trials that lie in the ranges of another setup, where a category may
// have another index.
func convertToRanges(run core.History, from, to *store.Setup) core.History {
	var inside core.History
	for _, trial := range run {
		lambda := make([]float64, len(trial.Lambda))
		var outside error
		for j, x := range trial.Lambda {
			value := from.Regularizers[j].Informed.Format(x, -1)
			if lambda[j], outside = to.Regularizers[j].Informed.Coordinate(value); outside != nil {
				break
			}
		}
		if outside == nil {
			trial.Lambda = lambda
			inside = append(inside, trial)
		}
	}
	return inside
}

// boundTolerance is the fraction of a range, on its own scale, within which a value is at a bound.
const boundTolerance = 1e-3

// DescribeActiveBounds returns a sentence for each parameter whose best value is at a bound of its
// range, outside which a better value may lie. It suggests no wider range for a bound of 0, and
// skips the ranges named in complete, which contain every useful value.
func DescribeActiveBounds(history core.History, regularizers []core.Regularizer, complete []string) []string {
	best := history.Best()
	if best < 0 {
		return nil
	}
	const advice = "The best %s is at the %s of its range, %g: a %s value may be better. " +
		"A wider range keeps these trials."
	var notes []string
	for j, r := range regularizers {
		ends := core.Range{Min: r.Informed.Min, Max: r.Informed.Max, Log: r.Informed.Log}
		switch fraction := ends.Unit(history[best].Lambda[j]); {
		case slices.Contains(complete, r.Name) || r.Informed.Categorical():
		case fraction >= 1-boundTolerance:
			notes = append(notes, fmt.Sprintf(advice, r.Name, "top", r.Informed.Max, "greater"))
		case fraction <= boundTolerance && r.Informed.Min == 0:
			notes = append(notes, fmt.Sprintf("The best %s is at the bottom of its range, 0: it did not help.", r.Name))
		case fraction <= boundTolerance:
			notes = append(notes, fmt.Sprintf(advice, r.Name, "bottom", r.Informed.Min, "smaller"))
		}
	}
	return notes
}
