package learn

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/cputime"
)

var defaultColumns = Columns{ValidationLoss: "validation_loss", TrainingLoss: "training_loss"}

const lossHeader = "validation_loss,training_loss,"

func mustLearn(tb testing.TB, text string, bounds ...string) Result {
	tb.Helper()
	runs, err := ReadRuns("-", strings.NewReader(text), defaultColumns)
	if err != nil {
		tb.Fatal(err)
	}
	ranges, err := ParseBounds(bounds, runs.Features)
	if err != nil {
		tb.Fatal(err)
	}
	result, err := Learn(runs, core.LearnOptions{Bounds: ranges})
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

func TestAuthorsVectors(t *testing.T) {
	for text, expected := range map[string][]float64{
		"a\n1,0,1\n":                {1},
		"a,b\n1.1,0,1,1\n2,0,0,2\n": {0.1, 1},
		"a\n1,0.9,1\n0.9,0.8,1\n":   {0.1},
	} {
		result := mustLearn(t, lossHeader+text)
		for j, lambda := range result.Lambda {
			if got := lambda / result.Alpha; !(math.Abs(got-expected[j]) < 1e-9) {
				t.Errorf("%q: λ/α[%d] = %v, expected %v", text, j, got, expected[j])
			}
		}
	}
}

// The optimum need not be unique, so the test is that the solution is feasible and has the same slack.
func TestAgreesWithIndependentSolver(t *testing.T) {
	dir := filepath.Join("..", "..", "core", "testdata", "lp-cases")
	solutions, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	var cases map[string]struct {
		Loss  float64 `json:"selected_validation_loss"`
		Slack float64 `json:"total_slack"`
	}
	if err := errors.Join(err, json.Unmarshal(solutions, &cases)); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	for name, expected := range cases {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			got := mustLearn(t, string(text))
			if loss := got.Models[got.Selected].ValidationLoss; loss != expected.Loss {
				t.Errorf("selected validation loss = %v, expected %v", loss, expected.Loss)
			}
			if !cmp.Equal(got.TotalSlack, expected.Slack, cmpopts.EquateApprox(1e-4, 1e-9)) {
				t.Errorf("total slack = %v, expected %v", got.TotalSlack, expected.Slack)
			}
			for i, model := range got.Models {
				if f := got.Objective(model) + 1e-9; f < got.Alpha*model.ValidationLoss || f < got.Objective(got.Models[got.Selected]) {
					t.Errorf("row %d violates a constraint", i+1)
				}
			}
		})
	}
}

// formatRidgeRuns returns the runs that shrink an estimate of 1 to 1/(1+λ), when the truth
// is ½, so that λ = 1 is best. The quartic term makes the bound inexact.
func formatRidgeRuns(quartic float64, lambdas ...float64) string {
	var text strings.Builder
	text.WriteString(lossHeader + "l2\n")
	for _, lambda := range lambdas {
		w := 1 / (1 + lambda)
		squaredError := (w - 0.5) * (w - 0.5)
		fmt.Fprintf(&text, "%v,%v,%v\n", 0.25+squaredError+quartic*squaredError*squaredError, (w-1)*(w-1), w*w)
	}
	return text.String()
}

