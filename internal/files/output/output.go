// Package output writes the results of every command, without data loss.
//
// A result is a set of files in a directory, with a record of their checksums.
// A new result never modifies an input. It replaces the files that the record
// shows to be generated and unmodified; any other conflicting file moves to a
// numbered backup directory under set-aside. All of its files change in one
// transaction.
package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// Files holds the content of files, by slash-separated path within their directory.
type Files = map[string][]byte

// A Result describes the files that one kind of command writes.
type Result struct {
	// Record names the file of checksums. It distinguishes this result from
	// others in the directory.
	Record string
	// Names lists the files that the result may have, as names or as patterns for path.Match.
	Names []string
	// Keep lists the files that cannot be regenerated, such as a model. If one of
	// them would change, the whole previous result is backed up.
	Keep []string
	// Version, unless it is 0, changes whenever the files change their meaning.
	// Those of another version cannot be regenerated, so they are backed up and
	// never deleted.
	Version int
}

// A Writer writes one kind of result into one directory.
type Writer struct {
	Result
	dir    string
	inputs []input
	// rename is os.Rename, except in tests that inject failures.
	rename func(from, to string) error
}

// Open checks that a result can be written into dir, which it creates, and that
// doing so would change none of the inputs. Call it before the work begins.
//
// The input "-" is standard input. Inputs that name no file are ignored.
func Open(dir string, result Result, inputs ...string) (*Writer, error) {
	w := &Writer{Result: result, dir: filepath.Clean(dir), inputs: findInputs(inputs), rename: os.Rename}
	if err := w.checkWritable(); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	return w, nil
}

// OpenFile is Open for a result of one file, whose name is the last part of path.
func OpenFile(path string, inputs ...string) (*Writer, error) {
	name := filepath.Base(path)
	return Open(filepath.Dir(path), Result{Record: "." + name + ".sha256", Names: []string{name}}, inputs...)
}

// Write replaces the directory's result with files. The note lists the files
// that were backed up, or is empty. After an error the previous result is
// intact.
func (w *Writer) Write(files Files) (note string, err error) {
	return w.WriteFunc(func() (Files, error) { return files, nil })
}

// WriteFunc is Write for a result that depends on the directory's content. It holds
// the lock while generate runs, so the last writer reads the newest data.
func (w *Writer) WriteFunc(generate func() (Files, error)) (note string, err error) {
	unlock, locked := lockDir(w.dir)
	defer unlock()
	var recoveryNote string
	if locked {
		recoveryNote = w.recoverJournals()
	}
	files, err := generate()
	if err != nil {
		return recoveryNote, err
	}
	change, err := w.planWrite(files)
	if err == nil {
		note, err = w.applyPlan(change)
	}
	if err != nil {
		return recoveryNote, fmt.Errorf("cannot write to %s: %w", w.dir, err)
	}
	return strings.TrimSpace(recoveryNote + " " + note), nil
}

func (w *Writer) checkWritable() error {
	if err := MakeDir(w.dir); err != nil {
		return err
	}
	// Files of the previous result may move too, even if this one has no such
	// file.
	previous, _ := ReadRecord(w.resolvePath(w.Record))
	names := append(slices.Collect(maps.Keys(previous.Checksums)), w.Record)
	for _, directory := range w.listDirs() {
		entries, err := os.ReadDir(w.resolvePath(directory))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := cmp.Or(err, ProbeDir(w.resolvePath(directory))); err != nil {
			return err
		}
		for _, entry := range entries {
			if name := path.Join(directory, entry.Name()); matchesAny(w.Names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if err := w.checkMovable(name); err != nil {
			return err
		}
	}
	return nil
}

// listDirs lists the subdirectories that a result may write to.
func (w *Writer) listDirs() []string {
	directories := []string{".", backupRoot}
	for _, name := range w.Names {
		directories = append(directories, path.Dir(name))
	}
	slices.Sort(directories)
	return slices.Compact(directories)
}

// ProbeDir writes a temporary file in dir, since permissions do not reveal a full
// or read-only disk.
func ProbeDir(dir string) error {
	probe := filepath.Join(dir, newTempName("probe"))
	defer func() { _ = os.Remove(probe) }()
	if err := createFile(probe, Bytes([]byte("\n"))); err != nil {
		return fmt.Errorf("creating a file in %s: %w", dir, stripPath(err))
	}
	return nil
}

func (w *Writer) resolvePath(name string) string {
	return filepath.Join(w.dir, filepath.FromSlash(name))
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == name
	})
}

// An InputError reports that an output would overwrite an input.
type InputError struct {
	// Input is the input's path as it was given.
	Input string
	// Output is the output's name within its directory.
	Output string
}

func (e *InputError) Error() string {
	return fmt.Sprintf("the output %s would replace the input %s", e.Output, e.Input)
}

// An input is identified by its file, whatever the form of its path.
type input struct {
	name string
	file fs.FileInfo
}

func findInputs(paths []string) []input {
	var inputs []input
	for _, path := range paths {
		file, err := os.Stat(path)
		if path == "-" {
			path = "on standard input"
			file, err = os.Stdin.Stat()
		}
		if err == nil {
			inputs = append(inputs, input{name: path, file: file})
		}
	}
	return inputs
}

// checkMovable rejects a name that resolves to an input, or to a directory,
// which may contain one.
func (w *Writer) checkMovable(name string) error {
	file, err := os.Stat(w.resolvePath(name))
	if err != nil {
		return nil //nolint:nilerr // a missing file is neither
	}
	if file.IsDir() {
		return fmt.Errorf("%s is a directory, but the output of that name is a file", name)
	}
	for _, in := range w.inputs {
		if os.SameFile(in.file, file) {
			return &InputError{Input: in.name, Output: name}
		}
	}
	return nil
}

// lockDir waits for the other writers of a directory. On a file system without
// locks it returns locked = false, and the caller writes anyway.
func lockDir(dir string) (unlock func(), locked bool) {
	directory := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" { // which locks only files
		directory = flock.New(filepath.Join(dir, ".tunereg.lock"))
	}
	err := directory.Lock()
	return func() { _ = directory.Close() }, err == nil
}
