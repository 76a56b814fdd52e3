package study

import (
	"context"
	"errors"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/toy"
)

// simulateRebuild changes the build ID for the rest of the test.
func simulateRebuild(t *testing.T) {
	t.Helper()
	before := getBuildID
	getBuildID = func() string { return before() + " anew" }
	t.Cleanup(func() { getBuildID = before })
}

// An editedProblem changes the models that use the last regularizer, but not the probe.
type editedProblem struct{ core.Problem }

func (e editedProblem) Train(ctx context.Context, lambdas [][]float64) ([]core.Observation, error) {
	models, err := e.Problem.Train(ctx, lambdas)
	for i, lambda := range lambdas {
		models[i].TrainingLoss += lambda[len(lambda)-1] / 100
	}
	return models, err
}

func TestRebuildDetectsChangeMissedByProbe(t *testing.T) {
	dir := t.TempDir()
	scenario{}.trainGrids(t, dir)
	edited := func(s *Study, instance *ProblemInstance) error {
		instance.Problem = editedProblem{instance.Problem}
		return s.TrainGrids(t.Context(), "", []GridPlan{{Instance: instance}})
	}

	simulateRebuild(t)
	if first, second := (scenario{}).trainGrids(t, dir), (scenario{}).trainGrids(t, dir); first != 3 || second != 0 {
		t.Errorf("without an edit, a new build trains %d models and then %d", first, second)
	}
	simulateRebuild(t)
	for range 2 {
		if _, err := (scenario{}).runStudy(t, dir, edited); !errors.Is(err, ErrChanged) {
			t.Errorf("got %v", err)
		}
	}
	if trained := must(scenario{policy: IgnoreStored}.runStudy(t, dir, edited))(t); trained != 3*GridPoints-2 {
		t.Errorf("starting again trained %d models", trained)
	}
	assertNote(t, loadResults(t, dir), "made with other training code")
}

func TestRebuildDetectsChangedTuner(t *testing.T) {
	dir := t.TempDir()
	scenario{tuners: []core.Tuner{toy.Walker{}}}.runSearch(t, dir)
	simulateRebuild(t)
	edited := hookedTuner{hook: func(p *core.Proposal) error {
		p.Lambda[0] += 0.5
		return nil
	}}
	if _, err := (scenario{tuners: []core.Tuner{edited}}).trySearch(t, dir); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
	scenario{tuners: []core.Tuner{toy.Walker{}}}.runSearch(t, dir)
}
