// Package features turns raw images into the features that the experiments train on.
package features

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/x448/float16"

	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/simd/cpupath"
)

// A Job holds the configuration that all feature extractions share.
type Job struct {
	sources
	workers int
	log     io.Writer
}

// NewJob returns a job that uses up to workers cores, and writes its progress
// to log.
func NewJob(workers int, log io.Writer) *Job {
	job := &Job{
		sources: newOfficialSources(),
		workers: min(workers, runtime.GOMAXPROCS(0)), // more would only hold more images
		log:     log,
	}
	job.downloads.Log = log
	return job
}

// A Summary describes the output of a job.
type Summary struct {
	// Examples, Classes and Width are the numbers of rows, distinct labels and
	// features.
	Examples, Classes, Width int
	// TestAccuracy is that of a LeNet, by its own last layer. It is 0 for other networks.
	TestAccuracy float64
	// Features, Labels and Record are the paths of the three files.
	Features, Labels, Record string
	// Weights is the path of the trained weights, for one of mnist.Networks.
	Weights string
	// Note lists the existing files that were moved to a backup directory, if
	// any.
	Note string
}

// A layout names the three files of a set of features.
type layout struct{ features, labels, record string }

// A destination is a directory that has been checked to accept a layout's
// files.
type destination struct {
	layout
	dir    string
	writer *output.Writer
}

// openDestination detects an unwritable directory before the extraction starts.
func (l layout) openDestination(dir string, extra []string, inputs ...string) (destination, error) {
	arrays := append([]string{l.features, l.labels}, extra...)
	result := output.Result{
		Record: ".features-" + strings.TrimSuffix(l.record, ".json") + ".sha256",
		Names:  append([]string{l.record}, arrays...),
		Keep:   arrays,
	}
	writer, err := output.Open(dir, result, inputs...)
	return destination{layout: l, dir: dir, writer: writer}, err
}

// A record holds the provenance of a pair of feature and label files.
type record struct {
	Command string `json:"command"`
	// Inputs holds the SHA-256 of the raw data and the weights.
	Inputs   map[string]string `json:"input_sha256"`
	Settings map[string]any    `json:"settings"`
	// TestAccuracy is that of a LeNet, by its own last layer.
	TestAccuracy float64 `json:"test_accuracy,omitempty"`

	Go       string `json:"go"`
	Kernel   string `json:"kernel"`
	Examples int    `json:"examples"`
	Features int    `json:"features"`
	// Values holds the checksums that a study on these files stores.
	Values map[string]string `json:"value_sha256"`

	// Classes names label 0, label 1 and so on; Paths names the image of each row.
	Classes    []string `json:"classes,omitempty"`
	Unreadable []string `json:"unreadable,omitempty"`
	Paths      []string `json:"paths,omitempty"`
}

// An extraction is the features of some images, ready to be saved.
type extraction struct {
	features npy.Matrix
	// useFloat16 is set if the features are to be stored as float16.
	useFloat16 bool
	labels     []int64
	// writeLabels writes them as the type that their file has.
	writeLabels func(io.Writer) error
	record      record
}

// encode completes the record, and returns the content of the three files.
func (e *extraction) encode(l layout) (output.Files, Summary, error) {
	writeFeatures := e.features.WriteFloat32
	e.record.Settings["type"] = "float32"
	if e.useFloat16 {
		roundToFloat16(e.features.Values)
		writeFeatures = e.features.WriteFloat16
		e.record.Settings["type"] = "float16"
	}
	if strings.HasSuffix(l.features, ".gz") {
		writeFeatures = wrapGzip(writeFeatures)
	}
	set := dataset.New(e.features.Values, e.labels, l.labels)
	e.record.Go, e.record.Kernel = runtime.Version(), string(cpupath.Current())
	e.record.Examples, e.record.Features, e.record.Values = set.Len(), set.Width, set.Checksums()

	var features, labels, record bytes.Buffer
	encoder := json.NewEncoder(&record)
	encoder.SetIndent("", "  ")
	err := errors.Join(writeFeatures(&features), e.writeLabels(&labels), encoder.Encode(e.record))
	files := output.Files{l.features: features.Bytes(), l.labels: labels.Bytes(), l.record: record.Bytes()}
	summary := Summary{
		Examples:     set.Len(),
		Classes:      len(set.Classes),
		Width:        set.Width,
		TestAccuracy: e.record.TestAccuracy,
	}
	return files, summary, err
}

// save writes an extraction, together with any extra files.
func (d destination) save(e *extraction, extra output.Files) (Summary, error) {
	files, summary, err := e.encode(d.layout)
	if err != nil {
		return Summary{}, err
	}
	maps.Copy(files, extra)
	summary.Features = filepath.Join(d.dir, d.features)
	summary.Labels = filepath.Join(d.dir, d.labels)
	summary.Record = filepath.Join(d.dir, d.record)
	summary.Note, err = d.writer.Write(files)
	return summary, err
}

func roundToFloat16(values []float32) {
	for i, value := range values {
		values[i] = float16.Fromfloat32(value).Float32()
	}
}

func wrapGzip(fill func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		compressor := gzip.NewWriter(w)
		if err := fill(compressor); err != nil {
			return err
		}
		return compressor.Close()
	}
}
