package commands

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report"
	"example.org/tunereg/internal/store"
)

type verifyFlags struct {
	dataFlags
	custom  customProblemFlags
	tasks   taskFlags
	time    time.Duration
	seed    uint64
	workers int
	prefer  []string
}

func newVerifyCommand(a cli.App) *cobra.Command {
	var flags verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [DIR] [flags] [-- COMMAND ARG...]",
		Short: "Check stored trials and artifacts against this program",
		Long: `Check the results in DIR (default ` + referenceDir + `), and change nothing.

Every stored line is checked against its checksum, and every artifact is rebuilt from the
trials. Then a fresh random sample of the models is trained again, and the tuners
replay a sample of the runs, until the time is up. To retrain the models of your
own table or trainer, describe it by the same flags as before.`,
		Example: `  tunereg verify
  tunereg verify results/latest --time 10m`,
		RunE: func(cmd *cobra.Command, args []string) error {
			dirs, trainer := args, []string(nil)
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				dirs, trainer = args[:dash], args[dash:]
			}
			if len(dirs) > 1 {
				return core.Usagef("verify takes one DIR, but was given %d", len(dirs))
			}
			if !cmd.Flags().Changed("seed") {
				flags.seed = uint64(rand.Uint32())
			}
			customExperiments, err := flags.custom.loadExperiments(cmd, trainer)
			if err != nil {
				return err
			}
			if flags.custom.isTrainer(trainer) && !cmd.Flags().Changed("workers") {
				flags.workers = 1
			}
			tasks, stop, err := flags.tasks.startTasks(cmd, a.Experiments)
			if err != nil {
				return err
			}
			defer stop()
			a.Experiments = slices.Concat(a.Experiments, tasks, customExperiments)
			a.Tuners = applyStarts(a.Tuners, []string{ownStart, plusStart})
			return runVerify(a, cmd, flags, slices.Concat(dirs, []string{referenceDir})[0])
		},
	}
	set := cmd.Flags()
	flags.register(set)
	flags.custom.register(set)
	flags.tasks.register(set)
	registerWorkers(set, &flags.workers)
	set.DurationVar(&flags.time, "time", time.Minute, "size the sample to take about this `long`, such as 30s or 2h")
	set.Uint64Var(&flags.seed, "seed", 0, "draw the sample with seed `N` (default: a fresh one)")
	set.StringSliceVar(&flags.prefer, "prefer", nil, "the `IDs` that report was given")
	return cmd
}

func runVerify(a cli.App, cmd *cobra.Command, f verifyFlags, dir string) error {
	started := time.Now()
	if f.time < 0 {
		return core.Usagef("--time must not be negative")
	}
	if err := cmp.Or(f.validate(), checkRange("--workers", f.workers, maxWorkers), store.CheckDir(dir)); err != nil {
		return err
	}
	archive, err := study.Load(dir)
	if err != nil {
		return err
	}
	results, err := archive.Results(f.prefer...)
	if err != nil {
		return err
	}
	rebuilt, err := report.RenderArtifacts(results)
	if err != nil {
		return err
	}
	printNotes(cmd, results.Notes...)
	list := checklist{w: cmd.OutOrStdout()}
	list.addCorruptLines(archive.CorruptLines)
	list.addArtifacts(auditArtifacts(dir, rebuilt))
	if len(list.failures) > 0 { // the result cannot pass, so no sample is drawn
		return list.printVerdict(dir)
	}

	remaining := max(0, f.time-time.Since(started))
	cmd.PrintErrf("Checking a sample of the trials for up to %v, drawn with --seed %d.\n",
		remaining.Round(time.Second), f.seed)
	findings, err := archive.Verify(cmd.Context(), study.Audit{
		Experiments: a.Experiments, Tuners: a.Tuners, Features: f.features, Labels: f.labels,
		Prefer: f.prefer, Seed: f.seed, TimeLimit: remaining, Workers: f.workers,
	})
	if err != nil {
		return err
	}
	for _, finding := range findings {
		list.addFinding(finding)
	}
	return list.printVerdict(dir)
}

// A checklist prints a line for each check.
type checklist struct {
	w                io.Writer
	failures         []error
	checked, skipped int // trials
}

// maxListedFailures limits the printed failures of one kind.
const maxListedFailures = 10

func (c *checklist) addFailures(errs ...error) {
	for _, err := range errs[:min(len(errs), maxListedFailures)] {
		fmt.Fprintf(c.w, "FAIL  %v\n", err)
	}
	if len(errs) > maxListedFailures {
		fmt.Fprintf(c.w, "FAIL  and %d more\n", len(errs)-maxListedFailures)
	}
	c.failures = append(c.failures, errs...)
}

func (c *checklist) addCorruptLines(corruptLines []study.CorruptLine) {
	errs := make([]error, len(corruptLines))
	for i, d := range corruptLines {
		errs[i] = d
	}
	if c.addFailures(errs...); len(errs) == 0 {
		fmt.Fprintln(c.w, "ok    Every stored line matches its checksum")
	}
}

func (c *checklist) addArtifacts(audit artifactAudit) {
	switch {
	case len(audit.failures) > 0:
		c.addFailures(audit.failures...)
	case audit.rounded+audit.checksumOnly == 0:
		fmt.Fprintf(c.w, "ok    Rebuilt all %d artifacts, byte for byte\n", audit.identical)
	default:
		fmt.Fprintf(c.w, "ok    Rebuilt the artifacts of another platform: %d byte for byte, and %d texts within %g; "+
			"%d PNG and PDF files differ, but match their checksums\n",
			audit.identical, audit.rounded, relativeTolerance, audit.checksumOnly)
	}
}

func (c *checklist) addFinding(f study.Finding) {
	switch {
	case errors.Is(f.Err, study.ErrSkipped):
		fmt.Fprintf(c.w, "skip  %s: all %d are %v\n", f.Title, f.Total, f.Err)
		c.skipped += f.Total
	case f.Err != nil:
		c.addFailures(fmt.Errorf("%s: %w", f.Title, f.Err))
	case f.MaxDistance == 0:
		fmt.Fprintf(c.w, "ok    %s: %d of %d, identical\n", f.Title, f.Checked, f.Total)
	default:
		fmt.Fprintf(c.w, "ok    %s: %d of %d, within a relative %.1e\n", f.Title, f.Checked, f.Total, f.MaxDistance)
	}
	c.checked += f.Checked
}

func (c *checklist) printVerdict(dir string) error {
	switch {
	case len(c.failures) > 0:
		return fmt.Errorf("%s fails verification: %w", dir, c.failures[0])
	case c.checked == 0:
		return fmt.Errorf("none of the trials in %s could be checked", dir)
	case c.skipped > 0:
		fmt.Fprintf(c.w, "%s is verified, but for what was skipped.\n", dir)
	default:
		fmt.Fprintf(c.w, "%s is verified.\n", dir)
	}
	return nil
}
