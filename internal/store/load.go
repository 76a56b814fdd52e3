package store

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core"
)

// Load reads the stores in dirs. It writes nothing.
func Load(dirs ...string) (*Store, error) {
	return loadFiles(dirs, func(string) bool { return true })
}

// loadFiles reads only the files whose base names are selected.
func loadFiles(dirs []string, selected func(name string) bool) (*Store, error) {
	// A merge may replace a file between its listing and its reading.
	const attempts = 5
	files, err := readDirs(dirs, selected)
	for attempt := 1; attempt < attempts && errors.Is(err, fs.ErrNotExist); attempt++ {
		files, err = readDirs(dirs, selected)
	}
	if err != nil {
		return nil, err
	}
	s := &Store{
		files:  files,
		setups: newCatalog[*Setup](),
		tuners: newCatalog[*Tuner](),
		models: map[string]map[ModelKey]core.Trial{},
		grids:  map[GridKey]core.History{},
		runs:   map[RunKey]*runLog{},
	}
	s.fillCatalogs()
	s.indexTrials()
	return s, nil
}

func readDirs(dirs []string, selected func(name string) bool) ([]storeFile, error) {
	var paths []string
	for _, dir := range dirs {
		listed, err := listFiles(dir)
		if err != nil {
			return nil, err
		}
		paths = append(paths, listed...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !selected(filepath.Base(path)) })
	files := make([]storeFile, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() (err error) {
			files[i], err = readFile(path)
			return err
		})
	}
	return files, group.Wait()
}

func (s *Store) fillCatalogs() {
	for _, f := range s.files {
		for _, r := range f.records {
			switch {
			case r.Setup != nil:
				s.setups.byID[r.Setup.ID] = r.Setup
			case r.Tuner != nil:
				s.tuners.byID[r.Tuner.ID] = r.Tuner
			}
		}
	}
	s.setups.assignCanonicalIDs()
	s.tuners.assignCanonicalIDs()
}

func (s *Store) indexTrials() {
	segments := map[RunKey][]segment{}
	for i := range s.files {
		f := &s.files[i]
		for _, r := range f.records {
			if err := s.addRecord(r.record, segments); err != nil {
				f.corruptLines = append(f.corruptLines, CorruptLine{Path: f.path, Line: r.line, Err: err})
			}
		}
		f.records = nil // or all trials would be in memory twice
		s.CorruptLines = append(s.CorruptLines, f.corruptLines...)
	}
	for key, parts := range segments {
		if longest := joinSegments(parts); len(longest.history) > 0 {
			s.runs[key] = longest
		}
	}
	slices.SortFunc(s.manifests, func(a, b *Manifest) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID))
	})
}

var (
	errUnknownID           = errors.New("the record refers to an unknown setup or tuner ID")
	errRegularizerMismatch = errors.New("the record does not match the regularizers of its setup")
)

func (s *Store) addRecord(r record, segments map[RunKey][]segment) error {
	switch {
	case r.Manifest != nil:
		return s.addManifest(r.Manifest)
	case r.Models != nil:
		_, err := s.addModels(&r.Models.Setup, r.Models.Trials)
		return err
	case r.Grid != nil:
		return s.addGrid(r.Grid)
	case r.Run != nil:
		return s.addSegment(r.Run, segments)
	}
	return nil
}

func (s *Store) addManifest(manifest *Manifest) error {
	for _, request := range manifest.Requests {
		if request == nil || !s.setups.canonicalizeIDs(&request.Setup, &request.Base) {
			return errUnknownID
		}
		for i := range request.Tuners {
			if !s.tuners.canonicalizeIDs(&request.Tuners[i]) {
				return errUnknownID
			}
		}
	}
	i := slices.IndexFunc(s.manifests, func(other *Manifest) bool { return other.ID == manifest.ID })
	switch {
	case i < 0:
		s.manifests = append(s.manifests, manifest)
	case manifest.Seconds >= s.manifests[i].Seconds:
		s.manifests[i] = manifest
	}
	return nil
}

// addModels decodes trials and caches their models. Failed trials are not cached, so they are
// trained again when next requested.
func (s *Store) addModels(setup *string, records []trialRecord) (core.History, error) {
	if !s.setups.canonicalizeIDs(setup) {
		return nil, errUnknownID
	}
	k := len(s.Setup(*setup).Regularizers)
	if slices.ContainsFunc(records, func(r trialRecord) bool { return len(r.Lambda) != k || !r.hasFeatureCount(k) }) {
		return nil, errRegularizerMismatch
	}
	trials := make(core.History, len(records))
	for i, r := range records {
		trials[i] = r.decodeTrial()
		if r.Failure == "" {
			s.cacheModel(*setup, trials[i])
		}
	}
	return trials, nil
}

func (s *Store) addGrid(grid *gridRecord) error {
	if !s.setups.canonicalizeIDs(&grid.Base) {
		return errUnknownID
	}
	trials, err := s.addModels(&grid.Setup, grid.Trials)
	if err != nil {
		return err
	}
	if !slices.Contains(s.Setup(grid.Setup).RegularizerNames(), grid.Regularizer) {
		return errRegularizerMismatch
	}
	if known := s.grids[grid.GridKey]; known == nil || CountFailures(trials) < CountFailures(known) {
		s.grids[grid.GridKey] = trials
	}
	return nil
}

func (s *Store) addSegment(r *runRecord, segments map[RunKey][]segment) error {
	if !s.tuners.canonicalizeIDs(&r.Tuner) || !s.setups.canonicalizeIDs(&r.Base) {
		return errUnknownID
	}
	trials, err := s.addModels(&r.Setup, r.Trials)
	if err != nil {
		return err
	}
	p := segment{start: position{length: r.From, digest: r.After}, steps: make([]step, len(trials))}
	for i, trial := range trials {
		p.steps[i] = step{Trial: trial, retry: r.Trials[i].Retry}
	}
	segments[r.RunKey] = append(segments[r.RunKey], p)
	return nil
}
