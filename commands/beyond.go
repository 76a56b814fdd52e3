package commands

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/external"
	"example.org/tunereg/internal/report"
)

type beyondFlags struct {
	studyFlags
	taskFlags
	tuners, spaces      []string
	starts              []string
	seeds, runs, budget int
	outside             outsideFlags
}

// The values of --start: a tuner's own initial trials, or those of tunereg-plus.
const (
	ownStart  = "own"
	plusStart = "ours"
)

var defaultBenchmarkTuners = []string{"tunereg-plus", "gp-logei", "tunereg"}

func newBeyondCommand(a cli.App) *cobra.Command {
	var flags beyondFlags
	cmd := &cobra.Command{
		Use:   "beyond [flags] [--outside NAME -- COMMAND ARG...]",
		Short: "Benchmark the tuners on many tasks, and score their choices on a test set",
		Long: `Compare the tuners as figure3 does, but with a test set that none of them sees. The
report shows these runs apart from the reproduction, under "Beyond the paper".

--problem also takes the benchmark's tasks: each table of the suite as linear-TABLE and
hidden-TABLE, and those of --trainers. The group race holds the report partition,
practice the development partition, and one such as practice-linear a family.`,
		Example: `  tunereg beyond --problem flowers --seeds 1
  tunereg beyond --problem practice-linear --seeds 1 --runs 3 --budget 40`,
		Args: acceptTrainerArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, a, args) },
	}
	set := cmd.Flags()
	flags.studyFlags.register(set, a)
	flags.taskFlags.register(set)
	// Seed 0 is the reproduction's, on whose trials tunereg-plus was developed.
	flags.seed = 1
	set.Lookup("seed").DefValue = "1"
	set.StringSliceVar(&flags.regularizers, "regularizer", nil,
		"`names` of the regularizers to tune (default: the paper's)")
	registerTunerFlags(a, set, &flags.tuners, &flags.spaces, defaultBenchmarkTuners)
	set.IntVar(&flags.seeds, "seeds", 3, "split the data by `N` seeds, counting from --seed")
	set.IntVar(&flags.runs, "runs", 10, "make `N` runs of each tuner on each seed")
	set.IntVar(&flags.budget, "budget", 32, "give each run `N` trainings")
	set.StringSliceVar(&flags.starts, "start", []string{ownStart},
		"`starts` for each tuner: own, or ours, which gives it the first trials of tunereg-plus")
	flags.outside.register(set)
	return cmd
}

func (f beyondFlags) run(cmd *cobra.Command, a cli.App, args []string) error {
	plan, err := f.buildPlan(cmd, a.Tuners)
	if err != nil {
		return err
	}
	tasks, stop, err := f.startTasks(cmd, a.Experiments)
	if err != nil {
		return err
	}
	defer stop()
	configs, err := selectConfigs(slices.Concat(a.Experiments, tasks), f.problemFlags, false)
	if err != nil {
		return err
	}
	if f.outside.name != "" || len(args) > 0 {
		var stopTuner func()
		if plan.Tuners, stopTuner, err = f.outside.startTuner(cmd, args, a.Tuners, plan.Tuners); err != nil {
			return err
		}
		defer stopTuner()
	}
	plan.Tuners = applyStarts(plan.Tuners, f.starts)
	var batches []jobBatch
	for _, c := range configs {
		if c, err = addTestSet(c); err != nil {
			return err
		}
		batches = append(batches, f.newProblemBatch(cmd, c, plan))
	}
	return f.runAndReport(cmd, batches, configs, report.PrintBeyond)
}

// buildPlan validates the flags. The plan has no instances, collection or outside tuner yet.
func (f beyondFlags) buildPlan(cmd *cobra.Command, tuners []core.Tuner) (study.SearchPlan, error) {
	plan := study.SearchPlan{Runs: f.runs, Budget: f.budget}
	var errTuners, errSpaces error
	plan.Tuners, errTuners = selectByName("tuner", f.tuners, tuners, core.Tuner.Name)
	plan.Spaces, errSpaces = selectByName("space", f.spaces, allSpaces, identity)
	_, errStarts := selectByName("start", f.starts, []string{ownStart, plusStart}, identity)
	return plan, cmp.Or(
		f.validate(cmd),
		checkRange("--seeds", f.seeds, maxSeeds),
		checkRange("--runs", f.runs, maxRuns),
		checkRange("--budget", f.budget, maxBudget),
		errTuners,
		errSpaces,
		errStarts,
	)
}

