package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/external"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report"
	"example.org/tunereg/internal/store"
)

const maxRuns, maxBudget = 100_000, 10_000

type figure3Flags struct {
	studyFlags
	tuners, spaces []string
	runs, budget   int
	shard          string
	dryRun         bool
	readings       readingFlags
	outside        outsideFlags
}

func newFigure3Command(a cli.App) *cobra.Command {
	var flags figure3Flags
	cmd := &cobra.Command{
		Use:   "figure3 [flags] [-- COMMAND ARG...]",
		Short: "Reproduce Figure 3, or compare the tuners on your own table or trainer",
		Long: fmt.Sprintf(`Reproduce Figure 3: compare the tuners on each problem, in each search space. The
default protocol is the one that the paper's figures show; --reading text selects the
one that its text describes.

By default this is a quick prefix of the paper's %d runs of %d trainings. Asking for
more runs or steps later does only the new work.

With --data, or with --param and a command, it compares them on your own table or
trainer, which are given as to tune.`, paper.RunCount, paper.Budget),
		Example: `  tunereg figure3
  tunereg figure3 --runs 100 --budget 100
  tunereg figure3 --runs 100 --budget 100 --shard 0/10
  tunereg figure3 --reading gp-corner
  tunereg figure3 --outside optuna-gp -- python scripts/race_optuna.py gp
  tunereg figure3 --space informed --budget 8 --param l2=0.001:100:log -- python train.py --l2 {l2}`,
		Args: acceptTrainerArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, a, args) },
	}
	set := cmd.Flags()
	flags.register(set, a)
	flags.custom.register(set)
	set.StringSliceVar(&flags.regularizers, "regularizer", nil,
		"`names` of the regularizers to tune (default: the paper's)")
	registerTunerFlags(a, set, &flags.tuners, &flags.spaces, paper.Tuners)
	set.IntVar(&flags.runs, "runs", 0, "make `N` runs of each tuner (default: as the reading's quick prefix)")
	set.IntVar(&flags.budget, "budget", 0, "give each run `N` trainings (default: as the reading's quick prefix)")
	flags.readings.register(set, "Figure 3", func(r readings.Reading) bool { return len(r.Figure3) > 0 })
	flags.outside.register(set)
	set.StringVar(&flags.shard, "shard", "",
		"make only part `I/N` of the runs, counting from 0; report merges the parts")
	flags.registerReference(set)
	set.BoolVar(&flags.dryRun, "dry-run", false,
		"check the flags, the data and the output directory, and train nothing")
	return cmd
}

// buildPlan validates the flags. Runs and Budget are 0 if the reading determines them.
func (f figure3Flags) buildPlan(cmd *cobra.Command, tuners []core.Tuner) (study.SearchPlan, error) {
	plan := study.SearchPlan{Runs: f.runs, Budget: f.budget}
	var errTuners, errSpaces, errShard error
	if cmd.Flags().Changed("shard") {
		plan.Shard, errShard = parseShard(f.shard)
	}
	if plan.Shard.IsPartial() && f.reuse.fresh {
		errShard = core.Usagef(
			"--fresh and --shard are mutually exclusive: each shard would discard the others' trials")
	}
	plan.Tuners, errTuners = selectByName("tuner", f.tuners, tuners, core.Tuner.Name)
	plan.Spaces, errSpaces = selectByName("space", f.spaces, allSpaces, identity)
	errRuns := checkRangeIfSet(cmd, "runs", f.runs, maxRuns)
	errBudget := checkRangeIfSet(cmd, "budget", f.budget, maxBudget)
	return plan, cmp.Or(f.validate(cmd), errRuns, errBudget, errTuners, errSpaces, errShard)
}

func parseShard(text string) (study.Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(before)
	count, errCount := strconv.Atoi(after)
	if errIndex != nil || errCount != nil || index < 0 || index >= count {
		return study.Shard{}, core.Usagef("--shard expects I/N with I from 0 to N-1, such as 0/3, but was given %q",
			text)
	}
	return study.Shard{Index: index, Count: count}, nil
}

