package commands

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/onlinerule"
	"example.org/tunereg/internal/report"
)

// fixedStrengths is the baseline grid: no penalty, and then five strengths per decade.
var fixedStrengths = slices.Concat([]float64{0}, core.Range{Min: 1e-3, Max: 1e3, Log: true}.Grid(31))

type onlineFlags struct {
	studyFlags
	seeds int
}

func newOnlineCommand(a cli.App) *cobra.Command {
	var flags onlineFlags
	cmd := &cobra.Command{
		Use:   "online [flags]",
		Short: "Test train --online against other rules and a grid of fixed strengths",
		Long: `On several splits of each problem, train once with each rule that tunes L2 within one
training: that of train --online, LearnLinReg on the checkpoints, and early stopping.
Compare each with the best of a grid of fixed strengths, on validation and on test data.`,
		Example: `  tunereg online --problem wine,glass --seeds 2
  tunereg online --set hidden=32`,
		Args: rejectArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd, a) },
	}
	set := cmd.Flags()
	flags.register(set, a)
	set.Lookup("problem").Usage = "`names` of problems or of groups (default mnist,flowers," + core.ReportGroup + ")"
	set.IntVar(&flags.seeds, "seeds", compareSeeds, "split each problem by `N` seeds, counting from --seed")
	return cmd
}

func (f onlineFlags) run(cmd *cobra.Command, a cli.App) error {
	configs, err := f.selectOnlineConfigs(cmd, a)
	if err != nil {
		return err
	}
	var batches []jobBatch
	for _, c := range configs {
		variants := []problemConfig{c}
		for _, rule := range onlinerule.Names {
			variants = append(variants, c.withSetting(onlinerule.Setting, rule))
		}
		// Each seed is a batch, as every instance holds a copy of its data.
		batch := newBatch("Tuning within one training, "+c.experiment.Name, variants, trainOnlineGrids)
		for n := range uint64(f.seeds) {
			batches = append(batches, batch.withSeed(f.seed+n))
		}
	}
	return f.runAndReport(cmd, batches, configs, report.PrintOnline)
}

// selectOnlineConfigs validates the flags, and returns the problems, each with only L2 and with a
// test set.
func (f onlineFlags) selectOnlineConfigs(cmd *cobra.Command, a cli.App) ([]problemConfig, error) {
	if err := cmp.Or(f.validate(cmd), checkRange("--seeds", f.seeds, maxSeeds)); err != nil {
		return nil, err
	}
	if f.problems == nil {
		f.problems = []string{"mnist", "flowers", core.ReportGroup}
	}
	f.regularizers = []string{onlinerule.Regularizer}
	configs, err := selectConfigs(a.Experiments, f.problemFlags, false)
	if err != nil {
		return nil, err
	}
	for i, c := range configs {
		if _, given := c.options.Settings[onlinerule.Setting]; given {
			return nil, core.Usagef("online compares every rule, so it takes no setting %s", onlinerule.Setting)
		}
		if !slices.Contains(c.experiment.Groups, core.SuiteGroup) {
			configs[i] = c.withSetting(core.TestFractionSetting, cmp.Or(c.options.Settings[core.TestFractionSetting], study.DefaultTestFraction))
		}
		// Invalid flags must not create the output directory.
		if _, err := c.experiment.Open(configs[i].withSetting(onlinerule.Setting, onlinerule.Gap).options); err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// trainOnlineGrids trains the first instance, which has no rule, on fixedStrengths, and
// each rule once, starting from λ = 0.
func trainOnlineGrids(ctx context.Context, s *study.Study, b jobBatch, instances []*study.ProblemInstance) error {
	plans := repeatGridPlan(study.GridPlan{Collection: study.Online, Values: []float64{0}}, instances)
	plans[0].Values = fixedStrengths
	return s.TrainGrids(ctx, b.label, plans)
}
