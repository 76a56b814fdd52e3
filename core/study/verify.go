package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
)

// An Audit checks a random sample of the trials that Results shows against the
// problems and tuners of this program.
type Audit struct {
	// Experiments are used to retrain the stored models, matched by name.
	Experiments []core.Experiment
	// Tuners are used to replay the stored runs, matched by name.
	Tuners []core.Tuner
	// Features and Labels name the files of trials that used the user's data.
	Features, Labels string
	// Prefer is as for Results.
	Prefer []string
	// Seed draws the sample.
	Seed uint64
	// TimeLimit determines the sample size. Even at 0, a few models of each problem are retrained,
	// and one run of each tuner on each family of problems is replayed.
	TimeLimit time.Duration
	// Workers is the maximum number of concurrent checks.
	Workers int
}

// A Finding is the outcome of one kind of check.
type Finding struct {
	// Title describes the check, such as "Retrained models of coins".
	Title string
	// Checked is the number of checked trials, out of Total.
	Checked, Total int
	// MaxDistance is the maximum relative difference among them.
	MaxDistance float64
	// Err is the first mismatch, or wraps ErrSkipped.
	Err error
}

// ErrSkipped marks trials that this program cannot check.
var ErrSkipped = errors.New("skipped")

// A check compares a few trials, and returns their maximum distance.
type check struct {
	trialCount int
	run        func(context.Context) (float64, error)
}

// A stratum is the checks behind one Finding, in random order.
type stratum struct {
	Finding
	checks       []check
	startedCount int
	elapsed      time.Duration
}

func newStratum(title string, checks []check) *stratum {
	s := &stratum{Finding: Finding{Title: title}, checks: checks}
	for _, c := range checks {
		s.Total += c.trialCount
	}
	return s
}

// Verify runs an audit. It returns an error if the audit cannot run; mismatches are in the
// findings.
func (a *Archive) Verify(ctx context.Context, audit Audit) ([]Finding, error) {
	selection, err := a.store.SelectTrials(audit.Prefer...)
	if err != nil {
		return nil, err
	}
	random := core.Stream(audit.Seed, "audit")
	retrainer := &retrainer{Audit: audit, instanceCache: map[string]func() (*ProblemInstance, error){}}
	var strata []*stratum
	if retired := a.dropLegacyTrials(selection); retired.Total > 0 {
		strata = append(strata, &stratum{Finding: retired})
	}
	pools := a.listPools(selection)
	if skipped := a.findUnreproduciblePools(pools); len(skipped) > 0 {
		strata = append(strata, newSkippedStratum(skipped))
		pools = slices.DeleteFunc(pools, func(p *trialPool) bool { return slices.Contains(skipped, p) })
	}
	for name, members := range groupByName(pools, func(p *trialPool) string { return formatDataName(p, pools) }) {
		strata = append(strata, newStratum("Retrained models of "+name, retrainer.buildChecks(ctx, members, random)))
	}
	tunerName := func(key store.RunKey) string { return a.store.Tuner(key.Tuner).Name }
	for name, keys := range groupByName(selection.Runs, tunerName) {
		strata = append(strata, a.newReplayStratum(name, keys, audit.Tuners, random))
	}
	if err := audit.runChecks(ctx, strata); err != nil {
		return nil, err
	}
	findings := make([]Finding, len(strata))
	for i, stratum := range strata {
		findings[i] = stratum.Finding
	}
	return findings, nil
}

// dropLegacyTrials removes the collection Beyond from selection, as its tuners and some of its
// problems have changed.
func (a *Archive) dropLegacyTrials(selection *store.Selection) Finding {
	finding := Finding{
		Title: "Trials of the collection " + Beyond,
		Err:   fmt.Errorf("%w: they are from the benchmark of an earlier release, which no report shows", ErrSkipped),
	}
	selection.Runs = slices.DeleteFunc(selection.Runs, func(key store.RunKey) bool {
		if key.Collection == Beyond {
			finding.Total += len(a.store.Run(key))
		}
		return key.Collection == Beyond
	})
	selection.Grids = slices.DeleteFunc(selection.Grids, func(key store.GridKey) bool {
		if key.Collection == Beyond {
			finding.Total += len(a.store.Grid(key))
		}
		return key.Collection == Beyond
	})
	return finding
}

// groupByName yields the groups of items with equal names, sorted by name.
func groupByName[T any](items []T, name func(T) string) iter.Seq2[string, []T] {
	groups := map[string][]T{}
	for _, item := range items {
		groups[name(item)] = append(groups[name(item)], item)
	}
	return func(yield func(string, []T) bool) {
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			if !yield(name, groups[name]) {
				return
			}
		}
	}
}

