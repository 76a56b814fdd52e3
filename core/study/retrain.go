package study

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/onlinerule"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/simd/cpupath"
	"example.org/tunereg/internal/store"
)

// retrainBatchSize is the number of models with the same zero pattern in one check. They cost
// little more than one model, and at most a minute on the slowest kernel path.
const retrainBatchSize = 8

// maxFlippedExamples is the number of validation examples whose predicted class may change through
// rounding.
const maxFlippedExamples = 2

// A trialPool holds either the grid trials or the run trials of one setup.
type trialPool struct {
	setup  *store.Setup
	inRuns bool
	// isBase is false for additional seeds and for readings, which may cost far more.
	isBase bool
	// collection is the first collection that contains the trials.
	collection string
	trials     core.History
}

func (a *Archive) listPools(selection *store.Selection) []*trialPool {
	var pools []*trialPool
	add := func(collectionKey store.CollectionKey, inRuns bool, trials core.History) {
		i := slices.IndexFunc(pools, func(p *trialPool) bool {
			return p.setup.ID == collectionKey.Setup && p.inRuns == inRuns
		})
		if i < 0 {
			i = len(pools)
			pools = append(pools, &trialPool{
				setup: a.store.Setup(collectionKey.Setup), inRuns: inRuns, collection: collectionKey.Collection,
			})
		}
		failed := func(trial core.Trial) bool { return trial.Failure != "" }
		pools[i].trials = append(pools[i].trials, slices.DeleteFunc(slices.Clone(trials), failed)...)
		pools[i].isBase = pools[i].isBase || collectionKey.Setup == collectionKey.Base
	}
	for _, key := range selection.Runs {
		add(key.CollectionKey, true, a.store.Run(key))
	}
	for _, key := range selection.Grids {
		add(key.CollectionKey, false, a.store.Grid(key))
	}
	return append(pools, a.listCalibrationPools()...)
}

// listCalibrationPools returns the calibration's models that no grid or run contains.
func (a *Archive) listCalibrationPools() []*trialPool {
	var pools []*trialPool
	unused := a.store.ListUnusedModels()
	for _, request := range a.store.Requests() {
		if trials := unused[request.Setup]; request.Collection == Calibration && len(trials) > 0 {
			pools = append(pools, &trialPool{
				setup: a.store.Setup(request.Setup), collection: Calibration, trials: trials,
			})
			delete(unused, request.Setup)
		}
	}
	return pools
}

// formatDataName returns the name of a pool's data. Data that only readings use is named after the
// first of them, so that it is sampled or skipped separately.
func formatDataName(p *trialPool, all []*trialPool) string {
	if len(p.setup.Groups) > 0 {
		return p.setup.Family()
	}
	var readings []string
	for _, other := range all {
		if other.setup.Problem != p.setup.Problem || !maps.Equal(other.setup.Data, p.setup.Data) {
			continue
		}
		if slices.Contains([]string{Published, Paper, Dropout, Practice, Online}, other.collection) {
			return p.setup.Problem
		}
		readings = append(readings, other.collection)
	}
	return p.setup.Problem + " as in " + slices.Min(readings)
}

// A retrainer opens the problems of stored setups again, and trains their models.
type retrainer struct {
	Audit
	// instanceCache holds the problems of the base setups. Caching all would take too much memory.
	instanceCache map[string]func() (*ProblemInstance, error)
}

// buildChecks returns checks of the pools' trials in random order. Runs and grids alternate, as
// runs have far more trials, and a base setup is first.
func (r *retrainer) buildChecks(ctx context.Context, pools []*trialPool, random *rand.Rand) []check {
	type draw struct {
		pool   *trialPool
		trials core.History
		rank   int
	}
	var draws []draw
	for _, p := range pools {
		if p.isBase {
			r.instanceCache[p.setup.ID] = sync.OnceValues(func() (*ProblemInstance, error) {
				return r.openInstance(ctx, p.setup)
			})
		}
		shuffleSlice(random, p.trials)
		for _, members := range groupByName(p.trials, func(t core.Trial) string {
			return encodeZeroPattern(t.Lambda)
		}) {
			for trials := range slices.Chunk(members, retrainBatchSize) {
				draws = append(draws, draw{pool: p, trials: trials})
			}
		}
	}

	shuffleSlice(random, draws)
	drawCounts := map[bool]int{}
	for i, d := range draws {
		drawCounts[d.pool.inRuns]++
		draws[i].rank = drawCounts[d.pool.inRuns]
	}
	if first := slices.IndexFunc(draws, func(d draw) bool { return d.pool.isBase }); first >= 0 {
		draws[first].rank = 0
	}
	slices.SortStableFunc(draws, func(a, b draw) int { return a.rank - b.rank })

	checks := make([]check, len(draws))
	for i, d := range draws {
		retrain := func(ctx context.Context) (float64, error) { return r.retrainModels(ctx, d.pool.setup, d.trials) }
		checks[i] = check{trialCount: len(d.trials), run: retrain}
	}
	return checks
}

