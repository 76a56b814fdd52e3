package baselines

import (
	"math/rand/v2"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt"
	"example.org/tunereg/internal/bayesopt/gp"
)

// GPEIMCMC is the Bayesian optimization of Snoek, Larochelle and Adams (2012),
// "Practical Bayesian Optimization of Machine Learning Algorithms", with the
// choices of their program Spearmint.
//
// After two random trials, it models the raw validation loss over the unit cube
// as a Gaussian process with a Matérn 5/2 kernel. It slice-samples the process's
// hyperparameters, and proposes the point with the maximum expected improvement
// averaged over ten samples.
type GPEIMCMC struct {
	// Coarse proposes the best of 1,000 points inside the space. It is an
	// ablation of the local search.
	Coarse bool
	// Corner starts as Spearmint does, at the lower corner of the space and then
	// its centre, and treats the losses as noiseless. It is an ablation of the
	// random start, which pairs a run with those of other tuners.
	Corner bool
}

const coarseCandidates = 1000

// cornerStart holds every coordinate of Spearmint's first two points in the unit cube.
var cornerStart = []float64{0, 0.5}

// Name implements core.Tuner.
func (t GPEIMCMC) Name() string {
	name := "gp-ei-mcmc"
	if t.Coarse {
		name += "-coarse"
	}
	if t.Corner {
		name += "-corner"
	}
	return name
}

// Start implements core.Tuner.
func (t GPEIMCMC) Start(space core.Space, seed uint64) core.Search {
	return &gpSearch{GPEIMCMC: t, space: space, seed: seed, chain: bayesopt.Chain{Noiseless: t.Corner}}
}

type gpSearch struct {
	GPEIMCMC
	space core.Space
	seed  uint64

	chain   bayesopt.Chain
	step    int                  // the number of trials that the chain has seen
	samples []gp.Hyperparameters // drawn at that step
}

func (s *gpSearch) Propose(history []core.Trial) (core.Proposal, error) {
	if err := s.space.Validate(); err != nil {
		return core.Proposal{}, err
	}
	if s.Corner && len(history) < len(cornerStart) {
		point := slices.Repeat([]float64{cornerStart[len(history)]}, len(s.space))
		return core.Proposal{Lambda: s.space.At(point), Origin: core.FromDesign}, nil
	}
	cube := bayesopt.NewCube(s.space)
	// The chain takes every step of the run, whether or not this Search proposed it.
	for s.step < len(core.History(history).Completed()) {
		s.step++
		if data, ok := cube.EncodeHistory(history[:s.step]); ok {
			s.samples = s.chain.Sample(data, core.Stream(s.seed, "gp chain", s.step))
		}
	}
	if data, ok := cube.EncodeHistory(history); ok {
		if lambda := s.chooseLambda(cube, data, newCandidateStream(s.seed, history)); lambda != nil {
			return core.Proposal{Lambda: lambda, Origin: core.FromSurrogate}, nil
		}
	}
	return core.DrawRandomProposal(s.space, s.seed, history), nil
}

func (s *gpSearch) chooseLambda(cube bayesopt.Cube, data bayesopt.Data, rng *rand.Rand) []float64 {
	if s.Coarse {
		return cube.At(data.PickCandidate(s.samples, coarseCandidates, rng))
	}
	return cube.SuggestLambda(data, s.samples, rng)
}

func newCandidateStream(seed uint64, history []core.Trial) *rand.Rand {
	return core.Stream(seed, "gp candidates", len(history))
}

// GPLogEI is Bayesian optimization as in Optuna's GPSampler: standardized
// losses, the posterior mode of the hyperparameters, and the logarithm of the
// expected improvement (Ament et al. 2023). Its first two trials are random.
type GPLogEI struct{}

// evaluateOptunaPrior is the log density −(ℓ² + ℓ⁻²)/10. Data.FindMode's other
// priors are Optuna's too.
func evaluateOptunaPrior(length float64) (value, derivative float64) {
	square := length * length
	return -(square + 1/square) / 10, -(square - 1/square) / 5
}

// Name implements core.Tuner.
func (GPLogEI) Name() string { return "gp-logei" }

// Start implements core.Tuner.
func (GPLogEI) Start(space core.Space, seed uint64) core.Search { return logEISearch{space, seed} }

type logEISearch struct {
	space core.Space
	seed  uint64
}

func (s logEISearch) Propose(history []core.Trial) (core.Proposal, error) {
	if err := s.space.Validate(); err != nil {
		return core.Proposal{}, err
	}
	cube := bayesopt.NewCube(s.space)
	if data, ok := cube.EncodeHistory(history); ok {
		data.Standardize()
		mode := []gp.Hyperparameters{data.FindMode(evaluateOptunaPrior)}
		if lambda := cube.SuggestLambda(data, mode, newCandidateStream(s.seed, history)); lambda != nil {
			return core.Proposal{Lambda: lambda, Origin: core.FromSurrogate}, nil
		}
	}
	return core.DrawRandomProposal(s.space, s.seed, history), nil
}
