package study

import (
	"maps"
	"slices"
	"time"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/simd/cpupath"
	"example.org/tunereg/internal/store"
)

// An Archive gives read-only access to the stored trials of one or more directories.
type Archive struct {
	// CorruptLines lists the lines that were skipped.
	CorruptLines []CorruptLine

	store *store.Store
}

type (
	// A Setup identifies the problem on which trials were trained. In Results, its Defaults
	// exclude the Featureless parameters, and its Overrides exclude a reading's settings.
	Setup = store.Setup
	// A Manifest records the environment of one command that trained models.
	Manifest = store.Manifest
	// A CorruptLine is the error for a stored line that cannot be used.
	CorruptLine = store.CorruptLine
	// An Agreement counts the grids or runs that a reference also holds, and those that agree.
	Agreement = store.Agreement
)

// Tolerance is the maximum relative difference that rounding on another kernel path or architecture
// causes in one training or one proposal.
const Tolerance = store.Tolerance

// Load reads the trials in dirs. It writes nothing.
func Load(dirs ...string) (*Archive, error) {
	s, err := store.Load(dirs...)
	if err != nil {
		return nil, err
	}
	return &Archive{CorruptLines: s.CorruptLines, store: s}, nil
}

// EstimateDuration predicts the time of one worker for the given number of trials in full blocks,
// from the stored runs of the same CPU model. It returns 0 if there are none.
func (a *Archive) EstimateDuration(instance *ProblemInstance, trials int) time.Duration {
	setup := a.store.FindSetupID(a.store.ApplyRestarts(instance.setup))
	var sum store.Request
	for _, manifest := range a.store.Manifests() {
		for _, request := range manifest.Requests {
			if request.Setup != setup || request.Budget == 0 || manifest.CPU != cpupath.Processor() {
				continue
			}
			sum.Trainings += request.Trainings
			sum.Capacity += request.Capacity
			sum.Proposals += request.Proposals
			sum.TrainingSeconds += request.TrainingSeconds
			sum.TunerSeconds += request.TunerSeconds
		}
	}
	if sum.Proposals == 0 || sum.Capacity == 0 {
		return 0
	}
	utilization := float64(sum.Trainings) / float64(sum.Capacity)
	secondsPerTrial := (utilization*sum.TrainingSeconds + sum.TunerSeconds) / float64(sum.Proposals)
	return time.Duration(secondsPerTrial * float64(trials) * float64(time.Second))
}

// Results is the input of a report. The order of its slices does not depend on the order in which
// trials finished.
type Results struct {
	// Grids holds the grids of every collection.
	Grids []Grid
	// Runs holds the runs of every collection.
	Runs []Run
	// Manifests lists the commands that trained models, oldest first.
	Manifests []Manifest
	// Agreements holds, by collection, the last comparison with a reference directory.
	Agreements map[string]Agreements
	// Notes describes the missing, outdated and mismatched trials, one sentence each.
	Notes []string
	// Incomplete is true if a requested run is missing or has fewer trials than its budget.
	Incomplete bool
}

// Agreements holds one Agreement for grids, and one for runs.
type Agreements struct{ Grids, Runs Agreement }

// FilterByCollection returns the part of the results that is in one collection.
func (r *Results) FilterByCollection(collection string) *Results {
	part := *r
	part.Grids = slices.DeleteFunc(slices.Clone(r.Grids), func(g Grid) bool { return g.Collection != collection })
	part.Runs = slices.DeleteFunc(slices.Clone(r.Runs), func(r Run) bool { return r.Collection != collection })
	return &part
}

// A Grid holds the models behind one row of Table 1.
type Grid struct {
	// Setup is the setup on which the models were trained.
	Setup *Setup
	// Regularizer is the one whose λ ascends, while the others are constant.
	Regularizer string
	// Collection is one of the collection constants, or the name of a reading.
	Collection string
	// Trials has one for each value.
	Trials []core.Trial
}

