// Package store persists trials in the format of docs/studies.md. [Load] reads a store, a [Writer]
// appends to one, [Merge] compacts one, and [Store.SelectTrials] selects the trials that a report
// shows.
package store

import (
	"cmp"
	"maps"
	"slices"

	"example.org/tunereg/core"
)

// The collections with special handling. Any other name is that of a reading of the paper.
const (
	// Paper holds what table1 and figure3 make under the protocol of the paper's text, and
	// on a user's own problem. Published holds the same under the published protocol.
	Paper     = "paper"
	Published = "published"
	// Benchmark holds the runs of beyond on the benchmark's held-out tasks, and Practice its other
	// runs.
	Benchmark = "race"
	Practice  = "practice"
	// Beyond holds what that command made in earlier releases, which no report shows.
	Beyond = "beyond"
	// Compare holds the searches behind comparisons of regularizers with L2.
	Compare = "compare"
	// Generality holds the paper's own experiments on the tables of the suite.
	Generality = "generality"
	// Online holds the trainings that tune themselves, and the grids that they are judged by.
	Online = "online"
	// Tuning holds the searches of tune, which no report shows.
	Tuning = "tune"
)

// A CollectionKey identifies the trials of one setup in one collection.
type CollectionKey struct {
	// Collection is the name under which the trials were requested.
	Collection string `json:"collection"`
	// Setup is the ID of the setup on which they were trained.
	Setup string `json:"setup"`
	// Base is the ID of the setup that the command line named. It equals Setup, except for the
	// additional seeds of a table and for a reading that changes a setting.
	Base string `json:"base"`
}

// isPrimary reports whether the collection is a whole protocol, which has one Table 1 and
// one Figure 3 for each problem.
func (p CollectionKey) isPrimary() bool { return p.Collection == Paper || p.Collection == Published }

// A GridKey identifies the models behind one row of Table 1.
type GridKey struct {
	CollectionKey
	// Regularizer is the one whose λ varies.
	Regularizer string `json:"regularizer"`
}

// A RunKey identifies one run of a tuner.
type RunKey struct {
	CollectionKey
	// Tuner is the ID of the tuner.
	Tuner string `json:"tuner"`
	// Space is the name of the search space.
	Space string `json:"space"`
	// Ranges, unless it is empty, replaces ranges of that space, as core.Ranges formats them.
	Ranges string `json:"ranges,omitempty"`
	// Number counts the runs from 0.
	Number int `json:"number"`
}

// A Store is the content of one or more directories, including outdated trials.
type Store struct {
	// CorruptLines lists the lines that were skipped.
	CorruptLines []CorruptLine

	files     []storeFile
	setups    catalog[*Setup]
	tuners    catalog[*Tuner]
	manifests []*Manifest // oldest first
	models    map[string]map[ModelKey]core.Trial
	grids     map[GridKey]core.History
	runs      map[RunKey]*runLog
}

// Setup returns the setup with an ID.
func (s *Store) Setup(id string) *Setup { return s.setups.byID[id] }

// Tuner returns the tuner with an ID.
func (s *Store) Tuner(id string) *Tuner { return s.tuners.byID[id] }

// Model returns the stored result of training lambda on a setup, if there is one.
func (s *Store) Model(setup string, lambda []float64) (core.Observation, bool) {
	trial, stored := s.models[setup][NewModelKey(lambda)]
	return trial.Observation, stored
}

// Models returns all the models of a setup, in order of λ.
func (s *Store) Models(setup string) core.History {
	return sortByLambda(s.models[setup])
}

func sortByLambda(models map[ModelKey]core.Trial) core.History {
	return slices.SortedFunc(maps.Values(models), func(a, b core.Trial) int {
		return slices.Compare(a.Lambda, b.Lambda)
	})
}

// Grid returns the trials of a grid, or nil.
func (s *Store) Grid(key GridKey) core.History { return s.grids[key] }

// Run returns the trials of a run, or nil.
func (s *Store) Run(key RunKey) core.History {
	if r := s.runs[key]; r != nil {
		return slices.Clone(r.history)
	}
	return nil
}

// Manifests returns the records of the commands that wrote the store, oldest first.
func (s *Store) Manifests() []*Manifest { return s.manifests }

// Requests returns the requests of all manifests, oldest first.
func (s *Store) Requests() []*Request {
	var requests []*Request
	for _, manifest := range s.manifests {
		requests = append(requests, manifest.Requests...)
	}
	return requests
}

// cacheModel adds a trial to the models of a setup, unless a successful one has the same λ.
func (s *Store) cacheModel(setup string, trial core.Trial) {
	if IsExternalTrial(trial) {
		return
	}
	if s.models[setup] == nil {
		s.models[setup] = map[ModelKey]core.Trial{}
	}
	key := NewModelKey(trial.Lambda)
	if known, stored := s.models[setup][key]; !stored || known.Failure != "" {
		trial.Origin = ""
		s.models[setup][key] = trial
	}
}

func (s *Store) listGridKeys() []GridKey {
	return slices.SortedFunc(maps.Keys(s.grids), func(a, b GridKey) int {
		x, y := s.Setup(a.Setup), s.Setup(b.Setup)
		return cmp.Or(
			cmp.Compare(x.Problem, y.Problem),
			cmp.Compare(x.Seed, y.Seed),
			compareCollections(a.Collection, b.Collection),
			cmp.Compare(a.Base, b.Base),
			cmp.Compare(a.Setup, b.Setup),
			cmp.Compare(slices.Index(x.RegularizerNames(), a.Regularizer),
				slices.Index(y.RegularizerNames(), b.Regularizer)),
		)
	})
}

func (s *Store) listRunKeys() []RunKey {
	return slices.SortedFunc(maps.Keys(s.runs), func(a, b RunKey) int {
		return cmp.Or(
			compareCollections(a.Collection, b.Collection),
			cmp.Compare(s.Setup(a.Setup).Problem, s.Setup(b.Setup).Problem),
			cmp.Compare(a.Setup, b.Setup),
			cmp.Compare(a.Base, b.Base),
			cmp.Compare(s.Tuner(a.Tuner).Name, s.Tuner(b.Tuner).Name),
			cmp.Compare(a.Tuner, b.Tuner),
			cmp.Compare(a.Space, b.Space),
			cmp.Compare(a.Ranges, b.Ranges),
			cmp.Compare(a.Number, b.Number),
		)
	})
}

// compareCollections puts Paper first, and sorts the rest.
func compareCollections(a, b string) int {
	switch {
	case a == b:
		return 0
	case a == Paper:
		return -1
	case b == Paper:
		return 1
	}
	return cmp.Compare(a, b)
}

// ListRuns returns the keys of all runs of a collection, including outdated ones.
func (s *Store) ListRuns(collection string) []RunKey {
	return slices.DeleteFunc(s.listRunKeys(), func(key RunKey) bool { return key.Collection != collection })
}

// ListFeatureless names the parameters for which some model of a setup has no feature.
func (s *Store) ListFeatureless(setup string) []string {
	missing := map[string]bool{}
	for _, model := range s.models[setup] {
		for _, j := range model.Featureless {
			missing[s.Setup(setup).Regularizers[j].Name] = true
		}
	}
	return slices.Sorted(maps.Keys(missing))
}
