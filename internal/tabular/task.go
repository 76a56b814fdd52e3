package tabular

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	_ "example.org/tunereg/experiments/regularizers" // registers l1 and l2
	"example.org/tunereg/experiments/softmax"
)

// Options are the user's choices for a Task, beside the core.Options.
type Options struct {
	// Folds is 1 for a single validation set, and 0 to let the size of the data decide.
	Folds int
	// EarlyStopping also chooses the length of training by the validation loss.
	EarlyStopping bool
	// NoScaling leaves the features in their own units.
	NoScaling bool
	// MaxMemoryGiB is the limit on the estimated memory of training. 0 is DefaultMaxMemoryGiB.
	MaxMemoryGiB float64
	// Workers is how many folds train at once.
	Workers int
}

// NewExperiment returns the core.Experiment that opens Tasks on some data, whose title is for readers.
func NewExperiment(title string, data *Data, opts Options) core.Experiment {
	open := func(problem core.Options) (core.Problem, error) {
		task, err := NewTask(data, opts, problem)
		if err != nil {
			return nil, err
		}
		return task, nil
	}
	return core.Experiment{Name: "table", Title: title, Regularizers: []string{"l2", "l1"}, Open: open}
}

// A Task is the core.Problem of a user's data. It never reads the test rows until Finish.
type Task struct {
	data     *Data
	opts     Options
	problem  core.Options
	split    split
	checksum string
	folds    []*softmax.Trainer
	// regularizers have the ranges to search, of which dataRanged names those from the data.
	regularizers []core.Regularizer
	dataRanged   []string
}

// The keys of the metrics that a Task adds to an outcome.
const (
	varianceMetric   = "validation_variance"
	checkpointMetric = "checkpoint"
)

// earlyCheckpoints reach down to 1/128 of the training.
const earlyCheckpoints = 8

// NewTask splits the data and prepares a trainer for each fold.
func NewTask(data *Data, opts Options, problem core.Options) (*Task, error) {
	s, err := newSplit(data, opts.Folds, problem.Seed)
	if err != nil {
		return nil, err
	}
	t := &Task{data: data, opts: opts, problem: problem, split: s, checksum: data.Checksum()}
	t.problem.Settings = chooseSettings(data, len(s.listTrainingRows(0)), opts, problem)
	if opts.EarlyStopping && (t.Exact() || data.IsRegression()) {
		return nil, core.Usagef("early stopping is for AdaGrad on classes: an exact solve has no epochs to stop at")
	}
	if err := t.checkLimits(); err != nil {
		return nil, err
	}
	for fold := range s.foldCount {
		trainer, _, err := t.newTrainer(s.listTrainingRows(fold), s.listRows(fold))
		if err != nil {
			return nil, err
		}
		t.folds = append(t.folds, trainer)
	}
	t.adoptDataRanges()
	return t, nil
}

// adoptDataRanges replaces each range that the data can give, unless the user has set it.
func (t *Task) adoptDataRanges() {
	t.regularizers = slices.Clone(t.folds[0].Describe().Regularizers)
	for j, r := range t.regularizers {
		_, set := t.problem.Settings[r.Name+".range"]
		if span, known := t.folds[0].ComputeDataRange(j); known && !set {
			t.regularizers[j].Informed = span
			t.regularizers[j].Full = core.Range{Min: span.Min, Max: span.Max}
			t.dataRanged = append(t.dataRanged, r.Name)
		}
	}
}

// newTrainer fits the inputs on the training rows alone.
func (t *Task) newTrainer(trainingRows, validationRows []int) (*softmax.Trainer, trainingInputs, error) {
	inputs := t.data.newTrainingInputs(trainingRows, !t.opts.NoScaling, t.problem.Seed)
	data := softmax.Data{
		Classes:    len(t.data.Classes),
		Training:   inputs.encodeExamples(trainingRows),
		Validation: inputs.encodeExamples(validationRows),
	}
	trainer, err := softmax.NewTrainer(data, t.problem)
	return trainer, inputs, err
}

