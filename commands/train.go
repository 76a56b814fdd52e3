package commands

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/onlinerule"
	"example.org/tunereg/internal/store"
)

type trainFlags struct {
	problemFlags
	lambda      []string
	checkpoints int
	batch       bool
	online      bool
}

func newTrainCommand(a cli.App) *cobra.Command {
	var flags trainFlags
	cmd := &cobra.Command{
		Use:   "train --problem P --lambda NAME=VALUE,...",
		Short: "Train one model and print its observation",
		Long: `Train one model, the same that table1 trains at that λ and seed, and print its
losses and features as one line of JSON.`,
		Example: `  tunereg train --problem flowers --lambda l2=3,dropout=0.2
  tunereg train --problem flowers --online`,
		Args: rejectArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runTrain(a, cmd, flags) },
	}
	problemNames := listNames(a.Experiments, getExperimentName)
	flags.register(cmd.Flags(), "the problem's `name`: "+strings.Join(problemNames, ", "))
	cmd.Flags().StringSliceVar(&flags.lambda, "lambda", nil,
		"`name=value` for each regularizer in use; the others are 0")
	cmd.Flags().IntVar(&flags.checkpoints, "checkpoints", 0,
		"print a table for learn of `N` models: after all of the training, half, a quarter…")
	cmd.Flags().BoolVar(&flags.batch, "batch", false,
		"read a --lambda from each line of standard input, and train those models together")
	cmd.Flags().BoolVar(&flags.online, "online", false,
		"adjust the λ of l2 while training, from its --lambda or 0, and print the last λ too")
	return cmd
}

