package mnist

import (
	"errors"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/dataset/datasettest"
)

func TestBuiltInFeatures(t *testing.T) {
	data, err := Load(core.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if data.Classes != 10 || data.Training.Width != 128 || data.Training.Len() != 60000 || data.Validation.Len() != 10000 {
		t.Fatalf("%d classes, %d features, %d + %d examples", data.Classes, data.Training.Width, data.Training.Len(), data.Validation.Len())
	}
	if !slices.Equal(data.Training.Labels[:5], []int{5, 0, 4, 1, 9}) || !slices.Equal(data.Validation.Labels[:5], []int{7, 2, 1, 0, 4}) {
		t.Error("the two sets do not start with MNIST's first digits")
	}
	if accuracy := datasettest.ComputeNearestMeanAccuracy(data); accuracy < 0.98 {
		t.Errorf("the nearest class mean has a test accuracy of %v", accuracy)
	}
	datasettest.CheckRecord(t, "cache/mnist.json", data)
}

func TestSplitsOtherFilesByPosition(t *testing.T) {
	labels := make([]int64, 70)
	for i := range labels {
		labels[i] = int64(i % 3)
	}
	data, err := Load(datasettest.WriteFiles(t, labels))
	if err != nil {
		t.Fatal(err)
	}
	if data.Training.Len() != 60 || data.Validation.Len() != 10 || data.Validation.Row(0)[0] != 60 {
		t.Errorf("%d + %d examples, cut at row %v", data.Training.Len(), data.Validation.Len(), data.Validation.Row(0)[0])
	}
}

func TestRejectsRowsOrderedByClass(t *testing.T) {
	blocks := func(size int, labels ...int64) (all []int64) {
		for _, label := range labels {
			all = append(all, slices.Repeat([]int64{label}, size)...)
		}
		return all
	}
	for name, labels := range map[string][]int64{
		"small and sorted":        blocks(7, 0, 1),
		"grouped":                 blocks(100, 2, 0, 1),
		"two sorted files joined": blocks(50, 0, 1, 2, 0, 1, 2),
	} {
		if _, err := Load(datasettest.WriteFiles(t, labels)); !errors.Is(err, errNotShuffled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAcceptsShuffledRowsWithRareClasses(t *testing.T) {
	for seed := range uint64(20) {
		random := core.Stream(seed, "labels")
		labels := make([]int64, 2000)
		for i := range labels {
			labels[i] = min(int64(random.ExpFloat64()), 5)
		}
		if _, err := Load(datasettest.WriteFiles(t, labels)); err != nil {
			t.Error(err)
		}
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
