package study

import (
	"errors"
	"regexp"
	"slices"
	"testing"
	"time"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/toy"
)

var noteID = regexp.MustCompile(`ID (\w+)`)

func TestOutdatedTrialsAreKeptButNotReused(t *testing.T) {
	for reason, changed := range map[string]scenario{
		"other training code": {recipe: toy.Config{Drift: 1e-3}},
		"other data":          {recipe: toy.Config{Data: "other"}},
		"seed 0 instead of 1": {options: core.Options{Seed: 1}},
		"other settings":      {options: core.Options{Settings: map[string]string{"epochs": "7"}}},
		"other regularizers":  {options: core.Options{Regularizers: []string{"a", "b", "d"}}},
	} {
		t.Run(reason, func(t *testing.T) {
			dir, fresh := t.TempDir(), t.TempDir()
			scenario{}.runSearch(t, dir)
			old := loadResults(t, dir)
			if got, expected := changed.runSearch(t, dir), changed.runSearch(t, fresh); got != expected {
				t.Errorf("trained %d models, but a new directory needs %d", got, expected)
			}
			got := loadResults(t, dir)
			assertNote(t, got, "made with "+reason)
			assertSameResults(t, loadResults(t, fresh), &Results{Runs: got.Runs})

			id := noteID.FindStringSubmatch(got.Notes[0])[1]
			assertSameResults(t, old, &Results{Runs: must(must(Load(dir))(t).Results(id))(t).Runs})
			if trained := (scenario{}).runSearch(t, dir); trained != 0 {
				t.Errorf("going back trained %d models", trained)
			}
			assertSameResults(t, old, &Results{Runs: loadResults(t, dir).Runs})
		})
	}
}

func TestRoundingAndBlockSizeKeepTrialsValid(t *testing.T) {
	dir := t.TempDir()
	scenario{}.runSearch(t, dir)
	expected := loadResults(t, dir)
	elsewhere := scenario{
		recipe: toy.Config{Drift: 1e-5, Block: 16, Population: 64},
		tuners: []core.Tuner{toy.Walker{Stretch: 1e-5}, core.TuneReg{}},
	}
	if trained := elsewhere.runSearch(t, dir); trained != 0 {
		t.Errorf("trained %d models", trained)
	}
	assertSameResults(t, expected, loadResults(t, dir))
}

func TestChangedTunerOutdatesOnlyItsOwnRuns(t *testing.T) {
	dir := t.TempDir()
	scenario{}.runSearch(t, dir)
	edited := toy.Walker{Stretch: -0.01}
	// Its two opening points are random ones, which stay stored.
	if trained := (scenario{tuners: []core.Tuner{edited}}).runSearch(t, dir); trained == 0 || trained > 4*2*6 {
		t.Errorf("trained %d models", trained)
	}
	got := loadResults(t, dir)
	assertNote(t, got, "another version of walker")
	assertSameResults(t, scenario{tuners: []core.Tuner{core.TuneReg{}, baselines.Random{}, edited}}.runInNewDir(t), &Results{Runs: got.Runs})
}

func TestOutdatedRunsDoNotJoinACurrentTable(t *testing.T) {
	dir := t.TempDir()
	scenario{}.runSearch(t, dir)
	scenario{options: core.Options{Seed: 5}}.trainGrids(t, dir)
	if got := loadResults(t, dir); len(got.Runs) != defaultRunCount || len(got.Grids) != 3 || len(got.Notes) > 0 {
		t.Errorf("another seed: %d runs, %d grids and the notes %q", len(got.Runs), len(got.Grids), got.Notes)
	}
	scenario{recipe: toy.Config{Drift: 0.1}}.trainGrids(t, dir)
	got := loadResults(t, dir)
	if len(got.Runs) != 0 || len(got.Grids) != 3 || got.Grids[0].Setup.Seed != 0 {
		t.Errorf("other code: %d runs and %d grids", len(got.Runs), len(got.Grids))
	}
	assertNote(t, got, "Runs on toy that were made with other training code are left out")
	assertNote(t, got, "Earlier grids of toy, made with seed 5 instead of 0, are left out")
}

func TestUnknownIDIsRejected(t *testing.T) {
	if _, err := must(Load(t.TempDir()))(t).Results("abc"); !errors.Is(err, core.ErrUsage) {
		t.Errorf("got %v", err)
	}
}

