package serve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/external"
	"example.org/tunereg/internal/trainercheck"
)

// A search is that of tune on a trainer, except that the client runs the trainings.
type search struct {
	space   space
	trainer *external.Trainer
	tuner   core.Search

	history core.History
	// records has an entry for each trial of history.
	records []trialRecord
	// toldCount includes the out-of-range trials, which history omits.
	toldCount int
	// outOfRangeNotes has a note for each parameter that was out of range in some trial.
	outOfRangeNotes []string
}

// A trialRecord holds what the protocol knows of a trial beyond its core.Trial.
type trialRecord struct {
	// index counts all told trials, from 0.
	index        int
	unusedParams []string
}

// A proposal is the reply to ask, as the client sends it back.
type proposal struct {
	// Params holds the value of each parameter.
	Params jsonObject `json:"params"`
	// Origin is empty for a run that the tuner did not propose.
	Origin core.Origin `json:"origin"`
}

// An outcome is the result of one training.
type outcome struct {
	external.Report
	// Failure is the reason why there is no Report.
	Failure string `json:"failure"`
}

// A trial is a proposal with its outcome.
type trial struct {
	proposal
	outcome
	// Unused names the conditional parameters that did not affect the training.
	Unused []string `json:"unused"`
}

type startRequest struct {
	Params jsonObject `json:"params"`
	Seed   uint64     `json:"seed"`
	Trials []trial    `json:"trials"`
}

type startReply struct {
	Protocol int      `json:"protocol"`
	Notes    []string `json:"notes,omitempty"`
}

func (s *server) handleStart(request startRequest) (startReply, error) {
	space, err := parseSpace(request.Params)
	if err != nil {
		return startReply{}, err
	}
	started := &search{
		space:   space,
		trainer: &external.Trainer{Params: space.params},
		tuner:   study.StartTuning(plus.Tuner{}, external.ProblemName, space.listRanges(), request.Seed),
	}
	for i, t := range request.Trials {
		if err := started.addTrial(t); err != nil {
			return startReply{}, fmt.Errorf("trial %d of %d: %w", i+1, len(request.Trials), err)
		}
	}
	s.search = started
	return startReply{Protocol: protocolVersion, Notes: started.runChecks()}, nil
}

type askRequest struct {
	Pending []proposal `json:"pending"`
}

type askReply struct {
	Params map[string]any `json:"params"`
	Origin core.Origin    `json:"origin"`
}

func (s *search) handleAsk(request askRequest) (askReply, error) {
	trials := slices.Clone(s.history)
	for _, p := range request.Pending {
		pending, err := s.decodeProposal(p)
		if _, isOutOfRange := errors.AsType[*outOfRangeError](err); isOutOfRange {
			continue
		} else if err != nil {
			return askReply{}, fmt.Errorf("pending: %w", err)
		}
		placeholder := core.Diverged(len(pending.Lambda))
		trials = append(trials, core.Trial{Proposal: pending, Observation: placeholder, Pending: true})
	}
	next, err := s.tuner.Propose(trials)
	if err != nil {
		return askReply{}, err
	}
	return askReply{Params: s.space.encodeParams(next.Lambda), Origin: next.Origin}, nil
}

type tellReply struct {
	Notes []string `json:"notes,omitempty"`
}

func (s *search) handleTell(t trial) (tellReply, error) {
	if err := s.addTrial(t); err != nil {
		return tellReply{}, err
	}
	if !trainercheck.IsDue(s.history) {
		return tellReply{Notes: s.outOfRangeNotes}, nil
	}
	return tellReply{Notes: s.runChecks()}, nil
}

func (s *search) runChecks() []string {
	return slices.Concat(s.outOfRangeNotes, s.trainer.ListWarnings(s.history.MaskOutliers()))
}

func (s *search) decodeProposal(p proposal) (core.Proposal, error) {
	lambda, err := s.space.decodeParams(p.Params)
	return core.Proposal{Lambda: lambda, Origin: cmp.Or(p.Origin, core.FromEarlier)}, err
}

// addTrial skips an out-of-range trial, which a search with other ranges may have produced.
func (s *search) addTrial(t trial) error {
	observation, err := t.decodeObservation(s.space.params)
	if err != nil {
		return err
	}
	proposed, err := s.decodeProposal(t.proposal)
	switch rangeErr, isOutOfRange := errors.AsType[*outOfRangeError](err); {
	case isOutOfRange:
		note := fmt.Sprintf("Trials whose %s is out of range are ignored.", rangeErr.name)
		if !slices.Contains(s.outOfRangeNotes, note) {
			s.outOfRangeNotes = append(s.outOfRangeNotes, note)
		}
	case err != nil:
		return err
	default:
		s.history = append(s.history, core.Trial{Proposal: proposed, Observation: observation})
		s.records = append(s.records, trialRecord{index: s.toldCount, unusedParams: t.Unused})
	}
	s.toldCount++
	return nil
}

func (o outcome) decodeObservation(params []external.Param) (core.Observation, error) {
	if o.Failure != "" {
		failed := core.Diverged(len(params))
		failed.Failure = o.Failure
		return failed, nil
	}
	observation, err := o.ToObservation(params)
	if err != nil {
		return observation, fmt.Errorf("the trial has %w", err)
	}
	return observation, nil
}
