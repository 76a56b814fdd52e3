package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/output"
)

// Merge rewrites the store in out as a sorted, compressed store that also contains the trials of
// dirs, and returns the corrupt lines that it skipped.
//
// It needs no lock. It adds the new files under unique names, and only then removes the closed
// files that it has read. No trial is lost if it is interrupted, or if other processes write or
// merge concurrently.
func Merge(out string, dirs ...string) ([]CorruptLine, error) {
	others := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return IsSameDir(dir, out) })
	s, err := Load(append([]string{out}, others...)...)
	if err != nil {
		return nil, err
	}
	storeDir := filepath.Join(out, Subdir)
	replaceable := map[string]storeFile{}
	for _, f := range s.files {
		if f.isClosed && filepath.Dir(f.path) == storeDir {
			replaceable[f.path] = f
		}
	}

	contents := s.groupRecordsByFile()
	names := append([]string{indexFile}, slices.Sorted(maps.Keys(contents))...) // the others refer to the index
	contents[indexFile] = s.listIndexRecords()
	stagedPaths := map[string]string{}
	for _, name := range names {
		path := filepath.Join(storeDir, name)
		lines, err := encodeLines(contents[name]...)
		if err != nil {
			return nil, err
		}
		if old, found := replaceable[path]; found && len(old.corruptLines) == 0 && hasLines(path, lines) {
			delete(replaceable, path)
			continue
		}
		stagedPaths[path] = newStagingPath(path)
		if err := writeCompressed(stagedPaths[path], lines); err != nil {
			return nil, err
		}
	}

	for _, old := range replaceable {
		if err := old.removeMerged(); err != nil {
			return nil, err
		}
	}
	for path, stagedPath := range stagedPaths {
		renameIfAbsent(stagedPath, path)
	}
	return s.CorruptLines, output.SyncDir(storeDir)
}

// IsSameDir reports whether paths a and b refer to the same existing directory.
func IsSameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// newStagingPath returns an unused path under which a file still belongs to its store.
func newStagingPath(path string) string {
	return filepath.Join(filepath.Dir(path), "merging-"+generateRandomID()+"-"+filepath.Base(path))
}

// hasLines reports whether the records of a file, in any format version, encode to exactly lines.
func hasLines(path string, lines []byte) bool {
	f, err := readFile(path)
	if err != nil {
		return false
	}
	var records []record
	for _, r := range f.records {
		if r.Format == 0 {
			records = append(records, r.record)
		}
	}
	found, err := encodeLines(records...)
	return err == nil && bytes.Equal(found, lines)
}

func writeCompressed(path string, lines []byte) error {
	header, err := encodeLines(record{Format: formatVersion})
	if err != nil {
		return err
	}
	return output.ReplaceFile(path, func(w io.Writer) error {
		compressor := gzip.NewWriter(w)
		if _, err := compressor.Write(append(header, lines...)); err != nil {
			return err
		}
		return compressor.Close()
	})
}

// removeMerged removes a file whose trials have been merged. A file with corrupt lines is instead
// renamed, so that the store ignores it.
func (f storeFile) removeMerged() error {
	// A concurrent merge may have replaced the file. Its identity can only be checked safely after
	// a rename.
	moved := newStagingPath(f.path)
	err := os.Rename(f.path, moved)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(moved)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !os.SameFile(info, f.info) || info.Size() != f.info.Size() || !info.ModTime().Equal(f.info.ModTime()):
		return nil
	case len(f.corruptLines) > 0:
		renameIfAbsent(moved, f.path+".damaged")
		return nil
	}
	if err := os.Remove(moved); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// renameIfAbsent renames from to to, unless to exists. On failure the file keeps its name, which
// loses no data.
func renameIfAbsent(from, to string) {
	// Unlike a rename, a link never replaces a file. But some file systems have none.
	if os.Link(from, to) == nil {
		_ = os.Remove(from)
	} else if _, err := os.Lstat(to); errors.Is(err, fs.ErrNotExist) {
		_ = os.Rename(from, to)
	}
}

// indexFile holds the setups, tuners and manifests of a merged store.
const indexFile = "index" + compactSuffix

// gridsFilePart replaces the tuner's name in the name of a file of grids.
const gridsFilePart = "grids"

func (s *Store) listIndexRecords() []record {
	var records []record
	for _, id := range slices.Sorted(maps.Keys(s.setups.byID)) {
		records = append(records, record{Setup: s.Setup(id)})
	}
	for _, id := range slices.Sorted(maps.Keys(s.tuners.byID)) {
		records = append(records, record{Tuner: s.Tuner(id)})
	}
	for _, manifest := range s.manifests {
		records = append(records, record{Manifest: manifest})
	}
	return records
}

// groupRecordsByFile assigns the trials to one file per family, collection and tuner, so that new
// runs leave the other files unchanged.
func (s *Store) groupRecordsByFile() map[string][]record {
	files := map[string][]record{}
	add := func(collectionKey CollectionKey, part string, r record) {
		name := s.formatFileName(collectionKey, part)
		files[name] = append(files[name], r)
	}
	for _, key := range s.listGridKeys() {
		grid := &gridRecord{GridKey: key, Trials: encodeTrials(s.grids[key]...)}
		add(key.CollectionKey, gridsFilePart, record{Grid: grid})
	}
	for _, key := range s.listRunKeys() {
		fullRun := &runRecord{RunKey: key, Trials: encodeSteps(s.runs[key].steps...)}
		add(key.CollectionKey, s.Tuner(key.Tuner).Name, record{Run: fullRun})
	}
	unused := s.ListUnusedModels()
	for _, setup := range slices.Sorted(maps.Keys(unused)) {
		models := &modelsRecord{Setup: setup, Trials: encodeTrials(unused[setup]...)}
		add(CollectionKey{Collection: Paper, Setup: setup}, "unused", record{Models: models})
	}
	return files
}

// ListUnusedModels returns, by setup and in order of λ, the models that no grid or run contains.
func (s *Store) ListUnusedModels() map[string]core.History {
	remaining := map[string]map[ModelKey]core.Trial{}
	for setup, models := range s.models {
		remaining[setup] = maps.Clone(models)
	}
	remove := func(setup string, used core.History) {
		for _, trial := range used {
			if trial.Failure == "" {
				delete(remaining[setup], NewModelKey(trial.Lambda))
			}
		}
	}
	for key, grid := range s.grids {
		remove(key.Setup, grid)
	}
	for key, r := range s.runs {
		remove(key.Setup, r.history)
	}
	unused := map[string]core.History{}
	for setup, models := range remaining {
		if len(models) > 0 {
			unused[setup] = sortByLambda(models)
		}
	}
	return unused
}

// formatFileName returns family.collection.part, and omits the collection Paper.
func (s *Store) formatFileName(collectionKey CollectionKey, part string) string {
	name := s.Setup(collectionKey.Setup).Family()
	if collectionKey.Collection != Paper {
		name += "." + collectionKey.Collection
	}
	return url.QueryEscape(name+"."+part) + compactSuffix
}
