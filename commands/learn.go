package commands

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/files/table"
	"example.org/tunereg/internal/learn"
	"example.org/tunereg/internal/learn/plot"
)

type learnFlags struct {
	columns      learn.Columns
	bounds       []string
	noAlphaFloor bool
	plot         string
	json         bool
}

func newLearnCommand(cli.App) *cobra.Command {
	var flags learnFlags
	cmd := &cobra.Command{
		Use:   "learn FILE",
		Short: "Learn λ from a table of your own training runs",
		Long: `Learn λ from a table of your own training runs, with LearnLinReg.

FILE is a CSV or TSV file, or - for standard input. It has a row for each trained
model, and the columns validation_loss, training_loss (without any penalty) and
one for each regularizer, holding the term that its λ multiplies.`,
		Example: `  tunereg learn runs.csv
  tunereg learn runs.csv --bounds l2=0.1:100 --json
  tunereg learn export.csv --validation-loss val/loss --training-loss train/loss --columns l1,l2`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return core.Usagef("learn takes one FILE, or - for standard input, but was given %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	set := cmd.Flags()
	set.StringSliceVar(&flags.columns.Features, "columns",
		nil, "the feature columns' `names` (default: all but the losses, if all look like features)")
	registerLossColumns(set, &flags.columns)
	set.StringSliceVar(&flags.bounds, "bounds", nil, "keep λ within `name=min:max` (default 0:inf)")
	set.BoolVar(&flags.noAlphaFloor, "no-alpha-floor", false, "let α fall to 0, as in the paper's pseudocode")
	set.StringVar(&flags.plot, "plot", "", "draw the bound in an SVG, PDF or PNG `file`")
	set.StringVar(&flags.columns.Encoding, "encoding", "", encodingUsage)
	set.BoolVar(&flags.json, "json", false, "print the result as JSON")
	return cmd
}

func (f learnFlags) run(cmd *cobra.Command, path string) error {
	if f.plot != "" && !slices.Contains(chart.Formats, strings.ToLower(filepath.Ext(f.plot))) {
		return core.Usagef("--plot %q: the name must end in one of %s", f.plot, strings.Join(chart.Formats, ", "))
	}
	runs, err := learn.ReadRuns(path, cmd.InOrStdin(), f.columns)
	if err != nil {
		return f.addHint(err)
	}
	printNotes(cmd, runs.Notes...)
	bounds, err := learn.ParseBounds(f.bounds, runs.Features)
	if err != nil {
		return core.Usagef("--bounds: %w", err)
	}
	result, err := learn.Learn(runs, core.LearnOptions{Bounds: bounds, NoAlphaFloor: f.noAlphaFloor})
	if err != nil {
		return f.addHint(err)
	}
	if f.plot != "" {
		if err := f.writePlot(cmd, result); err != nil {
			return f.addHint(err)
		}
	}
	if f.json {
		return result.WriteJSON(cmd.OutOrStdout())
	}
	return result.WriteText(cmd.OutOrStdout())
}

func (f learnFlags) writePlot(cmd *cobra.Command, result learn.Result) error {
	image, err := plot.Render(result, f.plot)
	if err != nil {
		return err
	}
	file, err := openOutputFile(cmd, "plot", f.plot)
	if err != nil {
		return err
	}
	return file.writeFiles(output.Files{filepath.Base(f.plot): image})
}

// addHint appends to err the flag that resolves it.
func (f learnFlags) addHint(err error) error {
	ambiguity, isAmbiguous := errors.AsType[*learn.DoubtError](err)
	switch {
	case isAmbiguous && len(ambiguity.Likely) > 0:
		return fmt.Errorf("%w; name the features with --columns: perhaps %.200q",
			err, strings.Join(ambiguity.Likely, ","))
	case isAmbiguous:
		return fmt.Errorf("%w; name the features with --columns: each holds the term that a λ multiplies, not the λ",
			err)
	case errors.Is(err, core.ErrInfeasible):
		return fmt.Errorf("%w; widen --bounds, look for negative losses or features, or try --no-alpha-floor", err)
	case errors.Is(err, plot.ErrNoBound):
		return fmt.Errorf("%w; omit --no-alpha-floor", err)
	}
	return addRunTableHint(err, f.columns)
}

// registerLossColumns adds the flags that name the losses in a table of runs.
func registerLossColumns(set *pflag.FlagSet, columns *learn.Columns) {
	set.StringVar(&columns.ValidationLoss, "validation-loss", "",
		"the `column` of the runs' validation loss (default "+learn.ValidationLossColumn+")")
	set.StringVar(&columns.TrainingLoss, "training-loss", "",
		"the `column` of the runs' training loss (default "+learn.TrainingLossColumn+")")
}

// addRunTableHint appends to an error about a table of runs, which may be nil, the flag that
// resolves it.
func addRunTableHint(err error, columns learn.Columns) error {
	missing, isMissing := errors.AsType[*table.MissingColumnError](err)
	switch {
	case !isMissing || errors.Is(err, table.ErrNotUTF8):
		return addTableHint(err)
	case missing.Names[0] == cmp.Or(columns.ValidationLoss, learn.ValidationLossColumn):
		return fmt.Errorf("%w; name it with --validation-loss", err)
	case missing.Names[0] == cmp.Or(columns.TrainingLoss, learn.TrainingLossColumn):
		return fmt.Errorf("%w; name it with --training-loss", err)
	}
	return core.Usagef("--columns: %w", err)
}
