package core_test

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"testing"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/internal/toy"
	"example.org/tunereg/internal/tunertest"
)

// lpTuners are the tuners that use LearnLinReg. A pointer to one is a tuner too.
var lpTuners = []core.Tuner{
	core.TuneReg{BlackBox: baselines.GPEIMCMC{}},
	core.TuneReg{Box: true, BlackBox: baselines.GPEIMCMC{}},
	plus.Tuner{},
	&plus.Tuner{},
}

var allTuners = append([]core.Tuner{baselines.Random{}, baselines.GPEIMCMC{}, baselines.GPLogEI{}}, lpTuners...)

var perfectAt2 = toy.Shrinker{Ideal: []float64{2}}

func newLogRange(low, high float64) core.Range { return core.Range{Min: low, Max: high, Log: true} }

func TestOnlyFiniteTrialsCanBeBest(t *testing.T) {
	history := core.History{
		{Observation: core.Diverged(0)},
		{Observation: newModel(3, 0)},
		{Observation: core.Observation{Failure: "crashed"}},
		{Observation: newModel(2, 0)},
		{Observation: newModel(2, 0)},
		{Pending: true},
	}
	if got, expected := history.BestSoFar(), []int{-1, 1, 1, 3, 3, 3}; !slices.Equal(got, expected) || history.BestLoss() != 2 {
		t.Errorf("got %v and the loss %g, expected %v and 2", got, history.BestLoss(), expected)
	}
	if none := (core.History{}); none.Best() != -1 || !math.IsInf(none.BestLoss(), 1) {
		t.Errorf("an empty history has the best trial %d", none.Best())
	}
}

func TestLPProposalIsScaleInvariant(t *testing.T) {
	for _, tuner := range lpTuners {
		for _, unit := range []float64{1e-9, 1, 1e6} {
			train := func(lambda []float64) core.Observation {
				model := perfectAt2.Train([]float64{lambda[0] / unit})
				model.Features[0] /= unit
				return model
			}
			history := tunertest.Run(t, tuner.Start(core.Space{newLogRange(unit/100, unit*100)}, 0), 8, train)
			if !isNear(history[2].Lambda[0]/unit, 2, 1e-6) || history.CountOrigin(core.FromLP) != 1 {
				t.Errorf("%s, unit %g: %v", tuner.Name(), unit, history)
			}
		}
	}
}

func TestAParameterWithoutAFeatureIsABlackBox(t *testing.T) {
	train := func(lambda []float64) core.Observation {
		model := perfectAt2.Train(lambda[:1])
		cost := math.Pow(math.Log10(lambda[1])+2, 2) / 10
		model.ValidationLoss += cost
		model.TrainingLoss += cost
		model.Features, model.Featureless = append(model.Features, 0), []int{1}
		return model
	}
	lower := train([]float64{2, 0.01}).ValidationLoss
	for _, tuner := range lpTuners {
		history := tunertest.Run(t, tuner.Start(core.Space{newLogRange(0.01, 100), newLogRange(1e-4, 1)}, 0), 20, train)
		if history.BestLoss() > lower+0.01 || history.CountOrigin(core.FromLP) == 0 {
			t.Errorf("%s reaches %g, expected about %g: %v", tuner.Name(), history.BestLoss(), lower, listOrigins(history))
		}
	}
}

func TestCheckpointsAffectLPProposal(t *testing.T) {
	better := perfectAt2.Train([]float64{0.5})
	better.ValidationLoss = 0.1
	train := func(lambda []float64) core.Observation {
		model := perfectAt2.Train(lambda)
		model.Checkpoints = []core.Observation{better}
		return model
	}
	for _, tuner := range lpTuners {
		thirdTrial := tunertest.Run(t, tuner.Start(core.Space{newLogRange(0.01, 100)}, 0), 3, train)[2]
		// The checkpoint gives the bound slack, and tunereg-plus proposes the LP
		// solution only if there is none.
		if isFromLP := thirdTrial.Origin == core.FromLP; isFromLP == (tuner.Name() == plus.Tuner{}.Name()) || thirdTrial.Lambda[0] > 1.9 {
			t.Errorf("%s proposes %+v", tuner.Name(), thirdTrial.Proposal)
		}
	}
}

func TestAHugeLossCountsAsADivergence(t *testing.T) {
	proposals := func(tuner core.Tuner, loss float64) (lambdas []float64) {
		train := func(lambda []float64) core.Observation {
			model := perfectAt2.Train(lambda)
			if lambda[0] < 0.5 {
				model.ValidationLoss = loss
			}
			return model
		}
		for _, trial := range tunertest.Run(t, tuner.Start(core.Space{newLogRange(0.01, 100)}, 0), 8, train) {
			lambdas = append(lambdas, trial.Lambda[0])
		}
		return lambdas
	}
	for _, tuner := range allTuners {
		expected := proposals(tuner, math.NaN())
		for _, huge := range []float64{1e10, 1e38, 1e308} {
			if got := proposals(tuner, huge); !slices.Equal(got, expected) || slices.Min(expected) >= 0.5 {
				t.Errorf("%s proposes %v after %g, and %v after NaN", tuner.Name(), got, huge, expected)
			}
		}
	}
}

func TestConfinePreventsOutOfRangeAndDuplicateProposals(t *testing.T) {
	space := core.Space{newLogRange(0.01, 0.5)}
	for _, tuner := range allTuners {
		history := tunertest.Run(t, core.Confine(tuner).Start(space, 0), 13, perfectAt2.Train)
		for i, trial := range history {
			if trial.Lambda[0] < 0.01 || trial.Lambda[0] > 0.5 || history[:i].ContainsLambda(trial.Lambda, 0) {
				t.Errorf("%s proposed %v", tuner.Name(), trial.Lambda)
			}
		}
	}
}

func TestAConfinedTunerSkipsAGapInItsRandomPoints(t *testing.T) {
	space := core.Space{newLogRange(0.01, 100)}
	secondAlone := tunertest.Run(t, baselines.Random{}.Start(space, 0), 2, perfectAt2.Train)[1:]
	proposal := tunertest.Propose(t, core.Confine(baselines.Random{}).Start(space, 0), secondAlone)
	if secondAlone.ContainsLambda(proposal.Lambda, 0) {
		t.Errorf("%v is proposed again", proposal.Lambda)
	}
}

func TestEveryTunerRejectsInvalidSpaces(t *testing.T) {
	spaces := []core.Space{{}, {newLogRange(0, 1)}, {{Min: 2, Max: 1}}, {{Max: math.Inf(1)}}, {{Min: math.NaN()}}}
	for _, tuner := range append([]core.Tuner{baselines.LineSearch{}}, allTuners...) {
		for _, space := range spaces {
			if proposal, err := tuner.Start(space, 0).Propose(nil); !errors.Is(err, core.ErrUsage) {
				t.Errorf("%s in %v: got %v and the error %v", tuner.Name(), space, proposal, err)
			}
		}
	}
}

func TestAUsageErrorUnwraps(t *testing.T) {
	err := core.Usagef("the table: %w", fs.ErrNotExist)
	if !errors.Is(err, core.ErrUsage) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not match both errors", err)
	}
}
