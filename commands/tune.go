package commands

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/external"
	"example.org/tunereg/internal/learn"
	"example.org/tunereg/internal/tabular"
	"example.org/tunereg/internal/trainercheck"
)

const (
	defaultBudget = 20
	// lineSearchBudget is the default number of trials per regularizer of a line search.
	lineSearchBudget = 6
)

// maxTrials is the largest budget at which every tuner still proposes quickly.
const maxTrials = 10_000

type tuneFlags struct {
	studyFlags
	tuner string
	from  string
	// fromColumns names the losses in the file of --from.
	fromColumns learn.Columns
	budget      int
	json        bool
}

func newTuneCommand(app cli.App) *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune [flags] [-- COMMAND ARG...]",
		Short: "Tune the regularization of a linear model on your data, or of your own trainer",
		Long: `Tune the regularization of a linear model on your data, or of your own trainer.

Your trainer gets each value in place of {name}, and prints a line such as
  {"validation_loss": 0.285, "training_loss": 0.044, "features": {"l2": 0.021}}
where a feature is exactly the term that the parameter of its name multiplies.`,
		Example: `  tunereg tune --data penguins.csv --label species
  tunereg tune --features X.npy --labels y.npy --regularizer l2,dropout
  tunereg tune --param l2=0.001:100:log -- python train.py --l2 {l2}`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, app, args) },
	}
	f.register(cmd.Flags())
	return cmd
}

func (f *tuneFlags) register(set *pflag.FlagSet) {
	set.SortFlags = false
	f.custom.register(set)
	f.reuse.register(set)
	set.StringVar(&f.features, "features", "", "a .npy `file` of features, instead of --data")
	set.StringVar(&f.labels, "labels", "", "the .npy `file` of their labels")
	set.StringSliceVar(&f.regularizers, "regularizer", nil,
		"`names` of the regularizers to tune on your data (default l2,l1)")
	set.StringArrayVar(&f.settings, "set", nil,
		"change a setting by `key=value`, such as l2.range=0.001:100:log; may be repeated")
	set.StringVar(&f.tuner, "tuner", "",
		"the tuner's `name`; every one stays in range (default line-search on data, else tunereg-plus)")
	set.IntVar(&f.budget, "budget", 0, "run `N` trials (default 20, or 6 a regularizer on data without --tuner)")
	set.StringVar(&f.from, "from", "", "count the earlier runs in this CSV `file` as trials, on top of --budget")
	registerLossColumns(set, &f.fromColumns)
	set.IntVar(&f.workers, "workers", 0,
		"use `N` cores on data (default all), or run N of your trainer at once (default 1)")
	set.Uint64Var(&f.seed, "seed", 0, "seed `N` of the split, the training and the tuner")
	set.StringVar(&f.out, "out", latestDir, "the `directory` of the trials and the results")
	set.BoolVar(&f.json, "json", false, "print the result as JSON")
}

func (f tuneFlags) run(cmd *cobra.Command, app cli.App, args []string) error {
	result, err := f.runSearch(cmd, app, args)
	if err != nil {
		return err
	}
	return f.writeResult(cmd, result)
}

// runSearch validates the flags, and tunes the table or the trainer that they describe.
func (f *tuneFlags) runSearch(cmd *cobra.Command, app cli.App, args []string) (tuneResult, error) {
	tuning := study.Tuning{Budget: f.budget}
	if cmd.Flags().Changed("tuner") {
		tuners, err := selectByName("tuner", []string{f.tuner}, app.Tuners, core.Tuner.Name)
		if err != nil {
			return tuneResult{}, err
		}
		tuning.Tuner = tuners[0]
	}
	isTable, errTable := f.custom.detectTable(cmd, args, f.dataFlags)
	if err := cmp.Or(checkRangeIfSet(cmd, "budget", f.budget, maxTrials), f.validate(cmd), errTable); err != nil {
		return tuneResult{}, err
	}
	f.result = describeTuneOutput(isTable, f.reuse.fresh)
	switch {
	case !isTable && !f.custom.isTrainer(args):
		return tuneResult{}, core.Usagef("tune needs --data FILE --label COLUMN, or --param NAME=MIN:MAX -- COMMAND " +
			"(see tunereg tune --help)")
	case !cmd.Flags().Changed("from") && f.fromColumns.ValidationLoss+f.fromColumns.TrainingLoss != "":
		return tuneResult{}, core.Usagef("--validation-loss and --training-loss require --from")
	case isTable:
		return f.tuneTable(cmd, tuning)
	}
	return f.tuneTrainer(cmd, args, tuning)
}

