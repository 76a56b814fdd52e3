// Package plus implements tunereg-plus, a tuner for mixed search spaces:
// strengths that multiply a feature, and numbers, integers and categories that
// do not.
//
// It is based on two observations. At a good λ the penalty λ·q is about as
// large as the gap between validation and training loss, which gives every
// strength a natural unit. And the validation loss is the sum of the training
// loss and that gap, each of which is simpler to predict than their sum.
// docs/library.md has the design and its ablations.
package plus

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
)

// Tuner is tunereg-plus. It proposes
//
//  1. the centre of the space;
//  2. the corner in which every strength is at its minimum;
//  3. a nearly even mix of the strengths, whose penalty equals the gap;
//  4. from then on, the point of maximum expected improvement.
//
// From the third step on it proposes the λ of LearnLinReg instead, if that is new and bounds
// the validation loss of every model without slack. With k strengths and a perfect
// regularizer it is therefore exact at step k+2, as TuneReg is.
//
// It stays in the space, and repeats no trial while the space has others.
type Tuner struct{}

// Name implements core.Tuner.
func (Tuner) Name() string { return "tunereg-plus" }

// Start implements core.Tuner.
func (Tuner) Start(space core.Space, seed uint64) core.Search {
	return variant{design: DefaultDesign()}.Start(space, seed)
}

// A search makes the proposals that follow the initial design.
type search struct {
	design Design
	space  core.Space
	seed   uint64
}

func (s search) Propose(trials []core.Trial) (core.Proposal, error) {
	history := core.History(trials).MaskOutliers()
	if history.Best() < 0 {
		return core.DrawRandomProposal(s.space, s.seed, history), nil
	}
	exact, err := s.learnExactLambda(history)
	if err != nil || exact != nil {
		return core.Proposal{Lambda: exact, Origin: core.FromLP}, err
	}

	units := estimateUnits(s.space, history, s.design.LargestWeight)
	if len(history.Finite()) <= initialTrialCount && history.CountOrigin(core.FromDesign) <= initialTrialCount {
		mix := units.sampleMix(s.space, history[history.Best()].Lambda, core.Stream(s.seed, "mix", len(history)))
		if !history.ContainsLambda(mix, 0) {
			return core.Proposal{Lambda: mix, Origin: core.FromDesign}, nil
		}
	}

	if model, fits := newSurrogate(newEmbedding(s.design, s.space, history, units), history); fits {
		candidates := core.Stream(s.seed, "candidates", len(history))
		if lambda := model.maximizeAcquisition(history, candidates); lambda != nil {
			return core.Proposal{Lambda: lambda, Origin: core.FromSurrogate}, nil
		}
	}
	return core.DrawRandomProposal(s.space, s.seed, history), nil
}

// exactTolerance is the relative size up to which a bound's slack, or a change
// in its λ, counts as zero.
const exactTolerance = 1e-6

// learnExactLambda returns the best trial's λ with the strengths that
// LearnLinReg learns, or nil unless they are untried and the bound has no
// slack. With more than k+1 real models, that is rare.
func (s search) learnExactLambda(history core.History) ([]float64, error) {
	strengthIndices := findStrengthIndices(s.space, history)
	models := history.Project(strengthIndices).Models()
	if len(strengthIndices) == 0 || len(models) <= len(strengthIndices) {
		return nil, nil
	}

	var bounds core.Space
	for _, j := range strengthIndices {
		bounds = append(bounds, s.space[j])
	}
	bound, err := core.LearnLinReg(models, core.LearnOptions{Bounds: bounds})
	if errors.Is(err, core.ErrInfeasible) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	losses := 0.0
	for _, model := range models {
		losses += math.Abs(model.ValidationLoss)
	}
	forced := s.design.AlwaysJump && history.CountOrigin(core.FromLP) == 0
	if bound.TotalSlack > exactTolerance*bound.Alpha*losses && !forced {
		return nil, nil
	}
	if history.Project(strengthIndices).ContainsLambda(bound.Lambda, exactTolerance*floats.Norm(bound.Lambda, 2)) {
		return nil, nil
	}

	lambda := slices.Clone(history[history.Best()].Lambda)
	for i, j := range strengthIndices {
		lambda[j] = bound.Lambda[i]
	}
	return lambda, nil
}

