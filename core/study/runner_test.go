package study

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/toy"
	"example.org/tunereg/internal/tunertest"
)

func TestRunsMatchSequentialLoop(t *testing.T) {
	c := scenario{options: core.Options{Seed: 3}}
	instance, got := c.openInstance(t), c.runInNewDir(t)
	expected := &Results{}
	for _, tuner := range []core.Tuner{baselines.Random{}, core.TuneReg{}, toy.Walker{}} {
		for _, space := range []string{FullSpace, InformedSpace} {
			for number := range 4 {
				// The seed's formula is repeated here because stored runs depend on it.
				search := tuner.Start(must(instance.BuildSpace(space))(t), core.Stream(3, "run", "toy", space, number).Uint64())
				trials := tunertest.Run(t, search, 8, func(lambda []float64) core.Observation {
					return must(instance.Train(t.Context(), [][]float64{lambda}))(t)[0]
				})
				expected.Runs = append(expected.Runs, Run{got.Runs[0].Setup, tuner.Name(), space, Paper, number, trials})
			}
		}
	}
	assertSameResults(t, expected, got)
	diverged := func(r Run) bool { return slices.ContainsFunc(r.Trials, func(t core.Trial) bool { return !t.Finite() }) }
	if !slices.ContainsFunc(got.Runs, diverged) {
		t.Error("no training diverged, so NaN and the infinities went untested")
	}
}

func TestResultsAreIndependentOfScheduling(t *testing.T) {
	expected := scenario{runs: 9, workers: 1}.runInNewDir(t)
	for _, c := range []scenario{
		{workers: 2},
		{workers: 16, recipe: toy.Config{Block: 1, Population: 1}},
		{workers: 3, recipe: toy.Config{Block: 16, Population: 1000}},
	} {
		c.runs = 9
		assertSameResults(t, expected, c.runInNewDir(t))
	}
}

func TestEachModelIsTrainedOnce(t *testing.T) {
	dir := t.TempDir()
	trained := scenario{}.trainGrids(t, dir) + scenario{}.runSearch(t, dir) + scenario{runs: 6}.runSearch(t, dir) +
		scenario{runs: 6, budget: 12}.runSearch(t, dir) + scenario{}.runSearch(t, dir) + scenario{}.trainGrids(t, dir)
	got, distinct := loadResults(t, dir), map[store.ModelKey]bool{}
	for _, grid := range got.Grids {
		got.Runs = append(got.Runs, Run{Trials: grid.Trials})
	}
	for _, run := range got.Runs {
		for _, trial := range run.Trials {
			distinct[store.NewModelKey(trial.Lambda)] = true
		}
	}
	recorded := 0
	for _, m := range got.Manifests {
		recorded += m.Trainings
	}
	if trained != len(distinct) || recorded != trained || len(got.Manifests) != 4 {
		t.Errorf("%d trainings, of which %d manifests record %d, for %d distinct models", trained, len(got.Manifests), recorded, len(distinct))
	}
	assertSameResults(t, scenario{runs: 6, budget: 12}.runInNewDir(t), &Results{Runs: loadResults(t, dir).Runs})
}

func TestLongStudyFillsItsBlocks(t *testing.T) {
	const block, population = 4, 16
	var calls, blocks int
	c := scenario{runs: 60, budget: 16, workers: 1, recipe: toy.Config{OnTrain: func(lambdas [][]float64) error {
		if len(lambdas) > population {
			t.Errorf("a call of %d models", len(lambdas))
		}
		for _, members := range groupByName(lambdas, encodeZeroPattern) {
			blocks += (len(members) + block - 1) / block
		}
		calls++
		return nil
	}}}
	trained := float64(c.runSearch(t, t.TempDir()))
	if blockFill, callFill := trained/float64(blocks*block), trained/float64(calls*population); blockFill < 0.95 || callFill < 0.85 {
		t.Errorf("blocks are %.2f full and calls %.2f", blockFill, callFill)
	}
}

type singleGroupProblem struct{ core.Problem }

func (singleGroupProblem) Group([]float64) string { return "" }

func TestGrouperFillsTheBlocksOfAShortStudy(t *testing.T) {
	dir := t.TempDir()
	c := scenario{workers: 1, recipe: toy.Config{Block: 8}, tuners: []core.Tuner{toy.Walker{}}}
	must(c.runStudy(t, dir, func(s *Study, instance *ProblemInstance) error {
		instance.Problem = singleGroupProblem{instance.Problem}
		err := s.RunSearches(t.Context(), "", SearchPlan{Instances: []*ProblemInstance{instance}, Tuners: c.tuners, Spaces: []string{FullSpace, InformedSpace}, Runs: 4, Budget: 8})
		if capacity := s.store.Requests()[0].Capacity; capacity != 8*8 {
			t.Errorf("8 steps of 8 runs took blocks for %d models", capacity)
		}
		return err
	}))(t)
	assertSameResults(t, c.runInNewDir(t), loadResults(t, dir))
}

