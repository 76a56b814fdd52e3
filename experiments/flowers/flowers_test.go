package flowers

import (
	"errors"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/dataset/datasettest"
)

func TestBuiltInFeatures(t *testing.T) {
	data, err := Load(core.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if data.Classes != 5 || data.Training.Width != 2048 || data.Training.Len() != 1835 || data.Validation.Len() != 1835 {
		t.Fatalf("%d classes, %d features, %d + %d examples", data.Classes, data.Training.Width, data.Training.Len(), data.Validation.Len())
	}
	set, _ := source.Load(core.Options{})
	if counts := set.CountByClass(set.Examples); !slices.Equal(counts, []int{633, 898, 641, 699, 799}) {
		t.Errorf("the classes have %v photos", counts)
	}
	if accuracy := datasettest.ComputeNearestMeanAccuracy(data); accuracy < 0.75 {
		t.Errorf("the nearest class mean has a validation accuracy of %v", accuracy)
	}
	datasettest.CheckRecord(t, "cache/flowers.json", data)
}

func TestSplitIsEvenAndSeeded(t *testing.T) {
	labels := slices.Concat(make([]int64, 50), slices.Repeat([]int64{1}, 51))
	opts := datasettest.WriteFiles(t, labels)
	rowsOf := func(part softmax.Examples) (rows []int) {
		for i, label := range part.Labels {
			row := int(part.Row(i)[0])
			if int64(label) != labels[row] {
				t.Errorf("row %d has label %d", row, label)
			}
			rows = append(rows, row)
		}
		return rows
	}
	split := func(seed uint64) (training, validation []int) {
		opts.Seed = seed
		data, err := Load(opts)
		if err != nil {
			t.Fatal(err)
		}
		return rowsOf(data.Training), rowsOf(data.Validation)
	}

	training, validation := split(1)
	distinct := slices.Compact(slices.Sorted(slices.Values(slices.Concat(training, validation))))
	if len(training) != 51 || len(validation) != 50 || len(distinct) != 101 {
		t.Errorf("%d + %d examples, %d of them distinct", len(training), len(validation), len(distinct))
	}
	if other, _ := split(2); slices.Equal(slices.Sorted(slices.Values(other)), slices.Sorted(slices.Values(training))) {
		t.Error("two seeds gave one split")
	}
	if again, _ := split(1); !slices.Equal(again, training) {
		t.Error("one seed gave two splits")
	}
}

func TestRejectsClassWithoutTrainingExamples(t *testing.T) {
	_, err := Load(datasettest.WriteFiles(t, []int64{10, 20, 30, 40}))
	if !errors.Is(err, dataset.ErrMissingClass) {
		t.Errorf("got %v", err)
	}
}

func TestExperimentOpensWithThePapersRegularizers(t *testing.T) {
	experiment := Experiment()
	opts := datasettest.WriteFiles(t, slices.Repeat([]int64{0, 1}, 20))
	opts.Regularizers = experiment.Regularizers
	problem, err := experiment.Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	if d := problem.Describe(); len(d.Regularizers) != 4 || d.ValidationExamples != 20 || len(d.Data) != 2 {
		t.Errorf("got %+v", d)
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		fresh := dataset.Source{Cache: cache, Features: FeaturesFile, Labels: LabelsFile}
		if _, err := fresh.Load(core.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
