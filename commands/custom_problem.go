package commands

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/external"
)

// customProblemFlags describe a user's problem: a table or a trainer.
type customProblemFlags struct {
	table   tableFlags
	trainer trainerFlags
	// tableSet and trainerSet hold the flags of each, if the command has them.
	tableSet, trainerSet *pflag.FlagSet
}

func (f *customProblemFlags) register(set *pflag.FlagSet) {
	f.tableSet = pflag.NewFlagSet("table", pflag.ContinueOnError)
	f.trainerSet = pflag.NewFlagSet("trainer", pflag.ContinueOnError)
	f.tableSet.SortFlags, f.trainerSet.SortFlags = false, false
	f.table.register(f.tableSet)
	f.trainer.register(f.trainerSet)
	set.AddFlagSet(f.tableSet)
	set.AddFlagSet(f.trainerSet)
}

// findFirstSetFlag returns the name of the first flag of set that is on the command line, or "".
func findFirstSetFlag(set *pflag.FlagSet, except ...string) (name string) {
	if set != nil {
		set.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && name == "" && !slices.Contains(except, flag.Name) {
				name = flag.Name
			}
		})
	}
	return name
}

// isTrainer reports whether the command line describes a trainer, whose command is args.
func (f customProblemFlags) isTrainer(args []string) bool {
	return findFirstSetFlag(f.trainerSet) != "" || len(args) > 0
}

// detectTable reports whether the command line describes a table, by --data or by arrays.
// It returns a usage error if it also describes a trainer.
func (f customProblemFlags) detectTable(cmd *cobra.Command, args []string, arrays dataFlags) (bool, error) {
	tableFlag := findFirstSetFlag(f.tableSet)
	if cmd.Flags().Changed("from") {
		tableFlag = findFirstSetFlag(f.tableSet, "encoding") // --encoding then applies to that file
	}
	if tableFlag == "" && arrays != (dataFlags{}) {
		tableFlag = "features"
	}
	if tableFlag != "" && f.isTrainer(args) {
		return false, core.Usagef(
			"--%s is for a table, and cannot be combined with --param, --timeout or a trainer's command",
			tableFlag)
	}
	return tableFlag != "", nil
}

// loadExperiments returns the user's problem, or nil if the flags describe none.
func (f customProblemFlags) loadExperiments(cmd *cobra.Command, args []string) ([]core.Experiment, error) {
	isTable, err := f.detectTable(cmd, args, dataFlags{})
	switch {
	case err != nil:
		return nil, err
	case isTable:
		f.table.options.Workers = 1 // the study's workers train separate models
		experiment, _, err := f.table.loadExperiment(cmd, dataFlags{})
		return []core.Experiment{experiment}, err
	case f.isTrainer(args):
		trainer, err := f.trainer.newTrainer(cmd, args)
		if err != nil {
			return nil, err
		}
		return []core.Experiment{trainer.Experiment()}, nil
	}
	return nil, nil
}

// acceptTrainerArgs rejects positional arguments before "--".
func acceptTrainerArgs(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args = args[:dash]
	}
	return rejectArgs(cmd, args)
}

var _ study.FileDependent = (*external.Trainer)(nil)

// trainerFlags describe a user's trainer, whose command follows them.
type trainerFlags struct {
	params  []string
	timeout time.Duration
}

func (f *trainerFlags) register(set *pflag.FlagSet) {
	set.StringArrayVar(&f.params, "param", nil,
		"a value that your trainer takes, as `name=MIN:MAX[:log][:int]` or name=A,B,C; may be repeated")
	set.DurationVar(&f.timeout, "timeout", 0,
		"stop a trial of your trainer after this `time` (default 30 times the slowest, at least 10m)")
}

func (f trainerFlags) newTrainer(cmd *cobra.Command, args []string) (*external.Trainer, error) {
	if len(f.params) == 0 || len(args) == 0 {
		return nil, core.Usagef("a trainer needs both --param NAME=MIN:MAX and -- COMMAND (see %s --help)",
			cmd.CommandPath())
	}
	if f.timeout < 0 {
		return nil, core.Usagef("--timeout cannot be negative")
	}
	ranges, err := parsePairs("--param", f.params)
	if err != nil {
		return nil, err
	}
	params, err := external.ParseParams(ranges)
	if err != nil {
		return nil, fmt.Errorf("--param %w", err)
	}
	return &external.Trainer{Args: args, Params: params, Timeout: f.timeout, Log: cmd.ErrOrStderr()}, nil
}
