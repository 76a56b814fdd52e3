package baselines_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/internal/cputime"
	"example.org/tunereg/internal/tunertest"
)

// Every tuner must pass the tests in this file.
var tuners = []core.Tuner{
	core.TuneReg{}, core.TuneReg{Box: true}, plus.Tuner{},
	baselines.Random{}, baselines.GPEIMCMC{}, baselines.GPEIMCMC{Coarse: true},
	baselines.GPEIMCMC{Corner: true}, baselines.GPLogEI{}, baselines.LineSearch{},
}

func forEachTuner(t *testing.T, test func(t *testing.T, tuner core.Tuner)) {
	t.Helper()
	for _, tuner := range tuners {
		t.Run(tuner.Name(), func(t *testing.T) { test(t, tuner) })
	}
}

// diverging is a problem on which training fails in part of the space.
var diverging = tunertest.New("diverging", tunertest.Informed.Space, func(lambda []float64) float64 {
	if lambda[3] > 0.6 {
		return math.NaN()
	}
	return tunertest.ComputeTradeoffLoss(lambda)
})

func TestNewSearchResumesAtAnyStep(t *testing.T) {
	forEachTuner(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		for _, p := range []tunertest.Problem{tunertest.Full, diverging} {
			history := p.Run(t, tuner, 3, 14)
			skipping := tuner.Start(p.Space, 3)
			for step, expected := range history {
				searches := []core.Search{tuner.Start(p.Space, 3)}
				if step%3 == 0 {
					searches = append(searches, skipping, skipping)
				}
				for _, search := range searches {
					if diff := cmp.Diff(expected.Proposal, tunertest.Propose(t, search, history[:step])); diff != "" {
						t.Errorf("%s, step %d (-run +replay):\n%s", p.Name, step+1, diff)
					}
				}
			}
		}
	})
}

func TestRandomPointsArePaired(t *testing.T) {
	forEachTuner(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		fixedStarts := []core.Tuner{baselines.GPEIMCMC{Corner: true}, baselines.LineSearch{}, plus.Tuner{}}
		if slices.Contains(fixedStarts, tuner) {
			t.Skip("its start is not random")
		}
		shared, history := tunertest.Full.Run(t, baselines.Random{}, 5, 16), tunertest.Full.Run(t, tuner, 5, 16)
		drawn := slices.DeleteFunc(slices.Clone(history), func(trial core.Trial) bool { return trial.Origin != core.FromRandom })
		if history[0].Origin != core.FromRandom || !cmp.Equal(drawn, shared[:len(drawn)]) {
			t.Errorf("the random points %v do not begin the run's stream", drawn)
		}
		if other := tunertest.Full.Run(t, tuner, 6, 1); cmp.Equal(other[0], shared[0]) {
			t.Error("two seeds began at the same point")
		}
	})
}

// Metrics such as the test loss are for the report alone.
func TestTunersIgnoreMetrics(t *testing.T) {
	forEachTuner(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		history := tunertest.Informed.Run(t, tuner, 2, 10)
		for i := range history {
			history[i].Metrics = map[string]float64{core.TestLossMetric: -history[i].ValidationLoss, core.AccuracyMetric: float64(i)}
		}
		if diff := cmp.Diff(history[9].Proposal, tunertest.Propose(t, tuner.Start(tunertest.Informed.Space, 2), history[:9])); diff != "" {
			t.Error(diff)
		}
	})
}

// Another machine's results differ in their last bits.
func TestProposalsAreStableUnderRoundingErrors(t *testing.T) {
	forEachTuner(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		history := tunertest.Informed.Run(t, tuner, 7, 32)
		search, rng := tuner.Start(tunertest.Informed.Space, 7), core.Stream(7, "rounding")
		for step, expected := range history {
			got := tunertest.Propose(t, search, history[:step])
			for j, x := range got.Lambda {
				if math.Abs(x-expected.Lambda[j]) > 1e-9*(1+x) {
					t.Fatalf("step %d moved from %v to %v", step+1, expected.Lambda, got.Lambda)
				}
			}
			history[step].ValidationLoss *= 1 + 1e-15*rng.NormFloat64()
		}
	})
}

func TestProposalsStayInTheSpaceWhateverTheLosses(t *testing.T) {
	oneFixed := core.Space{tunertest.Wide, tunertest.Wide, {Min: 0.3, Max: 0.3}, {Max: 1}}
	problems := []tunertest.Problem{
		tunertest.Informed, diverging, tunertest.New("one λ fixed", oneFixed, tunertest.ComputeTradeoffLoss),
		tunertest.New("one λ fixed at 0", core.Space{tunertest.Wide, tunertest.Wide, {}, {Max: 1}}, tunertest.ComputeTradeoffLoss),
		tunertest.New("negative λ", core.Space{{Min: -0.5, Max: 0.5}}, func(lambda []float64) float64 { return lambda[0] * lambda[0] }),
		tunertest.New("constant", tunertest.Coin.Space, func([]float64) float64 { return 0.1 }),
		tunertest.New("zero", tunertest.Coin.Space, func([]float64) float64 { return 0 }),
		tunertest.New("never finite", tunertest.Coin.Space, func([]float64) float64 { return math.Inf(1) }),
		tunertest.New("best in a corner", tunertest.Coin.Space, func(lambda []float64) float64 { return -lambda[0] }),
		tunertest.New("tiny", tunertest.Coin.Space, func(lambda []float64) float64 { return 1e-20 * lambda[0] }),
		tunertest.New("large", tunertest.Coin.Space, func(lambda []float64) float64 { return 1e6 * lambda[0] }),
		tunertest.New("huge", tunertest.Coin.Space, func(lambda []float64) float64 { return 1e200 * lambda[0] }),
	}
	forEachTuner(t, func(t *testing.T, tuner core.Tuner) {
		t.Helper()
		for _, p := range problems {
			for _, trial := range p.Run(t, tuner, 1, 12) {
				for j, r := range p.Space {
					if tuner == (core.TuneReg{}) {
						r = core.Range{Min: min(r.Min, 0), Max: math.MaxFloat64} // the paper's TuneReg may leave it
					}
					if x := trial.Lambda[j]; !(x >= r.Min && x <= r.Max) {
						t.Errorf("%s: proposed %v", p.Name, trial.Lambda)
					}
				}
			}
		}
	})
}

// BenchmarkSuggest reports the mean time of a suggestion over a run of 64.
func BenchmarkSuggest(b *testing.B) {
	const steps = 64
	for _, tuner := range tuners {
		b.Run(tuner.Name(), func(b *testing.B) {
			var seed uint64
			elapsed := cputime.MeasureLoop(b, func() {
				tunertest.Informed.Run(b, tuner, seed, steps)
				seed++
			})
			b.ReportMetric(1000*elapsed.Seconds()/steps, "ms/suggestion")
		})
	}
}
