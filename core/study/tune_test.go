package study

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/internal/toy"
	"example.org/tunereg/internal/tunertest"
)

func tuneToy(tb testing.TB, dir string, tuner core.Tuner, budget, workers int) core.History {
	tb.Helper()
	experiment := toy.Config{Block: 1, Population: 1}.Experiment()
	instance := must(Open(tb.Context(), experiment, core.Options{Regularizers: []string{"a", "b", "c", "d"}}))(tb)
	s := must(New(dir, Config{Workers: workers}))(tb)
	history, err := s.Tune(tb.Context(), Tuning{Instance: instance, Tuner: tuner, Budget: budget})
	return must(history, errors.Join(err, s.Close()))(tb)
}

func TestTuneMatchesBenchmarkRun(t *testing.T) {
	dir, options := t.TempDir(), core.Options{Regularizers: []string{"a", "b", "c", "d"}}
	scenario{options: options, tuners: []core.Tuner{plus.Tuner{}}, runs: 1, budget: 12}.runSearch(t, dir)
	benchmarked := loadResults(t, dir).Runs[1]
	tuned := tuneToy(t, t.TempDir(), &plus.Tuner{}, 12, 1)
	if benchmarked.Space != InformedSpace || fmt.Sprint(tuned) != fmt.Sprint(benchmarked.Trials) {
		t.Errorf("tune made\n%v\nand the benchmark\n%v", tuned, benchmarked.Trials)
	}
}

// A renamedTuner simulates another version of tunereg-plus.
type renamedTuner struct{ baselines.Random }

func (renamedTuner) Name() string { return plus.Tuner{}.Name() }

func TestNewTunerVersionResumesRun(t *testing.T) {
	dir := t.TempDir()
	old := tuneToy(t, dir, renamedTuner{}, 6, 1)
	continued := tuneToy(t, dir, plus.Tuner{}, 8, 1)
	if len(continued) != 8 || fmt.Sprint(continued[:6]) != fmt.Sprint(old) || continued[7].Origin == core.FromRandom {
		t.Errorf("after\n%v\nit made\n%v", old, continued)
	}
}

func TestConcurrentTrialsAreDistinct(t *testing.T) {
	for _, tuner := range []core.Tuner{core.TuneReg{}, plus.Tuner{}, baselines.Random{}, baselines.GPEIMCMC{}} {
		history := tuneToy(t, t.TempDir(), tuner, 14, 3)
		for i, trial := range history {
			if trial.Pending || history[:i].ContainsLambda(trial.Lambda, 0) || len(history) != 14 {
				t.Errorf("%s: trial %d of %d is %+v", tuner.Name(), i+1, len(history), trial)
			}
		}
	}
}

func TestEmptyTuningIsRejected(t *testing.T) {
	s := must(New(t.TempDir(), Config{}))(t)
	if _, err := s.Tune(t.Context(), Tuning{}); !errors.Is(err, core.ErrUsage) || s.Close() != nil {
		t.Errorf("got %v", err)
	}
}

// An observedTuner is random search that passes each history to observe.
type observedTuner struct {
	baselines.Random
	observe func(core.History)
	search  core.Search
}

func (w observedTuner) Start(space core.Space, seed uint64) core.Search {
	w.search = w.Random.Start(space, seed)
	return w
}

func (w observedTuner) Propose(history []core.Trial) (core.Proposal, error) {
	w.observe(history)
	return w.search.Propose(history)
}

func TestLongRunIsSubsampled(t *testing.T) {
	var seen core.History
	longest := 0
	tuner := subsamplingTuner{observedTuner{observe: func(history core.History) {
		seen, longest = history, max(longest, len(history))
	}}}
	history := tunertest.Informed.Run(t, tuner, 0, 500)
	if longest >= minSubsampleSize+resampleInterval || seen.BestLoss() != history[:499].BestLoss() {
		t.Errorf("the tuner saw up to %d trials, and at last the best loss %g", longest, seen.BestLoss())
	}
	resumed := tunertest.Propose(t, tuner.Start(tunertest.Informed.Space, 0), history[:333])
	if !slices.Equal(resumed.Lambda, history[333].Lambda) {
		t.Errorf("a new search proposes %v instead of %v", resumed.Lambda, history[333].Lambda)
	}
}

func BenchmarkTune1000(b *testing.B) {
	for _, tuner := range []core.Tuner{plus.Tuner{}, core.TuneReg{}, baselines.GPLogEI{}, baselines.GPEIMCMC{}} {
		b.Run(tuner.Name(), func(b *testing.B) {
			for b.Loop() {
				tuneToy(b, b.TempDir(), tuner, 1000, 1)
			}
		})
	}
}
