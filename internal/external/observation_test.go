package external

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/coprocess"
)

var l2AndRate = []Param{{Name: "l2"}, {Name: "rate"}}

func parseOutput(output string) core.Observation {
	var stdout outputParser
	_, _ = io.WriteString(&stdout, output)
	return stdout.buildObservation(l2AndRate)
}

func TestTheLastObservationCounts(t *testing.T) {
	const final = `{"validation_loss": 0.285, "training_loss": 0.044, "features": {"l2": 0.021}, "norm": NaN}`
	for _, output := range []string{
		final,
		"epoch 1\n" + final + "\r\n\n",
		"10%\r20%\r" + final + "\n",
		`{"validation_loss": 0.9}` + "\n" + final + "\n",
		final + "\ntracker: run finished\n" + `{"summary": {"validation_loss": 7}}` + "\n",
		final + "\n" + strings.Repeat("uploading\n", 300_000),
	} {
		got := parseOutput(output)
		sameFeatures := slices.Equal(got.Features, []float64{0.021, 0}) && slices.Equal(got.Featureless, []int{1})
		if !got.Finite() || got.ValidationLoss != 0.285 || got.TrainingLoss != 0.044 || !sameFeatures {
			t.Errorf("%.200q gives %+v", output, got)
		}
	}
}

func TestAHugeNumberIsADivergence(t *testing.T) {
	for _, line := range []string{
		`{"validation_loss": NaN}`,
		`{"validation_loss": "-Inf"}`,
		`{"validation_loss": Infinity, "features": {"l2": 1}}`,
		`{"validation_loss": 1e38}`,
		`{"validation_loss": -1e308}`,
		`{"validation_loss": 1e999}`,
		`{"validation_loss": 1, "training_loss": 3.4e38, "features": {"l2": 1}}`,
		`{"validation_loss": 1, "training_loss": 1, "features": {"l2": nan}}`,
	} {
		got := parseOutput(`{"validation_loss": 0.5}` + "\n" + line)
		if !math.IsNaN(got.ValidationLoss) || got.Failure != "" {
			t.Errorf("%s gives %+v", line, got)
		}
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	for line, expected := range map[string]string{
		``:                          "printed nothing",
		`done`:                      `its last line was "done"`,
		`{'validation_loss': 1}`:    "no line of JSON",
		`{"loss": 1}`:               "no line of JSON",
		`{"validation_loss": null}`: "no number for validation_loss",

		`{"validation_loss": 1, "features": {"a": 1}}`:                        "no number for training_loss",
		`{"validation_loss": 1, "training_loss": 1, "features": {"a": null}}`: `feature "a"`,
	} {
		if got := parseOutput(line).Failure; !strings.Contains(got, expected) {
			t.Errorf("%s: got %q, expected %q", line, got, expected)
		}
	}
}

func TestALongObservationLineIsParsedOrFailsTheTrial(t *testing.T) {
	formatOutput := func(lineBytes int) string {
		const prefix, suffix = `{"history": "`, `", "validation_loss": 0.2}`
		padding := strings.Repeat("x", lineBytes-len(prefix)-len(suffix))
		return `{"validation_loss": 0.9}` + "\n" + prefix + padding + suffix + "\n"
	}
	if got := parseOutput(formatOutput(coprocess.MaxLineBytes)); !got.Finite() || got.ValidationLoss != 0.2 {
		t.Errorf("a line at the limit gives %+v", got)
	}
	tooLong := formatOutput(coprocess.MaxLineBytes + 1)
	if got := parseOutput(tooLong); !strings.Contains(got.Failure, coprocess.ErrLineTooLong.Error()) {
		t.Errorf("a line above the limit gives %+v", got)
	}
	progress := strings.Repeat(".", coprocess.MaxLineBytes+1)
	if got := parseOutput(tooLong + `{"validation_loss": 0.1}` + "\n" + progress); got.ValidationLoss != 0.1 {
		t.Errorf("an observation between long lines gives %+v", got)
	}
}

func TestAnInvalidObservationLineFailsTheTrial(t *testing.T) {
	for _, line := range []string{
		`{"validation_loss": 0.2, "training_lo`,
		`{"validation_loss": tensor(0.2)}`,
		`{"features": [0.5], "validation_loss": 0.2, "training_loss": 0.1}`,
	} {
		if got := parseOutput(`{"validation_loss": 0.9}` + "\n" + line); got.Failure == "" {
			t.Errorf("%s gives %+v", line, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"validation_loss": 1e308, "training_loss": -0, "features": {"l2": 1e999}}`)
	f.Fuzz(func(t *testing.T, line string) {
		if got := parseOutput(line); got.Failure == "" && len(got.Features) != len(l2AndRate) {
			t.Errorf("accepted %+v", got)
		}
	})
}

func TestTailBufferKeepsTheLastBytes(t *testing.T) {
	out := &tailBuffer{limit: 8}
	for range 100 {
		_, _ = io.WriteString(out, "progress 10%\r")
	}
	_, _ = io.WriteString(out, "result\r\n")
	if out.String() != "result" || len(out.data) > 16 {
		t.Errorf("kept %q", out.data)
	}
}