// initialTrialCount is the number of trials that are needed to estimate the
// units.
const initialTrialCount = 2

// proposeInitial returns one of the first two proposals, or false if they have
// been made.
//
// The first is the centre of the space, as it is not yet known which parameters
// are strengths. The second is the corner with every strength at its minimum,
// which measures the maximum gap and features.
func proposeInitial(space core.Space, history core.History) (core.Proposal, bool) {
	lambda := space.At(slices.Repeat([]float64{0.5}, len(space)))
	if len(history) == 1 {
		for _, j := range findStrengthIndices(space, history) {
			lambda[j] = space[j].Min
		}
	}
	ok := len(history) < initialTrialCount && !history.ContainsLambda(lambda, 0)
	return core.Proposal{Lambda: lambda, Origin: core.FromDesign}, ok
}

// findStrengthIndices lists the continuous parameters that are known to
// multiply a feature.
func findStrengthIndices(space core.Space, history core.History) []int {
	if history.Best() < 0 {
		return nil
	}
	return slices.DeleteFunc(history.FeatureIndices(len(space)), func(j int) bool { return space[j].Integer })
}

// WithInitialDesign gives another tuner the first two trials of tunereg-plus, for a
// controlled comparison. Its name is the tuner's, followed by "+start".
func WithInitialDesign(tuner core.Tuner) core.Tuner { return initializedTuner{tuner} }

type initializedTuner struct{ tuner core.Tuner }

func (s initializedTuner) Name() string { return s.tuner.Name() + "+start" }

func (s initializedTuner) Start(space core.Space, seed uint64) core.Search {
	return initializedSearch{space: space, inner: s.tuner.Start(space, seed)}
}

type initializedSearch struct {
	space core.Space
	inner core.Search
}

func (s initializedSearch) Propose(history []core.Trial) (core.Proposal, error) {
	if err := s.space.Validate(); err != nil {
		return core.Proposal{}, err
	}
	if proposal, ok := proposeInitial(s.space, history); ok {
		return proposal, nil
	}
	return s.inner.Propose(history)
}

// Variant returns the tuner with another design. Its name is "tunereg-plus-" and the suffix.
func Variant(suffix string, design Design) core.Tuner {
	return variant{suffix: suffix, design: design}
}

// Featureless returns tunereg-plus-featureless, an ablation of the features.
// After the same first two trials it uses only the two losses, so that every
// parameter is a black box.
func Featureless() core.Tuner {
	return variant{suffix: "featureless", design: DefaultDesign(), featureless: true}
}

type variant struct {
	suffix      string
	design      Design
	featureless bool
}

func (v variant) Name() string { return Tuner{}.Name() + "-" + v.suffix }

func (v variant) Start(space core.Space, seed uint64) core.Search {
	return WithInitialDesign(core.Confine(unconfinedVariant{v})).Start(space, seed)
}

// An unconfinedVariant is a variant without the initial design and core.Confine.
type unconfinedVariant struct{ variant }

func (v unconfinedVariant) Start(space core.Space, seed uint64) core.Search {
	s := search{design: v.design, space: space, seed: seed}
	if v.featureless {
		return featurelessSearch{s}
	}
	return s
}

type featurelessSearch struct{ core.Search }

func (w featurelessSearch) Propose(history []core.Trial) (core.Proposal, error) {
	masked := slices.Clone(history)
	for i, trial := range masked {
		masked[i].Featureless = make([]int, len(trial.Lambda))
		for j := range trial.Lambda {
			masked[i].Featureless[j] = j
		}
	}
	return w.Search.Propose(masked)
}