func TestInterruptedStudyHasCompleteRuns(t *testing.T) {
	dir, calls, stop := t.TempDir(), 0, errors.New("stop")
	c := scenario{runs: 60, workers: 1, recipe: toy.Config{OnTrain: func([][]float64) error {
		if calls++; calls == 60 {
			return stop
		}
		return nil
	}}}
	if _, err := c.trySearch(t, dir); !errors.Is(err, stop) {
		t.Fatal(err)
	}
	got, complete := loadResults(t, dir), 0
	for _, run := range got.Runs {
		if run.Number < 10 && len(run.Trials) == 8 {
			complete++
		}
	}
	if complete != 10*3*2 {
		t.Errorf("%d of the first 60 runs are whole", complete)
	}
	assertNote(t, got, "of the 360 requested runs have fewer than 8 trials")
}

// A hookedTuner lets a test modify the proposals of a Walker's runs, which have three regularizers.
// Its probe has two, and is unaffected.
type hookedTuner struct {
	toy.Walker
	hook   func(*core.Proposal) error
	search core.Search
}

func (h hookedTuner) Start(space core.Space, seed uint64) core.Search {
	h.search = h.Walker.Start(space, seed)
	return h
}

func (h hookedTuner) Propose(history []core.Trial) (core.Proposal, error) {
	proposal, err := h.search.Propose(history)
	if err == nil && len(proposal.Lambda) == 3 {
		err = h.hook(&proposal)
	}
	return proposal, err
}

// waitForClose waits for other to close, and returns timeoutMessage as an error after 20 seconds.
func waitForClose(other <-chan struct{}, timeoutMessage string) error {
	select {
	case <-other:
		return nil
	case <-time.After(20 * time.Second):
		return errors.New(timeoutMessage)
	}
}

func TestTrainingOverlapsProposals(t *testing.T) {
	training := make(chan struct{})
	started := sync.OnceFunc(func() { close(training) })
	var proposals atomic.Int64
	scenario{
		recipe: toy.Config{OnTrain: func([][]float64) error { started(); return nil }},
		tuners: []core.Tuner{hookedTuner{hook: func(*core.Proposal) error {
			if proposals.Add(1) > 1 {
				return nil
			}
			return waitForClose(training, "nothing is trained until every run has proposed")
		}}},
	}.runSearch(t, t.TempDir())
}

func TestWorkersShareOneSmallPopulation(t *testing.T) {
	second := make(chan struct{})
	var calls atomic.Int64
	scenario{recipe: toy.Config{Population: 1000, OnTrain: func([][]float64) error {
		if calls.Add(1) == 2 {
			close(second)
		}
		return waitForClose(second, "one worker has taken all the models")
	}}}.trainGrids(t, t.TempDir())
}

func TestUnknownSpaceIsRejected(t *testing.T) {
	c := scenario{}
	_, err := c.runStudy(t, t.TempDir(), func(s *Study, instance *ProblemInstance) error {
		plan := SearchPlan{Instances: []*ProblemInstance{instance}, Tuners: c.getTuners(), Spaces: []string{"inform"}, Runs: 1, Budget: 1}
		return s.RunSearches(t.Context(), "", plan)
	})
	if !errors.Is(err, core.ErrUsage) {
		t.Errorf("got %v", err)
	}
}

func TestTunerErrorNamesRunAndStep(t *testing.T) {
	errTuner := errors.New("tuner failed")
	for _, c := range []struct {
		hook     func(*core.Proposal) error
		expected error
	}{
		{func(*core.Proposal) error { return errTuner }, errTuner},
		{func(p *core.Proposal) error { p.Lambda[0] = math.NaN(); return nil }, errInvalidProposal},
		{func(p *core.Proposal) error { p.Lambda = nil; return nil }, errInvalidProposal},
	} {
		_, err := scenario{workers: 1, tuners: []core.Tuner{hookedTuner{hook: c.hook}}}.trySearch(t, t.TempDir())
		if !errors.Is(err, c.expected) || !strings.HasPrefix(err.Error(), "walker on toy, full space, run 0, step 1") {
			t.Errorf("got %v, expected %v", err, c.expected)
		}
	}
}

func TestCancelledStudyResumes(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	proposals := 0
	c := scenario{workers: 1, tuners: []core.Tuner{hookedTuner{hook: func(*core.Proposal) error {
		if proposals++; proposals == 20 {
			cancel()
		}
		return nil
	}}}}
	_, err := c.runStudy(t, dir, func(s *Study, instance *ProblemInstance) error {
		return s.RunSearches(ctx, "", SearchPlan{Instances: []*ProblemInstance{instance}, Tuners: c.tuners, Spaces: []string{FullSpace}, Runs: 4, Budget: 8})
	})
	if !errors.Is(err, context.Canceled) || proposals != 20 {
		t.Fatalf("got %v after %d proposals", err, proposals)
	}
	c.runSearch(t, dir)
	assertSameResults(t, c.runInNewDir(t), loadResults(t, dir))
}
