package study

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/core"
)

const (
	// minSubsampleSize is the number of trials that represent the older part of a long run. The
	// cost of a Gaussian process is cubic in its number of trials.
	minSubsampleSize = 64
	// subsampleSizePerParameter raises that number in high-dimensional spaces.
	subsampleSizePerParameter = 6
	// resampleInterval is the number of trials between two subsamples.
	resampleInterval = 32
)

// A subsamplingTuner passes a bounded subsample of a long run to its Tuner, so that a proposal
// costs no more at step 1,000 than at step 100. Shorter runs are unchanged.
type subsamplingTuner struct{ core.Tuner }

func (a subsamplingTuner) Start(space core.Space, seed uint64) core.Search {
	return &subsamplingSearch{tuner: a.Tuner, space: space, seed: seed, inner: a.Tuner.Start(space, seed)}
}

type subsamplingSearch struct {
	tuner core.Tuner
	space core.Space
	seed  uint64

	inner core.Search
	// subsample represents the first prefixLength trials.
	subsample    core.History
	prefixLength int
}

func (s *subsamplingSearch) Propose(history []core.Trial) (core.Proposal, error) {
	keptCount := max(minSubsampleSize, subsampleSizePerParameter*len(s.space))
	older := len(core.History(history).Completed()) / resampleInterval * resampleInterval
	if older > keptCount && older != s.prefixLength {
		s.subsample, s.prefixLength = subsampleHistory(history[:older], keptCount), older
		// The tuner's random numbers depend on its seed and its step, and the step count restarts
		// here.
		s.inner = s.tuner.Start(s.space, core.Stream(s.seed, "abridged", older).Uint64())
	}
	proposal, err := s.inner.Propose(slices.Concat(s.subsample, history[s.prefixLength:]))
	if err == nil && s.prefixLength > 0 && proposal.Origin == core.FromRandom {
		proposal = core.DrawRandomProposal(s.space, s.seed, history) // continues the run's random stream
	}
	return proposal, err
}

// subsampleHistory returns count trials: the best count/2, and the rest evenly spaced by rank,
// which keeps the search from revisiting regions of high loss.
func subsampleHistory(history core.History, count int) core.History {
	loss := func(trial core.Trial) float64 {
		if !trial.Finite() {
			return math.Inf(1)
		}
		return trial.ValidationLoss
	}
	ranked := slices.Clone(history)
	slices.SortStableFunc(ranked, func(a, b core.Trial) int { return cmp.Compare(loss(a), loss(b)) })
	summary, others := slices.Clone(ranked[:count/2]), ranked[count/2:]
	sampled := count - len(summary)
	for i := range sampled {
		summary = append(summary, others[(i+1)*len(others)/sampled-1])
	}
	return summary
}