func shuffleSlice[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// runChecks divides TimeLimit evenly among the strata. The first check of each always completes;
// later ones are cancelled at the deadline.
func (a Audit) runChecks(ctx context.Context, strata []*stratum) error {
	timed, cancel := context.WithTimeout(ctx, a.TimeLimit)
	defer cancel()
	var mu sync.Mutex
	next := func() *stratum {
		open := slices.DeleteFunc(slices.Clone(strata), func(s *stratum) bool {
			return s.Err != nil || s.startedCount == len(s.checks) || s.startedCount > 0 && timed.Err() != nil
		})
		if len(open) == 0 || ctx.Err() != nil {
			return nil
		}
		return slices.MinFunc(open, func(a, b *stratum) int {
			return cmp.Or(cmp.Compare(a.elapsed, b.elapsed), a.startedCount-b.startedCount)
		})
	}
	var group errgroup.Group
	for range max(1, a.Workers) {
		group.Go(func() error {
			mu.Lock()
			defer mu.Unlock()
			for s := next(); s != nil; s = next() {
				c, limit := s.checks[s.startedCount], timed
				s.startedCount++
				if s.startedCount == 1 {
					limit = ctx
				}
				mu.Unlock()
				started := time.Now()
				maxDistance, err := c.run(limit)
				mu.Lock()
				s.elapsed += time.Since(started)
				if err == nil {
					s.Checked += c.trialCount
					s.MaxDistance = max(s.MaxDistance, maxDistance)
				} else if !errors.Is(err, limit.Err()) {
					s.Err = cmp.Or(s.Err, err)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// newReplayStratum returns the checks of the named tuner's runs. The first check, which always
// runs, covers one run on each family of problems.
func (a *Archive) newReplayStratum(name string, keys []store.RunKey, tuners []core.Tuner, random *rand.Rand) *stratum {
	var tuner core.Tuner
	if i := slices.IndexFunc(tuners, func(t core.Tuner) bool { return t.Name() == name }); i >= 0 {
		tuner = tuners[i]
	}
	var first []store.RunKey
	var checks []check
	family := func(key store.RunKey) string { return a.store.Setup(key.Setup).Family() }
	for _, members := range groupByName(keys, family) {
		shuffleSlice(random, members)
		first = append(first, members[0])
		for _, key := range members[1:] {
			checks = append(checks, a.newReplayCheck(tuner, key))
		}
	}
	shuffleSlice(random, checks)
	s := newStratum("Replayed proposals of "+name, slices.Insert(checks, 0, a.newReplayCheck(tuner, first...)))
	if tuner == nil {
		s.Err = fmt.Errorf("%w: this program has no such tuner", ErrSkipped)
	}
	return s
}

func (a *Archive) newReplayCheck(tuner core.Tuner, keys ...store.RunKey) check {
	var c check
	for _, key := range keys {
		c.trialCount += len(a.store.Run(key))
	}
	c.run = func(ctx context.Context) (maxDistance float64, err error) {
		for _, key := range keys {
			difference, err := replayRun(ctx, a.store, tuner, key)
			if err != nil {
				return 0, err
			}
			maxDistance = max(maxDistance, difference)
		}
		return maxDistance, nil
	}
	return c
}

// replayRun compares each stored proposal with the tuner's proposal on the stored history before
// it, so that rounding differences cannot accumulate. It returns the maximum distance.
func replayRun(
	ctx context.Context, trials *store.Store, tuner core.Tuner, key store.RunKey,
) (maxDistance float64, err error) {
	setup := trials.Setup(key.Setup)
	space, err := buildRunSpace(setup, key)
	if err != nil {
		return 0, err
	}
	var search core.Search
	failures := 0
	for stored, history := range trials.IterateProposals(key) {
		// A retry rewrites the history, and the search that followed it was a new one.
		if search == nil || store.CountFailures(history[:len(history)-1]) < failures {
			search = tuner.Start(space, deriveRunSeed(setup, key))
		}
		failures = store.CountFailures(history)

		proposal, err := search.Propose(history)
		difference := store.ComputeDistance(proposal.Lambda, stored.Lambda, store.ProposalFloor)
		if err == nil && (difference > Tolerance || proposal.Origin != stored.Origin) {
			err = fmt.Errorf("it proposes λ = %v (%s), but %v (%s) is stored",
				proposal.Lambda, proposal.Origin, stored.Lambda, stored.Origin)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return 0, fmt.Errorf("%s, %s space, run %d, step %d: %w",
				setup.Problem, key.Space, key.Number, len(history)+1, err)
		}
		maxDistance = max(maxDistance, difference)
	}
	return maxDistance, nil
}
