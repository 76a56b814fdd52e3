package output

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// applyPlan stages the new files, and then commits them. Staging is the slow
// and fallible part, and touches no existing file. The commit is a sequence of
// renames.
func (w *Writer) applyPlan(c writePlan) (note string, err error) {
	var additions, discards, backups []move
	defer func() {
		for _, addition := range additions {
			_ = os.Remove(w.resolvePath(addition.From)) // already renamed on success
		}
	}()
	for _, name := range c.add {
		addition := move{From: newTempName(name), To: name}
		additions = append(additions, addition)
		if err := MakeDir(w.resolvePath(path.Dir(name))); err != nil {
			return "", err
		}
		if err := createFile(w.resolvePath(addition.From), Bytes(c.files[name])); err != nil {
			return "", fmt.Errorf("%s: %w", name, stripPath(err))
		}
	}
	for _, name := range c.discard {
		discards = append(discards, move{From: name, To: newTempName(name), Checksum: c.existingFiles[name].checksum})
	}

	var backup string
	if len(c.backUp) > 0 {
		if backup, err = w.createBackupDir(); err != nil {
			return "", err
		}
		defer removeEmptyDirs(w.resolvePath(backupRoot), w.resolvePath(backup)) // a failure leaves them empty
	}
	for _, name := range c.backUp {
		to := path.Join(backup, name)
		if err := MakeDir(w.resolvePath(path.Dir(to))); err != nil {
			return "", err
		}
		backups = append(backups, move{From: name, To: to})
	}

	s := transaction{Moves: slices.Concat(backups, discards, additions), Note: w.formatNote(c, backup)}
	if err := w.commit(s); err != nil {
		return "", err
	}
	for _, discard := range discards {
		_ = os.Remove(w.resolvePath(discard.To)) // on failure, the next write removes it
	}
	return s.Note, nil
}

// stripPath removes a temporary file's name from an error.
func stripPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// removeEmptyDirs removes the empty directories under dir, then dir and parent
// if they are empty.
func removeEmptyDirs(parent, dir string) {
	directories := []string{parent}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			directories = append(directories, path)
		}
		return err
	})
	for _, directory := range slices.Backward(directories) {
		if entry, err := os.Lstat(directory); err == nil && entry.IsDir() {
			_ = os.Remove(directory) // fails unless it is empty
		}
	}
}

// A transaction is the sequence of renames that replaces one result by another.
// It is journaled as JSON while it runs, so that it can be completed after a
// kill.
type transaction struct {
	// Moves are made in order.
	Moves []move
	// Note lists the files that the moves back up.
	Note string
}

// A move is the renaming of one file.
type move struct {
	// From and To are names within the result's directory.
	From, To string
	// Checksum is set for a file that is to be deleted.
	Checksum string
}

// journalSuffix follows the temporary name of a transaction's journal.
const journalSuffix = ".swap"

// commit makes all the moves, or else rolls back those that it made.
func (w *Writer) commit(s transaction) error {
	if len(s.Moves) == 0 {
		return nil
	}
	file := w.resolvePath(newTempName(w.Record) + journalSuffix)
	err := createFile(file, func(to io.Writer) error { return json.NewEncoder(to).Encode(s) })
	if err == nil {
		err = w.syncDirs(s.Moves)
	}
	doneCount := 0
	for err == nil && doneCount < len(s.Moves) {
		if err = w.moveFile(s.Moves[doneCount].From, s.Moves[doneCount].To); err == nil {
			doneCount++
		}
	}
	if err == nil {
		err = w.syncDirs(s.Moves)
	}
	_ = os.Remove(file)
	if err != nil {
		return errors.Join(err, w.rollBack(s.Moves[:doneCount]))
	}
	return nil
}

// rollBack stops at its first failure, since continuing would mix the two
// results.
func (w *Writer) rollBack(moves []move) error {
	for _, m := range slices.Backward(moves) {
		if err := w.moveFile(m.To, m.From); err != nil {
			return fmt.Errorf("restoring the previous files: %w", err)
		}
	}
	return nil
}

// replayJournal makes the remaining moves of a killed writer. It stops at a
// file that has been edited since, or that is now an input.
func (w *Writer) replayJournal(s transaction) error {
	for _, m := range s.Moves {
		if !filepath.IsLocal(m.From) || !filepath.IsLocal(m.To) {
			return fs.ErrInvalid
		}
		if !w.exists(m.From) || w.exists(m.To) {
			continue
		}
		if m.Checksum != "" && m.Checksum != computeFileChecksum(w.resolvePath(m.From)) {
			return fmt.Errorf("%s has changed", m.From)
		}
		if err := w.checkMovable(m.From); err != nil {
			return err
		}
		if err := w.moveFile(m.From, m.To); err != nil {
			return err
		}
	}
	return w.syncDirs(s.Moves)
}

// moveFile does not overwrite a file that has appeared since the plan was made.
func (w *Writer) moveFile(from, to string) error {
	if w.exists(to) {
		return fmt.Errorf("%s: %w", to, fs.ErrExist)
	}
	return w.rename(w.resolvePath(from), w.resolvePath(to))
}

func (w *Writer) exists(name string) bool {
	_, err := os.Lstat(w.resolvePath(name))
	return err == nil
}

// syncDirs syncs the directories that the moves modify.
func (w *Writer) syncDirs(moves []move) error {
	directories := []string{"."}
	for _, m := range moves {
		directories = append(directories, path.Dir(m.From), path.Dir(m.To))
	}
	slices.Sort(directories)
	for _, directory := range slices.Compact(directories) {
		if err := SyncDir(w.resolvePath(directory)); err != nil {
			return err
		}
	}
	return nil
}

// computeTempPrefix returns the prefix of this host's temporary files. Those of
// other hosts may be in use, since some locks do not work across a network.
func computeTempPrefix() string {
	host, _ := os.Hostname()
	return ".tunereg-" + ComputeChecksum([]byte(host))[:8] + "-"
}

// newTempName returns an unused name in the same directory as name.
func newTempName(name string) string {
	return path.Join(path.Dir(name), computeTempPrefix()+rand.Text()+".tmp")
}

// recoverJournals completes the transaction of a writer that was killed, if it
// still can, and returns that transaction's note. It then deletes the temporary
// files, which hold only data that can be regenerated. The directory must be
// locked.
func (w *Writer) recoverJournals() (note string) {
	for _, name := range w.listTempFiles() {
		if !strings.HasSuffix(name, journalSuffix) {
			continue
		}
		var s transaction
		content, err := os.ReadFile(w.resolvePath(name))
		if err == nil && json.Unmarshal(content, &s) == nil && w.replayJournal(s) == nil {
			note = s.Note
		}
	}
	for _, name := range w.listTempFiles() {
		_ = os.Remove(w.resolvePath(name))
	}
	return note
}

func (w *Writer) listTempFiles() []string {
	var names []string
	prefix := computeTempPrefix()
	for _, directory := range w.listDirs() {
		entries, _ := os.ReadDir(w.resolvePath(directory))
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), prefix) {
				names = append(names, path.Join(directory, entry.Name()))
			}
		}
	}
	return names
}
