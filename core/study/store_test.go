package study

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/toy"
)

func TestTruncatedJournalLosesOnlyItsLastLine(t *testing.T) {
	complete := t.TempDir()
	total := scenario{}.runSearch(t, complete)
	expected := loadResults(t, complete)
	_, content := readOnlyJournal(t, complete)
	random := core.Stream(1, "cuts")
	cuts := []int{0, 5, bytes.IndexByte(content, '\n'), len(content) - 1}
	for range 20 {
		cuts = append(cuts, random.IntN(len(content)))
	}
	if testing.Short() {
		cuts = cuts[:6]
	}
	for _, cut := range cuts {
		keptCount := 0
		for line := range bytes.Lines(content[:cut]) {
			var r struct{ Models *struct{ Trials []any } }
			if json.Unmarshal(line, &r) == nil && r.Models != nil {
				keptCount += len(r.Models.Trials)
			}
		}
		dir := createStore(t, content[:cut])
		if trained := (scenario{}).runSearch(t, dir); trained != total-keptCount {
			t.Errorf("cut at byte %d: trained %d, expected %d", cut, trained, total-keptCount)
		}
		assertSameResults(t, expected, loadResults(t, dir))
	}
}

func TestBitFlipIsDetected(t *testing.T) {
	dir := t.TempDir()
	scenario{runs: 1, budget: 2}.runSearch(t, dir)
	path, content := readOnlyJournal(t, dir)
	random := core.Stream(2, "edits")
	for range 200 {
		edited, at := bytes.Clone(content), random.IntN(len(content)-1)
		edited[at] ^= 1 << random.IntN(8)
		if err := os.WriteFile(path, edited, 0o644); err != nil {
			t.Fatal(err)
		}
		corruptLines := must(Load(dir))(t).CorruptLines
		if line := 1 + bytes.Count(content[:at], []byte("\n")); len(corruptLines) == 0 || corruptLines[0].Line != line {
			t.Fatalf("an edit in line %d gives the corrupt lines %v", line, corruptLines)
		}
	}
}

func TestStudyRepairsCorruptRun(t *testing.T) {
	complete := t.TempDir()
	scenario{}.runSearch(t, complete)
	_, content := readOnlyJournal(t, complete)
	dir := createStore(t, bytes.Replace(content, []byte(`"from":3`), []byte(`"from":4`), 1))
	assertNote(t, loadResults(t, dir), "1 of the 24 requested runs have fewer than 8 trials")
	if trained := (scenario{}).runSearch(t, dir); trained != 0 {
		t.Errorf("trained %d models that were stored", trained)
	}
	assertNote(t, loadResults(t, dir), "Corrupt lines are skipped, 1 in all")
	if corruptLines := must(store.Merge(dir))(t); len(corruptLines) != 1 {
		t.Errorf("Merge reports the corrupt lines %v", corruptLines)
	}
	assertSameResults(t, loadResults(t, complete), loadResults(t, dir))
	must(os.Stat(filepath.Join(dir, store.Subdir, "0.jsonl.damaged")))(t)
}

