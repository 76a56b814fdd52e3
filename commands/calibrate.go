package commands

import (
	"fmt"
	"io"
	"maps"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/calibration"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/paper"
)

const calibrationFile = "calibration.csv"

var calibrationOutput = output.Result{Record: ".calibration.sha256", Names: []string{calibrationFile}}

func newCalibrateCommand(a cli.App) *cobra.Command {
	var flags studyFlags
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Repeat the calibration of the published protocol",
		Long: `Score each candidate network, learning rate, grid and search space against the
published values that describe the training problems, and print the scores. The
chosen candidates are the settings that table1 and figure3 use by default.`,
		Args: rejectArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runCalibration(cmd, a, flags) },
	}
	flags.registerStore(cmd.Flags())
	flags.result = calibrationOutput
	return cmd
}

func runCalibration(cmd *cobra.Command, a cli.App, f studyFlags) error {
	if err := f.validate(cmd); err != nil {
		return err
	}
	var result *calibration.Result
	err := f.runStudy(cmd, func(s *study.Study) (err error) {
		result, err = calibration.Run(newTrainFunc(cmd, a, s))
		return err
	})
	if err != nil {
		return err
	}
	out, err := openOutputDir(cmd, f.out, calibrationOutput)
	if err != nil {
		return err
	}
	scores := sheet.New("problem,setting,candidate,error,default,chosen")
	for _, score := range result.Scores {
		scores.AddRow(score.Problem, score.Setting, score.Candidate, score.Error, score.Default, score.Chosen)
	}
	if err := out.writeFiles(output.Files{calibrationFile: scores.EncodeCSV()}); err != nil {
		return err
	}
	return printCalibration(cmd.OutOrStdout(), result)
}

// newTrainFunc trains through the study, and keeps the last problem open between calls.
func newTrainFunc(cmd *cobra.Command, a cli.App, s *study.Study) calibration.TrainFunc {
	var instance *study.ProblemInstance
	var instanceSettings map[string]string
	return func(problem string, settings map[string]string, lambdas [][]float64) ([]core.Observation, error) {
		if instance == nil || instance.Name() != problem || !maps.Equal(settings, instanceSettings) {
			experiments, err := selectExperiments([]string{problem}, a.Experiments)
			if err != nil {
				return nil, err
			}
			options := core.Options{Regularizers: paper.Regularizers, Settings: settings}
			if instance, err = study.Open(cmd.Context(), experiments[0], options); err != nil {
				return nil, err
			}
			instanceSettings = settings
		}
		label := fmt.Sprintf("Calibration, %s %s %s", problem, settings["network"], settings["learning_rate"])
		return s.TrainModels(cmd.Context(), label, study.Calibration, instance, lambdas...)
	}
}

func printCalibration(w io.Writer, result *calibration.Result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Problem\tSetting\tCandidate\tError\t")
	for _, score := range result.Scores {
		status := ""
		switch {
		case score.Chosen && score.Default:
			status = "text, chosen"
		case score.Chosen:
			status = "chosen"
		case score.Default:
			status = "text"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.4f\t%s\n", score.Problem, score.Setting, score.Candidate, score.Error, status)
	}
	fmt.Fprintln(table, "\nAn error is the root mean square of the log ratios to the published values. "+
		"The text's setting stays unless another cuts its error by a third.")
	for _, problem := range paper.RealProblems {
		fmt.Fprintf(table, "The surrogate that ranks the spaces of %s has a cross-validated error of %.4f.\n",
			problem, result.SurrogateErrors[problem])
	}
	return table.Flush()
}
