package extensions

import (
	"math"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/report/stats"
)

func newTrial(lambda, validationLoss, testLoss float64) core.Trial {
	trial := core.Trial{}
	trial.Lambda = []float64{lambda}
	trial.ValidationLoss = validationLoss
	trial.Metrics = map[string]float64{core.TestLossMetric: testLoss}
	return trial
}

func assertClose(t *testing.T, name string, actual, expected float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= 1e-3) {
		t.Errorf("%s is %v, expected %v", name, actual, expected)
	}
}

func assertEstimate(t *testing.T, actual, expected stats.Estimate) {
	t.Helper()
	assertClose(t, "the value", actual.Value, expected.Value)
	assertClose(t, "the lower end", actual.Low, expected.Low)
	assertClose(t, "the upper end", actual.High, expected.High)
}

// assertRenders renders every format of a report, and checks that its page contains the parts.
func assertRenders(t *testing.T, r *Report, parts ...string) {
	t.Helper()
	markdown, err := r.Markdown()
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(markdown, part) {
			t.Errorf("%q is not in:\n%s", part, markdown)
		}
	}
	for _, format := range []func() (string, error){r.FormatSuite, r.FormatBenchmark, r.FormatOnline} {
		if text, err := format(); err != nil || strings.Contains(text, "(CSV)") {
			t.Errorf("the terminal text has a caption or the error %v:\n%s", err, text)
		}
	}
	for _, figure := range r.Figures() {
		if !strings.Contains(markdown, string(figure.Path())+".svg") {
			t.Errorf("the page does not show figure %s", figure.Name)
		}
		if len(figure.Data.Rows) == 0 || strings.Contains(figure.Chart.RenderSVG(), "NaN") {
			t.Errorf("figure %s has no data, or NaN in its SVG", figure.Name)
		}
	}
}
