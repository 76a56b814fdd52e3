package core

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
)

// An Origin identifies the method by which a tuner computed a λ.
type Origin string

// The origins of proposals.
const (
	FromRandom    Origin = "random"    // the run's stream of random points
	FromDesign    Origin = "design"    // the fixed initial design
	FromLP        Origin = "lp"        // LearnLinReg
	FromSurrogate Origin = "surrogate" // a fitted model of the validation loss
	FromLine      Origin = "line"      // a step of a line search
	FromEarlier   Origin = "earlier"   // imported from other ranges, or from the user
)

// A Proposal is the λ to train next.
type Proposal struct {
	// Lambda has a value for each Range of the Space.
	Lambda []float64
	// Origin identifies the method that computed it.
	Origin Origin
}

// A Trial is a proposal and its result.
type Trial struct {
	Proposal
	Observation
	// Pending marks a trial that is still in training, and has no observation yet.
	Pending bool
}

// Finite reports whether the trial is complete with a Finite observation.
func (t Trial) Finite() bool { return !t.Pending && t.Observation.Finite() }

// A Tuner is a search algorithm for λ. It never trains.
type Tuner interface {
	// Name is the identifier in flags and files.
	Name() string
	// Start begins a run. Tuners that are given the same space and seed draw the
	// same random points, so their results can be compared in pairs.
	Start(space Space, seed uint64) Search
}

// A Search is one run of a Tuner, for use by one goroutine at a time.
type Search interface {
	// Propose returns the λ to train after the given trials. The result is a
	// function of the space, the seed and the history alone, so a new Search
	// resumes or verifies a stored run at any step. In successive calls, the
	// completed trials must extend those of the previous call.
	Propose(history []Trial) (Proposal, error)
}

// Stream returns the random number generator of a seed and a list of keys.
// Streams with different keys are independent, so that a new consumer of
// randomness never shifts the numbers of another.
func Stream(seed uint64, keys ...any) *rand.Rand {
	hash := sha256.New()
	for _, key := range append([]any{seed}, keys...) {
		hash.Write(fmt.Appendf(nil, "%v\x00", key))
	}
	sum := hash.Sum(nil)
	return rand.New(rand.NewPCG(binary.LittleEndian.Uint64(sum), binary.LittleEndian.Uint64(sum[8:])))
}

// DrawRandomProposal returns the first of a run's random points that the history
// has not used. All tuners draw their random points here.
func DrawRandomProposal(space Space, seed uint64, history []Trial) Proposal {
	stream := Stream(seed, "random point", History(history).CountOrigin(FromRandom))
	return Proposal{Lambda: space.DrawPoint(stream), Origin: FromRandom}
}

// Confine returns a tuner that never leaves its space and never repeats a trial.
// It clamps each proposal to the space, and replaces a duplicate by a random
// point. It does not change any other proposal.
func Confine(tuner Tuner) Tuner { return confinedTuner{tuner} }

type confinedTuner struct{ Tuner }

func (c confinedTuner) Start(space Space, seed uint64) Search {
	return confinedSearch{inner: c.Tuner.Start(space, seed), space: space, seed: seed}
}

type confinedSearch struct {
	inner Search
	space Space
	seed  uint64
}

func (s confinedSearch) Propose(history []Trial) (Proposal, error) {
	proposal, err := s.inner.Propose(history)
	if err != nil || len(proposal.Lambda) != len(s.space) {
		return proposal, err
	}
	proposal.Lambda = s.space.Clamp(proposal.Lambda)

	// A run that was interrupted with several trials pending has gaps in its
	// sequence of random points, so the next random point may be a duplicate too.
	drawn := slices.Clip(history)
	for range len(history) + 1 {
		if !History(history).ContainsLambda(proposal.Lambda, 0) {
			break
		}
		proposal = DrawRandomProposal(s.space, s.seed, drawn)
		drawn = append(drawn, Trial{Proposal: proposal})
	}
	return proposal, nil
}