func TestShards(t *testing.T) {
	shard := func(c scenario, index int) string {
		dir := t.TempDir()
		c.shard = Shard{Index: index, Count: 3}
		c.runSearch(t, dir)
		return dir
	}
	dirs := []string{shard(scenario{}, 2), shard(scenario{}, 0), shard(scenario{}, 1)}
	assertSameResults(t, scenario{}.runInNewDir(t), loadResults(t, dirs...))

	got := loadResults(t, dirs[0], dirs[1], shard(scenario{options: core.Options{Seed: 7}}, 1))
	assertNote(t, got, "Shard 1/3 of toy is missing.")
	if !got.Incomplete || loadResults(t, dirs...).Incomplete {
		t.Error("Incomplete does not tell two shards from three")
	}
	assertNote(t, got, "Shard 1/3 of toy does not belong: it was made with seed 7 instead of 0.")
	assertSameResults(t, &Results{Runs: loadResults(t, dirs[:2]...).Runs}, &Results{Runs: got.Runs})

	assertNote(t, loadResults(t, dirs[0], dirs[1], shard(scenario{budget: 5}, 1)), "Shard 1/3 of toy is unfinished.")

	mixed := loadResults(t, dirs[0], dirs[1], shard(scenario{recipe: toy.Config{Drift: 1e-6}}, 1))
	if len(mixed.Runs) != defaultRunCount || len(mixed.Notes) > 0 {
		t.Errorf("shards of mixed machines: %d runs and the notes %q", len(mixed.Runs), mixed.Notes)
	}
}

func TestCompareWithReference(t *testing.T) {
	reference := t.TempDir()
	scenario{runs: 3, budget: 10}.runSearch(t, reference)
	scenario{}.trainGrids(t, reference)
	must(store.Merge(reference))(t)
	for drift, expected := range map[float64]Agreements{
		0:    {Grids: Agreement{Total: 3, Shared: 3, Identical: 3}, Runs: Agreement{Total: 8, Shared: 6, Identical: 6}},
		1e-6: {Grids: Agreement{Total: 3, Shared: 3, Close: 3}, Runs: Agreement{Total: 8, Shared: 6, Close: 6}},
		0.1:  {Grids: Agreement{Total: 3}, Runs: Agreement{Total: 8}},
	} {
		dir := t.TempDir()
		must(scenario{recipe: toy.Config{Drift: drift}}.runStudy(t, dir, func(s *Study, instance *ProblemInstance) error {
			plan := SearchPlan{
				Instances: []*ProblemInstance{instance}, Tuners: []core.Tuner{baselines.Random{}},
				Spaces: []string{FullSpace, InformedSpace}, Runs: 4, Budget: 8,
			}
			return errors.Join(s.RunSearches(t.Context(), "", plan), s.TrainGrids(t.Context(), "", []GridPlan{{Instance: instance}}),
				s.CompareWithReference(reference))
		}))(t)
		if got := loadResults(t, dir).Agreements[Paper]; got != expected {
			t.Errorf("drift %g: got %+v, expected %+v", drift, got, expected)
		}
	}
}

func TestRangeOverridesShareModels(t *testing.T) {
	dir := t.TempDir()
	random := scenario{tuners: []core.Tuner{baselines.Random{}}}
	random.runSearch(t, dir)
	description := random.openInstance(t).Describe()
	informed, narrow := core.Ranges{}, core.Ranges{description.Regularizers[0].Name: {Min: 2, Max: 3}}
	for _, r := range description.Regularizers {
		informed[r.Name] = r.Informed
	}
	search := func(collection string, ranges core.Ranges) int {
		return must(random.runStudy(t, dir, func(s *Study, instance *ProblemInstance) error {
			instance.Spaces = map[string]core.Ranges{FullSpace: ranges}
			return s.RunSearches(t.Context(), "", SearchPlan{
				Instances: []*ProblemInstance{instance}, Tuners: random.tuners, Spaces: []string{FullSpace, InformedSpace},
				Runs: 4, Budget: 8, Collection: collection,
			})
		}))(t)
	}
	if trained := search("equal", informed); trained != 0 {
		t.Errorf("a full space equal to the informed one trained %d new models", trained)
	}
	if trained := search(Published, narrow); trained != 4*8 {
		t.Errorf("a narrower full space trained %d new models, expected 32", trained)
	}
	for _, run := range loadResults(t, dir).FilterByCollection(Published).Runs {
		outside := func(trial core.Trial) bool { return trial.Lambda[0] < 2 || trial.Lambda[0] > 3 }
		if slices.ContainsFunc(run.Trials, outside) == (run.Space == FullSpace) {
			t.Errorf("%s space, run %d: %v", run.Space, run.Number, run.Trials)
		}
	}
	audit := Audit{Experiments: []core.Experiment{toy.Config{}.Experiment()}, Tuners: random.tuners, TimeLimit: time.Minute}
	for _, finding := range must(must(Load(dir))(t).Verify(t.Context(), audit))(t) {
		if finding.Err != nil || finding.Checked != finding.Total {
			t.Errorf("verification: %+v", finding)
		}
	}
}