func TestAdvice(t *testing.T) {
	for _, c := range []struct {
		name, text, bounds, expected string
		low, high                    float64 // around the last feature's next λ
	}{
		{name: "bracketed", text: formatRidgeRuns(1, 0.11, 0.7, 1.3, 9), low: 0.7, high: 1.3},
		{name: "one-sided but exact", text: formatRidgeRuns(0, 0.011, 0.03, 0.11), low: 0.999, high: 1.001},
		{name: "all too weak", text: formatRidgeRuns(1, 0.0011, 0.011, 0.11), expected: "most regularized", low: 0.11, high: 10},
		{name: "all too strong", text: formatRidgeRuns(1, 11, 110, 1100), expected: "least regularized", low: 0.1, high: 11},
		{name: "k+1 runs", text: formatRidgeRuns(0, 0.11, 11), expected: "Just enough", low: 0.999, high: 1.001},
		{name: "repeats", text: formatRidgeRuns(1, 2, 2, 2), expected: "take 2 different runs, and the table has 1", low: 1e-9, high: 100},
		{name: "on a bound", text: formatRidgeRuns(0, 0.11, 0.7, 1.3, 9), bounds: "L2=1.1:5", expected: "at an end of its bounds", low: 1.1, high: 1.1},
		{name: "fixed", text: formatRidgeRuns(1, 2), bounds: "l2=3:3", low: 3, high: 3},
		{name: "constant", text: lossHeader + "a,b\n.6,.1,5,1\n.4,.2,2,1\n.5,.4,1,1\n.9,.8,0.5,1\n", expected: "b is the same in every run", low: 1e-9, high: 1},
		{name: "collinear", text: lossHeader + "a,b\n.6,.1,5,10\n.4,.2,2,4\n.5,.4,1,2\n.9,.8,0.5,1\n", expected: "b follows from", low: 1e-9, high: 1},
		{name: "best row infeasible", text: lossHeader + "a\n.6,.1,5\n.4,.2,2\n.5,.4,1\n.3,.5,6\n", expected: "Row 4 has the least", low: 0.03, high: 0.21},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := mustLearn(t, c.text, strings.Fields(c.bounds)...)
			if len(result.Advice) != min(1, len(c.expected)) || !strings.Contains(strings.Join(result.Advice, ""), c.expected) {
				t.Errorf("advice = %q, expected %q", result.Advice, c.expected)
			}
			if next := result.Next[len(result.Next)-1]; !(next >= c.low && next <= c.high) {
				t.Errorf("next λ = %v, expected %v to %v", next, c.low, c.high)
			}
		})
	}
}

func TestParseBounds(t *testing.T) {
	features, inf := []string{"l1", "my_l2", "p=0.5"}, math.Inf(1)
	got, err := ParseBounds([]string{"My L2=-inf:", "p=0.5=0.1:9:log"}, features)
	if expected := []core.Range{{Max: inf}, {Min: -inf, Max: inf}, {Min: 0.1, Max: 9}}; err != nil || !cmp.Equal(got, expected) {
		t.Errorf("got %v, %v; expected %v", got, err, expected)
	}
	for _, entries := range []string{"l1", "0:1", "l1=1", "l1=2:1", "l1=nan:1", "l1=inf:", "l1=a:b", "l3=0:1", "l1=0:1 L1=0:2"} {
		if _, err := ParseBounds(strings.Fields(entries), features); !errors.Is(err, core.ErrUsage) {
			t.Errorf("%s: got %v, expected ErrUsage", entries, err)
		}
	}
}

// BenchmarkLearn covers all of the command, from text to text. With noise, the
// features do not predict the validation loss, so most programs are infeasible.
func BenchmarkLearn(b *testing.B) {
	for _, rows := range []int{10, 10_000} {
		for _, noise := range []float64{0.01, 100} {
			b.Run(fmt.Sprintf("rows=%d/noise=%v", rows, noise), func(b *testing.B) {
				random, text := core.Stream(0), []byte(lossHeader+"a,b,c,d\n")
				for range rows {
					l, q := random.Float64(), [4]float64{random.Float64(), random.Float64(), random.Float64(), random.Float64()}
					text = fmt.Appendf(text, "%v,%v,%v,%v,%v,%v\n", l+q[0]+2*q[1]+noise*random.Float64(), l, q[0], q[1], q[2], q[3])
				}
				cputime.MeasureLoop(b, func() {
					if err := mustLearn(b, string(text)).WriteJSON(io.Discard); err != nil {
						b.Fatal(err)
					}
				})
			})
		}
	}
}
