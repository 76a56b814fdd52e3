package stats

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/fixture"
)

func makeRuns(runCount int, loss func(run int) float64) []study.Run {
	setup := fixture.NewSetup(paper.Coins, 0)
	return fixture.NewRuns(setup, paper.Random, paper.Full, runCount, 1, func(run, _ int) float64 { return loss(run) })
}

func TestCurvesAverageTheSameRunsAtEveryStep(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for name, test := range map[string]struct {
		losses                  [][]float64
		means                   []float64
		runCount, excludedCount int
		best                    float64
	}{
		"best so far":            {[][]float64{{4, 6, 2}, {8, 2, 3}}, []float64{6, 3, 2}, 2, 0, 2},
		"a run that just began":  {[][]float64{{4, 3, 2}, {1}, {8, 5, 4}}, []float64{6, 4, 3}, 2, 1, 1},
		"one run a step ahead":   {[][]float64{{4, 3, 1}, {6, 5}, {8, 7}}, []float64{6, 5}, 3, 1, 1},
		"diverged trials":        {[][]float64{{nan, 4, -inf}, {2, inf, 1}}, []float64{nan, 3, 2.5}, 2, 0, 1},
		"a run without any loss": {[][]float64{{nan, nan}, {2, 1}}, []float64{nan, nan}, 2, 0, 1},
		"an empty run":           {[][]float64{{}, {2, 1}}, []float64{2, 1}, 1, 0, 1},
	} {
		var runs []study.Run
		for number, losses := range test.losses {
			runs = append(runs, fixture.Run(fixture.NewSetup(paper.Coins, 0), paper.TuneReg, paper.Full, number, losses...))
		}
		comparison := NewComparisons(runs)[0]
		curve := comparison.Curves[0]
		means := Map(curve.Band(), func(e Estimate) float64 { return e.Value })
		if !cmp.Equal(means, test.means, cmpopts.EquateNaNs()) || curve.RunCount() != test.runCount {
			t.Errorf("%s: means %v of %d runs, expected %+v", name, means, curve.RunCount(), test)
		}
		if best := comparison.FindBestLoss(0); best != test.best || curve.CountExcludedTrials() != test.excludedCount {
			t.Errorf("%s: best %v and %d excluded trials, expected %+v", name, best, curve.CountExcludedTrials(), test)
		}
		if curve.Band()[0].HasInterval() != (test.runCount > 1 && !math.IsNaN(test.means[0])) {
			t.Errorf("%s: the first interval is %+v", name, curve.Band()[0])
		}
	}
}

func TestBandMatchesTheNormalInterval(t *testing.T) {
	const runCount = 400
	stream := core.Stream(1)
	band := newCurve(makeRuns(runCount, func(int) float64 { return stream.NormFloat64() })).Band()
	expected := 2 * 1.96 / math.Sqrt(runCount)
	if width := band[0].High - band[0].Low; math.Abs(width/expected-1) > 0.1 {
		t.Errorf("the band is %v wide, expected about %v", width, expected)
	}
}

func TestResamplesStayPaired(t *testing.T) {
	a := newCurve(makeRuns(8, func(run int) float64 { return float64(100 * run) })[2:])
	b := newCurve(makeRuns(6, func(run int) float64 { return float64(100*run + 1) }))
	x, y := PairSamples(a.Sample, b.Sample)
	got := Bootstrap(1, func(i int) float64 { return y.Resamples()[i][0] - x.Resamples()[i][0] })
	if got != (Estimate{1, 1, 1}) || x.RunCount() != 4 {
		t.Errorf("the difference over %d runs is %+v, expected exactly 1 over 4", x.RunCount(), got)
	}
}

func TestFindMatchingStepUsesTheTolerance(t *testing.T) {
	losses := []float64{2, 1.005, 1.0005, 1.0001}
	for tolerance, expected := range map[float64]int{0.01: 2, 0.001: 3, 0: 5} {
		if got := FindMatchingStep(losses, 1, tolerance); got != expected {
			t.Errorf("tolerance %v: step %d, expected %d", tolerance, got, expected)
		}
	}
}

func TestFurtherRegularizersMakeAnotherCase(t *testing.T) {
	var runs []study.Run
	for _, s := range []*study.Setup{fixture.NewSetup(paper.MNIST, 0, "extra"), fixture.NewSetup(paper.MNIST, 1)} {
		runs = append(runs, fixture.Run(s, paper.TuneReg, paper.Full, 0, 1))
	}
	c := NewComparisons(runs)
	if len(c) != 2 || c[0].JumpStep() != 6 || !c[0].IsStandard() || c[1].JumpStep() != 7 || c[1].IsStandard() {
		t.Errorf("got %+v, expected a standard case with k = 4 and another with k = 5", c)
	}
}
