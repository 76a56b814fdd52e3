package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/external"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report"
)

type table1Flags struct {
	studyFlags
	seeds    int
	readings readingFlags
}

const maxSeeds = 1000

func newTable1Command(a cli.App) *cobra.Command {
	var flags table1Flags
	cmd := &cobra.Command{
		Use:   "table1 [flags] [-- COMMAND ARG...]",
		Short: "Reproduce Table 1 and Figure 2, or make them for your own table or trainer",
		Long: `Reproduce Table 1 and Figure 2: train 50 models for each regularizer, learn a
bound from them, and measure its slack. The default protocol is the one that the
paper's figures show; --reading text selects the one that its text describes.

With --data, or with --param and a command, it does the same for your own table or
trainer, which are given as to tune.`,
		Example: `  tunereg table1
  tunereg table1 --problem flowers --seeds 10
  tunereg table1 --reading rate-1,last-iterate
  tunereg table1 --data penguins.csv --label species
  tunereg table1 --param l2=0.001:100:log -- python train.py --l2 {l2}`,
		Args: acceptTrainerArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, a, args) },
	}
	set := cmd.Flags()
	flags.register(set, a)
	flags.custom.register(set)
	set.StringSliceVar(&flags.regularizers, "regularizer", nil, "`names` of regularizers to add to the paper's")
	set.IntVar(&flags.seeds, "seeds", 1, "repeat the table over `N` seeds, counting from --seed")
	flags.registerReference(set)
	flags.readings.register(set, "Table 1", func(r readings.Reading) bool { return r.Table1 })
	return cmd
}

func (f table1Flags) run(cmd *cobra.Command, a cli.App, args []string) error {
	if err := cmp.Or(f.validate(cmd), checkRange("--seeds", f.seeds, maxSeeds)); err != nil {
		return err
	}
	if f.seeds > 1 && f.custom.isTrainer(args) {
		return core.Usagef("--seeds cannot be combined with a trainer, which is given no seed")
	}
	configs, err := f.selectProblems(cmd, a, args, true)
	if err != nil {
		return err
	}
	batches, err := f.readings.selectBatches(cmd, configs, trainTable1Grids)
	if err != nil || len(batches) == 0 {
		return err
	}
	printResults := newReadingPrinter(batches, report.PrintTable1)
	return f.runAndReport(cmd, f.expandBatches(batches, configs), configs, printResults)
}

// expandBatches repeats each protocol on every seed. A variation takes the rows that it
// does not change from the text protocol, which is therefore trained too.
func (f table1Flags) expandBatches(selected []jobBatch, configs []problemConfig) []jobBatch {
	isVariation := func(b jobBatch) bool { return !b.reading.Primary }
	isText := func(b jobBatch) bool { return b.reading.Name == readings.Text.Name }
	if slices.ContainsFunc(selected, isVariation) && !slices.ContainsFunc(selected, isText) {
		selected = append([]jobBatch{newReadingBatch(readings.Text, configs, trainTable1Grids)}, selected...)
	}
	var batches []jobBatch
	for _, b := range selected {
		if !b.reading.OtherTie {
			batches = append(batches, b)
		}
		for n := 1; n < f.seeds && b.reading.Primary; n++ {
			batches = append(batches, b.withSeed(f.seed+uint64(n)))
		}
	}
	return batches
}

func trainTable1Grids(ctx context.Context, s *study.Study, b jobBatch, instances []*study.ProblemInstance) error {
	plans := make([]study.GridPlan, len(instances))
	for i, instance := range instances {
		protocol := b.jobs[i].protocol
		plans[i] = study.GridPlan{
			Instance:   instance,
			Collection: b.reading.Collection(),
			Points:     protocol.GridPoints,
			Range: func(regularizer core.Regularizer) (core.Range, bool) {
				gridRange := cmp.Or(protocol.Grids[regularizer.Name], regularizer.GridRange())
				return gridRange, b.reading.Changes(regularizer.Name)
			},
		}
		if trainer, ok := instance.Problem.(*external.Trainer); ok {
			if err := planForTrainer(ctx, s, trainer, &plans[i]); err != nil {
				return err
			}
		}
	}
	return s.TrainGrids(ctx, "Table 1, "+b.label, plans)
}

// planForTrainer trains one model to learn which parameters have a feature. Only
// those get a grid.
func planForTrainer(ctx context.Context, s *study.Study, trainer *external.Trainer, plan *study.GridPlan) error {
	models, err := s.TrainModels(ctx, "Training", study.Paper, plan.Instance, trainer.Middle())
	if err != nil {
		return err
	}
	model := models[0]
	switch {
	case !model.Finite():
		return fmt.Errorf("in the middle of its ranges, the trainer %s", cmp.Or(model.Failure, "diverged"))
	case len(model.Featureless) == len(trainer.Params):
		return errors.New(
			"the trainer reports no feature that is named like a parameter, so there is no bound to learn")
	}
	plan.BaseLambda = trainer.ComputeBasePoint(model.Featureless)
	plan.Range = func(r core.Regularizer) (core.Range, bool) {
		j := slices.IndexFunc(trainer.Params, func(p external.Param) bool { return p.Name == r.Name })
		return r.GridRange(), !slices.Contains(model.Featureless, j)
	}
	return nil
}
