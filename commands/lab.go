package commands

import (
	"context"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/report"
)

// The paper's experiments cost far more on a table than a comparison does, and so get
// fewer splits.
const (
	claimSeeds = 3
	claimRuns  = 8
)

type labFlags struct {
	suiteFlags
	mixTuners []string
}

func newLabCommand(a cli.App) *cobra.Command {
	var flags labFlags
	cmd := &cobra.Command{
		Use:   "lab [flags]",
		Short: "Test the paper's claims on the suite, and compare every regularizer with L2",
		Long: `Make the report's two findings on the suite of tables. One is on how many tables the
paper's claims hold. The other is a scoreboard: what compare says of each regularizer,
and of the mix of them all.`,
		Example: `  tunereg lab --problem wine,glass --seeds 2
  tunereg lab --set hidden=32`,
		Args: rejectArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd, a) },
	}
	set := cmd.Flags()
	flags.register(set, a)
	set.StringSliceVar(&flags.regularizers, "regularizer", nil, "`names` of those on the scoreboard (default: all)")
	set.StringSliceVar(&flags.mixTuners, "tuner", []string{"tunereg-box"}, "`names` of the tuners of the mix")
	return cmd
}

func (f labFlags) run(cmd *cobra.Command, a cli.App) error {
	batches, err := f.planScoreboard(cmd, a)
	if err != nil {
		return err
	}
	tuners, err := selectByName("tuner", []string{"tunereg", "random"}, a.Tuners, core.Tuner.Name)
	if err != nil {
		return err
	}
	f.seeds = min(f.seeds, claimSeeds)
	splits, err := f.listSplits(cmd, a, nil)
	if err != nil {
		return err
	}

	batches = append(batches, newClaimsBatch(splits, tuners))
	return f.runAndReport(cmd, batches, splits, report.PrintLab)
}

// planScoreboard returns the batches of a comparison for each regularizer, and of one
// for their mix with each tuner.
func (f labFlags) planScoreboard(cmd *cobra.Command, a cli.App) ([]jobBatch, error) {
	regularizers := f.regularizers
	if len(regularizers) == 0 {
		regularizers = listNames(softmax.ListRegularizers(), func(r softmax.Regularizer) string { return r.Name })
	}
	batches := []jobBatch{newCodeCheckBatch(a)}
	for _, name := range regularizers {
		comp, err := f.planComparison(cmd, a, []string{name}, study.GridSearch)
		if err != nil {
			return nil, err
		}
		batches = append(batches, comp.listBatches()...)
	}
	if len(regularizers) == 1 {
		return batches, nil
	}
	for _, tuner := range f.mixTuners {
		comp, err := f.planComparison(cmd, a, regularizers, tuner)
		if err != nil {
			return nil, err
		}
		batches = append(batches, comp.listBatches()...)
	}
	return batches, nil
}

// newClaimsBatch returns the grids of Table 1, and the runs of Figure 3 up to the jump.
func newClaimsBatch(splits []problemConfig, tuners []core.Tuner) jobBatch {
	train := func(ctx context.Context, s *study.Study, b jobBatch, instances []*study.ProblemInstance) error {
		grids := repeatGridPlan(study.GridPlan{Collection: study.Generality}, instances)
		if err := s.TrainGrids(ctx, "Table 1 "+b.label, grids); err != nil {
			return err
		}
		return s.RunSearches(ctx, "The jump "+b.label, study.SearchPlan{
			Instances:  instances,
			Tuners:     tuners,
			Spaces:     allSpaces,
			Runs:       claimRuns,
			Budget:     len(splits[0].options.Regularizers) + 2,
			Collection: study.Generality,
		})
	}
	return newBatch("on the suite", splits, train)
}
