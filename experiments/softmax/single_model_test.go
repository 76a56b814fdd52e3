package softmax_test

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gorgonia.org/gorgonia"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/internal/simd/cpupath"
	"example.org/tunereg/internal/simd/lanes"
)

// listValidRegularizers returns the built-in regularizers, and registers others that cover the
// remaining operations.
var listValidRegularizers = sync.OnceValue(func() []string {
	names := []string{"dropout@0.2", "l2_quarter@3"}
	for _, r := range builtIn {
		names = append(names, r.Name)
	}
	// cube is NaN at 0, and therefore in the padding of a single model's logits.
	cube := func(v float32) float32 { return v * v * v * v / v }
	for name, term := range map[string]func(m *softmax.Model) fused.Node{
		"stock_ops": func(m *softmax.Model) fused.Node {
			return m.PerExample(fused.Sum(gorgonia.Must(gorgonia.HadamardProd(m.Weights(), m.Weights()))))
		},
		"altered_features": func(m *softmax.Model) fused.Node {
			return m.Loss(m.LogitsWithFeatures(func(features []float32, noise *rand.Rand) {
				features[noise.IntN(len(features))]++
			}))
		},
		"log_softmax": func(m *softmax.Model) fused.Node {
			return fused.RowMean(fused.Abs(fused.LogSoftmax(m.Logits())))
		},
		"not_a_number_at_zero": func(m *softmax.Model) fused.Node {
			ones := fused.Spread(fused.Shift(fused.Scale(fused.Sum(m.Weights()), 0), 1), m.Logits())
			return fused.RowMean(fused.Mul(fused.Map("cube", ones, cube, cube), fused.Square(m.Logits())))
		},
	} {
		softmax.Register(softmax.Regularizer{Name: name, Range: core.Range{Max: 1}, Term: term})
		names = append(names, name)
	}
	slices.Sort(names)
	return names
})

func TestSingleModelMatchesPopulationBitwise(t *testing.T) {
	sets := [][]string{listValidRegularizers()}
	sets = slices.AppendSeq(sets, slices.Chunk(listValidRegularizers(), 1))
	for _, c := range []struct {
		data   softmax.Data
		hidden string
	}{
		{generateData(150, 70, 5, 0.8), "0"},
		{generateData(17, 1, 2, 1), "0"},
		{generateData(90, 9, 3, 0.8), "7"},
	} {
		data := c.data
		for _, names := range sets {
			settings := map[string]string{"epochs": "3", "batch": "70", "noise_passes": "2", "hidden": c.hidden}
			problem, err := softmax.Open(data, core.Options{Regularizers: names, Settings: settings})
			if err != nil {
				t.Fatal(err)
			}
			lambdas := make([][]float64, lanes.GroupSize)
			for i := range lambdas {
				for _, r := range problem.Describe().Regularizers {
					lambdas[i] = append(lambdas[i], r.Informed.At(float64(i+1)/10))
				}
			}

			population := trainModels(t, problem, lambdas...)
			if !population[0].Finite() {
				t.Errorf("%v: got %v", names, population[0])
			}
			sameBits := cmp.Comparer(func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
			separate := slices.Concat(trainModels(t, problem, lambdas[0]), trainModels(t, problem, lambdas[1:3]...))
			if diff := cmp.Diff(population[:len(separate)], separate, sameBits); diff != "" {
				t.Errorf("%v on %d features: %s", names, data.Training.Width, diff)
			}
		}
	}
}

// The kernel path is selected at startup, so each other path needs a subprocess.
func TestSingleModelOnOtherKernelPaths(t *testing.T) {
	for _, path := range cpupath.Available() {
		if path == cpupath.Current() {
			continue
		}
		test := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSingleModelMatchesPopulationBitwise$")
		test.Env = append(os.Environ(), cpupath.EnvVar+"="+string(path))
		if output, err := test.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", path, err, output)
		}
	}
}

func TestDivergedSingleModelIsNotFinite(t *testing.T) {
	problem := openProblem(t, generateData(150, 20, 3, 0.5), 0, "epochs", "2")
	if got := trainModels(t, problem, []float64{0, 1, math.Inf(1), 0})[0]; got.Finite() {
		t.Errorf("an infinite λ gave %v", got)
	}
}