func (f figure3Flags) run(cmd *cobra.Command, a cli.App, args []string) error {
	requested, err := f.buildPlan(cmd, a.Tuners)
	if err != nil {
		return err
	}
	if f.outside.name != "" {
		var stop func()
		if requested.Tuners, stop, err = f.outside.startTuner(cmd, args, a.Tuners, requested.Tuners); err != nil {
			return err
		}
		defer stop()
		args = nil // which would otherwise be a trainer's command
	}
	configs, err := f.selectProblems(cmd, a, args, false)
	if err != nil {
		return err
	}
	planner := &figure3Planner{cmd: cmd, tuners: a.Tuners, requested: requested}
	batches, err := f.readings.selectBatches(cmd, configs, planner.runSearches)
	if err != nil || len(batches) == 0 {
		return err
	}
	if !slices.ContainsFunc(batches, func(b jobBatch) bool {
		return b.reading.Primary || planner.selectTunings(b) != nil
	}) {
		return core.Usagef("--tuner names none of the tuners of those readings")
	}
	if requested.Shard.IsPartial() {
		f.reference = "" // as no summary is printed
	}
	if f.dryRun {
		return f.runDryRun(cmd, requested, batches)
	}

	if err := f.runBatches(cmd, batches); err != nil {
		return err
	}
	if requested.Shard.IsPartial() {
		cmd.PrintErrf("Shard %v is stored in %s. When all are done, tunereg report merges them.\n",
			requested.Shard, f.out)
		return nil
	}
	archive, results, err := writeReport(cmd, f.out)
	if err != nil {
		return err
	}
	printResults := newReadingPrinter(batches, report.PrintFigure3)
	if err := printResults(cmd.OutOrStdout(), filterByProblem(results, configs)); err != nil {
		return err
	}
	if planner.primary != nil && !cmd.Flags().Changed("runs") && !cmd.Flags().Changed("budget") {
		curveCount := len(requested.Tuners) * len(requested.Spaces)
		f.printFullProtocolHint(cmd, archive, batches[0].reading.Figure3[0], planner.primary, curveCount)
	}
	return nil
}

