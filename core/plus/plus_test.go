package plus

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/toy"
	"example.org/tunereg/internal/tunertest"
)

// A shrinker is a toy.Shrinker whose features may be wrong.
type shrinker struct {
	ideal []float64
	cubic float64
	// featureScale multiplies the features, as a bug in a user's trainer might.
	featureScale float64
}

func (p shrinker) train(lambda []float64) core.Observation {
	model := toy.Shrinker{Ideal: p.ideal, Cubic: p.cubic}.Train(lambda)
	floats.Scale(p.featureScale, model.Features)
	return model
}

func (p shrinker) runTuner(t *testing.T, tuner core.Tuner, space core.Space, seed uint64, steps int) core.History {
	t.Helper()
	return tunertest.Run(t, tuner.Start(space, seed), steps, p.train)
}

// findMinLoss searches each coordinate separately, as the loss is a sum over
// them.
func (p shrinker) minLoss() (sum float64) {
	for _, ideal := range p.ideal {
		best := math.Inf(1)
		for _, lambda := range (core.Range{Min: 0.01, Max: 100, Log: true}).Grid(2000) {
			best = min(best, shrinker{[]float64{ideal}, p.cubic, 1}.train([]float64{lambda}).ValidationLoss)
		}
		sum += best
	}
	return sum
}

var ranges = []core.Range{{Min: 0, Max: 100}, {Min: 0.001, Max: 1000, Log: true}}

func TestRecoversPerfectRegularizerAtStepKPlus2(t *testing.T) {
	for k := 1; k <= 6; k++ {
		for seed := range uint64(10) {
			p, rng := shrinker{featureScale: 1}, core.Stream(seed, "ideal", k)
			for range k {
				p.ideal = append(p.ideal, 0.1+3*rng.Float64())
			}
			history := p.runTuner(t, Tuner{}, slices.Repeat(core.Space{ranges[seed%2]}, k), seed, k+4)
			if trial := history[k+1]; trial.Origin != core.FromLP || !floats.EqualApprox(trial.Lambda, p.ideal, 1e-6) {
				t.Errorf("k = %d, seed %d: step k+2 is %+v, expected %v", k, seed, trial.Proposal, p.ideal)
			}
			if lpCount := history.CountOrigin(core.FromLP); lpCount != 1 {
				t.Errorf("k = %d, seed %d: %d proposals from the LP, expected 1", k, seed, lpCount)
			}
		}
	}
}

func TestCheckpointsAllowEarlierLPProposal(t *testing.T) {
	p := shrinker{ideal: []float64{0.5, 2, 1}, featureScale: 1}
	random := core.Stream(0, "checkpoints")
	train := func(lambda []float64) core.Observation {
		model := p.train(lambda)
		model.Checkpoints = []core.Observation{p.train([]float64{random.Float64(), random.Float64(), random.Float64()})}
		return model
	}
	trial := tunertest.Run(t, Tuner{}.Start(slices.Repeat(core.Space{ranges[1]}, 3), 0), 3, train)[2]
	if !floats.EqualApprox(trial.Lambda, p.ideal, 1e-6) {
		t.Errorf("step 3 is %+v, expected %v", trial.Proposal, p.ideal)
	}
}

func computeRelativeRegret(t *testing.T, p shrinker, tuner core.Tuner, r core.Range, steps int) (excess float64) {
	t.Helper()
	const runs = 12
	for seed := range uint64(runs) {
		excess += (p.runTuner(t, tuner, slices.Repeat(core.Space{r}, len(p.ideal)), seed, steps).BestLoss()/p.minLoss() - 1) / runs
	}
	return excess
}

func TestImprovesOnTuneRegsFixedPoint(t *testing.T) {
	p := shrinker{ideal: []float64{0.02, 0.3, 0.1}, cubic: 1, featureScale: 1}
	for _, r := range ranges {
		regret, baselineRegret := computeRelativeRegret(t, p, Tuner{}, r, 24), computeRelativeRegret(t, p, core.TuneReg{Box: true}, r, 6)
		if regret > 0.001 || regret > baselineRegret/3 {
			t.Errorf("%+v: the regret is %.2g, and TuneReg's %.2g", r, regret, baselineRegret)
		}
	}
}

func TestMisscaledFeaturesGiveNoMoreRegretThanTuneReg(t *testing.T) {
	for _, factor := range []float64{0, 1e-3, 1e3} {
		p := shrinker{ideal: []float64{0.5, 2}, featureScale: factor}
		if regret, baselineRegret := computeRelativeRegret(t, p, Tuner{}, ranges[1], 30), computeRelativeRegret(t, p, core.TuneReg{Box: true}, ranges[1], 30); regret > baselineRegret {
			t.Errorf("with features times %g, the regret is %.2g, and TuneReg's %.2g", factor, regret, baselineRegret)
		}
	}
}

// The proposals must not depend on whether a trainer sums or averages its
// penalty.
func TestProposalsAreScaleInvariant(t *testing.T) {
	const factor = 1024
	space := core.Space{ranges[0], ranges[0]}
	history := shrinker{ideal: []float64{0.2, 1}, cubic: 1, featureScale: 1}.runTuner(t, Tuner{}, space, 1, 12)
	space[0].Max /= factor
	for _, trial := range history {
		trial.Lambda[0] /= factor
		trial.Features[0] *= factor
	}
	for step, expected := range history {
		got := tunertest.Propose(t, Tuner{}.Start(space, 1), history[:step])
		if !floats.EqualApprox(space.Unit(got.Lambda), space.Unit(expected.Lambda), 1e-6) {
			t.Errorf("step %d is %v, expected %v", step+1, got.Lambda, expected.Lambda)
		}
	}
}

func TestRefinesFarBelowTheWidthOfARange(t *testing.T) {
	p := shrinker{ideal: []float64{2}, cubic: 3, featureScale: 1}
	if got := p.runTuner(t, Tuner{}, core.Space{{Max: 1e5}}, 0, 16).BestLoss(); got > 1.001*p.minLoss() {
		t.Errorf("the best loss is %g, but %g is possible", got, p.minLoss())
	}
}
