package output

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// The permissions of new files and directories, before the umask.
const (
	fileMode = 0o666
	dirMode  = 0o777
)

// ReplaceFile atomically and durably replaces the file at path with what fill
// writes, creating its directory if needed. It is for the program's own state:
// it makes no backup.
func ReplaceFile(path string, fill func(io.Writer) error) error {
	if err := replaceFile(path, fill); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// Bytes returns a function for ReplaceFile that writes content.
func Bytes(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

func replaceFile(path string, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return err
	}
	temporary := filepath.Join(dir, "."+rand.Text()+".tmp")
	defer func() { _ = os.Remove(temporary) }() // fails harmlessly after the rename
	if err := createFile(temporary, fill); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return err
	}
	return SyncDir(dir)
}

// createFile writes a new file and syncs it.
func createFile(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	err = fill(buffered)
	if err == nil {
		err = cmp.Or(buffered.Flush(), file.Sync())
	}
	return cmp.Or(err, file.Close())
}

// MakeDir creates a directory and its parents, and syncs each new entry.
func MakeDir(dir string) error {
	_, err := os.Stat(dir)
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, dirMode) // fails unless it is a directory
	}
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir flushes a directory's entries to the disk. Call it between
// creating a file and deleting the one that it replaces.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a directory
	}
	directory, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = directory.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // nor can some network file systems
	}
	return cmp.Or(err, directory.Close())
}