// tuneTable searches on the folds of a table, and refits the best trial.
func (f tuneFlags) tuneTable(cmd *cobra.Command, tuning study.Tuning) (tuneResult, error) {
	if cmd.Flags().Changed("from") {
		return tuneResult{}, core.Usagef(
			"--from is for a trainer: on a table, losses from another split are not comparable")
	}
	// The workers train the folds of one trial, so that the trials do not depend on their number.
	table := f.custom.table
	table.options.Workers, f.workers = cmp.Or(f.workers, runtime.GOMAXPROCS(0)), 1
	experiment, data, err := table.loadExperiment(cmd, f.dataFlags)
	if err != nil {
		return tuneResult{}, err
	}
	options, err := f.buildOptions(cmd, experiment)
	if err != nil {
		return tuneResult{}, err
	}
	task, err := tabular.NewTask(data, table.options, options)
	if err != nil {
		return tuneResult{}, addTableHint(err)
	}
	if tuning.Instance, err = study.NewInstance(cmd.Context(), experiment, options, task); err != nil {
		return tuneResult{}, err
	}
	// A warm-started exact solve is faster than a proposal of tunereg-plus.
	if tuning.Tuner == nil && task.Exact() {
		tuning.Tuner = baselines.LineSearch{}
		tuning.Budget = cmp.Or(tuning.Budget, lineSearchBudget*len(task.Describe().Regularizers))
	}

	result, err := f.runTuning(cmd, tuning)
	if err != nil {
		return tuneResult{}, err
	}
	if result.table, err = task.Finish(cmd.Context(), result.History[result.History.Best()]); err != nil {
		return tuneResult{}, err
	}
	result.notes = formatNotes(slices.Concat(data.Notes, result.table.Notes()))
	result.complete, result.printedNotes = task.DataRanged(), len(data.Notes)
	return result, nil
}

// tuneTrainer searches the parameters of the trainer whose command is args.
func (f tuneFlags) tuneTrainer(cmd *cobra.Command, args []string, tuning study.Tuning) (tuneResult, error) {
	trainer, err := f.custom.trainer.newTrainer(cmd, args)
	if err != nil {
		return tuneResult{}, err
	}
	options, err := f.buildOptions(cmd, trainer.Experiment())
	if err != nil {
		return tuneResult{}, err
	}
	if tuning.Instance, err = study.Open(cmd.Context(), trainer.Experiment(), options); err != nil {
		return tuneResult{}, err
	}
	if tuning.External, err = f.readExternalTrials(cmd, trainer); err != nil {
		return tuneResult{}, err
	}
	if tuning.Imported, err = trainer.ReadJournal(f.out); err != nil {
		return tuneResult{}, err
	}
	tuning.OnTrial = newWarningPrinter(cmd, trainer)

	result, err := f.runTuning(cmd, tuning)
	if err != nil {
		return tuneResult{}, err
	}
	result.notes = trainer.ListWarnings(result.History)
	return result, nil
}

func (f tuneFlags) buildOptions(cmd *cobra.Command, experiment core.Experiment) (options core.Options, err error) {
	options = core.Options{Seed: f.seed, Regularizers: experiment.Regularizers}
	if cmd.Flags().Changed("regularizer") {
		options.Regularizers = f.regularizers
	}
	if len(options.Regularizers) == 0 {
		return options, core.Usagef("--regularizer names nothing to tune")
	}
	options.Settings, err = parsePairs("--set", f.settings)
	return options, err
}

// runTuning applies the default tuner and budget, and runs the search in the output directory.
func (f tuneFlags) runTuning(cmd *cobra.Command, tuning study.Tuning) (result tuneResult, err error) {
	if tuning.Tuner == nil {
		tuning.Tuner = plus.Tuner{}
	}
	tuning.Budget = cmp.Or(tuning.Budget, defaultBudget)
	result.Regularizers = tuning.Instance.Describe().Regularizers
	err = f.runStudy(cmd, func(s *study.Study) (err error) {
		result.History, err = s.Tune(cmd.Context(), tuning)
		return err
	})
	return result, err
}

// readExternalTrials returns the runs in the file of --from, if it is set.
func (f tuneFlags) readExternalTrials(cmd *cobra.Command, trainer *external.Trainer) (core.History, error) {
	if !cmd.Flags().Changed("from") {
		return nil, nil
	}
	f.fromColumns.Encoding = f.custom.table.readOptions.Encoding
	runs, notes, err := external.ReadRuns(f.from, cmd.InOrStdin(), f.fromColumns, trainer.Params)
	printNotes(cmd, notes...)
	return runs, addRunTableHint(err, f.fromColumns)
}

// newWarningPrinter returns a callback that prints each warning about the trainer once, as soon as
// it applies, since the search may take hours.
func newWarningPrinter(cmd *cobra.Command, trainer *external.Trainer) func(core.History) {
	var warned []string
	return func(history core.History) {
		if !trainercheck.IsDue(history) {
			return
		}
		for _, warning := range trainer.ListWarnings(history) {
			if !slices.Contains(warned, warning) {
				cmd.PrintErrln("Note:", warning)
				warned = append(warned, warning)
			}
		}
	}
}
