package commands

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/report"
	"example.org/tunereg/internal/store"
)

const (
	latestDir    = "results/latest"
	referenceDir = "results/reference"
	maxWorkers   = 4096
)

// studyFlags are shared by the commands that store trials.
type studyFlags struct {
	problemFlags
	custom  customProblemFlags
	reuse   reuseFlags
	workers int
	out     string
	// reference is a directory to compare the trials with, or empty.
	reference string
	// result describes the files that the command writes to out, besides its trials.
	result output.Result
}

func (f *studyFlags) register(set *pflag.FlagSet, a cli.App) {
	f.problemFlags.register(set, formatProblemUsage(a.Experiments))
	f.result = report.Output
	f.registerStore(set)
}

func (f *studyFlags) registerStore(set *pflag.FlagSet) {
	registerWorkers(set, &f.workers)
	f.reuse.register(set)
	set.StringVar(&f.out, "out", latestDir,
		"the `directory` of the trials and artifacts; stored trials are not trained again")
}

func registerWorkers(set *pflag.FlagSet, workers *int) {
	set.IntVar(workers, "workers", runtime.GOMAXPROCS(0), "use `N` cores; results do not depend on it")
}

func (f studyFlags) validate(cmd *cobra.Command) error {
	if f.out == "" {
		return core.Usagef("--out needs the name of a directory")
	}
	_, err := f.reuse.parsePolicy()
	return cmp.Or(err, checkRangeIfSet(cmd, "workers", f.workers, maxWorkers))
}

// selectProblems returns the user's problem if the flags describe one, and otherwise the app's. A
// trainer, whose command is args, defaults to one worker, as it may use all cores.
func (f *studyFlags) selectProblems(
	cmd *cobra.Command, a cli.App, args []string, keepDefaults bool,
) ([]problemConfig, error) {
	customExperiments, err := f.custom.loadExperiments(cmd, args)
	switch {
	case err != nil:
		return nil, err
	case customExperiments == nil:
		return selectConfigs(a.Experiments, f.problemFlags, keepDefaults)
	case f.problems != nil || f.dataFlags != dataFlags{}:
		return nil, core.Usagef("--problem, --features and --labels cannot be combined with your own table or trainer")
	}
	if f.custom.isTrainer(args) && !cmd.Flags().Changed("workers") {
		f.workers = 1
	}
	return selectConfigs(customExperiments, f.problemFlags, keepDefaults)
}

var errStudyInterrupted = fmt.Errorf("%w: the finished trials are stored, and the same command resumes from them",
	cli.ErrInterrupted)

// runStudy calls work with a study in the output directory, and closes the study.
func (f studyFlags) runStudy(cmd *cobra.Command, work func(*study.Study) error) error {
	policy, err := f.reuse.parsePolicy()
	if err != nil {
		return err
	}
	if _, err := openOutputDir(cmd, f.out, f.result); err != nil {
		return err
	}
	s, err := study.New(f.out, study.Config{
		Command: formatPortableCommandLine(cmd),
		Commit:  cmd.Root().Version,
		Workers: f.workers,
		Reuse:   policy,
		Log:     cmd.ErrOrStderr(),
	})
	if err != nil {
		return err
	}
	err = work(s)
	if err != nil && cmd.Context().Err() != nil {
		interrupted := errStudyInterrupted
		if policy == study.IgnoreStored {
			interrupted = fmt.Errorf("%w, without --fresh", interrupted)
		}
		return cmp.Or(s.Close(), interrupted)
	}
	return cmp.Or(addStudyHint(err), s.Close())
}

// reuseFlags determine how the trials in the output directory are reused.
type reuseFlags struct{ resume, fresh bool }

func (f *reuseFlags) register(set *pflag.FlagSet) {
	set.BoolVar(&f.resume, "resume", false, "trust the stored trials, without repeating one")
	set.BoolVar(&f.fresh, "fresh", false, "ignore the stored trials, and start again")
}

func (f reuseFlags) parsePolicy() (study.ReusePolicy, error) {
	switch {
	case f.resume && f.fresh:
		return 0, core.Usagef("--resume and --fresh are mutually exclusive")
	case f.resume:
		return study.TrustStored, nil
	case f.fresh:
		return study.IgnoreStored, nil
	}
	return study.VerifyStored, nil
}

// addStudyHint appends to a study's error the action that resolves it.
func addStudyHint(err error) error {
	if errors.Is(err, study.ErrChanged) {
		return fmt.Errorf("%w. If the code or the data has changed, add --fresh to start again; "+
			"if the change cannot affect any result, or the trainer is merely noisy, add --resume", err)
	}
	if mismatch, ok := errors.AsType[*study.MismatchError](err); ok {
		hint := "Correct the file of --from, which must hold finished runs of this trainer and data"
		if mismatch.Trained.Finite() {
			hint += "; if the trainer is merely noisy, add --resume"
		}
		return fmt.Errorf("%w. %s", err, hint)
	}
	if trainerErr, ok := errors.AsType[*study.TrainerError](err); ok && trainerErr.Last.Failure != "" {
		return fmt.Errorf("%w. Once that is fixed, the same command tries them again", err)
	}
	return err
}

func (f *studyFlags) registerReference(set *pflag.FlagSet) {
	set.StringVar(&f.reference, "reference", referenceDir, "compare with the trials in this `directory`; \"\" for none")
}

// compareWithReference records the agreement of the trials with those of --reference. An unreadable
// reference is only a note, as no result depends on it.
func (f studyFlags) compareWithReference(cmd *cobra.Command, s *study.Study) {
	if f.reference == "" || store.IsSameDir(f.reference, f.out) {
		return
	}
	err := store.CheckDir(f.reference)
	if err != nil && !cmd.Flags().Changed("reference") {
		return // outside a checkout
	}
	if err == nil {
		err = s.CompareWithReference(f.reference)
	}
	if err != nil {
		cmd.PrintErrf("Note: No comparison with the reference: %v.\n", err)
	}
}
