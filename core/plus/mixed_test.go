package plus

import (
	"math"
	"slices"
	"testing"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/internal/tunertest"
)

// mixedSpace has two strengths whose best values lie far from its centre, a learning rate,
// a depth and an optimizer.
var mixedSpace = core.Space{
	{Min: 1e-9, Max: 100, Log: true},
	{Min: 1e-9, Max: 100, Log: true},
	{Min: 1e-4, Max: 1, Log: true},
	{Min: 2, Max: 8, Integer: true},
	{Max: 2, Integer: true, Choices: "sgd,rms,adam"},
}

var mixedStrengths = shrinker{ideal: []float64{0.3, 2}, cubic: 1, featureScale: 1}

// trainMixed adds to both losses a cost for a suboptimal rate, depth or
// optimizer.
func trainMixed(lambda []float64) core.Observation {
	model := mixedStrengths.train(lambda[:2])
	rateError, depthError := math.Log10(lambda[2])+1.5, lambda[3]-6
	optimizerCosts := []float64{0.1, 0.2, 0}
	cost := rateError*rateError/10 + depthError*depthError/50 + optimizerCosts[int(lambda[4])]
	model.ValidationLoss += cost
	model.TrainingLoss += cost
	model.Features = append(model.Features, 0, 0, 0)
	model.Featureless = []int{2, 3, 4}
	return model
}

// A runConfig configures a search of the mixed space.
type runConfig struct {
	// workers is the number of concurrent trials.
	workers int
	// noise is the standard deviation of the noise on each validation loss.
	noise float64
}

// computeMeanRegret returns the mean excess of the best trial's noiseless loss
// over the minimum.
func (c runConfig) computeMeanRegret(t *testing.T, tuner core.Tuner, steps int) (mean float64) {
	t.Helper()
	const runs = 6
	minLoss := mixedStrengths.minLoss()
	for seed := range uint64(runs) {
		search, noise := tuner.Start(mixedSpace, seed), core.Stream(seed, "noise")
		var history core.History
		for step := range steps {
			seen := slices.Clone(history)
			for i := max(0, step-c.workers+1); i < step; i++ {
				seen[i] = core.Trial{Proposal: seen[i].Proposal, Observation: core.Diverged(5), Pending: true}
			}
			proposal := tunertest.Propose(t, search, seen)
			if history.ContainsLambda(proposal.Lambda, 0) || !slices.Equal(mixedSpace.Clamp(proposal.Lambda), proposal.Lambda) {
				t.Fatalf("%s, step %d: %v is a repeat, or not in the space", tuner.Name(), step+1, proposal.Lambda)
			}
			model := trainMixed(proposal.Lambda)
			model.ValidationLoss += c.noise * noise.NormFloat64()
			history = append(history, core.Trial{Proposal: proposal, Observation: model})
		}
		mean += (trainMixed(history[history.Best()].Lambda).ValidationLoss - minLoss) / runs
	}
	return mean
}

func TestFeaturesReduceRegretInMixedSpace(t *testing.T) {
	for _, c := range []runConfig{{workers: 1}, {workers: 4}, {workers: 1, noise: 0.02}} {
		regret := c.computeMeanRegret(t, Tuner{}, 16)
		for _, other := range []core.Tuner{Featureless(), core.Confine(WithInitialDesign(baselines.GPLogEI{}))} {
			if baselineRegret := c.computeMeanRegret(t, other, 16); regret > baselineRegret {
				t.Errorf("%+v: the regret is %.3f, and that of %s %.3f", c, regret, other.Name(), baselineRegret)
			}
		}
	}
}

func TestDiscreteSpaceIsExhaustedBeforeAnyDuplicate(t *testing.T) {
	space := core.Space{{Min: 1, Max: 4, Integer: true}, {Max: 2, Integer: true, Choices: "a,b,c"}}
	train := func(lambda []float64) core.Observation {
		loss := math.Abs(lambda[0]-2) + lambda[1]
		return core.Observation{ValidationLoss: loss, Features: []float64{0, 0}, Featureless: []int{0, 1}}
	}
	history := tunertest.Run(t, Tuner{}.Start(space, 0), 14, train)
	for i, trial := range history[:12] {
		if history[:i].ContainsLambda(trial.Lambda, 0) {
			t.Errorf("step %d repeats %v", i+1, trial.Lambda)
		}
	}
}

func TestImportedTrialsReplaceInitialDesign(t *testing.T) {
	var earlier core.History
	for range 12 {
		proposal := core.DrawRandomProposal(mixedSpace, 1, earlier)
		earlier = append(earlier, core.Trial{Proposal: proposal, Observation: trainMixed(proposal.Lambda)})
	}
	for i := range earlier {
		earlier[i].Origin = core.FromEarlier
		if i%2 == 0 { // as from a log that has only the validation loss
			earlier[i].TrainingLoss, earlier[i].Featureless = 0, []int{0, 1, 2, 3, 4}
		}
	}
	search, history := Tuner{}.Start(mixedSpace, 0), earlier
	for range 5 {
		next := tunertest.Propose(t, search, history)
		history = append(history, core.Trial{Proposal: next, Observation: trainMixed(next.Lambda)})
	}
	if history.CountOrigin(core.FromSurrogate) != 5 || history.BestLoss() >= earlier.BestLoss() {
		t.Errorf("after imported trials with the best loss %g, the trials are %v", earlier.BestLoss(), history[len(earlier):])
	}
}

func TestDecompositionPredictsMinimumBetweenTwoTrials(t *testing.T) {
	space := core.Space{{Min: 0.01, Max: 100, Log: true}}
	var history core.History
	for _, lambda := range []float64{0.1, 10} {
		training, gap := math.Sqrt(lambda), 1/math.Sqrt(lambda)
		model := core.Observation{ValidationLoss: training + gap, TrainingLoss: training, Features: []float64{1}}
		history = append(history, core.Trial{Proposal: core.Proposal{Lambda: []float64{lambda}}, Observation: model})
	}
	a := newEmbedding(DefaultDesign(), space, history, units{1})
	between, _ := a.embed([]float64{1})
	// Both trials have a loss of 3.48, and the truth between them is 2.
	if got := fitDecomposition(a, history).predict([][]float64{between})[0]; got < 2 || got > 2.8 {
		t.Errorf("predicted %g, expected from 2 to 2.8", got)
	}
}