// addTestSet reserves a fraction of the problem's held-out examples as a test set, unless the user
// has set that fraction or the problem has its own test set.
func addTestSet(c problemConfig) (problemConfig, error) {
	problem, err := c.experiment.Open(c.options)
	if err != nil || problem.Describe().ValidationExamples == 0 || c.options.Settings[core.TestFractionSetting] != "" {
		return c, err
	}
	withTestSet := c.withSetting(core.TestFractionSetting, study.DefaultTestFraction)
	if _, err := c.experiment.Open(withTestSet.options); errors.Is(err, core.ErrUsage) {
		return c, nil
	}
	return withTestSet, nil
}

// newProblemBatch returns the runs of one problem on all seeds.
func (f beyondFlags) newProblemBatch(cmd *cobra.Command, c problemConfig, plan study.SearchPlan) jobBatch {
	informed := []string{study.InformedSpace}
	isHeldOut := slices.Contains(c.experiment.Groups, study.Benchmark)
	isTask := isHeldOut || slices.Contains(c.experiment.Groups, study.Practice)
	if isTask && !cmd.Flags().Changed("space") {
		plan.Spaces = informed
	}
	// Only an unmodified task of the report partition counts for the benchmark.
	plan.Collection = study.Practice
	if isHeldOut && len(f.settings)+len(f.regularizers) == 0 && slices.Equal(plan.Spaces, informed) {
		plan.Collection = study.Benchmark
	}
	return newBatch("Beyond the paper, "+c.experiment.Name, c.repeatOverSeeds(f.seeds), newSearchTrainer(plan))
}

// benchmarkRanges puts the paper's four regularizers on log scales, for all tuners.
var benchmarkRanges = map[string]string{
	"l1":              "0.001:1000:log",
	"l2":              "0.001:1000:log",
	"label_smoothing": "0.0001:1:log",
	"dropout":         "0.001:1:log",
}

// A suiteFamily is a model that the benchmark trains on each table of the suite.
type suiteFamily struct {
	name     string
	settings map[string]string
}

var suiteFamilies = []suiteFamily{
	{name: "linear"},
	{name: "hidden", settings: map[string]string{"hidden": "32"}},
}

// newTask returns the family's model on a table, under the name FAMILY-TABLE.
func (f suiteFamily) newTask(table core.Experiment) core.Experiment {
	task := table
	task.Name = f.name + "-" + table.Name
	task.Title = task.Name
	task.Open = func(options core.Options) (core.Problem, error) {
		settings := map[string]string{}
		for _, name := range options.Regularizers {
			if valueRange, isPaperRegularizer := benchmarkRanges[name]; isPaperRegularizer {
				settings[name+".range"] = valueRange
			}
		}
		maps.Copy(settings, f.settings)
		maps.Copy(settings, options.Settings)
		options.Settings = settings
		return table.Open(options)
	}
	return task
}

// taskFlags describe the benchmark tasks that another program trains.
type taskFlags struct{ trainers string }

func (f *taskFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.trainers, "trainers", "",
		"the `command` of a program that trains further tasks, such as \"python3 scripts/race_trainers.py\"")
}

// startTasks returns the tasks on the suite's tables, and those of --trainers. stop terminates that
// program.
func (f taskFlags) startTasks(
	cmd *cobra.Command, all []core.Experiment,
) (tasks []core.Experiment, stop func(), err error) {
	for _, family := range suiteFamilies {
		for _, table := range all {
			if slices.Contains(table.Groups, core.SuiteGroup) {
				tasks = append(tasks, family.newTask(table))
			}
		}
	}
	stop = func() {}
	if f.trainers != "" {
		outside, err := external.StartTasks(cmd.Context(), strings.Fields(f.trainers), cmd.ErrOrStderr())
		if err != nil {
			return nil, nil, err
		}
		stop = func() { _ = outside.Close() } // its trials are stored, however it exits
		tasks = append(tasks, outside.Experiments...)
	}
	for i, task := range tasks {
		tasks[i].Groups = listTaskGroups(task)
	}
	return tasks, stop, nil
}

// listTaskGroups returns a group such as race-linear, by which the task is stored and sampled, and
// the group that has the name of its collection.
func listTaskGroups(task core.Experiment) []string {
	collection := study.Practice
	if slices.Contains(task.Groups, core.ReportGroup) {
		collection = study.Benchmark
	}
	family, _ := study.SplitTaskName(task.Name)
	return []string{collection + "-" + family, collection}
}
