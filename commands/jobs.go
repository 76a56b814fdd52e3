package commands

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/readings"
)

// A jobBatch is a labelled set of jobs that train together. Batches run sequentially, so
// that only one has its data in memory.
type jobBatch struct {
	// label is shown on the progress bar.
	label string
	jobs  []job
	train trainFunc
	// reading is set for the batches of the reproduction.
	reading readings.Reading
}

// A trainFunc stores the trials of a batch. instances[i] is the open problem of b.jobs[i].
type trainFunc func(ctx context.Context, s *study.Study, b jobBatch, instances []*study.ProblemInstance) error

// A job is one problem on one seed under one protocol.
type job struct {
	problemConfig
	protocol readings.Protocol
	// base is the problem that the command line named, of which this may be a variation.
	base problemConfig
}

// newBatch returns a batch with a job for each config, which is its own base.
func newBatch(label string, configs []problemConfig, train trainFunc) jobBatch {
	b := jobBatch{label: label, train: train}
	for _, c := range configs {
		b.jobs = append(b.jobs, job{problemConfig: c, base: c})
	}
	return b
}

// newGridTrainer returns a trainFunc that trains the grids of plan on every instance.
func newGridTrainer(plan study.GridPlan) trainFunc {
	return func(ctx context.Context, s *study.Study, b jobBatch, instances []*study.ProblemInstance) error {
		return s.TrainGrids(ctx, b.label, repeatGridPlan(plan, instances))
	}
}

// repeatGridPlan returns a copy of plan for each instance.
func repeatGridPlan(plan study.GridPlan, instances []*study.ProblemInstance) []study.GridPlan {
	var plans []study.GridPlan
	for _, plan.Instance = range instances {
		plans = append(plans, plan)
	}
	return plans
}

// newSearchTrainer returns a trainFunc that runs the searches of plan on every instance.
func newSearchTrainer(plan study.SearchPlan) trainFunc {
	return func(ctx context.Context, s *study.Study, b jobBatch, instances []*study.ProblemInstance) error {
		plan := plan // the batch must not retain the instances' data
		plan.Instances = instances
		return s.RunSearches(ctx, b.label, plan)
	}
}

// withSeed returns a copy of the batch on another seed. The jobs keep their bases.
func (b jobBatch) withSeed(seed uint64) jobBatch {
	b.label = fmt.Sprintf("%s, seed %d", b.label, seed)
	b.jobs = slices.Clone(b.jobs)
	for i := range b.jobs {
		b.jobs[i].options.Seed = seed
	}
	return b
}

// A jobOpener opens the problems of jobs, and each distinct base once.
type jobOpener struct {
	workers int
	bases   map[string]study.Base
}

func newJobOpener(workers int) jobOpener {
	return jobOpener{workers: workers, bases: map[string]study.Base{}}
}

func (c problemConfig) formatKey() string { return fmt.Sprintf("%q %#v", c.experiment.Name, c.options) }

func (o jobOpener) openJobs(ctx context.Context, jobs []job) ([]*study.ProblemInstance, error) {
	var configs []problemConfig
	for _, j := range jobs {
		configs = append(configs, j.problemConfig)
	}
	for _, j := range jobs {
		_, opened := o.bases[j.base.formatKey()]
		if !opened && !slices.Contains(listNames(configs, problemConfig.formatKey), j.base.formatKey()) {
			configs = append(configs, j.base)
		}
	}
	instances, err := openInstances(ctx, configs, o.workers)
	if err != nil {
		return nil, err
	}
	for i, c := range configs {
		o.bases[c.formatKey()] = instances[i].Base
	}
	for i, j := range jobs {
		instances[i].Base, instances[i].Spaces = o.bases[j.base.formatKey()], j.protocol.Spaces
	}
	return slices.Clone(instances[:len(jobs)]), nil
}

// runBatches trains the batches in order. It opens the first before the store, so that
// invalid flags or data create no file.
func (f studyFlags) runBatches(cmd *cobra.Command, batches []jobBatch) error {
	opener := newJobOpener(f.workers)
	instances, err := opener.openJobs(cmd.Context(), batches[0].jobs)
	if err != nil {
		return err
	}
	return f.runStudy(cmd, func(s *study.Study) error {
		for i, b := range batches {
			if i > 0 {
				instances = nil // frees their data
				if instances, err = opener.openJobs(cmd.Context(), b.jobs); err != nil {
					return err
				}
			}
			if err := b.train(cmd.Context(), s, b, instances); err != nil {
				return err
			}
		}
		f.compareWithReference(cmd, s)
		return nil
	})
}

// runAndReport trains the batches, writes the report, and prints the results of the
// problems in configs.
func (f studyFlags) runAndReport(
	cmd *cobra.Command, batches []jobBatch, configs []problemConfig, printer func(io.Writer, *study.Results) error,
) error {
	if err := f.runBatches(cmd, batches); err != nil {
		return err
	}
	_, results, err := writeReport(cmd, f.out)
	if err != nil {
		return err
	}
	return printer(cmd.OutOrStdout(), filterByProblem(results, configs))
}

// filterByProblem returns the results of the problems in configs.
func filterByProblem(results *study.Results, configs []problemConfig) *study.Results {
	other := func(setup *study.Setup) bool {
		return !slices.ContainsFunc(configs, func(c problemConfig) bool { return c.experiment.Name == setup.Problem })
	}
	return &study.Results{
		Grids:      slices.DeleteFunc(slices.Clone(results.Grids), func(g study.Grid) bool { return other(g.Setup) }),
		Runs:       slices.DeleteFunc(slices.Clone(results.Runs), func(r study.Run) bool { return other(r.Setup) }),
		Manifests:  results.Manifests,
		Agreements: results.Agreements,
	}
}
