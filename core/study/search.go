package study

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
)

// A Shard is the subset of a study's runs whose number modulo Count is Index. The zero Shard
// contains all runs.
type Shard = store.Shard

// SplitTaskName splits the name of a benchmark task, such as linear-sonar. Tasks on one table are
// not independent. For any other problem, both results are its name.
func SplitTaskName(problem string) (family, table string) {
	if family, table, isTask := strings.Cut(problem, "-"); isTask {
		return family, table
	}
	return problem, problem
}

// A SearchPlan requests runs of each tuner, in each space, on each problem instance.
type SearchPlan struct {
	// Instances are the problems to train.
	Instances []*ProblemInstance
	// Tuners propose the trials.
	Tuners []core.Tuner
	// Spaces holds FullSpace, InformedSpace or both.
	Spaces []string
	// Runs is the number of runs of each tuner in each space.
	Runs int
	// Budget is the number of trials in a run.
	Budget int
	// Shard selects a subset of the runs.
	Shard Shard
	// Collection is the collection of the runs. It defaults to Paper.
	Collection string
}

// RunSearches trains and stores the trials of plan that are not stored yet. label is shown on the
// progress bar.
func (s *Study) RunSearches(ctx context.Context, label string, plan SearchPlan) error {
	var tuners []*probedTuner
	var tunerIDs []string
	for _, tuner := range plan.Tuners {
		probed, err := s.registerTuner(tuner)
		if err != nil {
			return err
		}
		tuners = append(tuners, probed)
		tunerIDs = append(tunerIDs, probed.id)
	}

	r := newRunner(s)
	for _, instance := range plan.Instances {
		collectionKey, err := s.registerInstance(instance, plan.Collection)
		if err != nil {
			return err
		}
		for _, tuner := range tuners {
			if err := s.checkRuns(ctx, tuner, collectionKey); err != nil {
				return err
			}
		}
		ranges := map[string]string{}
		for space, overrides := range instance.Spaces {
			ranges[space] = overrides.String()
		}
		r.getOrCreateQueue(instance, &store.Request{
			CollectionKey: collectionKey, Tuners: tunerIDs, Spaces: plan.Spaces, Ranges: ranges,
			Runs: plan.Runs, Budget: plan.Budget, Shard: plan.Shard,
		})
	}
	for number := range plan.Runs {
		if !plan.Shard.ContainsRun(number) {
			continue
		}
		if err := r.addRuns(number, plan.Spaces, tuners); err != nil {
			return err
		}
	}
	return r.runTasks(ctx, label)
}