func runTrain(a cli.App, cmd *cobra.Command, f trainFlags) error {
	if len(f.problems) != 1 || slices.Contains(listProblemGroups(a.Experiments), f.problems[0]) {
		known := listNames(a.Experiments, getExperimentName)
		return core.Usagef("train needs one --problem: choose from %s", strings.Join(known, ", "))
	}
	models, err := f.readLambdas(cmd)
	if err != nil {
		return err
	}
	for _, weights := range models {
		f.regularizers = slices.AppendSeq(f.regularizers, maps.Keys(weights))
	}
	slices.Sort(f.regularizers)
	f.regularizers = slices.Compact(f.regularizers)
	configs, err := selectConfigs(a.Experiments, f.problemFlags, true)
	if err != nil {
		return err
	}
	selected := configs[0]
	if f.online {
		if selected, err = enableOnlineRule(cmd, selected); err != nil {
			return err
		}
	}
	options := selected.options
	problem, err := selected.experiment.Open(options)
	if err != nil {
		return err
	}
	lambdas := make([][]float64, len(models))
	for i, weights := range models {
		for _, name := range options.Regularizers {
			lambdas[i] = append(lambdas[i], weights[name])
		}
	}
	if cmd.Flags().Changed("checkpoints") {
		return printCheckpoints(cmd, problem, lambdas[0], f.checkpoints)
	}
	for population := range slices.Chunk(lambdas, max(1, problem.Describe().Population)) {
		observations, err := problem.Train(cmd.Context(), population)
		for i, o := range observations {
			line := newObservationJSON(o, options.Regularizers)
			line.setFinalLambda(population[i], options.Regularizers)
			err = cmp.Or(err, json.NewEncoder(cmd.OutOrStdout()).Encode(line))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enableOnlineRule returns the config with the gap rule, unless a setting selects another rule.
func enableOnlineRule(cmd *cobra.Command, c problemConfig) (problemConfig, error) {
	if cmd.Flags().Changed("checkpoints") {
		return c, core.Usagef("--online and --checkpoints are mutually exclusive")
	}
	if !slices.Contains(c.options.Regularizers, onlinerule.Regularizer) {
		return c, core.Usagef("--online adjusts %s from epoch to epoch, and %s has no such regularizer",
			onlinerule.Regularizer, c.experiment.Name)
	}
	if _, given := c.options.Settings[onlinerule.Setting]; given {
		return c, nil
	}
	return c.withSetting(onlinerule.Setting, onlinerule.Gap), nil
}

// readLambdas returns the λ of each model to train, by name.
func (f trainFlags) readLambdas(cmd *cobra.Command) ([]map[string]float64, error) {
	if !f.batch {
		weights, err := parseLambda(f.lambda)
		return []map[string]float64{weights}, err
	}
	if f.lambda != nil || cmd.Flags().Changed("checkpoints") {
		return nil, core.Usagef("--batch cannot be combined with --lambda or --checkpoints")
	}
	text, err := io.ReadAll(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var models []map[string]float64
	for i, line := range lineEndPattern.Split(string(text), -1) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		weights, err := parseLambda(strings.Split(line, ","))
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		models = append(models, weights)
	}
	if len(models) == 0 {
		return nil, core.Usagef("--batch found no λ on standard input")
	}
	return models, nil
}

var lineEndPattern = regexp.MustCompile(`\r\n?|\n`)

const maxCheckpoints = 20

func printCheckpoints(cmd *cobra.Command, problem core.Problem, lambda []float64, count int) error {
	checkpointer, ok := problem.(core.Checkpointer)
	if !ok {
		return core.Usagef("--checkpoints needs a problem that is trained in steps")
	}
	if err := checkRange("--checkpoints", count, maxCheckpoints); err != nil {
		return err
	}
	observations, err := checkpointer.Checkpoints(cmd.Context(), [][]float64{lambda}, count)
	if err != nil {
		return err
	}
	rows := sheet.New("validation_loss,training_loss")
	for _, r := range problem.Describe().Regularizers {
		rows.Header = append(rows.Header, r.Name)
	}
	for _, o := range observations[0] {
		row := []any{o.ValidationLoss, o.TrainingLoss}
		for _, feature := range o.Features {
			row = append(row, feature)
		}
		rows.AddRow(row...)
	}
	_, err = cmd.OutOrStdout().Write(rows.EncodeCSV())
	return err
}

func parseLambda(pairs []string) (map[string]float64, error) {
	texts, err := parsePairs("--lambda", pairs)
	if err != nil {
		return nil, err
	}
	weights := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		weight, err := strconv.ParseFloat(texts[name], 64)
		if err != nil || weight < 0 || math.IsNaN(weight) || math.IsInf(weight, 0) {
			return nil, core.Usagef("--lambda %s=%s: the value must be a number, 0 or more", name, texts[name])
		}
		weights[name] = weight
	}
	return weights, nil
}

type observationJSON struct {
	ValidationLoss store.Number            `json:"validation_loss"`
	TrainingLoss   store.Number            `json:"training_loss"`
	Features       map[string]store.Number `json:"features"`
	Metrics        map[string]store.Number `json:"metrics,omitempty"`
	Lambda         map[string]store.Number `json:"lambda,omitempty"`
}

// setFinalLambda reports the λ at the end of a training that adjusted it.
func (p *observationJSON) setFinalLambda(start []float64, regularizers []string) {
	last, adjusted := p.Metrics[onlinerule.LastLambda]
	if !adjusted {
		return
	}
	delete(p.Metrics, onlinerule.LastLambda)
	p.Lambda = map[string]store.Number{onlinerule.Regularizer: last}
	for j, name := range regularizers {
		if name != onlinerule.Regularizer && start[j] != 0 {
			p.Lambda[name] = store.Number(start[j])
		}
	}
}

func newObservationJSON(o core.Observation, regularizers []string) observationJSON {
	p := observationJSON{
		ValidationLoss: store.Number(o.ValidationLoss),
		TrainingLoss:   store.Number(o.TrainingLoss),
		Features:       map[string]store.Number{},
		Metrics:        map[string]store.Number{},
	}
	for j, name := range regularizers {
		p.Features[name] = store.Number(o.Features[j])
	}
	for name, value := range o.Metrics {
		p.Metrics[name] = store.Number(value)
	}
	return p
}
