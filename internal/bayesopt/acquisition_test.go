package bayesopt

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt/gp"
	"example.org/tunereg/internal/tunertest"
)

func TestLogImprovementMatchesQuadrature(t *testing.T) {
	const sigma = 0.3
	for _, z := range []float64{4, 0, -1, -8, tailStart + 0.01, tailStart - 0.01, -200} {
		// E[max(0, z − x)] = φ(z)·∫ t·exp(z·t − t²/2) dt over t > 0, which does not underflow.
		integral := quad.Fixed(func(t float64) float64 { return t * math.Exp(z*t-t*t/2) }, 0, 40/max(2, -z), 200, nil, 0)
		expected := math.Log(sigma*integral/math.Sqrt(2*math.Pi)) - z*z/2
		y := gp.Posterior{Mean: 1 - z*sigma, Variance: sigma * sigma}
		got, partial := computeLogEIWithPartials(y, 1)
		if math.Abs(got-expected) > 1e-9 {
			t.Errorf("z = %g: got %.12g, expected %.12g", z, got, expected)
		}
		derivatives := fd.Gradient(nil, func(x []float64) float64 {
			value, _ := computeLogEIWithPartials(gp.Posterior{Mean: x[0], Variance: x[1]}, 1)
			return value
		}, []float64{y.Mean, y.Variance}, &fd.Settings{Formula: fd.Central})
		if !floats.EqualApprox([]float64{partial.Mean, partial.Variance}, derivatives, 1e-6) {
			t.Errorf("z = %g: got derivatives %+v, expected %v", z, partial, derivatives)
		}
	}
}

var three = Data{Points: threePoints, Outputs: threeOutputs}

func TestImprovementAveragesOverSamples(t *testing.T) {
	samples := []gp.Hyperparameters{
		{Mean: 0.5, Amplitude: 1, Noise: 0.01, Lengths: []float64{0.4}},
		{Mean: 0.3, Amplitude: 0.2, Noise: 0.1, Lengths: []float64{1.5}},
	}
	score := func(x []float64, samples ...gp.Hyperparameters) float64 {
		return three.fitAcquisition(samples).evaluatePoints([][]float64{x})[0]
	}
	x, gradient := []float64{0.6}, []float64{0}
	expected := math.Log(math.Exp(score(x, samples[0])) + math.Exp(score(x, samples[1])))
	expectedGradient := fd.Gradient(nil, func(x []float64) float64 { return score(x, samples...) }, x, &fd.Settings{Formula: fd.Central})
	got := three.fitAcquisition(samples).evaluateWithGradient(gradient, x)
	if !floats.EqualApprox([]float64{got, score(x, samples...), gradient[0]}, []float64{expected, expected, expectedGradient[0]}, 1e-7) {
		t.Errorf("got %g with gradient %v, expected %g with %v", got, gradient, expected, expectedGradient)
	}
}

func TestMaximizeWhereEIUnderflowsEverywhere(t *testing.T) {
	// The best output is attributed to noise, so it is far below the posterior
	// mean.
	ei := three.fitAcquisition([]gp.Hyperparameters{{Mean: 0.9, Amplitude: 1e-6, Noise: 1e-4, Lengths: []float64{0.2}}})
	scores := ei.evaluatePoints(slices.Collect(slices.Chunk(core.Range{Max: 1}.Grid(2001), 1)))
	got := ei.evaluatePoints([][]float64{newDefaultMaximizer(1).maximize(ei, core.Stream(1))})[0]
	if expected := floats.Max(scores); math.Exp(expected) != 0 || got < expected-1e-3 {
		t.Errorf("reached log EI %g; a grid reaches %g, which should underflow", got, expected)
	}
}

func TestBFGSFindsInteriorAndBoundaryMaxima(t *testing.T) {
	// A curved ridge in two coordinates, and a slope that ends on a face in the third.
	ridge := func(gradient, x []float64) float64 {
		across, along := x[1]-x[0]*x[0], 0.7-x[0]
		gradient[0], gradient[1], gradient[2] = 400*across*x[0]+2*along, -200*across, 0.5
		return -100*across*across - along*along + 0.5*x[2]
	}
	for seed := range uint64(20) {
		rng := core.Stream(seed, "ascend")
		x := []float64{rng.Float64(), rng.Float64(), rng.Float64()}
		if value := maximizeBFGS(ridge, x, 1e-12); !floats.EqualApprox(x, []float64{0.7, 0.49, 1}, 1e-4) || value < 0.5-1e-8 {
			t.Errorf("seed %d: reached %g at %v", seed, value, x)
		}
	}
}

func TestFewCandidatesDoAsWellAsSpearmints(t *testing.T) {
	if testing.Short() {
		t.Skip("scores 20,000 candidates many times")
	}
	spearmint := maximizer{globalCount: 20_000, localCount: 10, radii: []float64{0.001}, startCount: 20}
	var reduced, baseline, count float64 // sums of EI, as fractions of the greater one
	for _, p := range []tunertest.Problem{tunertest.Full, tunertest.Informed, tunertest.Branin, tunertest.Coin} {
		var chain Chain
		var history []core.Trial
		for step := range 64 {
			proposal, rng := core.DrawRandomProposal(p.Space, 1, history), core.Stream(1, p.Name, step)
			if data, ok := newData(p.Space, history); ok {
				samples := chain.Sample(data, rng)
				point := data.suggestPoint(samples, rng)
				proposal.Lambda = p.Space.At(point)
				if slices.Contains([]int{4, 8, 12, 18, 26, 40, 63}, step) {
					ei := data.fitAcquisition(samples)
					scores := ei.evaluatePoints([][]float64{point, spearmint.maximize(ei, rng)})
					reduced += math.Exp(scores[0] - floats.Max(scores))
					baseline += math.Exp(scores[1] - floats.Max(scores))
					count++
				}
			}
			history = append(history, core.Trial{Proposal: proposal, Observation: p.Train(proposal.Lambda)})
		}
	}
	t.Logf("mean fraction of the best EI found: %.4f, against %.4f with 20,000 candidates", reduced/count, baseline/count)
	if reduced/count < baseline/count-0.01 {
		t.Error("the reduced search loses more than 1% of EI")
	}
}
