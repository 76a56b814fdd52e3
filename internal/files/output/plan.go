package output

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/internal/files/checksum"
)

// A writePlan lists the moves from a directory's previous result to a new one.
//
// The lists are in the order in which their files move. All removals precede
// all additions, so that the directory never holds files of both results.
type writePlan struct {
	// backUp and discard name the files to remove, and add those to add.
	backUp, discard, add []string
	// files holds the new result, with its record.
	files Files
	// existingFiles holds the current state of the files, by name.
	existingFiles map[string]existingFile
	// existingBackup is the directory that already has a copy of the previous
	// result, or "".
	existingBackup string
}

// An existingFile is the current state of one name in the directory.
type existingFile struct {
	// checksum is empty if the file cannot be read.
	checksum string
	// isGenerated means that this program wrote the file, and that it has not
	// been edited, made read-only or replaced by a link.
	isGenerated bool
}

func (w *Writer) planWrite(files Files) (writePlan, error) {
	record := newRecord(files, w.Version)
	c := writePlan{files: Files{w.Record: record.encode()}}
	maps.Copy(c.files, files)
	record.Checksums[w.Record] = ComputeChecksum(c.files[w.Record])

	// Without a readable record, no file counts as generated.
	previous, _ := ReadRecord(w.resolvePath(w.Record))
	occupants, err := w.inspectExistingFiles(previous, c.files)
	if err != nil {
		return writePlan{}, err
	}
	c.existingFiles = occupants
	unchanged := func(name string) bool {
		sum, requested := record.Checksums[name]
		return requested && occupants[name].checksum == sum
	}
	present := w.sortForCommit(slices.Collect(maps.Keys(occupants)))
	keepAll := slices.ContainsFunc(present, func(name string) bool {
		return matchesAny(w.Keep, name) && !unchanged(name)
	})
	for name, sum := range previous.Checksums {
		// A model that has been moved elsewhere still needs its accompanying files.
		keepAll = keepAll || matchesAny(w.Keep, name) && sum != record.Checksums[name]
	}
	if keepAll {
		c.existingBackup = w.findBackup(occupants)
	}

	for _, name := range slices.Backward(present) {
		_, requested := c.files[name]
		switch {
		case keepAll && c.existingBackup != "":
			c.discard = append(c.discard, name)
		case keepAll:
			c.backUp = append(c.backUp, name)
		case unchanged(name), !requested && !matchesAny(w.Names, name):
			// Keep it: an entry in the record does not make a file part of this
			// result.
		case occupants[name].isGenerated && previous.Version == w.Version:
			c.discard = append(c.discard, name)
		default:
			c.backUp = append(c.backUp, name)
		}
	}
	for _, name := range w.sortForCommit(slices.Collect(maps.Keys(c.files))) {
		if keepAll || !unchanged(name) {
			c.add = append(c.add, name)
		}
	}
	return c, nil
}

// sortForCommit sorts names in the order of addition, which is the reverse of
// the order of removal. The record is first, so that it always covers the files
// present. Those in Keep are last, so that a model is never present without its
// other files.
func (w *Writer) sortForCommit(names []string) []string {
	var record, others, kept []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		switch {
		case name == w.Record:
			record = append(record, name)
		case matchesAny(w.Keep, name):
			kept = append(kept, name)
		default:
			others = append(others, name)
		}
	}
	return slices.Concat(record, others, kept)
}

// inspectExistingFiles examines the files of the previous result, and those
// that conflict with the new one.
func (w *Writer) inspectExistingFiles(previous Record, files Files) (map[string]existingFile, error) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(files)), maps.Keys(previous.Checksums))
	slices.Sort(names)

	occupants := map[string]existingFile{}
	for _, name := range slices.Compact(names) {
		file, err := os.Lstat(w.resolvePath(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := w.checkMovable(name); err != nil {
			return nil, err
		}
		sum := computeFileChecksum(w.resolvePath(name))
		unedited := sum != "" && sum == previous.Checksums[name]
		if name == w.Record {
			unedited = previous.Checksums != nil
		}
		writable := file.Mode().Perm()&0o200 != 0
		occupants[name] = existingFile{checksum: sum, isGenerated: unedited && writable && file.Mode().IsRegular()}
	}
	return occupants, nil
}

// computeFileChecksum returns "" unless path resolves to a readable regular
// file.
func computeFileChecksum(path string) string {
	if file, err := os.Stat(path); err != nil || !file.Mode().IsRegular() {
		return "" // reading a pipe could block forever
	}
	sum, _ := checksum.HashFile(path)
	return sum
}

// backupRoot has a numbered subdirectory for each write that moved existing
// files.
const backupRoot = "set-aside"

// createBackupDir creates the next numbered directory, and returns its name.
func (w *Writer) createBackupDir() (string, error) {
	if err := MakeDir(w.resolvePath(backupRoot)); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(w.resolvePath(backupRoot))
	if err != nil {
		return "", err
	}
	last := 0
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			last = max(last, number)
		}
	}
	name := path.Join(backupRoot, strconv.Itoa(last+1))
	if err := os.Mkdir(w.resolvePath(name), dirMode); err != nil {
		return "", err
	}
	return name, SyncDir(w.resolvePath(backupRoot))
}

// findBackup returns a numbered directory that holds an identical result, or
// "". Alternating between two results then backs each up only once.
func (w *Writer) findBackup(result map[string]existingFile) string {
	isCopy := func(directory string) bool {
		for name, file := range result {
			copied := w.resolvePath(path.Join(directory, name))
			entry, err := os.Lstat(copied)
			if err != nil || !entry.Mode().IsRegular() || !file.isGenerated || computeFileChecksum(copied) != file.checksum {
				return false
			}
		}
		return true
	}
	entries, _ := os.ReadDir(w.resolvePath(backupRoot))
	for _, entry := range entries {
		if directory := path.Join(backupRoot, entry.Name()); entry.IsDir() && isCopy(directory) {
			return directory
		}
	}
	return ""
}

// formatNote tells the user where the existing files have been moved.
func (w *Writer) formatNote(c writePlan, backup string) string {
	if c.existingBackup != "" {
		return fmt.Sprintf("The previous result is in %s.", w.resolvePath(c.existingBackup))
	}
	if len(c.backUp) == 0 {
		return ""
	}
	names := slices.Sorted(slices.Values(c.backUp))
	if len(names) > 1 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == w.Record })
	}
	return fmt.Sprintf("Moved to %s, so as not to be overwritten: %s.", w.resolvePath(backup), strings.Join(names, ", "))
}
