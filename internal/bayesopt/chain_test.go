package bayesopt

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt/gp"
)

func TestSliceSamplerMatchesKnownDistributions(t *testing.T) {
	for name, target := range map[string]interface {
		LogProb(float64) float64
		CDF(float64) float64
	}{
		"narrow":                     distuv.Normal{Mu: 1, Sigma: 1e-4},
		"wide":                       distuv.Normal{Mu: -3, Sigma: 20},
		"wider than it can step out": distuv.Uniform{Min: 0, Max: 1200},
		"skewed":                     distuv.Gamma{Alpha: 2, Beta: 3},
	} {
		rng, x, quantiles := core.Stream(1, name), 1.0, make([]float64, 10_000)
		for i := range quantiles {
			step, _ := sampleSlice(func(step float64) float64 { return target.LogProb(x + step) }, target.LogProb(x), rng)
			x += step
			quantiles[i] = target.CDF(x)
		}
		slices.Sort(quantiles)
		if distance := stat.KolmogorovSmirnov(quantiles, nil, core.Range{Max: 1}.Grid(1000), nil); distance > 0.03 {
			t.Errorf("%s: the samples are %g from their distribution", name, distance)
		}
	}
}

var (
	threePoints  = [][]float64{{0.1}, {0.3}, {0.9}}
	threeOutputs = []float64{0.2, 0.9, 0.5}
)

// summarizeHyperparameters returns bounded functions of h, whose means have low
// variance.
func summarizeHyperparameters(h gp.Hyperparameters) [4]float64 {
	return [4]float64{h.Mean, h.Amplitude / (1 + h.Amplitude), h.Noise / (0.1 + h.Noise), h.Lengths[0] / 2}
}

// estimatePosteriorMeans uses importance sampling: it weights draws from the
// prior by their likelihood.
func estimatePosteriorMeans(draws int) (means [4]float64) {
	rng, process, total := core.Stream(1, "prior"), gp.New(threePoints, threeOutputs), 0.0
	for range draws {
		// A density of exp(−(log a)²/8) in a makes log a normal, with mean and variance 4.
		// Drawing from a lower mean, and reweighting, spends draws where the posterior is.
		logAmplitude := 2 * rng.NormFloat64()
		// log(1 + (0.1/v)²) is the density of 0.1 times a uniform times a half-Cauchy.
		noise := 0.1 * rng.Float64() * math.Tan(math.Pi/2*rng.Float64())
		h := gp.Hyperparameters{
			Mean: 0.2 + 0.7*rng.Float64(), Amplitude: math.Exp(logAmplitude), Noise: noise,
			Lengths: []float64{2 * rng.Float64()},
		}
		process.Fit(h)
		weight := math.Exp(process.LogLikelihood() + logAmplitude)
		total += weight
		for i, value := range summarizeHyperparameters(h) {
			means[i] += weight * value
		}
	}
	for i := range means {
		means[i] /= total
	}
	return means
}

func TestChainSamplesThePosterior(t *testing.T) {
	const rounds = 10_000
	var c Chain
	var got [4]float64
	rng := core.Stream(1, "chain")
	for range rounds {
		for _, h := range c.Sample(Data{Points: threePoints, Outputs: threeOutputs}, rng) {
			for i, value := range summarizeHyperparameters(h) {
				got[i] += value / (rounds * keptSweeps)
			}
		}
	}
	for i, expected := range estimatePosteriorMeans(200_000) {
		if math.Abs(got[i]-expected) > 0.02 {
			t.Errorf("summary %d has mean %.3f on the chain, but %.3f by importance sampling", i, got[i], expected)
		}
	}
}

func TestChainRecoversFromAStateOutsideItsPrior(t *testing.T) {
	for _, state := range []gp.Hyperparameters{
		{Mean: 7, Amplitude: 1, Noise: 0.1, Lengths: []float64{1}},
		{Mean: 0.5, Amplitude: math.Inf(1), Noise: 0.1, Lengths: []float64{1}},
	} {
		c := Chain{state: state}
		samples := c.Sample(Data{Points: threePoints, Outputs: threeOutputs}, core.Stream(1))
		if len(samples) != keptSweeps || samples[0].Mean > 0.9 || samples[0].Mean == samples[keptSweeps-1].Mean {
			t.Errorf("from %+v, the chain gave %+v", state, samples)
		}
	}
}

func TestChainMovesOnConstantOutputs(t *testing.T) {
	var c Chain
	samples := c.Sample(Data{Points: threePoints, Outputs: []float64{0.1, 0.1, 0.1}}, core.Stream(1))
	if len(samples) != keptSweeps || samples[0].Mean != 0.1 || samples[0].Amplitude == samples[keptSweeps-1].Amplitude {
		t.Errorf("the chain gave %+v", samples)
	}
}

func TestANoiselessChainMovesAllButTheNoise(t *testing.T) {
	data := Data{Points: [][]float64{{0}, {0.5}, {1}}, Outputs: []float64{1, 0.2, 0.7}}
	chain := Chain{Noiseless: true}
	samples := chain.Sample(data, core.Stream(1, "noiseless"))
	first, last := samples[0], samples[len(samples)-1]
	if last.Noise != 1e-3 || first.Mean == last.Mean || first.Amplitude == last.Amplitude {
		t.Errorf("the chain goes from %+v to %+v", first, last)
	}
}