// Exact reports whether the task's models are solved to their optimum.
func (t *Task) Exact() bool { return t.problem.Settings[softmax.SolverSetting] == softmax.Exact }

// DataRanged names the regularizers whose ranges follow from the data. They reach from next
// to no effect to next to no model, so there is nothing to find beyond either end.
func (t *Task) DataRanged() []string { return t.dataRanged }

// Data returns what the task was made from.
func (t *Task) Data() *Data { return t.data }

// Describe implements core.Problem.
func (t *Task) Describe() core.Description {
	description := t.folds[0].Describe()
	description.Regularizers = t.regularizers
	description.Data = maps.Clone(description.Data)
	description.Data["table"] = t.checksum
	// The same table has other inputs under another format, so earlier trials must not count.
	description.Data["model_format"] = strconv.Itoa(modelFormat)
	description.Settings = maps.Clone(description.Settings)
	description.Settings["folds"] = strconv.Itoa(t.split.foldCount)
	description.Settings["early_stopping"] = strconv.FormatBool(t.opts.EarlyStopping)
	description.Settings["scaling"] = strconv.FormatBool(!t.opts.NoScaling)
	description.ValidationExamples = len(t.split.filterRows(func(row int) bool { return t.split.parts[row] >= 0 }))
	return description
}

// Probe implements core.Problem.
func (t *Task) Probe(ctx context.Context) ([]float64, error) { return t.folds[0].Probe(ctx) }

// Group implements study.Grouper.
func (t *Task) Group(lambda []float64) string { return t.folds[0].Group(lambda) }

// Train implements core.Problem. It trains every λ on every fold, and averages over the folds.
func (t *Task) Train(ctx context.Context, lambdas [][]float64) ([]core.Observation, error) {
	count := 1
	if t.opts.EarlyStopping {
		count = earlyCheckpoints
	}
	byFold := make([][][]core.Observation, len(t.folds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, t.opts.Workers))
	for fold, trainer := range t.folds {
		group.Go(func() (err error) {
			byFold[fold], err = trainer.Checkpoints(ctx, lambdas, count)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	outcomes := make([]core.Observation, len(lambdas))
	for i := range outcomes {
		var checkpoints []core.Observation
		for c := range count {
			var folds []core.Observation
			for _, fold := range byFold {
				folds = append(folds, fold[i][c])
			}
			if !slices.ContainsFunc(folds, func(o core.Observation) bool { return !o.Finite() }) {
				checkpoints = append(checkpoints, averageFolds(folds, c))
			}
		}
		outcomes[i] = selectBestCheckpoint(checkpoints, len(lambdas[i]))
	}
	return outcomes, nil
}

func averageFolds(folds []core.Observation, checkpoint int) core.Observation {
	mean := core.Observation{
		Features: make([]float64, len(folds[0].Features)),
		Metrics:  map[string]float64{checkpointMetric: float64(checkpoint)},
	}
	var losses []float64
	n := float64(len(folds))
	for _, o := range folds {
		losses = append(losses, o.ValidationLoss)
		mean.TrainingLoss += o.TrainingLoss / n
		for key, value := range o.Metrics {
			mean.Metrics[key] += value / n
		}
		floats.AddScaled(mean.Features, 1/n, o.Features)
	}
	mean.ValidationLoss = stat.Mean(losses, nil)
	if len(folds) > 1 {
		mean.Metrics[varianceMetric] = stat.Variance(losses, nil)
	}
	return mean
}

// selectBestCheckpoint stops at the checkpoint with the lowest validation loss, and keeps the
// others as further models for LearnLinReg.
func selectBestCheckpoint(checkpoints []core.Observation, k int) core.Observation {
	if len(checkpoints) == 0 {
		return core.Diverged(k)
	}
	slices.SortStableFunc(checkpoints, func(a, b core.Observation) int {
		return cmp.Compare(a.ValidationLoss, b.ValidationLoss)
	})
	best := checkpoints[0]
	best.Checkpoints = checkpoints[1:]
	return best
}
