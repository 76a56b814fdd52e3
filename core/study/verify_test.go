package study

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/simd/cpupath"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/toy"
)

func (c scenario) newAudit() Audit {
	return Audit{Experiments: []core.Experiment{c.recipe.Experiment()}, Tuners: c.getTuners(), TimeLimit: time.Hour, Workers: 2}
}

func (c scenario) verifyArchive(t *testing.T, archive *Archive) []Finding {
	t.Helper()
	return must(archive.Verify(t.Context(), c.newAudit()))(t)
}

func formatFailures(findings []Finding) string {
	var lines []string
	for _, f := range findings {
		if f.Err != nil {
			lines = append(lines, f.Title+": "+f.Err.Error())
		}
	}
	return strings.Join(lines, "\n")
}

func createFilledStore(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	scenario{}.trainGrids(t, dir)
	scenario{}.runSearch(t, dir)
	return dir
}

func TestVerifyAllowsRounding(t *testing.T) {
	findings := scenario{recipe: toy.Config{Drift: 1e-6}}.verifyArchive(t, must(Load(createFilledStore(t)))(t))
	incomplete := func(f Finding) bool { return f.Err != nil || f.Checked != f.Total }
	if len(findings) != 4 || slices.ContainsFunc(findings, incomplete) || findings[0].Total != 150+defaultRunCount*8 ||
		findings[0].MaxDistance < 9e-7 || findings[0].MaxDistance > 2e-6 {
		t.Errorf("%+v", findings)
	}
}

func TestVerifyWithoutTimeChecksSomeOfEachKind(t *testing.T) {
	archive, audit := must(Load(createFilledStore(t)))(t), scenario{}.newAudit()
	audit.TimeLimit = 0
	for _, f := range must(archive.Verify(t.Context(), audit))(t) {
		if f.Err != nil || f.Checked == 0 || f.Checked > retrainBatchSize {
			t.Errorf("%+v", f)
		}
	}
}

type tamperedTrial struct {
	Lambda         []any              `json:"lambda"`
	Origin         string             `json:"origin"`
	ValidationLoss any                `json:"validation_loss"`
	TrainingLoss   any                `json:"training_loss"`
	Features       []any              `json:"features"`
	Metrics        map[string]float64 `json:"metrics"`
}

func TestVerifyDetectsTamperedTrials(t *testing.T) {
	dir := t.TempDir()
	scenario{}.runSearch(t, dir)
	_, content := readOnlyJournal(t, dir)
	for _, c := range []struct {
		expected string
		tamper   func(*tamperedTrial)
	}{
		{"Retrained models of toy", func(r *tamperedTrial) { r.ValidationLoss = r.ValidationLoss.(float64) * 0.999 }},
		{"Retrained models of toy", func(r *tamperedTrial) { r.Features[1] = r.Features[1].(float64) * 1.001 }},
		{"Retrained models of toy", func(r *tamperedTrial) { r.Metrics[core.AccuracyMetric] += 0.003 }},
		{"informed space, run 2, step 8", func(r *tamperedTrial) { r.Lambda[0] = r.Lambda[0].(float64) + 0.001 }},
		{"informed space, run 2, step 8", func(r *tamperedTrial) { r.Origin = "intuition" }},
	} {
		var tampered []byte // with valid checksums
		for line := range bytes.Lines(content) {
			if bytes.Contains(line, []byte(`"space":"informed","number":2,"from":7,`)) {
				var r struct {
					Run map[string]json.RawMessage `json:"run"`
				}
				var trials []tamperedTrial
				must(0, json.Unmarshal(line, &r))(t)
				must(0, json.Unmarshal(r.Run["trials"], &trials))(t)
				c.tamper(&trials[0])
				r.Run["trials"] = must(json.Marshal(trials))(t)
				line = encodeLine(t, r)
			}
			tampered = append(tampered, line...)
		}
		if got := formatFailures(scenario{}.verifyArchive(t, must(Load(createStore(t, tampered)))(t))); !strings.Contains(got, c.expected) {
			t.Errorf("got the failures %q, expected %q", got, c.expected)
		}
	}
}

func TestVerifyFindsChangedCode(t *testing.T) {
	archive := must(Load(createFilledStore(t)))(t)
	if got := formatFailures(scenario{recipe: toy.Config{Drift: 0.01}}.verifyArchive(t, archive)); !strings.Contains(got, "outdated") {
		t.Errorf("a changed formula gives the failures %q", got)
	}
	findings := scenario{tuners: []core.Tuner{core.TuneReg{}, toy.Walker{Stretch: 0.01}}}.verifyArchive(t, archive)
	random, tunereg, walker := findings[1].Err, findings[2].Err, findings[3].Err
	if !errors.Is(random, ErrSkipped) || tunereg != nil || walker == nil || errors.Is(walker, ErrSkipped) {
		t.Errorf("a missing and a changed tuner give the failures %q", formatFailures(findings))
	}
}

func TestVerifySkipsOnlyUnstableReadingsFromOtherKernels(t *testing.T) {
	experiment := toy.Config{}.Experiment()
	open := func(epochs string) *ProblemInstance {
		options := core.Options{Regularizers: []string{"a"}, Settings: map[string]string{"epochs": epochs}}
		return must(Open(t.Context(), experiment, options))(t)
	}
	primary, stable, sensitive := open("1"), open("2"), open("3")
	stable.Base, sensitive.Base = primary.Base, primary.Base
	dir := t.TempDir()
	s := must(New(dir, Config{}))(t)
	plans := []GridPlan{{Instance: primary}, {Instance: stable, Collection: "shorter"}, {Instance: sensitive, Collection: "rate-1"}}
	if err := errors.Join(s.TrainGrids(t.Context(), "", plans), s.Close()); err != nil {
		t.Fatal(err)
	}

	for kernel, expected := range map[string]int{string(cpupath.Current()): 0, "another": GridPoints} {
		archive := must(Load(dir))(t)
		archive.store.Manifests()[0].Kernel = kernel
		audit := Audit{Experiments: []core.Experiment{experiment}, TimeLimit: time.Hour}
		checked, skipped := 0, 0
		for _, finding := range must(archive.Verify(t.Context(), audit))(t) {
			checked += finding.Checked
			if errors.Is(finding.Err, ErrSkipped) {
				skipped += finding.Total
			}
		}
		if skipped != expected || checked != 3*GridPoints-expected {
			t.Errorf("from the kernel %s, %d trials were checked and %d skipped", kernel, checked, skipped)
		}
	}
}

func TestHiddenLayerIsUnstableInBaseSetup(t *testing.T) {
	for hidden, expected := range map[string]string{"": "", "0": "", "32": "hidden layers"} {
		setup := &store.Setup{Settings: map[string]string{core.HiddenSetting: hidden}}
		if got := (&trialPool{setup: setup, isBase: true}).describeInstability(); got != expected {
			t.Errorf("with hidden=%s, got %q", hidden, got)
		}
	}
}
