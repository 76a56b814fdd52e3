// Package datasettest helps to test the experiments that load a dataset.Set.
package datasettest

import (
	"encoding/json"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/files/output"
)

// WriteFiles writes .npy files with the given labels. The two features of an
// example are its row number and its label.
func WriteFiles(t *testing.T, labels []int64) core.Options {
	t.Helper()
	features := npy.Matrix{Rows: len(labels), Columns: 2}
	for row, label := range labels {
		features.Values = append(features.Values, float32(row), float32(label))
	}
	dir := t.TempDir()
	opts := core.Options{Features: filepath.Join(dir, "x.npy"), Labels: filepath.Join(dir, "y.npy")}
	if err := output.ReplaceFile(opts.Features, features.WriteFloat32); err != nil {
		t.Fatal(err)
	}
	if err := output.ReplaceFile(opts.Labels, func(w io.Writer) error { return npy.WriteIntegers(w, labels) }); err != nil {
		t.Fatal(err)
	}
	return opts
}

// CheckRecord checks that the record at path is that of the data.
func CheckRecord(t *testing.T, path string, data softmax.Data) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var record struct {
		Values map[string]string `json:"value_sha256"`
	}
	if err := json.Unmarshal(content, &record); err != nil || !maps.Equal(record.Values, data.Checksums) {
		t.Errorf("%s records %v (%v), but the data has %v", path, record.Values, err, data.Checksums)
	}
}

// ComputeNearestMeanAccuracy returns the fraction of validation examples that
// are nearest to the training mean of their own class. It is high only if
// features and labels are aligned.
func ComputeNearestMeanAccuracy(data softmax.Data) float64 {
	width := data.Training.Width
	sums, counts := make([]float32, data.Classes*width), make([]float32, data.Classes)
	for i, class := range data.Training.Labels {
		counts[class]++
		for j, value := range data.Training.Row(i) {
			sums[class*width+j] += value
		}
	}
	correct := 0
	for i, label := range data.Validation.Labels {
		nearest, minDistance := 0, float32(math.MaxFloat32)
		for class, count := range counts {
			var distance float32
			for j, value := range data.Validation.Row(i) {
				difference := value - sums[class*width+j]/count
				distance += difference * difference
			}
			if distance < minDistance {
				nearest, minDistance = class, distance
			}
		}
		if nearest == label {
			correct++
		}
	}
	return float64(correct) / float64(data.Validation.Len())
}
