package store

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/output"
)

// syncInterval is the time between two updates of the manifest, each followed by an fsync. Only a
// crash of the machine can lose the records written since the last one.
const syncInterval = 30 * time.Second

// A Writer appends to the store in one directory, through its own journal. Any number of processes
// may write to one directory, but a Writer is not safe for concurrent use. After an error it writes
// nothing, and every call returns that error.
type Writer struct {
	*Store
	journal         *journal
	manifest        *Manifest
	started, synced time.Time
}

// NewWriter opens the store in dir, creating it if needed, and sets manifest.ID and
// manifest.Started.
func NewWriter(dir string, manifest Manifest) (*Writer, error) {
	s, err := Load(dir)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	manifest.Started = now.UTC()
	manifest.ID = manifest.Started.Format("20060102-150405-") + generateRandomID()
	j, err := createJournal(dir, manifest.ID)
	if err != nil {
		return nil, err
	}
	s.manifests = append(s.manifests, &manifest)
	return &Writer{Store: s, journal: j, manifest: &manifest, started: now}, nil
}

func generateRandomID() string { return strings.ToLower(rand.Text()[:8]) }

// Close completes the manifest and the journal.
func (w *Writer) Close() error { return cmp.Or(w.syncManifest(), w.journal.close()) }

func (w *Writer) syncManifest() error {
	w.synced = time.Now()
	w.manifest.Seconds = w.synced.Sub(w.started).Seconds()
	return cmp.Or(w.journal.appendRecords(record{Manifest: w.manifest}), w.journal.syncFile())
}

// AddSetup returns the canonical ID of setup. It also writes a known setup, so that the journal is
// self-contained.
func (w *Writer) AddSetup(setup *Setup) (string, error) {
	id := w.setups.findOrAdd(setup, setup.ID)
	return id, w.journal.appendRecords(record{Setup: w.Setup(id)})
}

// AddTuner is AddSetup for a tuner.
func (w *Writer) AddTuner(tuner *Tuner) (string, error) {
	id := w.tuners.findOrAdd(tuner, tuner.ID)
	return id, w.journal.appendRecords(record{Tuner: w.Tuner(id)})
}

// AddRequests adds requests to the manifest. The caller continues to update their counters.
func (w *Writer) AddRequests(requests ...*Request) error {
	w.manifest.Requests = append(w.manifest.Requests, requests...)
	return w.syncManifest()
}

// AddModels stores models as soon as they are trained.
func (w *Writer) AddModels(setup string, trials core.History) error {
	for _, trial := range trials {
		w.cacheModel(setup, trial)
	}
	err := w.journal.appendRecords(record{Models: &modelsRecord{Setup: setup, Trials: encodeTrials(trials...)}})
	if time.Since(w.synced) > syncInterval {
		return w.syncManifest()
	}
	return err
}

// AddGrid stores a grid.
func (w *Writer) AddGrid(key GridKey, trials core.History) error {
	w.grids[key] = trials
	return w.journal.appendRecords(record{Grid: &gridRecord{GridKey: key, Trials: encodeTrials(trials...)}})
}

// AppendTrials appends trials to a run atomically.
func (w *Writer) AppendTrials(key RunKey, trials ...core.Trial) error {
	steps := make([]step, len(trials))
	for i, trial := range trials {
		steps[i] = step{Trial: trial}
	}
	return w.addSteps(key, steps...)
}

// ReplaceFailedTrial replaces the run's failed trial that has the same λ.
func (w *Writer) ReplaceFailedTrial(key RunKey, trial core.Trial) error {
	return w.addSteps(key, step{Trial: trial, retry: true})
}

func (w *Writer) addSteps(key RunKey, steps ...step) error {
	if w.runs[key] == nil {
		w.runs[key] = &runLog{}
	}
	r := w.runs[key]
	line := &runRecord{RunKey: key, From: r.end.length, After: r.end.digest, Trials: encodeSteps(steps...)}
	for _, s := range steps {
		r.appendStep(s)
		if s.Failure == "" {
			w.cacheModel(key.Setup, s.Trial)
		}
	}
	return w.journal.appendRecords(record{Run: line})
}

// A journal is an append-only file of a store, with a single writer.
type journal struct {
	file interface {
		io.WriteCloser
		Sync() error
	}
	// err is the first I/O error. Nothing is written after it, so only the last line can be
	// truncated.
	err error
}

func createJournal(dir, id string) (*journal, error) {
	if err := output.MakeDir(filepath.Join(dir, Subdir)); err != nil {
		return nil, fmt.Errorf("storing trials: %w", err)
	}
	path := filepath.Join(dir, Subdir, id+journalSuffix)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("storing trials: %w", err)
	}
	j := &journal{file: file}
	if err := j.appendRecords(record{Format: formatVersion}); err != nil {
		return nil, j.close()
	}
	return j, nil
}

func (j *journal) appendRecords(records ...record) error {
	return j.runUnlessFailed(func() error {
		lines, err := encodeLines(records...)
		if err == nil {
			_, err = j.file.Write(lines)
		}
		return err
	})
}

func (j *journal) syncFile() error { return j.runUnlessFailed(j.file.Sync) }

// close marks the journal as one that a merge may replace.
func (j *journal) close() error {
	_ = j.appendRecords(record{End: true}) // both errors are kept in j.err
	_ = j.syncFile()
	closeErr := j.file.Close()
	return j.runUnlessFailed(func() error { return closeErr })
}

func (j *journal) runUnlessFailed(action func() error) error {
	if j.err == nil {
		if err := action(); err != nil {
			j.err = fmt.Errorf("storing trials: %w", err)
		}
	}
	return j.err
}

// LockSearch takes an advisory lock on a tuner's search on a setup, until release is called or the
// process exits. The lock only avoids duplicate trainings: on a file system without locks both
// processes proceed, and no trial is lost.
func LockSearch(dir string, setup *Setup, tuner string) (release func(), err error) {
	name := fmt.Sprintf(".%s.lock", computeContentID([]string{setup.ID, tuner}))
	lock := flock.New(filepath.Join(dir, Subdir, name),
		flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if reserved, lockErr := lock.TryLock(); !reserved && lockErr == nil {
		return nil, fmt.Errorf("another command is running the same search in %s: wait for it to finish", dir)
	}
	return func() { _ = lock.Close() }, nil
}
