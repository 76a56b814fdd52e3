package regularizers

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/internal/files/npy"
)

// The feature zeroColumn is 0 in every example of the sample.
const features, zeroColumn, classes, hiddenUnits = 5, 1, 3, 4

// A sample is a small training set that is sorted by class, and its features in float64.
type sample struct {
	softmax.Examples
	rows [][]float64
}

func newSample(examples int) sample {
	random := core.Stream(2, "sample")
	s := sample{Examples: softmax.Examples{Width: features}}
	for i := range examples {
		label, row := i*classes/examples, make([]float64, features)
		row[features-1-label] = 1.5
		for j := range row {
			value := float32(row[j] + random.NormFloat64())
			if j == zeroColumn {
				value = 0
			}
			row[j], s.Features = float64(value), append(s.Features, value)
		}
		s.rows, s.Labels = append(s.rows, row), append(s.Labels, label)
	}
	return s
}

func (s sample) newTrainer(name string, settings map[string]string) (*softmax.Trainer, error) {
	data := softmax.Data{Classes: classes, Training: s.Examples, Validation: s.Examples}
	return softmax.NewTrainer(data, core.Options{Regularizers: []string{name}, Settings: settings})
}

// averageExamples averages a function of each example.
func (s sample) averageExamples(f func(x []float64, label int) float64) float64 {
	var sum float64
	for i, x := range s.rows {
		sum += f(x, s.Labels[i])
	}
	return sum / float64(len(s.rows))
}

func predictProbabilities(c softmax.Classifier, x []float64) []float64 {
	p := c.Logits(x)
	logSum := floats.LogSumExp(p)
	for class := range p {
		p[class] = math.Exp(p[class] - logSum)
	}
	return p
}

// extractLayers returns each layer's weights, with a row for each input.
func extractLayers(c softmax.Classifier) []*mat.Dense {
	dense := func(rows [][]float64) *mat.Dense {
		return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
	}
	if c.Hidden == nil {
		return []*mat.Dense{dense(c.Weights)}
	}
	return []*mat.Dense{dense(c.Hidden.Weights), dense(c.Weights)}
}

// stackWeights returns the weights in the layout of a file for LikeWeights.
func stackWeights(c softmax.Classifier) *mat.Dense {
	layers := extractLayers(c)
	if len(layers) == 1 {
		return layers[0]
	}
	var both mat.Dense
	both.Stack(layers[0], layers[1].T())
	return &both
}

// computeEntry returns an entry of the test files.
func computeEntry(row, column int) float64 { return float64(1+row) - float64(column)/4 }