func TestWindowsLineEndingsAreAccepted(t *testing.T) {
	dir := t.TempDir()
	scenario{}.runSearch(t, dir)
	_, content := readOnlyJournal(t, dir)
	assertSameResults(t, loadResults(t, dir), loadResults(t, createStore(t, bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n")))))
}

func TestNewerFormatIsRejected(t *testing.T) {
	_, err := Load(createStore(t, encodeLine(t, map[string]int{"format": 5})))
	if formatErr, ok := errors.AsType[*store.FormatError](err); !ok || formatErr.Version != 5 {
		t.Errorf("got %v", err)
	}
}

// The journal in testdata has format 1, represents users' stores, and must never be regenerated. A
// change to the probe histories, the run seeds or the digest would invalidate its trials.
func TestStoredFormatStaysCurrent(t *testing.T) {
	dir := createStore(t, must(os.ReadFile("testdata/format1.jsonl"))(t))
	c := scenario{runs: 1, budget: 4, policy: TrustStored, tuners: []core.Tuner{toy.Walker{}}}
	if trained := c.runSearch(t, dir); trained != 0 {
		t.Errorf("trained %d models", trained)
	}
	archive := must(Load(dir))(t)
	if r := must(archive.Results())(t); len(r.Notes) > 0 || len(r.Runs) != 2 || len(r.Runs[0].Trials) != 4 {
		t.Errorf("got %d runs and the notes %q", len(r.Runs), r.Notes)
	}
	for _, finding := range c.verifyArchive(t, archive) {
		if finding.Err != nil || finding.Checked != 8 {
			t.Errorf("%+v", finding)
		}
	}
}

func TestDivergedRunsAreNotSpliced(t *testing.T) {
	firstDir, secondDir := t.TempDir(), t.TempDir()
	scenario{budget: 6}.runSearch(t, firstDir)
	scenario{recipe: toy.Config{Drift: 1e-6}}.runSearch(t, secondDir)
	assertSameResults(t, loadResults(t, secondDir), loadResults(t, firstDir, secondDir))
}

func TestMergeKeepsEverything(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	old := scenario{recipe: toy.Config{Drift: 0.1}}
	old.runSearch(t, dir)
	scenario{}.trainGrids(t, dir)
	calls := 0
	interrupted := scenario{workers: 1, recipe: toy.Config{OnTrain: func([][]float64) error {
		if calls++; calls == 4 {
			return errors.New("stop")
		}
		return nil
	}}}
	before, _ := interrupted.trySearch(t, dir)
	must(store.Merge(out, dir))(t)
	assertSameResults(t, loadResults(t, dir), loadResults(t, out))

	first := map[string][]byte{}
	for _, path := range listStoreFiles(t, out) {
		first[path] = must(os.ReadFile(path))(t)
	}
	must(store.Merge(out, dir, out))(t)
	for _, path := range listStoreFiles(t, out) {
		if !strings.HasSuffix(path, ".gz") || !bytes.Equal(first[path], must(os.ReadFile(path))(t)) {
			t.Errorf("merging again changed %s", path)
		}
	}
	if expected, got := (scenario{}).runSearch(t, dir), (scenario{}).runSearch(t, out); got != expected || before == 0 {
		t.Errorf("resuming trained %d models after the merge, and %d without it", got, expected)
	}
	if trained := old.runSearch(t, out); trained != 0 {
		t.Errorf("the merge lost %d outdated models", trained)
	}
}

// No lock tells the merge that the journal is in use, as on many clusters.
func TestMergeDuringStudyKeepsAllTrials(t *testing.T) {
	dir := t.TempDir()
	scenario{runs: 2, workers: 1, recipe: toy.Config{OnTrain: func([][]float64) error {
		_, err := store.Merge(dir)
		return err
	}}}.runSearch(t, dir)
	assertSameResults(t, scenario{runs: 2}.runInNewDir(t), loadResults(t, dir))
}

func TestConcurrentMergesKeepAllTrials(t *testing.T) {
	out := t.TempDir()
	var shards []string
	for index := range 4 {
		shards = append(shards, t.TempDir())
		scenario{shard: Shard{Index: index, Count: 4}}.runSearch(t, shards[index])
	}
	var group errgroup.Group
	for _, shard := range shards {
		group.Go(func() error {
			_, err := store.Merge(out, shard)
			return err
		})
	}
	must(0, group.Wait())(t)
	assertSameResults(t, scenario{}.runInNewDir(t), loadResults(t, out))
}

func TestMergePreservesUnrelatedFiles(t *testing.T) {
	dir := t.TempDir()
	scenario{}.runSearch(t, dir)
	expected := loadResults(t, dir)
	foreign := map[string]string{"notes.jsonl": "my notes", "data.jsonl": `{"x": 1}` + "\n", "index.jsonl.gz": "mine"}
	for name, content := range foreign {
		must(0, os.WriteFile(filepath.Join(dir, store.Subdir, name), []byte(content), 0o644))(t)
	}
	must(store.Merge(dir))(t)
	for name, content := range foreign {
		if got := must(os.ReadFile(filepath.Join(dir, store.Subdir, name)))(t); string(got) != content {
			t.Errorf("%s now holds %q", name, got)
		}
	}
	assertSameResults(t, &Results{Runs: expected.Runs}, &Results{Runs: loadResults(t, dir).Runs})
}

func TestTruncatedCompressedFileIsCorrupt(t *testing.T) {
	dir := t.TempDir()
	scenario{}.runSearch(t, dir)
	must(store.Merge(dir))(t)
	path := filepath.Join(dir, store.Subdir, "toy.walker.jsonl.gz")
	content := must(os.ReadFile(path))(t)
	for _, size := range []int{len(content) - 1, len(content) / 2, 0} {
		if err := os.Truncate(path, int64(size)); err != nil {
			t.Fatal(err)
		}
		if corruptLines := must(Load(dir))(t).CorruptLines; len(corruptLines) != 1 || corruptLines[0].Path != path {
			t.Errorf("at %d bytes: got the corrupt lines %v", size, corruptLines)
		}
	}
}
