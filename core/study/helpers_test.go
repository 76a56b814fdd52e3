package study

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/toy"
)

// A scenario is a study of the toy problem. The zero scenario is 4 runs of 8
// trials, of 3 tuners in 2 spaces.
type scenario struct {
	recipe                toy.Config
	options               core.Options
	tuners                []core.Tuner
	runs, budget, workers int
	shard                 Shard
	policy                ReusePolicy
	// prepare, if set, is called before the study starts.
	prepare func(*Study)
}

const defaultRunCount = 4 * 3 * 2

func (c scenario) openInstance(t *testing.T) *ProblemInstance {
	t.Helper()
	experiment := c.recipe.Experiment()
	if c.options.Regularizers == nil {
		c.options.Regularizers = experiment.Regularizers
	}
	return must(Open(t.Context(), experiment, c.options))(t)
}

func (c scenario) getTuners() []core.Tuner {
	if c.tuners == nil {
		return []core.Tuner{core.TuneReg{}, baselines.Random{}, toy.Walker{}}
	}
	return c.tuners
}

// runStudy calls work with a new study and the scenario's instance, and returns the number of
// trained models.
func (c scenario) runStudy(t *testing.T, dir string, work func(*Study, *ProblemInstance) error) (int, error) {
	t.Helper()
	var trained atomic.Int64
	hook := c.recipe.OnTrain
	c.recipe.OnTrain = func(lambdas [][]float64) error {
		trained.Add(int64(len(lambdas)))
		if hook != nil {
			return hook(lambdas)
		}
		return nil
	}
	s := must(New(dir, Config{Workers: cmp.Or(c.workers, 2), Reuse: c.policy}))(t)
	if c.prepare != nil {
		c.prepare(s)
	}
	err := cmp.Or(work(s, c.openInstance(t)), s.Close())
	return int(trained.Load()), err
}

func (c scenario) trySearch(t *testing.T, dir string) (int, error) {
	t.Helper()
	return c.runStudy(t, dir, func(s *Study, instance *ProblemInstance) error {
		return s.RunSearches(t.Context(), "", SearchPlan{
			Instances: []*ProblemInstance{instance}, Tuners: c.getTuners(), Spaces: []string{FullSpace, InformedSpace},
			Runs: cmp.Or(c.runs, 4), Budget: cmp.Or(c.budget, 8), Shard: c.shard,
		})
	})
}

func (c scenario) runSearch(t *testing.T, dir string) int {
	t.Helper()
	return must(c.trySearch(t, dir))(t)
}

func (c scenario) trainGrids(t *testing.T, dir string) int {
	t.Helper()
	return must(c.runStudy(t, dir, func(s *Study, instance *ProblemInstance) error {
		return s.TrainGrids(t.Context(), "", []GridPlan{{Instance: instance}})
	}))(t)
}

// runInNewDir returns the results of the scenario's search in a new directory.
func (c scenario) runInNewDir(t *testing.T) *Results {
	t.Helper()
	dir := t.TempDir()
	c.runSearch(t, dir)
	return loadResults(t, dir)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func loadResults(t *testing.T, dirs ...string) *Results {
	t.Helper()
	return must(must(Load(dirs...))(t).Results())(t)
}

// assertSameResults compares everything but the manifests, bit for bit.
func assertSameResults(t *testing.T, expected, got *Results) {
	t.Helper()
	trial := gocmp.Transformer("text", func(t core.Trial) string { return fmt.Sprint(t) })
	ignored := gocmp.Options{
		cmpopts.IgnoreFields(Results{}, "Manifests", "Incomplete", "Agreements"),
		cmpopts.IgnoreFields(Setup{}, "ID", "Probe"), // probes differ by rounding
	}
	if diff := gocmp.Diff(expected, got, trial, cmpopts.EquateEmpty(), ignored); diff != "" {
		t.Fatalf("results differ (-expected +got):\n%s", diff)
	}
}

func assertNote(t *testing.T, r *Results, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Notes, "\n"), part) {
		t.Errorf("no note contains %q: %q", part, r.Notes)
	}
}

// readOnlyJournal returns the path and content of the one file of a store.
func readOnlyJournal(t *testing.T, dir string) (string, []byte) {
	t.Helper()
	files := listStoreFiles(t, dir)
	if len(files) != 1 {
		t.Fatalf("the store has the files %q, expected one", files)
	}
	return files[0], must(os.ReadFile(files[0]))(t)
}

// createStore returns a new directory with one journal.
func createStore(t *testing.T, content []byte) string {
	t.Helper()
	dir := t.TempDir()
	if err := cmp.Or(os.Mkdir(filepath.Join(dir, store.Subdir), 0o755),
		os.WriteFile(filepath.Join(dir, store.Subdir, "0.jsonl"), content, 0o644)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func listStoreFiles(t *testing.T, dir string) []string {
	t.Helper()
	return must(filepath.Glob(filepath.Join(dir, store.Subdir, "*.jsonl*")))(t)
}

// encodeLine returns the stored line of a record, with its checksum.
func encodeLine(t *testing.T, record any) []byte {
	t.Helper()
	members := must(json.Marshal(record))(t)[1:]
	return fmt.Appendf(nil, `{"crc":"%08x",%s`+"\n", crc32.ChecksumIEEE(members), members)
}
