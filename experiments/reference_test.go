package experiments

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/calibration"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/store"
)

var loadReference = sync.OnceValues(func() (*store.Store, error) { return store.Load("../results/reference") })

// verify draws a sample, and could pass over an outdated reading for a long time.
func TestEveryKindOfSetupInTheReferenceIsCurrent(t *testing.T) {
	if testing.Short() {
		t.Skip("loads the reference, and probes many problems")
	}
	reference, err := loadReference()
	if err != nil {
		t.Fatal(err)
	}
	selection, err := reference.SelectTrials()
	if err != nil {
		t.Fatal(err)
	}
	var collectionKeys []store.CollectionKey
	for _, key := range selection.Grids {
		collectionKeys = append(collectionKeys, key.CollectionKey)
	}
	for _, key := range selection.Runs {
		collectionKeys = append(collectionKeys, key.CollectionKey)
	}

	all := App().Experiments
	probed := map[string]bool{}
	for _, collectionKey := range collectionKeys {
		stored := reference.Setup(collectionKey.Setup)
		kind := fmt.Sprint(stored.Family(), stored.RegularizerNames(), stored.Overrides)
		i := slices.IndexFunc(all, func(e core.Experiment) bool { return e.Name == stored.Problem })
		if probed[kind] || i < 0 {
			continue // the benchmark's tasks are not among the experiments
		}
		probed[kind] = true
		if difference := describeDifference(t, stored, all[i]); difference != "" {
			t.Errorf("the trials of %s were made with %s", kind, difference)
		}
	}
	if len(probed) == 0 {
		t.Error("the reference has no setup to probe")
	}
}

// describeDifference is empty too if the data is not on this machine.
func describeDifference(t *testing.T, stored *store.Setup, experiment core.Experiment) string {
	t.Helper()
	options := core.Options{Seed: stored.Seed, Regularizers: stored.RegularizerNames(), Settings: stored.Overrides}
	problem, err := experiment.Open(options)
	if errors.Is(err, core.ErrNoData) {
		return ""
	} else if err != nil {
		t.Fatal(err)
	}
	probe, err := problem.Probe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return stored.DescribeDifference(store.NewSetup(experiment, options, problem.Describe(), probe))
}

func TestThePublishedProtocolIsWhatTheCalibrationChooses(t *testing.T) {
	if testing.Short() {
		t.Skip("loads the reference")
	}
	reference, err := loadReference()
	if err != nil {
		t.Fatal(err)
	}
	requests := reference.Requests()
	lookUp := func(problem string, settings map[string]string, lambdas [][]float64) ([]core.Observation, error) {
		i := slices.IndexFunc(requests, func(r *store.Request) bool {
			setup := reference.Setup(r.Setup)
			return r.Collection == study.Calibration && setup.Problem == problem && maps.Equal(setup.Overrides, settings)
		})
		if i < 0 {
			return nil, fmt.Errorf("the reference has no calibration of %s with %v", problem, settings)
		}
		models := make([]core.Observation, len(lambdas))
		for j, lambda := range lambdas {
			var stored bool
			if models[j], stored = reference.Model(requests[i].Setup, lambda); !stored {
				return nil, fmt.Errorf("the reference has no model of %s with %v at λ = %v", problem, settings, lambda)
			}
		}
		return models, nil
	}
	result, err := calibration.Run(lookUp)
	if err != nil {
		t.Fatal(err)
	}
	for _, problem := range paper.RealProblems {
		if diff := cmp.Diff(result.Protocols[problem], readings.Published.Protocols[problem], cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-calibrated +published):\n%s", problem, diff)
		}
	}
}

// A reading is data, so only a test can tell that the program knows the names in it.
func TestEveryReadingCanBeRun(t *testing.T) {
	if testing.Short() {
		t.Skip("opens every problem many times")
	}
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	app := App()
	for _, r := range readings.All {
		for _, tuning := range r.Figure3 {
			if !slices.ContainsFunc(app.Tuners, func(tuner core.Tuner) bool { return tuner.Name() == tuning.Tuner }) {
				t.Errorf("%s: there is no tuner %s", r.Name, tuning.Tuner)
			}
		}
		for problem := range r.Protocols {
			i := slices.IndexFunc(app.Experiments, func(e core.Experiment) bool { return e.Name == problem })
			if i < 0 {
				t.Fatalf("%s: there is no problem %s", r.Name, problem)
			}
			checkOpens(t, app.Experiments[i], r)
		}
	}
}

func checkOpens(t *testing.T, e core.Experiment, r readings.Reading) {
	t.Helper()
	for _, name := range r.Regularizers {
		if !slices.Contains(e.Regularizers, name) {
			t.Errorf("%s: %s has no regularizer %s", r.Name, e.Name, name)
		}
	}
	_, err := e.Open(core.Options{Regularizers: e.Regularizers, Settings: r.Protocols[e.Name].Settings})
	if err != nil && !errors.Is(err, core.ErrNoData) {
		t.Errorf("%s on %s: %v", r.Name, e.Name, err)
	}
}
