package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
)

func TestDecayIsExp(t *testing.T) {
	for r := 0.0; r < 2*decayRange; r += 0.00137 {
		if got, expected := computeExpDecay(r), math.Exp(-r); math.Abs(got-expected) > 1e-15*expected+1e-20 {
			t.Fatalf("decay(%g) = %g, expected %g", r, got, expected)
		}
	}
}

// computeCovariance is the kernel as textbooks write it.
func computeCovariance(h Hyperparameters, a, b []float64) float64 {
	r := 0.0
	for d := range a {
		r = math.Hypot(r, (a[d]-b[d])/h.Lengths[d])
	}
	return h.Amplitude * (1 + math.Sqrt(5)*r + 5*r*r/3) * math.Exp(-math.Sqrt(5)*r)
}

// newJointNormal returns the normal distribution of noisy outputs at the
// points, followed by the noiseless value at the query.
func newJointNormal(t *testing.T, h Hyperparameters, points [][]float64, query []float64) *distmv.Normal {
	t.Helper()
	all := append(slices.Clone(points), query)
	sigma := mat.NewSymDense(len(all), nil)
	for i := range all {
		for j := range i {
			sigma.SetSym(i, j, computeCovariance(h, all[i], all[j]))
		}
		sigma.SetSym(i, i, h.Amplitude*(1+1e-6)+h.Noise)
	}
	sigma.SetSym(len(points), len(points), h.Amplitude*(1+1e-6))
	normal, ok := distmv.NewNormal(slices.Repeat([]float64{h.Mean}, len(all)), sigma, nil)
	if !ok {
		t.Fatal("the covariance is not positive definite")
	}
	return normal
}

func samplePoints(rng *rand.Rand, n, k int) [][]float64 {
	coordinates := make([]float64, n*k)
	for i := range coordinates {
		coordinates[i] = rng.Float64()
	}
	return slices.Collect(slices.Chunk(coordinates, k))
}

func checkClose(t *testing.T, what string, got, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-expected) <= tolerance*(1+math.Abs(expected))) {
		t.Errorf("%s is %.12g, expected %.12g", what, got, expected)
	}
}

// Sizes run through every remainder of the block, and each process is refitted
// with new and with unchanged length scales.
func TestPosteriorIsTheConditionalNormal(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= 21; n++ {
		points, outputs, queries := samplePoints(rng, n, 3), samplePoints(rng, 1, n)[0], samplePoints(rng, 1+n%6, 3)
		points[0] = points[n-1]
		observed := make([]int, n)
		for i := range observed {
			observed[i] = i
		}
		process, h := New(points, outputs), Hyperparameters{Lengths: []float64{0.3, 1, 2}}
		for fit := range 3 {
			h.Mean, h.Amplitude, h.Noise = rng.Float64(), 0.1+rng.Float64(), 0.01*rng.Float64()
			h.Lengths[0] += float64(fit % 2)
			if !process.Fit(h) {
				t.Fatalf("could not fit %+v", h)
			}
			posteriors := make([]Posterior, len(queries))
			process.Predict(posteriors, queries)
			for i, query := range queries {
				normal := newJointNormal(t, h, points, query)
				data, _ := normal.MarginalNormal(observed, nil)
				checkClose(t, "the log likelihood", process.LogLikelihood(), data.LogProb(outputs), 1e-9)
				expected, _ := normal.ConditionNormal(observed, outputs, nil)
				value := expected.MarginalNormalSingle(0, nil)
				checkClose(t, "the mean", posteriors[i].Mean, value.Mu, 1e-9)
				checkClose(t, "the variance", posteriors[i].Variance, value.Variance(), 1e-9)
			}
			checkGradient(t, process, queries[0])
		}
	}
}

func checkGradient(t *testing.T, process *Process, point []float64) {
	t.Helper()
	const step = 1e-5
	gradient, posteriors := make([]Posterior, len(point)), make([]Posterior, 3)
	posterior := process.PredictGradient(gradient, point)
	for d := range point {
		above, below := slices.Clone(point), slices.Clone(point)
		above[d] += step
		below[d] -= step
		process.Predict(posteriors, [][]float64{above, below, point})
		checkClose(t, "the mean's derivative", gradient[d].Mean, (posteriors[0].Mean-posteriors[1].Mean)/(2*step), 1e-6)
		checkClose(t, "the variance's derivative", gradient[d].Variance, (posteriors[0].Variance-posteriors[1].Variance)/(2*step), 1e-6)
	}
	checkClose(t, "the mean from PredictGradient", posterior.Mean, posteriors[2].Mean, 1e-10)
	checkClose(t, "the variance from PredictGradient", posterior.Variance, posteriors[2].Variance, 1e-10)
}

func TestFitRejectsInvalidCovariance(t *testing.T) {
	process := New([][]float64{{0.5}, {0.5}}, []float64{1, 2})
	if process.Fit(Hyperparameters{Amplitude: 1, Noise: -0.5, Lengths: []float64{1}}) {
		t.Error("a negative noise was accepted on repeated points")
	}
}
