package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	pages  = Result{Record: "pages.sha256", Names: []string{"report.md", "old.md", "figures/*.svg"}}
	models = Result{
		Record: ".model.sha256",
		Names:  []string{"model.json", "split.csv", "tuning.csv"},
		Keep:   []string{"model.json"},
	}
)

// texts holds the content of files by name.
type texts = map[string]string

func checkNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func convertToFiles(content texts) Files {
	files := Files{}
	for name, text := range content {
		files[name] = []byte(text)
	}
	return files
}

func writeResult(t *testing.T, dir string, result Result, content texts) (note string) {
	t.Helper()
	w, err := Open(dir, result)
	checkNoError(t, err)
	note, err = w.Write(convertToFiles(content))
	checkNoError(t, err)
	return note
}

// writeUserFile writes a file without a record, as a user would.
func writeUserFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	checkNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	checkNoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func createSymlink(t *testing.T, target, path string) string {
	t.Helper()
	if err := os.Symlink(target, path); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	return path
}

// readTree reads every file under dir except the records.
func readTree(t *testing.T, dir string) texts {
	t.Helper()
	all := texts{}
	checkNoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == ".tunereg.lock" {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		if !strings.HasPrefix(string(content), recordHeading) {
			all[name] = string(content)
		}
		return err
	}))
	return all
}

func checkTree(t *testing.T, dir string, expected texts) {
	t.Helper()
	if diff := cmp.Diff(expected, readTree(t, dir)); diff != "" {
		t.Errorf("the directory differs (-expected +got):\n%s", diff)
	}
}

func TestReplacesAndRemovesItsOwnFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "directory")
	writeResult(t, dir, pages, texts{"report.md": "1", "old.md": "1", "figures/a.svg": "1"})
	writeUserFile(t, dir, "figures/mine.svg", "mine")
	if note := writeResult(t, dir, pages, texts{"report.md": "2", "figures/a.svg": "1"}); note != "" {
		t.Errorf("there was no conflict, but the note is: %s", note)
	}
	checkTree(t, dir, texts{"report.md": "2", "figures/a.svg": "1", "figures/mine.svg": "mine"})
}

func TestBacksUpFilesThatItDidNotGenerate(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(t *testing.T, dir string)
		backup  texts
	}{
		"a user's file": {
			func(t *testing.T, dir string) { t.Helper(); writeUserFile(t, dir, "figures/a.svg", "mine") },
			texts{"figures/a.svg": "mine"},
		},
		"an edited file": {
			func(t *testing.T, dir string) { t.Helper(); writeUserFile(t, dir, "report.md", "edited") },
			texts{"report.md": "edited"},
		},
		"an edited file that no longer applies": {
			func(t *testing.T, dir string) { t.Helper(); writeUserFile(t, dir, "old.md", "edited") },
			texts{"old.md": "edited"},
		},
		"a file made read-only": {
			func(t *testing.T, dir string) {
				t.Helper()
				checkNoError(t, os.Chmod(filepath.Join(dir, "report.md"), 0o444))
			},
			texts{"report.md": "1"},
		},
		"a link, which is not written through": {
			func(t *testing.T, dir string) {
				t.Helper()
				checkNoError(t, os.Remove(filepath.Join(dir, "report.md")))
				createSymlink(t, writeUserFile(t, t.TempDir(), "thesis.md", "mine"), filepath.Join(dir, "report.md"))
			},
			texts{"report.md": "mine"},
		},
		"a user's own list of checksums": {
			func(t *testing.T, dir string) {
				t.Helper()
				checkNoError(t, os.Remove(filepath.Join(dir, "old.md")))
				writeUserFile(t, dir, pages.Record, ComputeChecksum([]byte("1"))+"  report.md\n")
			},
			texts{"report.md": "1", pages.Record: ComputeChecksum([]byte("1")) + "  report.md\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeResult(t, dir, pages, texts{"report.md": "1", "old.md": "1"})
			c.prepare(t, dir)
			result := texts{"report.md": "2", "figures/a.svg": "2"}
			if note := writeResult(t, dir, pages, result); !strings.Contains(note, filepath.Join("set-aside", "1")) {
				t.Errorf("the note is %q", note)
			}
			writeResult(t, dir, pages, result) // makes no further copy
			for name, text := range c.backup {
				result["set-aside/1/"+name] = text
			}
			checkTree(t, dir, result)
		})
	}
}

