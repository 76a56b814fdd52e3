package bayesopt

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt/gp"
)

// makeSineData returns outputs that vary fast with the first input, and are
// independent of the second.
func makeSineData(n int, noise float64) Data {
	var d Data
	rng := core.Stream(1, "ripples")
	for range n {
		point := []float64{rng.Float64(), rng.Float64()}
		d.Points, d.Outputs = append(d.Points, point), append(d.Outputs, 7+math.Sin(12*point[0])+noise*rng.NormFloat64())
	}
	d.Standardize()
	return d
}

func newLogNormalPrior(spread float64) LengthPrior {
	return func(length float64) (value, derivative float64) {
		return distuv.Normal{Sigma: spread}.LogProb(math.Log(length)), -math.Log(length) / (spread * spread)
	}
}

func TestPosteriorGradientMatchesFiniteDifferences(t *testing.T) {
	d := makeSineData(13, 0.1)
	process := gp.New(d.Points, d.Outputs)
	at := func(gradient, logs []float64) float64 {
		h := gp.Hyperparameters{Amplitude: math.Exp(logs[0]), Noise: math.Exp(logs[1]), Lengths: []float64{math.Exp(logs[2]), math.Exp(logs[3])}}
		return computeLogPosterior(gradient, process, h, newLogNormalPrior(0.3))
	}
	logs, got := []float64{0.4, -3, -1.2, 0.7}, make([]float64, 4)
	expected := fd.Gradient(nil, func(x []float64) float64 { return at(got, x) }, logs, &fd.Settings{Formula: fd.Central})
	if at(got, logs); !floats.EqualApprox(got, expected, 1e-6) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestModeFindsTheRelevantInputAndTheNoise(t *testing.T) {
	const noise = 0.2
	h := makeSineData(80, noise).FindMode(newLogNormalPrior(2))
	// A sine has a variance of ½.
	if expected := noise * noise / (0.5 + noise*noise); h.Noise < expected/2 || h.Noise > 2*expected || h.Lengths[1] < 5*h.Lengths[0] {
		t.Errorf("got %+v, but the noise is %g", h, expected)
	}
	if firm := makeSineData(8, 0).FindMode(newLogNormalPrior(0.02)); !floats.EqualApprox(firm.Lengths, []float64{1, 1}, 0.1) {
		t.Errorf("a narrow prior gave the length scales %v", firm.Lengths)
	}
}

func TestStandardizeTakesAnyMagnitude(t *testing.T) {
	for _, size := range []float64{1e-300, 1, 1e300} {
		d := Data{Outputs: []float64{size, 2 * size, 7 * size}}
		d.Standardize()
		if mean, deviation := stat.PopMeanStdDev(d.Outputs, nil); math.Abs(mean) > 1e-12 || !(math.Abs(deviation-1) < 1e-12) {
			t.Errorf("outputs of size %g became %v", size, d.Outputs)
		}
	}
}
