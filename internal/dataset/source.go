package dataset

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/regularizers"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/files/npy"
)

// A Source loads an experiment's Set lazily, and caches the last one, since a
// study opens the same Set for every seed.
type Source struct {
	// Cache holds the built-in files, Features and Labels, in a directory "cache".
	Cache            fs.FS
	Features, Labels string

	mutex sync.Mutex
	key   [2]fileVersion
	set   *Set
}

// A fileVersion detects whether a user's file has changed since it was read.
type fileVersion struct {
	path           string
	size, modified int64
}

func statVersion(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{path: path}
	}
	return fileVersion{path, info.Size(), info.ModTime().UnixNano()}
}

// Load returns the Set in the files that opts names, or else the built-in one.
func (s *Source) Load(opts core.Options) (*Set, error) {
	if (opts.Features == "") != (opts.Labels == "") {
		return nil, core.Usagef("a features file and a labels file are both required, or neither")
	}
	files, features, labels := npy.Disk, opts.Features, opts.Labels
	if features == "" {
		files, features, labels = s.Cache, path.Join("cache", s.Features), path.Join("cache", s.Labels)
	}
	key := [2]fileVersion{statVersion(opts.Features), statVersion(opts.Labels)}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.set == nil || s.key != key {
		set, err := Read(files, features, labels)
		if err != nil {
			return nil, err
		}
		s.key, s.set = key, set
	}
	return s.set, nil
}

// NewExperiment returns the factory of softmax regression, with the paper's
// regularizers by default, on the data that load returns.
func NewExperiment(name, title string, load func(core.Options) (softmax.Data, error)) core.Experiment {
	return core.Experiment{
		Name:         name,
		Title:        title,
		Regularizers: slices.Clone(regularizers.Paper),
		Open: func(opts core.Options) (core.Problem, error) {
			data, err := load(opts)
			if err != nil {
				return nil, err
			}
			return softmax.Open(data, opts)
		},
	}
}