// runDryRun opens the problems and the output directory, and trains nothing.
func (f figure3Flags) runDryRun(cmd *cobra.Command, plan study.SearchPlan, batches []jobBatch) error {
	opener := newJobOpener(f.workers)
	for _, b := range batches {
		instances, err := opener.openJobs(cmd.Context(), b.jobs)
		if err != nil {
			return err
		}
		for _, instance := range instances {
			for _, space := range plan.Spaces {
				if _, err := instance.BuildSpace(space); err != nil {
					return err
				}
			}
		}
	}
	if _, err := openOutputDir(cmd, f.out, f.result); err != nil {
		return err
	}
	if store.CheckDir(f.out) == nil {
		if _, err := study.Load(f.out); err != nil {
			return err
		}
	}
	if err := output.ProbeDir(filepath.Join(f.out, store.Subdir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	cmd.PrintErrln("The flags, the data and the output directory are valid.")
	return nil
}

// A figure3Planner converts the batches of figure3 into search plans.
type figure3Planner struct {
	cmd *cobra.Command
	// tuners holds all those of the program.
	tuners []core.Tuner
	// requested holds the flags. Its Runs and Budget are 0 if the reading determines them.
	requested study.SearchPlan
	// primary holds the instances of the first primary reading, for the estimate of its duration.
	primary []*study.ProblemInstance
}

func (p *figure3Planner) runSearches(
	ctx context.Context, s *study.Study, b jobBatch, instances []*study.ProblemInstance,
) error {
	if b.reading.Primary && p.primary == nil {
		p.primary = instances
	}
	plans, err := p.planSearches(b, instances)
	if err != nil {
		return err
	}
	for _, plan := range plans {
		problems := slices.Compact(listNames(plan.Instances, (*study.ProblemInstance).Name))
		label := fmt.Sprintf("Figure 3, %s, %s", b.label, strings.Join(problems, " and "))
		if err := s.RunSearches(ctx, label, plan); err != nil {
			return err
		}
	}
	return nil
}

// planProtocol gives the problems with an exact loss a separate plan, so that their speed does not
// distort the remaining time on the others' progress bar.
func (p *figure3Planner) planProtocol(b jobBatch, instances []*study.ProblemInstance) []study.SearchPlan {
	prefix := b.reading.Prefix
	for _, instance := range instances {
		jumpStep := len(instance.Describe().Regularizers) + 2
		prefix.Budget = max(prefix.Budget, jumpStep)
	}
	common := p.requested
	common.Collection, common.Budget = b.reading.Collection(), cmp.Or(common.Budget, prefix.Budget)
	exact, others := common, common
	exact.Runs, others.Runs = cmp.Or(exact.Runs, prefix.ExactRuns), cmp.Or(others.Runs, prefix.Runs)
	for _, instance := range instances {
		// A trainer does not report its number of examples.
		_, isTrainer := instance.Problem.(*external.Trainer)
		if instance.Describe().ValidationExamples == 0 && !isTrainer {
			exact.Instances = append(exact.Instances, instance)
		} else {
			others.Instances = append(others.Instances, instance)
		}
	}
	return slices.DeleteFunc([]study.SearchPlan{exact, others}, func(plan study.SearchPlan) bool {
		return len(plan.Instances) == 0
	})
}

// selectTunings returns those of a variation that --tuner does not exclude.
func (p *figure3Planner) selectTunings(b jobBatch) []readings.Tuning {
	tunerNames := listNames(p.requested.Tuners, core.Tuner.Name)
	var tunings []readings.Tuning
	for _, tuning := range b.reading.Figure3 {
		if !p.cmd.Flags().Changed("tuner") || slices.Contains(tunerNames, tuning.Tuner) {
			tunings = append(tunings, tuning)
		}
	}
	return tunings
}

// planSearches returns the plans of a batch. A variation has one for each tuner, whose size --runs
// and --budget override.
func (p *figure3Planner) planSearches(b jobBatch, instances []*study.ProblemInstance) ([]study.SearchPlan, error) {
	if b.reading.Primary {
		return p.planProtocol(b, instances), nil
	}
	var plans []study.SearchPlan
	for _, tuning := range p.selectTunings(b) {
		plan := p.requested
		var err error
		if plan.Tuners, err = selectByName("tuner", []string{tuning.Tuner}, p.tuners, core.Tuner.Name); err != nil {
			return nil, err
		}
		plan.Instances = instances
		plan.Runs, plan.Budget = cmp.Or(plan.Runs, tuning.Runs), cmp.Or(plan.Budget, tuning.Budget)
		plan.Collection = b.reading.Collection()
		if b.reading.Borrows(tuning.Tuner) {
			plan.Collection = readings.Text.Collection()
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

func (f figure3Flags) printFullProtocolHint(
	cmd *cobra.Command, archive *study.Archive, size readings.Tuning,
	instances []*study.ProblemInstance, curveCount int,
) {
	var total time.Duration
	estimate := ""
	for _, instance := range instances {
		total += archive.EstimateDuration(instance, curveCount*size.Runs*size.Budget) / time.Duration(f.workers)
	}
	if total > 0 {
		estimate = fmt.Sprintf(" and would take about %s here", formatDuration(total))
	}
	full := formatCommandLine(cmd, fmt.Sprintf("--runs %d --budget %d", size.Runs, size.Budget))
	cmd.PrintErrf("This was a quick prefix. The full protocol is %d runs of %d trainings%s:\n  %s\n",
		size.Runs, size.Budget, estimate, full)
}

func formatDuration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f seconds", max(2, d.Seconds()))
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("%.1f hours", d.Hours())
}
