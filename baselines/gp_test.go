package baselines_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/internal/tunertest"
)

func forEachGP(t *testing.T, test func(t *testing.T, tuner core.Tuner)) {
	t.Helper()
	for _, tuner := range []core.Tuner{baselines.GPEIMCMC{}, baselines.GPEIMCMC{Corner: true}, baselines.GPLogEI{}} {
		t.Run(tuner.Name(), func(t *testing.T) { test(t, tuner) })
	}
}

func TestGPOutperformsRandomSearchOnBranin(t *testing.T) {
	if testing.Short() {
		t.Skip("makes nine long runs")
	}
	forEachGP(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		const steps, runs = 40, uint64(9)
		medianRegret := func(tuner core.Tuner, steps int) float64 {
			var regrets []float64
			for seed := range runs {
				regrets = append(regrets, tunertest.Branin.Run(t, tuner, seed, steps).BestLoss()-tunertest.BraninMinimum)
			}
			slices.Sort(regrets)
			return regrets[runs/2]
		}
		gp, random := medianRegret(tuner, steps), medianRegret(baselines.Random{}, 10*steps)
		t.Logf("median regret: %.2g after %d steps; random search's is %.2g after %d", gp, steps, random, 10*steps)
		if gp > 0.01 || gp > random {
			t.Error("expected the GP's regret to be at most 0.01, and at most random search's")
		}
	})
}

func TestGPFitsDegenerateHistories(t *testing.T) {
	forEachGP(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		for name, c := range map[string]struct{ lambdas, losses []float64 }{
			"two trials":       {[]float64{1, 50}, []float64{0.3, 0.4}},
			"repeated points":  {[]float64{5, 5, 5, 5, 9}, []float64{0.3, 0.3, 0.3, 0.4, 0.5}},
			"one point":        {[]float64{5, 5, 5}, []float64{0.3, 0.3, 0.3}},
			"constant outputs": {[]float64{1, 50, 70}, []float64{0.1, 0.1, 0.1}},
			"non-finite":       {[]float64{1, 20, 50, 70}, []float64{math.NaN(), 0.3, math.Inf(-1), 0.4}},
			"a late outlier":   {[]float64{1, 20, 50, 70}, []float64{0.3, 0.3001, 0.3002, 1e4}},
		} {
			var history []core.Trial
			for i, lambda := range c.lambdas {
				history = append(history, core.Trial{
					Proposal:    core.Proposal{Lambda: []float64{lambda}},
					Observation: core.Observation{ValidationLoss: c.losses[i]},
				})
			}
			got := tunertest.Propose(t, tuner.Start(tunertest.Coin.Space, 1), history)
			if got.Origin != core.FromSurrogate || !(got.Lambda[0] >= tunertest.Wide.Min && got.Lambda[0] <= tunertest.Wide.Max) {
				t.Errorf("%s: proposed %+v", name, got)
			}
		}
	})
}

func TestGPLearnsToAvoidDivergence(t *testing.T) {
	forEachGP(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		cliff := tunertest.New("cliff", core.Space{{Max: 1}}, func(x []float64) float64 { return -x[0] + 0*math.Sqrt(0.6-x[0]) })
		history := cliff.Run(t, tuner, 2, 25)
		best := history.BestLoss()
		if finite := slices.DeleteFunc(history, func(trial core.Trial) bool { return !trial.Finite() }); len(finite) < 15 || best > -0.55 {
			t.Errorf("%d of 25 trials were finite, and the best loss was %g", len(finite), best)
		}
	})
}

func TestCoarseGPProposesInteriorPoints(t *testing.T) {
	linear := tunertest.New("linear", core.Space{{Max: 1}, {Max: 1}}, func(x []float64) float64 { return x[0] + x[1] })
	thorough, coarse := linear.Run(t, baselines.GPEIMCMC{}, 1, 12).BestLoss(), linear.Run(t, baselines.GPEIMCMC{Coarse: true}, 1, 12).BestLoss()
	if thorough != 0 || coarse <= 0 || coarse > 0.1 {
		t.Errorf("the best losses are %g with local search and %g without", thorough, coarse)
	}
}

func TestTheCornerGPStartsAsSpearmintDoes(t *testing.T) {
	history := tunertest.Branin.Run(t, baselines.GPEIMCMC{Corner: true}, 1, 3)
	corner, centre := history[0].Lambda, history[1].Lambda
	if !slices.Equal(corner, []float64{-5, 0}) || !slices.Equal(centre, []float64{2.5, 7.5}) {
		t.Errorf("the first two points are %v and %v", corner, centre)
	}
	if history[2].Origin != core.FromSurrogate {
		t.Errorf("its third point comes from %q", history[2].Origin)
	}
}

func TestLogEIIgnoresTheUnitsOfTheLoss(t *testing.T) {
	p := tunertest.Informed
	history := p.Run(t, baselines.GPLogEI{}, 4, 13)
	for i := range history {
		history[i].ValidationLoss = 1e-6*history[i].ValidationLoss + 5
	}
	got := tunertest.Propose(t, baselines.GPLogEI{}.Start(p.Space, 4), history[:12])
	if !floats.EqualApprox(got.Lambda, history[12].Lambda, 1e-4) {
		t.Errorf("proposed %v instead of %v", got.Lambda, history[12].Lambda)
	}
}

func TestGPSearchesIntegersAndCategories(t *testing.T) {
	depth := core.Range{Min: 1, Max: 9, Integer: true}
	kind, err := core.Categories("a", "b", "c", "d")
	if err != nil {
		t.Fatal(err)
	}
	// The best category lies between the two worst.
	costOfKind := []float64{0.4, 1, 0, 1}
	discrete := func(x []float64) float64 { return (x[0]-6)*(x[0]-6)/20 + costOfKind[int(x[1])] }
	problems := []tunertest.Problem{
		tunertest.New("discrete", core.Space{depth, kind}, discrete),
		tunertest.New("mixed", core.Space{depth, kind, {Max: 1}}, func(x []float64) float64 {
			return discrete(x) + (x[2]-0.3)*(x[2]-0.3)
		}),
	}
	for _, tuner := range []core.Tuner{baselines.GPLogEI{}, baselines.GPEIMCMC{}} {
		for _, p := range problems {
			for seed := range uint64(3) {
				history := p.Run(t, tuner, seed, 24)
				for i, trial := range history {
					repeats := trial.Origin == core.FromSurrogate && history[:i].ContainsLambda(trial.Lambda, 0)
					if repeats || !slices.Equal(trial.Lambda, p.Space.Clamp(trial.Lambda)) {
						t.Errorf("%s, %s: %v is a repeat or not in the space", tuner.Name(), p.Name, trial.Lambda)
					}
				}
				if best := history[history.Best()]; best.ValidationLoss > 0.01 {
					t.Errorf("%s, %s, seed %d: the best λ is %v", tuner.Name(), p.Name, seed, best.Lambda)
				}
			}
		}
	}
}