func (r *retrainer) openInstance(ctx context.Context, setup *store.Setup) (*ProblemInstance, error) {
	i := slices.IndexFunc(r.Experiments, func(e core.Experiment) bool { return e.Name == setup.Problem })
	options := core.Options{Seed: setup.Seed, Regularizers: setup.RegularizerNames(), Settings: setup.Overrides}
	switch {
	case i < 0:
		return nil, fmt.Errorf("%w: this program was given no such problem", ErrSkipped)
	case setup.OwnData && r.Features == "":
		return nil, fmt.Errorf("%w: they need the features and labels that they were trained on", ErrSkipped)
	case setup.OwnData:
		options.Features, options.Labels = r.Features, r.Labels
	}
	instance, err := Open(ctx, r.Experiments[i], options)
	if errors.Is(err, core.ErrNoData) {
		return nil, fmt.Errorf("%w: %w", ErrSkipped, err)
	} else if err != nil {
		return nil, err
	}
	if difference := setup.DescribeDifference(instance.setup.WithRestarts(setup.Restarts)); difference != "" {
		return nil, fmt.Errorf("the trials of seed %d are outdated: they were made with %s", setup.Seed, difference)
	}
	return instance, nil
}

func (r *retrainer) retrainModels(
	ctx context.Context, setup *store.Setup, stored core.History,
) (maxDistance float64, err error) {
	open := r.instanceCache[setup.ID]
	if open == nil {
		open = func() (*ProblemInstance, error) { return r.openInstance(ctx, setup) }
	}
	instance, err := open()
	if err != nil {
		return 0, err
	}
	var lambdas [][]float64
	for _, trial := range stored {
		lambdas = append(lambdas, trial.Lambda)
	}
	retrained, err := instance.trainTrials(ctx, lambdas...)
	if err != nil {
		return 0, err
	}

	for i, trial := range stored {
		storedValue, current := trial.Observation, retrained[i].Observation
		if !storedValue.Finite() && !current.Finite() {
			continue // how a training diverges depends on rounding
		}
		difference := store.ComputeModelDistance(storedValue, current, store.TrainingFloor)
		if difference > Tolerance || !matchMetrics(storedValue.Metrics, current.Metrics, setup.ValidationExamples) {
			return 0, fmt.Errorf("seed %d, λ = %v: training gives %+v, but %+v is stored",
				setup.Seed, trial.Lambda, current, storedValue)
		}
		maxDistance = max(maxDistance, difference)
	}
	return maxDistance, nil
}

// matchMetrics reports whether retrained agrees with every metric in stored. It ignores newer
// metrics.
func matchMetrics(stored, retrained map[string]float64, examples int) bool {
	for name, storedValue := range stored {
		current, measured := retrained[name]
		agrees := store.ComputeDistance([]float64{storedValue}, []float64{current}, store.TrainingFloor) <= Tolerance
		if name == core.AccuracyMetric && examples > 0 {
			flipped := math.Round(math.Abs(current-storedValue) * float64(examples))
			agrees = agrees || flipped <= maxFlippedExamples
		}
		if !measured || !agrees {
			return false
		}
	}
	return true
}

// findUnreproduciblePools returns the pools that amplify rounding errors and were trained by
// kernels that round differently from this machine's. No tolerance applies to them.
func (a *Archive) findUnreproduciblePools(pools []*trialPool) []*trialPool {
	return slices.DeleteFunc(slices.Clone(pools), func(p *trialPool) bool {
		return p.describeInstability() == "" || a.hasSameRounding(p.setup)
	})
}

// describeInstability names what amplifies rounding errors in the pool's trainings, or returns "".
// Such an error can switch a ReLU in a hidden layer, or change a comparison in an online rule.
func (p *trialPool) describeInstability() string {
	if hidden := p.setup.Settings[core.HiddenSetting]; hidden != "" && hidden != "0" {
		return "hidden layers"
	}
	if p.setup.Settings[onlinerule.Setting] != "" {
		return "online rules"
	}
	if p.collection == Calibration && p.setup.Overrides["learning_rate"] != "" {
		return "the calibration's larger learning rates"
	}
	if reading, _ := readings.Find(p.collection); reading.Chaotic && !p.isBase {
		return p.collection
	}
	return ""
}

func (a *Archive) hasSameRounding(setup *store.Setup) bool {
	hasTrainedSetup := func(r *store.Request) bool { return r.Setup == setup.ID && r.Trainings > 0 }
	for _, m := range a.store.Manifests() {
		if slices.ContainsFunc(m.Requests, hasTrainedSetup) && !cpupath.Current().RoundsLike(cpupath.Path(m.Kernel)) {
			return false
		}
	}
	return true
}

func newSkippedStratum(pools []*trialPool) *stratum {
	var names []string
	total := 0
	for _, p := range pools {
		names = append(names, p.describeInstability())
		total += len(p.trials)
	}
	slices.Sort(names)
	return &stratum{Finding: Finding{
		Title: "Retrained models of " + strings.Join(slices.Compact(names), ", "),
		Total: total,
		Err:   fmt.Errorf("%w: they magnify rounding errors, and were trained on another kernel path", ErrSkipped),
	}}
}
