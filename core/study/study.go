// Package study runs the loop between tuners and problems. It stores every trial, so that later
// commands can resume and reports can be generated.
//
// [Open] a problem, create a study in a directory with [New], and call [Study.TrainGrids],
// [Study.RunSearches] to compare tuners, or [Study.Tune] to find the best λ. [Load] reads the
// results.
package study

import (
	"cmp"
	"fmt"
	"io"
	"runtime"

	"example.org/tunereg/internal/simd/cpupath"
	"example.org/tunereg/internal/store"
)

// The collections of trials. Any other name is that of a reading of the paper.
const (
	// Published is the collection of the reproduction, under the published protocol.
	Published = store.Published
	// Paper is that of the protocol of the paper's text, and of a user's own problem.
	Paper = store.Paper
	// Dropout is the collection of the tests of the paper's two claims about dropout.
	Dropout = "dropout"
	// Calibration is the collection of the models that chose the published protocol.
	Calibration = "calibration"
	// Benchmark is the collection of the tuner benchmark, on tasks that no tuner was developed on.
	Benchmark = store.Benchmark
	// Practice is the collection of the same benchmark on any other problem.
	Practice = store.Practice
	// Beyond is the collection of the benchmark of earlier releases. It is kept, but not reported.
	Beyond = store.Beyond
	// Compare is the collection of the comparisons of regularizers with L2.
	Compare = store.Compare
	// Generality is the collection of the paper's experiments on the suite.
	Generality = store.Generality
	// Online is the collection of the comparison of rules that tune within one training.
	Online = store.Online
)

// A Config holds the options of a Study.
type Config struct {
	// Command is the command line, for the manifest.
	Command string
	// Commit is the program's version, for the manifest.
	Commit string
	// Workers is the maximum number of concurrent trainings and proposals.
	Workers int
	// Reuse determines how stored trials are treated.
	Reuse ReusePolicy
	// Log receives the progress bar and messages. It may be nil.
	Log io.Writer
}

// A Study adds trials to the store in one directory, and trains only the models that are not
// stored. Any number of processes may use one directory, but a Study is not safe for concurrent
// use.
type Study struct {
	dir    string
	config Config
	store  *store.Writer
	// canonicalIDs maps the ID of an instance's setup to its ID in the store.
	canonicalIDs map[string]string
	// checked holds the stored setups whose trials are known to be current.
	checked map[string]bool
	// hasLoggedRetraining limits a study of many instances to one message.
	hasLoggedRetraining bool
}

// New opens the store in dir, creating it if needed.
func New(dir string, config Config) (*Study, error) {
	config.Workers = max(1, config.Workers)
	config.Log = cmp.Or(config.Log, io.Discard)
	writer, err := store.NewWriter(dir, store.Manifest{
		Command:    config.Command,
		Commit:     config.Commit,
		Executable: getBuildID(),
		GoVersion:  runtime.Version(),
		CPU:        cpupath.Processor(),
		Kernel:     string(cpupath.Current()),
		Workers:    config.Workers,
	})
	if err != nil {
		return nil, err
	}
	return &Study{
		dir: dir, config: config, store: writer, canonicalIDs: map[string]string{}, checked: map[string]bool{},
	}, nil
}

// CompareWithReference compares the requested grids and runs with those in dir, and stores the
// counts for the report.
func (s *Study) CompareWithReference(dir string) error { return s.store.CompareWithReference(dir) }

// Close completes the study's manifest and journal.
func (s *Study) Close() error { return s.store.Close() }

func (s *Study) logf(format string, args ...any) { fmt.Fprintf(s.config.Log, format+"\n", args...) }

// The constants that the writers and the readers of the collection Compare share.
const (
	// Baseline is the regularizer that the others are compared with.
	Baseline = "l2"
	// GridSearch is the tuner name that selects a grid.
	GridSearch = "grid"
	// CompareFloor is the setting that puts a range from 0 on a log scale, unless the
	// user gives another.
	CompareFloor = "range_floor=0.0001"
)
