package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// A store consists of the files with these suffixes in the subdirectory Subdir.
const (
	// Subdir is the name of that subdirectory.
	Subdir        = "trials"
	journalSuffix = ".jsonl"
	compactSuffix = ".jsonl.gz"
)

// A CorruptLine is a line of a store that cannot be decoded or is inconsistent.
type CorruptLine struct {
	// Path is the path of the file.
	Path string
	// Line counts from 1.
	Line int
	// Err is the cause.
	Err error
}

func (d CorruptLine) Error() string { return fmt.Sprintf("%s, line %d: %v", d.Path, d.Line, d.Err) }

// A FormatError reports a file whose format is newer than this program's.
type FormatError struct {
	// Path is the path of the file.
	Path string
	// Version is its format version.
	Version int
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%s is in format %d, and this program reads up to format %d: use a newer one",
		e.Path, e.Version, formatVersion)
}

// A storeFile is the decoded content of one file of a store.
type storeFile struct {
	path string
	// info is the file's metadata before it was read.
	info         fs.FileInfo
	records      []numberedRecord
	corruptLines []CorruptLine
	// isClosed is true if a store wrote the file and no command will append to it.
	isClosed bool
}

// A numberedRecord is a record with its line number.
type numberedRecord struct {
	record
	line int
}

// listFiles lists the files of the store in dir, if it has one.
func listFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(dir, Subdir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		name := entry.Name()
		hasSuffix := strings.HasSuffix(name, journalSuffix) || strings.HasSuffix(name, compactSuffix)
		if hasSuffix && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(dir, Subdir, name))
		}
	}
	return paths, nil
}

// CheckDir returns an error unless dir contains a store.
func CheckDir(dir string) error {
	paths, err := listFiles(dir)
	if err == nil && len(paths) == 0 {
		return fmt.Errorf("%s holds no stored trials", dir)
	}
	return err
}

// readFile returns the valid records of a file, and lists its corrupt lines.
func readFile(path string) (storeFile, error) {
	opened, err := os.Open(path)
	if err != nil {
		return storeFile{}, err
	}
	defer func() { _ = opened.Close() }() // only read

	f := storeFile{path: path}
	if f.info, err = opened.Stat(); err != nil {
		return storeFile{}, err
	}
	if !strings.HasSuffix(path, compactSuffix) {
		err = f.readLines(opened, false)
		return f, err
	}
	decompressed, err := gzip.NewReader(opened)
	if err != nil {
		f.corruptLines = []CorruptLine{{Path: path, Line: 1, Err: fmt.Errorf("not a gzip file: %w", err)}}
		return f, nil
	}
	err = f.readLines(decompressed, true)
	return f, err
}

// readLines accepts a truncated last line in a journal, whose writer was killed or is still
// running.
func (f *storeFile) readLines(source io.Reader, compressed bool) error {
	reader := bufio.NewReaderSize(source, 1<<16)
	for number := 1; ; number++ {
		line, readErr := reader.ReadBytes('\n')
		last := errors.Is(readErr, io.EOF)
		if readErr != nil && !last {
			f.corruptLines = append(f.corruptLines, CorruptLine{Path: f.path, Line: number, Err: readErr})
			return nil // the other files remain usable
		}
		r, err := decodeLine(line)
		switch {
		case err == nil && r.Format > formatVersion:
			return &FormatError{Path: f.path, Version: r.Format}
		case err == nil:
			f.records = append(f.records, numberedRecord{record: r, line: number})
			f.isClosed = compressed || r.End
		case last && (len(line) == 0 || !compressed && !json.Valid(line)):
		default:
			f.corruptLines = append(f.corruptLines, CorruptLine{Path: f.path, Line: number, Err: err})
		}
		if last {
			return nil
		}
	}
}
