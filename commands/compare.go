package commands

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report"
)

const (
	// compareBudget makes a grid of four points a decade over L2's range on the suite.
	compareBudget = 25
	compareSeeds  = 5
	// defaultMixTuner tunes several regularizers, for which a grid would be too large.
	defaultMixTuner = "line-search"
)

// suiteFlags are shared by compare and lab.
type suiteFlags struct {
	studyFlags
	seeds int
}

func (f *suiteFlags) register(set *pflag.FlagSet, a cli.App) {
	f.studyFlags.register(set, a)
	set.Lookup("problem").Usage = "`names` of tables, or the groups development or report (default " + core.SuiteGroup + ")"
	set.IntVar(&f.seeds, "seeds", compareSeeds, "split each table by `N` seeds, counting from --seed")
	for _, name := range []string{"features", "labels"} {
		set.Lookup(name).Hidden = true // no table of the suite takes them
	}
}

type compareFlags struct {
	suiteFlags
	tuner string
}

func newCompareCommand(a cli.App) *cobra.Command {
	var flags compareFlags
	cmd := &cobra.Command{
		Use:   "compare --regularizer LIST [flags]",
		Short: "Test whether some regularizers beat L2, on a suite of real tables",
		Long: `Tune the regularizers together, and tune L2 alone, with the same tuner, budget and
splits on every table. Then score the best model of each on test data. Print the wins,
ties and losses and the mean ratio, and write compare.csv and a forest plot.`,
		Example: `  tunereg compare --regularizer group_lasso
  tunereg compare --regularizer l2,dropout --problem development --set hidden=32`,
		Args: rejectArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd, a) },
	}
	set := cmd.Flags()
	flags.register(set, a)
	set.StringSliceVar(&flags.regularizers, "regularizer", nil, "`names` of the regularizers to tune together")
	set.StringVar(&flags.tuner, "tuner", "",
		"the `name` of both sides' tuner (default "+study.GridSearch+" for one regularizer, "+
			defaultMixTuner+" for several)")
	return cmd
}

func (f compareFlags) run(cmd *cobra.Command, a cli.App) error {
	if len(f.regularizers) == 0 {
		return core.Usagef("compare needs --regularizer, with the names of one or more")
	}
	comp, err := f.planComparison(cmd, a, f.regularizers, f.tuner)
	if err != nil {
		return err
	}
	out, err := openOutputDir(cmd, f.out, report.ComparisonOutput)
	if err != nil {
		return err
	}
	if err := f.runBatches(cmd, append([]jobBatch{newCodeCheckBatch(a)}, comp.listBatches()...)); err != nil {
		return err
	}

	_, results, err := writeReport(cmd, f.out)
	if err != nil {
		return err
	}
	summary, err := report.Compare(comp.filterResults(results))
	if err != nil {
		return err
	}
	if err := out.renderFiles(summary.Files); err != nil {
		return err
	}
	cmd.PrintErrf("The forest plot is %s.\n", filepath.Join(f.out, "compare.png"))
	return summary.Print(cmd.OutOrStdout())
}

// A comparison is a search with the candidate regularizers and one with the baseline, on every
// split of every table.
type comparison struct {
	candidate, baseline []problemConfig
	// tuner is nil for a grid.
	tuner core.Tuner
}

// planComparison validates the flags, and plans a comparison of regularizers with L2.
func (f suiteFlags) planComparison(
	cmd *cobra.Command, a cli.App, regularizers []string, tunerName string,
) (comp comparison, err error) {
	if comp.tuner, err = selectComparisonTuner(a.Tuners, tunerName, len(regularizers)); err != nil {
		return comp, err
	}
	floorKey, _, _ := strings.Cut(study.CompareFloor, "=")
	given, err := parsePairs("--set", f.settings)
	if err != nil {
		return comp, err
	}
	if given[floorKey] == "" {
		f.settings = append(slices.Clone(f.settings), study.CompareFloor)
	}
	if comp.candidate, err = f.listSplits(cmd, a, regularizers); err != nil {
		return comp, err
	}
	for _, c := range comp.candidate {
		// The baseline is plain L2, so the candidate's per-regularizer settings are removed.
		c.options.Regularizers = []string{study.Baseline}
		c.options.Settings = maps.Clone(c.options.Settings)
		maps.DeleteFunc(c.options.Settings, func(key, _ string) bool { return strings.Contains(key, ".") })
		comp.baseline = append(comp.baseline, c)
	}
	return comp, nil
}