func TestARecordCannotClaimOtherFiles(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "out")
	for _, name := range []string{"trials/all.jsonl", "../report.md"} {
		path := writeUserFile(t, dir, name, "precious")
		writeUserFile(t, dir, pages.Record, string(newRecord(Files{name: []byte("precious")}, 0).encode()))
		writeResult(t, dir, pages, texts{"report.md": "1"})
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

func TestKeepsEachEarlierModelOnceWithItsFiles(t *testing.T) {
	dir := t.TempDir()
	a := texts{"model.json": "a", "split.csv": "same", "tuning.csv": "a"}
	b := texts{"model.json": "b", "split.csv": "same", "tuning.csv": "b"}
	longerA := texts{"model.json": "a", "split.csv": "same", "tuning.csv": "longer"}
	for _, result := range []texts{longerA, a, a, b, a, b, {"tuning.csv": "c"}, {"tuning.csv": "d"}} {
		writeResult(t, dir, models, result)
	}
	checkTree(t, dir, texts{
		"tuning.csv":             "d",
		"set-aside/1/model.json": "a", "set-aside/1/split.csv": "same", "set-aside/1/tuning.csv": "a",
		"set-aside/2/model.json": "b", "set-aside/2/split.csv": "same", "set-aside/2/tuning.csv": "b",
	})
}

func TestKeepsAModelThatHasNoRecord(t *testing.T) {
	dir := t.TempDir()
	writeUserFile(t, dir, "model.json", "a")
	writeUserFile(t, dir, "split.csv", "same")
	writeResult(t, dir, models, texts{"model.json": "b", "split.csv": "same"})
	checkTree(t, dir, texts{
		"model.json": "b", "split.csv": "same",
		"set-aside/1/model.json": "a", "set-aside/1/split.csv": "same",
	})
}

func TestResultsShareADirectory(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{"1", "2"} {
		writeResult(t, dir, pages, texts{"report.md": text})
		writeResult(t, dir, models, texts{"tuning.csv": text})
	}
	checkTree(t, dir, texts{"report.md": "2", "tuning.csv": "2"})
}

func TestRejectsOverwritingAnInput(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	input := writeUserFile(t, dir, "split.csv", "data")
	hardLink := filepath.Join(elsewhere, "hard.csv")
	checkNoError(t, os.Link(input, hardLink))
	stdin, err := os.Open(input)
	checkNoError(t, err)
	defer func(original *os.File) { os.Stdin = original; _ = stdin.Close() }(os.Stdin)
	os.Stdin = stdin
	t.Chdir(dir)
	for _, inputPath := range []string{
		input, "split.csv", "../" + filepath.Base(dir) + "/./split.csv", "-", hardLink,
		createSymlink(t, input, filepath.Join(elsewhere, "soft.csv")),
		filepath.Join(createSymlink(t, dir, filepath.Join(elsewhere, "directory")), "split.csv"),
	} {
		_, err := Open(dir, models, "no such file", inputPath)
		if _, ok := errors.AsType[*InputError](err); !ok {
			t.Errorf("the input %s: got %v", inputPath, err)
		}
	}
	// A name that is not in Result.Names is detected when it is written.
	w, err := Open(dir, pages, input)
	checkNoError(t, err)
	if _, err := w.Write(Files{"split.csv": nil}); err == nil {
		t.Error("wrote over an input")
	}
	checkTree(t, dir, texts{"split.csv": "data"})
}

func TestRejectsConflictingPaths(t *testing.T) {
	for _, obstacle := range []string{"out", "out/figures", "out/set-aside", "out/report.md/inside"} {
		root := t.TempDir()
		writeUserFile(t, root, obstacle, "mine")
		if _, err := Open(filepath.Join(root, "out"), pages); err == nil {
			t.Errorf("no error with a file at %s", obstacle)
		}
		checkTree(t, root, texts{obstacle: "mine"})
	}
}

// prepareMixedWrite prepares a directory in which a write discards, backs up
// and adds files.
func prepareMixedWrite(t *testing.T, result Result) (w *Writer, after texts) {
	t.Helper()
	dir := t.TempDir()
	writeResult(t, dir, result, texts{"model.json": "old", "split.csv": "old", "tuning.csv": "old"})
	writeUserFile(t, dir, "tuning.csv", "old, edited")
	w, err := Open(dir, result)
	checkNoError(t, err)
	return w, texts{"model.json": "new", "split.csv": "new", "tuning.csv": "new"}
}

func TestAFailureAtAnyStepChangesNothing(t *testing.T) {
	for _, result := range []Result{models, {Record: models.Record, Names: models.Names}} {
		for failing := range 8 { // four files move out, and four move in
			w, after := prepareMixedWrite(t, result)
			before, step := readTree(t, w.dir), 0
			w.rename = func(from, to string) error {
				if step++; step-1 == failing {
					return io.ErrShortWrite
				}
				return os.Rename(from, to)
			}
			if _, err := w.Write(convertToFiles(after)); !errors.Is(err, io.ErrShortWrite) {
				t.Fatalf("step %d: got %v", failing, err)
			}
			checkTree(t, w.dir, before)
			if _, err := os.Stat(w.resolvePath(backupRoot)); err == nil {
				t.Errorf("step %d left %s", failing, backupRoot)
			}
		}
	}
}

// A kill leaves the directory as it is between two renames, so each such state
// is copied and checked.
func TestRecoversFromKillAtAnyStep(t *testing.T) {
	for _, result := range []Result{models, {Record: models.Record, Names: models.Names}} {
		w, after := prepareMixedWrite(t, result)
		preserved := texts{"tuning.csv": "old, edited"}
		if result.Keep != nil {
			preserved = readTree(t, w.dir)
		}
		var states []string
		w.rename = func(from, to string) error {
			states = append(states, t.TempDir())
			return errors.Join(os.CopyFS(states[len(states)-1], os.DirFS(w.dir)), os.Rename(from, to))
		}
		_, err := w.Write(convertToFiles(after))
		checkNoError(t, err)

		for step, dir := range states {
			left := readTree(t, dir)
			shown := left["model.json"] + left["split.csv"] + left["tuning.csv"]
			if strings.Contains(shown, "old") && strings.Contains(shown, "new") {
				t.Errorf("step %d mixes the results: %v", step, left)
			}
			// A write of any other result completes this one.
			if note := writeResult(t, dir, pages, nil); !strings.Contains(note, "tuning.csv") {
				t.Errorf("after step %d the note is %q", step, note)
			}
			shownAfter, backup := texts{}, texts{}
			for name, text := range readTree(t, dir) {
				if name, isBackup := strings.CutPrefix(name, "set-aside/1/"); isBackup {
					backup[name] = text
				} else {
					shownAfter[name] = text
				}
			}
			if !maps.Equal(shownAfter, after) || !maps.Equal(backup, preserved) {
				t.Errorf("after step %d the result is %v, and %v is backed up", step, shownAfter, backup)
			}
		}
	}
}

func TestAnEditAfterAKillIsNotLost(t *testing.T) {
	dir, killed := t.TempDir(), t.TempDir()
	writeResult(t, dir, pages, texts{"report.md": "old"})
	w, err := Open(dir, pages)
	checkNoError(t, err)
	w.rename = func(string, string) error { return errors.Join(os.CopyFS(killed, os.DirFS(dir)), io.EOF) }
	if _, err := w.Write(Files{"report.md": []byte("new")}); err == nil {
		t.Fatal("no error")
	}
	writeUserFile(t, killed, "report.md", "edited")
	writeResult(t, killed, pages, texts{"report.md": "new"})
	checkTree(t, killed, texts{"report.md": "new", "set-aside/1/report.md": "edited"})
}

func TestConcurrentWritesAreAtomic(t *testing.T) {
	const writers = 6
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range writers {
		w, err := Open(dir, models)
		checkNoError(t, err)
		group.Go(func() {
			text := fmt.Append(nil, i)
			if _, err := w.Write(Files{"model.json": text, "split.csv": text}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	all, seen := readTree(t, dir), map[string]bool{}
	for name, text := range all {
		seen[text] = true
		if all[strings.Replace(name, "model.json", "split.csv", 1)] != text {
			t.Errorf("%s is paired with another writer's split: %v", name, all)
		}
	}
	if len(seen) != writers || len(all) != 2*writers {
		t.Errorf("got %v", all)
	}
}

func TestReplaceFileIsAtomic(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a", "b")
	checkNoError(t, ReplaceFile(path, Bytes([]byte("1"))))
	err := ReplaceFile(path, func(w io.Writer) error {
		return errors.Join(Bytes(make([]byte, 1<<16))(w), io.ErrUnexpectedEOF)
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
	checkTree(t, dir, texts{"a/b": "1"})
}

func TestFilesOfAnotherVersionAreBackedUp(t *testing.T) {
	dir := t.TempDir()
	writeResult(t, dir, pages, texts{"report.md": "first", "old.md": "cannot be regenerated"})
	upgraded := pages
	upgraded.Version = 2
	writeResult(t, dir, upgraded, texts{"report.md": "second"})
	writeResult(t, dir, upgraded, texts{"report.md": "third"})
	for name, expected := range (texts{
		"report.md": "third", "set-aside/1/report.md": "first", "set-aside/1/old.md": "cannot be regenerated",
	}) {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != expected {
			t.Errorf("%s holds %q (%v), expected %q", name, got, err, expected)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "set-aside/2")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("files of the same version were backed up: %v", err)
	}
}
