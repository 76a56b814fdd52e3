package external

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/coprocess"
)

// Tasks is a program that starts once and trains for many problems, where a Trainer
// restarts for each trial. docs/benchmarks.md describes the lines that it exchanges.
type Tasks struct {
	// Experiments has one for each task that the program lists, in the group of its partition.
	Experiments []core.Experiment

	process *coprocess.Process
}

// listedTask is a task as the program lists it.
type listedTask struct {
	Name      string            `json:"name"`
	Partition string            `json:"half"`
	Params    map[string]string `json:"params"`
}

// StartTasks starts the program that args name, and reads its list of tasks. Its error
// output goes to log.
func StartTasks(ctx context.Context, args []string, log io.Writer) (*Tasks, error) {
	process, err := coprocess.Start(ctx, args, log)
	if err != nil {
		return nil, fmt.Errorf("the trainers cannot start: %w", err)
	}
	tasks := &Tasks{process: process}
	if err := tasks.readList(); err != nil {
		_ = process.Close() // the first error is more specific
		return nil, fmt.Errorf("the trainers' list of tasks: %w", err)
	}
	return tasks, nil
}

// Close ends the program's input, and waits for it to exit.
func (t *Tasks) Close() error { return t.process.Close() }

func (t *Tasks) readList() error {
	line, err := t.process.ReceiveLine()
	if err != nil {
		return err
	}
	var list struct {
		Tasks []listedTask `json:"tasks"`
	}
	if err := json.Unmarshal(line, &list); err != nil {
		return fmt.Errorf("the program printed %.200q: %w", line, err)
	}
	for _, task := range list.Tasks {
		experiment, err := t.newExperiment(task)
		if err != nil {
			return fmt.Errorf("task %q: %w", task.Name, err)
		}
		t.Experiments = append(t.Experiments, experiment)
	}
	return nil
}

func (t *Tasks) newExperiment(task listedTask) (core.Experiment, error) {
	partitions := []string{core.DevelopmentGroup, core.ReportGroup}
	if task.Name == "" || len(task.Params) == 0 || !slices.Contains(partitions, task.Partition) {
		return core.Experiment{}, fmt.Errorf("it needs a name, params, and a half from %q", partitions)
	}
	names := slices.Sorted(maps.Keys(task.Params))
	params, err := ParseParams(task.Params)
	if err != nil {
		return core.Experiment{}, err
	}
	open := func(options core.Options) (core.Problem, error) {
		problem := taskProblem{process: t.process, name: task.Name, seed: options.Seed, params: params}
		return problem, checkOptions(options, names)
	}
	return core.Experiment{
		Name:         task.Name,
		Title:        task.Name,
		Groups:       []string{task.Partition},
		Regularizers: names,
		Open:         open,
	}, nil
}

// A taskProblem is one task, on the split of one seed.
type taskProblem struct {
	process *coprocess.Process
	name    string
	seed    uint64
	params  []Param
}

type taskRequest struct {
	Task   string         `json:"task"`
	Seed   uint64         `json:"seed"`
	Params map[string]any `json:"params"`
}

func (p taskProblem) Describe() core.Description { return describeParams(p.params) }

// Probe trains in the middle of every range, as a task's trainings are short.
func (p taskProblem) Probe(context.Context) ([]float64, error) {
	var middle []float64
	for _, param := range p.params {
		middle = append(middle, param.Range.At(0.5))
	}
	model, err := p.trainModel(middle)
	return append([]float64{model.ValidationLoss, model.TrainingLoss}, model.Features...), err
}

func (p taskProblem) Train(_ context.Context, lambdas [][]float64) ([]core.Observation, error) {
	var models []core.Observation
	for _, lambda := range lambdas {
		model, err := p.trainModel(lambda)
		if err != nil {
			return nil, err
		}
		models = append(models, model)
	}
	return models, nil
}

// trainModel returns an error for any response but an observation, since later responses
// would no longer match their requests.
func (p taskProblem) trainModel(lambda []float64) (core.Observation, error) {
	request := taskRequest{Task: p.name, Seed: p.seed, Params: map[string]any{}}
	for j, param := range p.params {
		request.Params[param.Name] = param.Range.Value(lambda[j])
	}
	line, err := p.process.SendRequest(request)
	if err != nil {
		return core.Observation{}, err
	}
	var response struct {
		Report
		TestLoss json.RawMessage `json:"test_loss"`
	}
	if err := json.Unmarshal(QuoteBareWords(line), &response); err != nil {
		return core.Observation{}, fmt.Errorf("the program responded with %.200q: %w", line, err)
	}
	model, err := response.ToObservation(p.params)
	if err != nil {
		return core.Observation{}, fmt.Errorf("the program's response has %w", err)
	}
	if testLoss, measured := parseNumber(response.TestLoss); measured && model.Finite() {
		model.Metrics[core.TestLossMetric] = testLoss
	}
	return model, nil
}