// selectComparisonTuner returns nil for a grid.
func selectComparisonTuner(all []core.Tuner, name string, regularizers int) (core.Tuner, error) {
	if name == "" && regularizers > 1 {
		name = defaultMixTuner
	}
	if name == "" || name == study.GridSearch {
		if regularizers > 1 {
			return nil, core.Usagef("a grid tunes only one regularizer: choose another --tuner")
		}
		return nil, nil
	}
	tuners, err := selectByName("tuner", []string{name}, all, core.Tuner.Name)
	if err != nil {
		return nil, err
	}
	return tuners[0], nil
}

// listSplits returns a config for each table and seed. If regularizers is empty, each table uses
// its defaults.
func (f suiteFlags) listSplits(cmd *cobra.Command, a cli.App, regularizers []string) ([]problemConfig, error) {
	if err := cmp.Or(f.validate(cmd), checkRange("--seeds", f.seeds, maxSeeds)); err != nil {
		return nil, err
	}
	if f.problems == nil {
		f.problems = []string{core.SuiteGroup}
	}
	tables, err := selectExperiments(f.problems, a.Experiments)
	if err != nil {
		return nil, err
	}
	for _, e := range tables {
		if !slices.Contains(e.Groups, core.SuiteGroup) {
			return nil, core.Usagef("%s is not a table of the suite, and has no test set", e.Name)
		}
	}
	f.regularizers = regularizers
	configs, err := selectConfigs(a.Experiments, f.problemFlags, false)
	if err != nil {
		return nil, err
	}
	// selectConfigs does not open a single problem, and invalid flags must not create the output
	// directory.
	if _, err := configs[0].experiment.Open(configs[0].options); err != nil {
		return nil, err
	}
	var splits []problemConfig
	for _, c := range configs {
		splits = append(splits, c.repeatOverSeeds(f.seeds)...)
	}
	return splits, nil
}

// listBatches returns the candidate's batch and the baseline's.
func (comp comparison) listBatches() []jobBatch {
	train := newGridTrainer(study.GridPlan{Collection: study.Compare, Points: compareBudget})
	if comp.tuner != nil {
		train = newSearchTrainer(study.SearchPlan{
			Tuners:     []core.Tuner{comp.tuner},
			Spaces:     []string{study.InformedSpace},
			Runs:       1,
			Budget:     compareBudget,
			Collection: study.Compare,
		})
	}
	var batches []jobBatch
	for _, configs := range [][]problemConfig{comp.candidate, comp.baseline} {
		regularizers := configs[0].options.Regularizers
		label := "Tuning " + regularizers[0]
		if len(regularizers) > 1 {
			label = fmt.Sprint("Tuning a mix of ", len(regularizers))
		}
		batches = append(batches, newBatch(label, configs, train))
	}
	return batches
}

// newCodeCheckBatch returns a batch without jobs that detects outdated results on the suite.
func newCodeCheckBatch(a cli.App) jobBatch {
	return jobBatch{train: func(ctx context.Context, s *study.Study, _ jobBatch, _ []*study.ProblemInstance) error {
		return s.DetectCodeChanges(ctx, a.Experiments)
	}}
}

// filterResults returns the comparison's own grids or runs.
func (comp comparison) filterResults(results *study.Results) *study.Results {
	allConfigs := slices.Concat(comp.candidate, comp.baseline)
	isIncluded := func(setup *study.Setup) bool {
		return slices.ContainsFunc(allConfigs, func(c problemConfig) bool { return c.matchesSetup(setup) })
	}
	filtered := results.FilterByCollection(study.Compare)
	filtered.Grids = slices.DeleteFunc(filtered.Grids, func(g study.Grid) bool {
		return comp.tuner != nil || !isIncluded(g.Setup)
	})
	filtered.Runs = slices.DeleteFunc(filtered.Runs, func(r study.Run) bool {
		return comp.tuner == nil || r.Tuner != comp.tuner.Name() || !isIncluded(r.Setup)
	})
	return &study.Results{Grids: filtered.Grids, Runs: filtered.Runs}
}

// matchesSetup reports whether a stored setup was created from the config.
func (c problemConfig) matchesSetup(setup *study.Setup) bool {
	hasName := func(name string, r core.Regularizer) bool { return name == r.Name }
	return c.experiment.Name == setup.Problem && c.options.Seed == setup.Seed &&
		slices.EqualFunc(c.options.Regularizers, setup.Regularizers, hasName) &&
		maps.Equal(c.options.Settings, setup.Overrides)
}
