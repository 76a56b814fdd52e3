package store

import (
	"fmt"
	"time"
)

// A Manifest records the environment and the requests of one command. It is written at the start
// and rewritten periodically; the copy with the largest Seconds is current.
type Manifest struct {
	// ID is also the name of the command's journal.
	ID string `json:"id"`
	// Command is the command line, without directories.
	Command string `json:"command"`
	// Commit is the version of the program.
	Commit string `json:"commit"`
	// Executable identifies the build of the program.
	Executable string `json:"executable,omitempty"`
	// GoVersion is the version of the compiler.
	GoVersion string `json:"go"`
	// CPU names the processor.
	CPU string `json:"cpu"`
	// Kernel names the set of SIMD kernels.
	Kernel string `json:"kernel"`
	// Workers is the maximum number of concurrent trainings.
	Workers int `json:"workers"`
	// Started is in UTC.
	Started time.Time `json:"started"`
	// Seconds is the elapsed wall-clock time.
	Seconds float64 `json:"seconds"`
	// Requests lists the work that the command requested.
	Requests []*Request `json:"requests"`

	// Trainings counts the trained models. It is derived from Requests for a report, and not stored.
	Trainings int `json:"-"`
}

// A Request is the work that a command requested on one setup, and its cost. It is for runs if
// Budget > 0, and for grids otherwise.
type Request struct {
	CollectionKey
	// Tuners holds tuner IDs.
	Tuners []string `json:"tuners,omitempty"`
	// Spaces holds the names of the search spaces.
	Spaces []string `json:"spaces,omitempty"`
	// Ranges holds the non-empty values of RunKey.Ranges, by space.
	Ranges map[string]string `json:"ranges,omitempty"`
	// Runs is the number of runs of each tuner in each space.
	Runs int `json:"runs,omitempty"`
	// Budget is the number of trials in a run.
	Budget int `json:"budget,omitempty"`
	// Shard is the subset of the runs that was assigned to this command.
	Shard Shard `json:"shard,omitzero"`
	// Files holds the checksums of a trainer's files, by name. They apply to the setup until
	// a later request has others.
	Files map[string]string `json:"files,omitempty"`

	// Agreement compares the results with those of a reference directory, if one was given.
	Agreement *Agreement `json:"agreement,omitempty"`

	// Trainings counts the models that were trained.
	Trainings int `json:"trainings"`
	// Capacity is the number of models that the same blocks could have held.
	Capacity int `json:"capacity"`
	// TrainingSeconds is the training time, summed over the workers.
	TrainingSeconds float64 `json:"training_seconds"`
	// Proposals counts the tuners' proposals.
	Proposals int `json:"proposals,omitempty"`
	// TunerSeconds is the time spent on proposals.
	TunerSeconds float64 `json:"tuner_seconds,omitempty"`

	legacyKey
}

// RunKey returns the key of one of the request's runs.
func (r *Request) RunKey(tuner, space string, number int) RunKey {
	return RunKey{CollectionKey: r.CollectionKey, Tuner: tuner, Space: space, Ranges: r.Ranges[space], Number: number}
}

// A Shard is a subset of a study's runs. The zero Shard contains all of them.
type Shard struct {
	// Index is the run number modulo Count.
	Index int `json:"index"`
	// Count is the number of shards.
	Count int `json:"count"`
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// ContainsRun reports whether the run with this number belongs to the shard.
func (s Shard) ContainsRun(number int) bool { return !s.IsPartial() || number%s.Count == s.Index }

// IsPartial reports whether the study has more than one shard.
func (s Shard) IsPartial() bool { return s.Count > 1 }
