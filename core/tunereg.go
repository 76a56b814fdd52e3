package core

import (
	"errors"
	"math"
	"slices"
)

// duplicateDistance is the Euclidean distance within which a λ duplicates an
// earlier one, in a space whose values are about 1 or more.
const duplicateDistance = 1e-6

// TuneReg is the paper's tuner (§3.1). For k regularizers it proposes k+1 random
// points, and from then on the λ that LearnLinReg learns from all trials so far.
// When there is no such λ, or it has been tried, it proposes a random point.
type TuneReg struct {
	// Box keeps proposals in the space, by passing its bounds to LearnLinReg.
	// Otherwise the space only supplies random points, and any λ ≥ 0 may be
	// proposed.
	Box bool
	// BlackBox replaces the random points if some parameter is Featureless, and
	// so also chooses that parameter. It may be nil.
	BlackBox Tuner
}

// Name implements Tuner.
func (t TuneReg) Name() string {
	if t.Box {
		return "tunereg-box"
	}
	return "tunereg"
}

// Start implements Tuner.
func (t TuneReg) Start(space Space, seed uint64) Search {
	search := tuneRegSearch{space: space, seed: seed, box: t.Box}
	if t.BlackBox != nil {
		search.blackBox = t.BlackBox.Start(space, seed)
	}
	return search
}

type tuneRegSearch struct {
	space    Space
	seed     uint64
	box      bool
	blackBox Search
}

func (s tuneRegSearch) Propose(history []Trial) (Proposal, error) {
	if err := s.space.Validate(); err != nil {
		return Proposal{}, err
	}
	featureIndices := History(history).FeatureIndices(len(s.space))
	proposal := DrawRandomProposal(s.space, s.seed, history)
	if len(featureIndices) < len(s.space) && s.blackBox != nil {
		var err error
		if proposal, err = s.blackBox.Propose(history); err != nil {
			return Proposal{}, err
		}
	}

	learned, err := s.learnLambda(selectIndices(s.space, featureIndices), History(history).MaskOutliers().Project(featureIndices))
	if err != nil || learned == nil {
		return proposal, err
	}
	lambda := slices.Clone(proposal.Lambda)
	for i, j := range featureIndices {
		lambda[j] = learned[i]
	}
	return Proposal{Lambda: lambda, Origin: FromLP}, nil
}

// learnLambda returns LearnLinReg's λ, or nil if fewer than k+1 trials are
// complete, if the programs are infeasible, or if the λ has been tried.
func (s tuneRegSearch) learnLambda(space Space, history History) ([]float64, error) {
	models := history.Models()
	if len(space) == 0 || len(history.Completed()) <= len(space) || len(models) == 0 {
		return nil, nil
	}

	var options LearnOptions
	if s.box {
		options.Bounds = space
	}
	bound, err := LearnLinReg(models, options)
	switch {
	case errors.Is(err, ErrInfeasible):
		return nil, nil
	case err != nil:
		return nil, err
	case history.ContainsLambda(bound.Lambda, computeDuplicateRadius(space)):
		return nil, nil
	}
	return bound.Lambda, nil
}

// computeDuplicateRadius scales duplicateDistance down for a space of small
// values, all of which would otherwise be duplicates.
func computeDuplicateRadius(space Space) float64 {
	typical := 0.0
	for _, r := range space {
		typical = max(typical, math.Abs(r.At(0.5)))
	}
	return duplicateDistance * min(typical, 1)
}
