// Package baselines holds the black-box tuners that TuneReg is compared with.
// They see only each trial's λ and validation loss.
package baselines

import "example.org/tunereg/core"

// Random is random search: every proposal is the run's next random point.
type Random struct{}

// Name implements core.Tuner.
func (Random) Name() string { return "random" }

// Start implements core.Tuner.
func (Random) Start(space core.Space, seed uint64) core.Search { return randomSearch{space, seed} }

type randomSearch struct {
	space core.Space
	seed  uint64
}

func (s randomSearch) Propose(history []core.Trial) (core.Proposal, error) {
	if err := s.space.Validate(); err != nil {
		return core.Proposal{}, err
	}
	return core.DrawRandomProposal(s.space, s.seed, history), nil
}
