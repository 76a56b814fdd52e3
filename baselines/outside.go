package baselines

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/coprocess"
)

// An Outside tuner is an external program, such as one that wraps Optuna. For
// each proposal it reads a line of JSON with the whole history, and responds
// with one line. docs/studies.md describes the protocol.
type Outside struct {
	name    string
	process *coprocess.Process
}

// StartOutside starts the command args. Its standard error goes to log.
func StartOutside(ctx context.Context, name string, args []string, log io.Writer) (*Outside, error) {
	if name == "" || len(args) == 0 {
		return nil, core.Usagef("an outside tuner needs a name and a command")
	}
	process, err := coprocess.Start(ctx, args, log)
	if err != nil {
		return nil, fmt.Errorf("the tuner %s cannot start: %w", name, err)
	}
	return &Outside{name: name, process: process}, nil
}

// Close closes the program's standard input, and waits for it to exit.
func (o *Outside) Close() error { return o.process.Close() }

// Name implements core.Tuner.
func (o *Outside) Name() string { return o.name }

// Start implements core.Tuner.
func (o *Outside) Start(space core.Space, seed uint64) core.Search {
	return outsideSearch{tuner: o, space: space, seed: seed}
}

type outsideSearch struct {
	tuner *Outside
	space core.Space
	seed  uint64
}

type outsideRequest struct {
	Space []outsideRange `json:"space"`
	// Seed differs from step to step, and is small enough for any language.
	Seed   uint32         `json:"seed"`
	Trials []outsideTrial `json:"trials"`
}

type outsideRange struct {
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	Log     bool    `json:"log"`
	Integer bool    `json:"integer,omitempty"`
	Choices string  `json:"choices,omitempty"`
}

type outsideTrial struct {
	Lambda []float64 `json:"lambda"`
	// ValidationLoss is null for a trial that has none.
	ValidationLoss *float64 `json:"validation_loss"`
}

type outsideResponse struct {
	// Lambda is null to request the run's next random point.
	Lambda []float64 `json:"lambda"`
}

func (s outsideSearch) Propose(history []core.Trial) (core.Proposal, error) {
	if err := s.space.Validate(); err != nil {
		return core.Proposal{}, err
	}
	request := outsideRequest{Seed: core.Stream(s.seed, "outside", len(history)).Uint32(), Trials: []outsideTrial{}}
	for _, r := range s.space {
		request.Space = append(request.Space, outsideRange(r))
	}
	for _, trial := range history {
		encoded := outsideTrial{Lambda: trial.Lambda}
		if trial.Finite() {
			encoded.ValidationLoss = &trial.ValidationLoss
		}
		request.Trials = append(request.Trials, encoded)
	}

	line, err := s.tuner.process.SendRequest(request)
	if err != nil {
		return core.Proposal{}, err
	}
	var response outsideResponse
	if err := json.Unmarshal(line, &response); err != nil {
		return core.Proposal{}, fmt.Errorf("invalid response %.200q: %w", line, err)
	}
	if response.Lambda == nil {
		return core.DrawRandomProposal(s.space, s.seed, history), nil
	}
	return core.Proposal{Lambda: response.Lambda, Origin: core.FromSurrogate}, nil
}