// A Run is one search by one tuner in one space.
type Run struct {
	// Setup is the setup on which the models were trained.
	Setup *Setup
	// Tuner and Space are names.
	Tuner, Space string
	// Collection is one of the collection constants, or the name of a reading.
	Collection string
	// Number counts from 0. Runs with the same number and space are paired.
	Number int
	// Trials is its history.
	Trials []core.Trial
}

// DefaultTestFraction is the default core.TestFractionSetting of a benchmark on data without a test set.
const DefaultTestFraction = "0.5"

// Results returns the trials that one report shows. Its Notes give the IDs of excluded trials,
// which are selected instead if they are in prefer.
func (a *Archive) Results(prefer ...string) (*Results, error) {
	selection, err := a.store.SelectTrials(prefer...)
	if err != nil {
		return nil, err
	}
	results := &Results{Manifests: a.listTrainingManifests(), Notes: selection.Notes, Incomplete: selection.Incomplete}
	results.Agreements = a.sumAgreements(selection)
	setups := map[store.CollectionKey]*Setup{}
	getSetup := func(collectionKey store.CollectionKey) *Setup {
		if setups[collectionKey] == nil {
			setups[collectionKey] = a.buildReportedSetup(collectionKey)
		}
		return setups[collectionKey]
	}
	for _, key := range selection.Grids {
		results.Grids = append(results.Grids, Grid{
			Setup:       getSetup(key.CollectionKey),
			Regularizer: key.Regularizer,
			Collection:  key.Collection,
			Trials:      a.store.Grid(key),
		})
	}
	for _, key := range selection.Runs {
		results.Runs = append(results.Runs, Run{
			Setup:      getSetup(key.CollectionKey),
			Tuner:      a.store.Tuner(key.Tuner).Name,
			Space:      key.Space,
			Collection: key.Collection,
			Number:     key.Number,
			Trials:     a.store.Run(key),
		})
	}
	return results, nil
}

func (a *Archive) sumAgreements(selection *store.Selection) map[string]Agreements {
	gridAgreements, runAgreements := map[store.CollectionKey]*Agreement{}, map[store.CollectionKey]*Agreement{}
	for _, request := range a.store.Requests() {
		if request.Budget == 0 {
			gridAgreements[request.CollectionKey] = request.Agreement
		} else {
			runAgreements[request.CollectionKey] = request.Agreement
		}
	}
	sums := map[string]Agreements{}
	for _, key := range selection.Grids {
		sum := sums[key.Collection]
		sum.Grids.Add(gridAgreements[key.CollectionKey])
		sums[key.Collection], gridAgreements[key.CollectionKey] = sum, nil
	}
	for _, key := range selection.Runs {
		sum := sums[key.Collection]
		sum.Runs.Add(runAgreements[key.CollectionKey])
		sums[key.Collection], runAgreements[key.CollectionKey] = sum, nil
	}
	return sums
}

func (a *Archive) buildReportedSetup(key store.CollectionKey) *Setup {
	setup := *a.store.Setup(key.Setup)
	setup.Featureless = a.store.ListFeatureless(key.Setup)
	setup.Defaults = slices.DeleteFunc(slices.Clone(setup.Defaults), func(name string) bool {
		return slices.Contains(setup.Featureless, name)
	})
	reading, _ := readings.Find(key.Collection)
	setup.Overrides = maps.Clone(a.store.Setup(key.Base).Overrides)
	maps.DeleteFunc(setup.Overrides, func(name, value string) bool {
		return reading.Primary && reading.Protocols[setup.Problem].Settings[name] == value
	})
	return &setup
}

func (a *Archive) listTrainingManifests() []Manifest {
	var manifests []Manifest
	for _, stored := range a.store.Manifests() {
		manifest := *stored
		for _, request := range manifest.Requests {
			if request.Collection != store.Tuning {
				manifest.Trainings += request.Trainings
			}
		}
		if manifest.Trainings > 0 {
			manifests = append(manifests, manifest)
		}
	}
	return manifests
}