// writeFile writes a matrix of entries or, if there are no columns, a vector.
func writeFile(t *testing.T, rows, columns int) string {
	t.Helper()
	matrix := npy.Matrix{Rows: rows, Columns: columns}
	var vector []int64
	for row := range rows {
		vector = append(vector, int64(computeEntry(row, 0)))
		for column := range columns {
			matrix.Values = append(matrix.Values, float32(computeEntry(row, column)))
		}
	}
	write := matrix.WriteFloat32
	if columns == 0 {
		write = func(w io.Writer) error { return npy.WriteIntegers(w, vector) }
	}
	var contents bytes.Buffer
	path := filepath.Join(t.TempDir(), "constant.npy")
	if err := cmp.Or(write(&contents), os.WriteFile(path, contents.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeRegularizerFile writes the file that a regularizer needs, if any.
func writeRegularizerFile(t *testing.T, name string, hidden bool) string {
	t.Helper()
	switch {
	case name == "weighted_l2":
		return writeFile(t, features, 0)
	case name == "l2_sp" && hidden:
		return writeFile(t, features+classes, hiddenUnits)
	case name == "l2_sp":
		return writeFile(t, features, classes)
	}
	return ""
}

// computeMixup takes the expectation over all pairs, and over uniform weights by the midpoint rule.
func (s sample) computeMixup(c softmax.Classifier) float64 {
	const points = 8
	return s.averageExamples(func(x []float64, label int) float64 {
		mixed := s.averageExamples(func(other []float64, otherLabel int) (loss float64) {
			for weight := 0.5 / points; weight < 1; weight += 1.0 / points {
				interpolated := floats.ScaleTo(make([]float64, features), weight, x)
				floats.AddScaled(interpolated, 1-weight, other)
				p := predictProbabilities(c, interpolated)
				loss -= (weight*math.Log(p[label]) + (1-weight)*math.Log(p[otherLabel])) / points
			}
			return loss
		})
		return mixed + math.Log(predictProbabilities(c, x)[label])
	})
}

func (s sample) newFocalFormula(gamma float64) func(softmax.Classifier) float64 {
	added := func(p float64) float64 { return -math.Pow(1-p, gamma)*math.Log(p) + math.Log(p) }
	minimum := 0.0
	for p := 1e-4; p < 1; p += 1e-4 {
		minimum = min(minimum, added(p))
	}
	return func(c softmax.Classifier) float64 {
		return s.averageExamples(func(x []float64, label int) float64 {
			return added(predictProbabilities(c, x)[label]) - minimum
		})
	}
}

// computeRDrop takes the expectation over every pair of masks, at p = ½.
func (s sample) computeRDrop(c softmax.Classifier) float64 {
	return s.averageExamples(func(x []float64, _ int) (sum float64) {
		var predictions [][]float64
		for mask := range uint(1 << features) {
			kept := make([]float64, features)
			for ; mask != 0; mask &= mask - 1 {
				j := bits.TrailingZeros(mask)
				kept[j] = 2 * x[j]
			}
			predictions = append(predictions, predictProbabilities(c, kept))
		}
		for _, p := range predictions {
			for _, q := range predictions {
				sum += (stat.KullbackLeibler(p, q) + stat.KullbackLeibler(q, p)) / 2
			}
		}
		return sum / float64(len(predictions)*len(predictions))
	})
}

func (s sample) computeOrthogonality(c softmax.Classifier) (sum float64) {
	for _, weights := range extractLayers(c) {
		var gram mat.Dense
		gram.Mul(weights.T(), weights)
		for i := range gram.RawMatrix().Rows {
			gram.Set(i, i, gram.At(i, i)-1)
		}
		sum += math.Pow(gram.Norm(2), 2)
	}
	return sum / float64(s.Len())
}

// newWeightFormula returns the sum of a function of each weight that is trained, divided by n.
func (s sample) newWeightFormula(f func(row, column int, weight float64) float64) func(softmax.Classifier) float64 {
	return func(c softmax.Classifier) float64 {
		terms := stackWeights(c)
		terms.Apply(f, terms)
		return (mat.Sum(terms) - mat.Sum(terms.RowView(zeroColumn))) / float64(s.Len())
	}
}

func TestFeaturesMatchPublishedFormulas(t *testing.T) {
	// The sample fills two batches of the evaluation, each with only two of the classes.
	s := newSample(256)
	const rounding, sampling = 2e-5, 0.03
	for _, c := range []struct {
		name      string
		formula   func(softmax.Classifier) float64
		tolerance float64
	}{
		{name: "mixup", formula: s.computeMixup, tolerance: sampling},
		{name: "r_drop@0.5", formula: s.computeRDrop, tolerance: sampling},
		{name: "focal", formula: s.newFocalFormula(2), tolerance: rounding},
		{name: "focal@0.5", formula: s.newFocalFormula(0.5), tolerance: rounding},
		{name: "orthogonality", formula: s.computeOrthogonality, tolerance: rounding},
		{name: "l2_sp", tolerance: rounding, formula: s.newWeightFormula(func(row, column int, w float64) float64 {
			return math.Pow(w-computeEntry(row, column), 2)
		})},
		{name: "weighted_l2", tolerance: rounding, formula: s.newWeightFormula(func(row, _ int, w float64) float64 {
			if row >= features {
				return w * w
			}
			return computeEntry(row, 0) * w * w
		})},
	} {
		for model, settings := range map[string]map[string]string{
			"linear": {"epochs": "30"},
			"hidden": {"epochs": "30", "hidden": "4"},
			"exact":  {"solver": "exact"},
		} {
			t.Run(c.name+"/"+model, func(t *testing.T) {
				if testing.Short() && c.tolerance == sampling {
					t.Skip("the expectation is slow under the race detector")
				}
				settings["noise_passes"] = "100"
				if path := writeRegularizerFile(t, c.name, model == "hidden"); path != "" {
					settings[c.name+".file"] = path
				}
				classifier, got := s.trainModel(t, c.name, settings)
				if expected := c.formula(classifier); !(math.Abs(got-expected) <= c.tolerance*expected) {
					t.Errorf("the feature is %g, and the formula gives %g", got, expected)
				}
			})
		}
	}
}

// trainModel returns a model trained with one regularizer at λ = 0.2, and its feature.
func (s sample) trainModel(t *testing.T, name string, settings map[string]string) (softmax.Classifier, float64) {
	t.Helper()
	lambda := []float64{0.2}
	trainer, err := s.newTrainer(name, settings)
	if err != nil {
		t.Fatal(err)
	}
	classifier, fitErr := trainer.Fit(t.Context(), lambda, 0)
	observations, err := trainer.Train(t.Context(), [][]float64{lambda})
	if err := cmp.Or(fitErr, err); err != nil || classifier.Unconverged {
		t.Fatalf("error: %v, unconverged: %t", err, classifier.Unconverged)
	}
	return classifier, observations[0].Features[0]
}

func TestInvalidFileIsRejected(t *testing.T) {
	for _, c := range []struct {
		path     string
		sentinel error
		values   []string
	}{
		{path: writeFile(t, features-1, classes), sentinel: fused.ErrShape, values: []string{"4×3", "5×3"}},
		{path: writeFile(t, classes, features), sentinel: fused.ErrShape, values: []string{"3×5", "5×3"}},
		{path: filepath.Join(t.TempDir(), "missing.npy"), sentinel: os.ErrNotExist, values: []string{"missing.npy"}},
		{sentinel: core.ErrUsage, values: []string{"l2_sp.file"}},
	} {
		settings := map[string]string{}
		if c.path != "" {
			settings["l2_sp.file"] = c.path
		}
		_, err := newSample(12).newTrainer("l2_sp", settings)
		for _, value := range c.values {
			if !errors.Is(err, c.sentinel) || !strings.Contains(err.Error(), value) {
				t.Errorf("got %v, expected %v with %q", err, c.sentinel, value)
			}
		}
	}
}

func TestFileChecksumDependsOnValues(t *testing.T) {
	checksum := func(rows, columns int) string {
		settings := map[string]string{"weighted_l2.file": writeFile(t, rows, columns)}
		trainer, err := newSample(12).newTrainer("weighted_l2", settings)
		if err != nil {
			t.Fatal(err)
		}
		return trainer.Describe().Data["weighted_l2.file"]
	}
	// A vector has the same values as a column, and different values from a row.
	if vector := checksum(features, 0); vector != checksum(features, 1) || vector == checksum(1, features) {
		t.Errorf("checksum %q is not a function of the values only", vector)
	}
}

func TestPublishedRegularizersHaveAtMost30Lines(t *testing.T) {
	for _, name := range []string{"mixup.go", "focal.go", "orthogonality_test.go", "l2_sp_test.go", "r_drop_test.go"} {
		text, err := os.ReadFile(name)
		if lines := bytes.Count(text, []byte("\n")); err != nil || lines > 30 {
			t.Errorf("%s has %d lines: %v", name, lines, err)
		}
	}
}
