package commands

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/internal/tabular"
)

func newPredictCommand(cli.App) *cobra.Command {
	var modelPath, data, features string
	var opts tabular.FileOptions
	cmd := &cobra.Command{
		Use:     "predict (--data FILE | --features X.npy)",
		Short:   "Apply a model that tune saved to new rows",
		Long:    "Apply a model that tune saved to new rows, and print each one's prediction as CSV.",
		Example: "  tunereg predict --model results/latest/model.json --data new.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if (data == "") == (features == "") {
				return core.Usagef("predict needs either --data FILE or --features X.npy")
			}
			model, err := tabular.ReadModel(modelPath)
			if err != nil {
				return err
			}
			var rows tabular.Features
			if data != "" {
				rows, err = model.ReadTable(data, cmd.InOrStdin(), opts)
			} else {
				rows, err = model.ReadArray(features, opts)
			}
			if err != nil {
				return addTableHint(err)
			}
			printNotes(cmd, formatNotes(model.ListNotes(rows))...)
			return model.Predict(cmd.Context(), cmd.OutOrStdout(), rows)
		},
	}
	cmd.Flags().StringVar(&modelPath, "model",
		filepath.Join("results", "latest", "model.json"), "the `file` that tune saved")
	cmd.Flags().StringVar(&data, "data", "",
		"a CSV or TSV `file` with the model's columns, in any order; - is standard input")
	cmd.Flags().StringVar(&features, "features", "", "a .npy `file` of features")
	registerFileFlags(cmd.Flags(), &opts)
	return cmd
}
