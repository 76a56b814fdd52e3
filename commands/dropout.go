package commands

import (
	"github.com/spf13/cobra"

	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report"
)

func newDropoutCommand(a cli.App) *cobra.Command {
	var flags studyFlags
	cmd := &cobra.Command{
		Use:   "dropout",
		Short: "Test the paper's two claims about dropout",
		Long: `Train MNIST and flowers with ordinary dropout at nine probabilities, under the
published protocol. That tests whether the best probability has the tightest bound
(§2.1), and whether a grid of dropout features approximates dropout (§3).`,
		Args: rejectArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDropout(cmd, a, flags) },
	}
	flags.registerStore(cmd.Flags())
	flags.result = report.Output
	return cmd
}

func runDropout(cmd *cobra.Command, a cli.App, f studyFlags) error {
	if err := f.validate(cmd); err != nil {
		return err
	}
	regularizers, lambdas := readings.PlanDropoutGrids()
	f.problemFlags = problemFlags{problems: paper.RealProblems, regularizers: regularizers}
	configs, err := selectConfigs(a.Experiments, f.problemFlags, false)
	if err != nil {
		return err
	}
	train := newGridTrainer(study.GridPlan{Collection: study.Dropout, Lambdas: lambdas})
	batches := []jobBatch{newReadingBatch(readings.Published, configs, train)}
	batches[0].label = "Dropout"
	return f.runAndReport(cmd, batches, configs, newReadingPrinter(batches, report.PrintDropout))
}