// addRuns adds the runs with one number, which are paired.
func (r *runner) addRuns(number int, spaces []string, tuners []*probedTuner) error {
	for _, q := range r.queues {
		for _, space := range spaces {
			for _, tuner := range tuners {
				if _, err := r.addSearch(q, tuner, q.request.RunKey(tuner.id, space, number)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

var errInvalidProposal = errors.New("invalid proposal")

// A search is a run in progress.
type search struct {
	key   store.RunKey
	queue *queue
	tuner *probedTuner
	space core.Space
	seed  uint64
	// maxPending is the maximum number of pending trials.
	maxPending int
	// onTrial, if set, is called with the history after each change. An error stops the study.
	onTrial func(core.History) error

	history core.History
	pending core.History
	// retries counts the failed trials of earlier commands that are being retried.
	retries int
	// isProposing is true while the search is queued for a proposal or computing one.
	isProposing bool
	// state is nil until the tuner has started.
	state core.Search
}

// countRemainingSteps counts the unfinished trials, including the pending ones.
func (s *search) countRemainingSteps() int { return max(0, s.queue.request.Budget-len(s.history)) }

func (s *search) canPropose() bool {
	return !s.isProposing && s.retries == 0 && len(s.pending) < min(s.maxPending, s.countRemainingSteps())
}

// listFutureProposals returns the remaining proposals if they depend on no result, and nil
// otherwise.
func (s *search) listFutureProposals() core.History {
	if !s.tuner.isRandom {
		return nil
	}
	future := slices.Clone(s.history)
	for range s.countRemainingSteps() {
		future = append(future, core.Trial{Proposal: core.DrawRandomProposal(s.space, s.seed, future)})
	}
	return future[len(s.history):]
}

// requestProposal returns the tuner's validated proposal for the history trials.
func (s *search) requestProposal(trials core.History) (core.Proposal, error) {
	if s.state == nil {
		s.state = s.tuner.Start(s.space, s.seed)
	}
	proposal, err := s.state.Propose(trials)

	isNonFinite := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	instance := s.queue.instance
	if err == nil && (len(proposal.Lambda) != len(s.space) || slices.ContainsFunc(proposal.Lambda, isNonFinite)) {
		err = fmt.Errorf("%w: λ = %v for the regularizers %v",
			errInvalidProposal, proposal.Lambda, instance.setup.RegularizerNames())
	}
	if err != nil {
		return core.Proposal{}, fmt.Errorf("%s on %s, %s space, run %d, step %d: %w",
			s.tuner.Name(), instance.Name(), s.key.Space, s.key.Number, len(trials)+1, err)
	}
	proposal.Lambda = slices.Clone(proposal.Lambda)
	return proposal, nil
}

// A waiter is a trial of a search that waits for its model.
type waiter struct {
	search   *search
	proposal core.Proposal
	retry    bool
}

// addSearch creates the search of a run, and schedules it unless the run is complete.
func (r *runner) addSearch(q *queue, tuner *probedTuner, key store.RunKey) (*search, error) {
	space, err := buildRunSpace(q.instance.setup, key)
	if err != nil {
		return nil, err
	}
	s := &search{
		key:        key,
		queue:      q,
		tuner:      tuner,
		space:      space,
		seed:       deriveRunSeed(q.instance.setup, key),
		maxPending: 1,
		history:    r.store.Run(key),
	}
	s.retries = store.CountFailures(s.history)
	if s.countRemainingSteps()+s.retries > 0 {
		r.unstarted = append(r.unstarted, s)
	}
	return s, nil
}

// startSearch enqueues the search's retries and its future random proposals.
func (r *runner) startSearch(s *search) error {
	for i, prefetched := range s.listFutureProposals() {
		r.enqueueIfMissing(s.queue, prefetched.Lambda, s.key.Number, s.countRemainingSteps()-i)
	}
	for _, trial := range s.history {
		if trial.Failure == "" {
			continue
		}
		if err := r.awaitModel(waiter{search: s, proposal: trial.Proposal, retry: true}); err != nil {
			return err
		}
	}
	r.scheduleProposal(s)
	return nil
}

// scheduleProposal appends s to the ready searches, if it can propose.
func (r *runner) scheduleProposal(s *search) {
	if s.canPropose() {
		s.isProposing = true
		r.ready = append(r.ready, s)
	}
}

// runNextProposal gets a proposal from the first search that is ready.
func (r *runner) runNextProposal() error {
	s := r.ready[0]
	r.ready = r.ready[1:]
	trials := slices.Concat(s.history, s.pending)
	var proposal core.Proposal
	var err error
	seconds := r.runUnlocked(func() { proposal, err = s.requestProposal(trials) })
	if err != nil {
		return err
	}
	s.queue.request.Proposals++
	s.queue.request.TunerSeconds += seconds

	s.isProposing = false
	s.pending = append(s.pending, core.Trial{
		Proposal: proposal, Observation: core.Diverged(len(s.space)), Pending: true,
	})
	err = r.awaitModel(waiter{search: s, proposal: proposal})
	r.scheduleProposal(s)
	return err
}

// awaitModel completes a trial when its model is stored, which may be immediately.
func (r *runner) awaitModel(w waiter) error {
	s := w.search
	j := r.enqueueIfMissing(s.queue, w.proposal.Lambda, s.key.Number, s.countRemainingSteps()+s.retries)
	if j == nil {
		return r.completeTrial(w)
	}
	j.waiters = append(j.waiters, w)
	return nil
}

// completeTrial adds a trial whose model is stored to its run.
func (r *runner) completeTrial(w waiter) error {
	s := w.search
	model, _ := r.store.Model(s.key.Setup, w.proposal.Lambda)
	trial := core.Trial{Proposal: w.proposal, Observation: model}
	var err error
	if w.retry {
		s.retries--
		if trial.Failure == "" {
			err = r.store.ReplaceFailedTrial(s.key, trial)
		}
	} else {
		i := slices.IndexFunc(s.pending, func(t core.Trial) bool { return slices.Equal(t.Lambda, trial.Lambda) })
		s.pending = slices.Delete(s.pending, i, i+1)
		err = r.store.AppendTrials(s.key, trial)
	}
	if err != nil {
		return err
	}

	s.history = r.store.Run(s.key)
	if s.countRemainingSteps() == 0 && !s.isProposing {
		s.state = nil // frees its memory
	}
	r.bar.Add(1)
	r.scheduleProposal(s)
	if s.onTrial != nil {
		return s.onTrial(s.history)
	}
	return nil
}
