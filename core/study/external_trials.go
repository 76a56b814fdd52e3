package study

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
)

// A MismatchError reports that the best trial of Tuning.External had a different result when it was
// trained.
type MismatchError struct {
	// Values is its formatted λ.
	Values string
	// ExternalLoss is the validation loss that the user gave.
	ExternalLoss float64
	// Trained is the result of the training.
	Trained core.Observation
}

func (e *MismatchError) Error() string {
	outcome := fmt.Sprintf("gives %.6g", e.Trained.ValidationLoss)
	if !e.Trained.Finite() {
		outcome = cmp.Or(e.Trained.Failure, "diverged")
	}
	return fmt.Sprintf("the best earlier run, at %s, has the validation loss %g, but the trainer %s",
		e.Values, e.ExternalLoss, outcome)
}

// selectExternalTrials returns the external trials that the stored run has not trained itself. They
// are not stored, so that a corrected file replaces them. Those that format 3 stored apply if
// external is empty.
func selectExternalTrials(external, run core.History) core.History {
	if len(external) == 0 {
		external = slices.DeleteFunc(slices.Clone(run), func(trial core.Trial) bool {
			return !store.IsExternalTrial(trial)
		})
	}
	trained := prependExternalTrials(nil, run)
	var selected core.History
	for _, trial := range external {
		if !trained.ContainsLambda(trial.Lambda, 0) {
			trial.Origin = core.FromEarlier
			selected = append(selected, trial)
		}
	}
	return selected
}

// prependExternalTrials returns the external trials, followed by the trained trials of a stored
// run.
func prependExternalTrials(external, run core.History) core.History {
	return slices.Concat(external, slices.DeleteFunc(slices.Clone(run), store.IsExternalTrial))
}

// A warmStartTuner prepends the external trials to each history.
type warmStartTuner struct {
	core.Tuner
	external core.History
}

func (w warmStartTuner) Start(space core.Space, seed uint64) core.Search {
	return warmStartSearch{inner: w.Tuner.Start(space, seed), external: w.external}
}

type warmStartSearch struct {
	inner    core.Search
	external core.History
}

func (w warmStartSearch) Propose(history []core.Trial) (core.Proposal, error) {
	return w.inner.Propose(prependExternalTrials(w.external, history))
}

// verifyBestTrial returns the full history of a search, whose best trial has been trained. While
// the best trial is external, it is trained, and the result replaces its observation.
func (s *Study) verifyBestTrial(
	ctx context.Context, instance *ProblemInstance, collectionKey store.CollectionKey, external, run core.History,
) (core.History, error) {
	history := prependExternalTrials(external, run)
	roundingError := estimateRoundingError(external)
	isTrained := map[int]bool{}
	for best := history.Best(); best >= 0 && best < len(external) && !isTrained[best]; best = history.Best() {
		lambda, externalLoss := external[best].Lambda, external[best].ValidationLoss
		r := newRunner(s)
		r.enqueueIfMissing(r.getOrCreateQueue(instance, &store.Request{CollectionKey: collectionKey}), lambda, 0, 1)
		if err := r.runTasks(ctx, "Verifying the best earlier run"); err != nil {
			return nil, err
		}
		model, _ := s.store.Model(collectionKey.Setup, lambda)
		agrees := math.Abs(model.ValidationLoss-externalLoss) <= roundingError+store.Tolerance*math.Abs(externalLoss)
		if !model.Finite() || !agrees && s.config.Reuse != TrustStored {
			return nil, &MismatchError{
				Values: formatLambda(instance, lambda), ExternalLoss: externalLoss, Trained: model,
			}
		}
		history[best].Observation, isTrained[best] = model, true
	}
	return history, nil
}

// estimateRoundingError returns half a unit in the last decimal place that any validation loss uses.
func estimateRoundingError(trials core.History) float64 {
	decimalCount := 0
	for _, trial := range trials {
		_, fraction, _ := strings.Cut(strconv.FormatFloat(trial.ValidationLoss, 'f', -1, 64), ".")
		decimalCount = max(decimalCount, len(fraction))
	}
	return math.Pow10(-decimalCount) / 2
}

func formatLambda(instance *ProblemInstance, lambda []float64) string {
	var values []string
	for j, r := range instance.Describe().Regularizers {
		values = append(values, r.Name+"="+r.Informed.Format(lambda[j], -1))
	}
	return strings.Join(values, ",")
}
