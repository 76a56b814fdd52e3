package experiments

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/cputime"
)

// BenchmarkTrain times the paper's protocol on the real features: 100 epochs with
// all four regularizers active, and the evaluation.
func BenchmarkTrain(b *testing.B) {
	for _, experiment := range All()[1:] {
		for _, models := range []int{1, 2, 32, 128} {
			b.Run(fmt.Sprintf("%s/models=%d", experiment.Name, models), func(b *testing.B) {
				benchmarkPopulation(b, experiment, core.Options{Regularizers: experiment.Regularizers}, models)
			})
		}
	}
}

// BenchmarkHidden is BenchmarkTrain with 32 hidden units, on flowers and on a small table.
func BenchmarkHidden(b *testing.B) {
	paperSchedule := map[string]string{
		"hidden": "32", "epochs": "100", "batch": "128", "averaged_epochs": "5", "learning_rate": "0.1", "noise_passes": "16",
	}
	for _, experiment := range App().Experiments {
		if experiment.Name != "flowers" && experiment.Name != "satimage" {
			continue
		}
		for _, models := range []int{1, 32} {
			b.Run(fmt.Sprintf("%s/models=%d", experiment.Name, models), func(b *testing.B) {
				opts := core.Options{Regularizers: experiment.Regularizers, Settings: paperSchedule}
				benchmarkPopulation(b, experiment, opts, models)
			})
		}
	}
}

// BenchmarkRegularizers times each further regularizer beside the paper's four
// together, on 32 models and 10 epochs.
func BenchmarkRegularizers(b *testing.B) {
	for _, experiment := range All()[1:] {
		further := []string{"group_lasso", "confidence", "input_noise", "quantization", "dropout@0.2", "mixup", "focal"}
		for _, names := range slices.AppendSeq([][]string{experiment.Regularizers}, slices.Chunk(further, 1)) {
			b.Run(experiment.Name+"/"+strings.Join(names, "+"), func(b *testing.B) {
				settings := map[string]string{"epochs": "10", "averaged_epochs": "1", "noise_passes": "1"}
				benchmarkPopulation(b, experiment, core.Options{Regularizers: names, Settings: settings}, 32)
			})
		}
	}
}

func benchmarkPopulation(b *testing.B, experiment core.Experiment, opts core.Options, models int) {
	b.Helper()
	problem, err := experiment.Open(opts)
	if err != nil {
		b.Fatal(err)
	}
	var space core.Space
	for _, r := range problem.Describe().Regularizers {
		space = append(space, r.Informed)
	}
	lambdas := make([][]float64, models)
	for i := range lambdas {
		lambdas[i] = core.DrawRandomProposal(space, uint64(i), nil).Lambda
	}
	elapsed := cputime.MeasureLoop(b, func() {
		if _, err := problem.Train(b.Context(), lambdas); err != nil {
			b.Fatal(err)
		}
	})
	b.ReportMetric(elapsed.Seconds()/float64(models), "s/model")
}
