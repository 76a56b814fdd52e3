package experiments

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/cputime"
	"example.org/tunereg/internal/onlinerule"
)

// runOnline runs the program, and returns its output and its messages.
func runOnline(t *testing.T, expectedStatus int, args ...string) (output, messages string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := App().Run(t.Context(), args, strings.NewReader(""), &stdout, &stderr); status != expectedStatus {
		t.Fatalf("%q: status %d: %s%s", args, status, &stdout, &stderr)
	}
	return stdout.String(), stderr.String()
}

func TestTrainOnlinePrintsItsLastLambda(t *testing.T) {
	type line struct {
		ValidationLoss float64 `json:"validation_loss"`
		Lambda         map[string]float64
	}
	train := func(flags string) line {
		output, _ := runOnline(t, 0, strings.Fields("train --problem sonar --lambda l1=0.001 "+flags)...)
		var l line
		if err := json.Unmarshal([]byte(output), &l); err != nil {
			t.Fatal(err)
		}
		return l
	}
	for _, model := range []string{"", "--set hidden=4"} {
		plain, tuned := train(model), train(model+" --online")
		if plain.Lambda != nil || tuned.Lambda["l2"] <= 0 || tuned.Lambda["l1"] != 0.001 {
			t.Errorf("%q: λ is %v without --online, and %v with it", model, plain.Lambda, tuned.Lambda)
		}
		if tuned.ValidationLoss > 0.8*plain.ValidationLoss {
			t.Errorf("%q: the loss is %g, and %g without --online", model, tuned.ValidationLoss, plain.ValidationLoss)
		}
	}
}

func TestOnlineCommandsRejectInvalidUsage(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, expected := range map[string]string{
		"train --online --problem coins":                "coins has no such regularizer",
		"train --online --problem wine --checkpoints 3": "--online and --checkpoints are mutually exclusive",
		"online --problem wine --set online=gap":        "compares every rule",
		"online --problem wine --set solver=exact":      "needs AdaGrad",
	} {
		if _, messages := runOnline(t, 2, strings.Fields(line)...); !strings.Contains(messages, expected) {
			t.Errorf("%s: %s", line, messages)
		}
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("they left %v", left)
	}
}

func TestOnlineComparisonIsReportedAndVerified(t *testing.T) {
	if testing.Short() {
		t.Skip("trains grids, and draws a report twice")
	}
	out := t.TempDir()
	output, _ := runOnline(t, 0, "online", "--problem", "sonar", "--seeds", "2", "--out", out)
	page, err := os.ReadFile(filepath.Join(out, "extensions.md"))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), "## Online tuning") || !strings.Contains(output, "Gap rule") {
		t.Errorf("the command prints %s, and the report is %s", output, page)
	}
	if output, _ = runOnline(t, 0, "verify", out); !strings.Contains(output, "70 of 70, identical") {
		t.Error(output)
	}
}

// BenchmarkOnline times a training that tunes itself against a plain one with L2 alone.
func BenchmarkOnline(b *testing.B) {
	all := App().Experiments
	for _, name := range []string{"mnist", "flowers", "wine", "splice", "letter"} {
		experiment := all[slices.IndexFunc(all, func(e core.Experiment) bool { return e.Name == name })]
		for _, hidden := range []string{"0", "32"} {
			var plain time.Duration
			b.Run(name+"/hidden="+hidden+"/plain", func(b *testing.B) {
				plain = timeTraining(b, experiment, map[string]string{core.HiddenSetting: hidden}, 1)
			})
			b.Run(name+"/hidden="+hidden+"/online", func(b *testing.B) {
				settings := map[string]string{core.HiddenSetting: hidden, onlinerule.Setting: onlinerule.Gap}
				b.ReportMetric(float64(timeTraining(b, experiment, settings, 0))/float64(plain), "×plain")
			})
		}
	}
}

func timeTraining(b *testing.B, experiment core.Experiment, settings map[string]string, lambda float64) time.Duration {
	b.Helper()
	problem, err := experiment.Open(core.Options{Regularizers: []string{"l2"}, Settings: settings})
	if err != nil {
		b.Fatal(err)
	}
	return cputime.MeasureLoop(b, func() {
		if _, err := problem.Train(b.Context(), [][]float64{{lambda}}); err != nil {
			b.Fatal(err)
		}
	})
}
