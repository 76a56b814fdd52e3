// Package online tunes the strengths of regularizers within one training.
//
// After each epoch, evaluate the model, and train the next epoch with the λ that [Tuner.Next] returns.
package online

import (
	"fmt"
	"math"
	"slices"

	"example.org/tunereg/core"
)

// The constants were chosen on development data: see docs/online.md.
const (
	// gapFraction is the target penalty as a fraction of the generalization gap. The optimum is
	// near 0.4 for linear models, and near 0.7 with a hidden layer. The larger value works for
	// both, since the back-off corrects an excessive λ and nothing corrects an insufficient one.
	gapFraction = 0.7
	// backOff is the maximum ratio of the next λ to the current one while the model underfits.
	backOff = 0.8
	// overfitRatio is the ratio of validation to training loss that ends the warm-up, even if the
	// validation loss still decreases, as it may indefinitely once the training loss is near 0.
	overfitRatio = 10
)

// A Tuner sets λ from the gap between validation and training loss. Its zero value
// is ready for use, and starts from λ = 0.
//
// Its fields are all of its state, and hold only finite numbers. To resume a training,
// save them with the model, as JSON for instance.
type Tuner struct {
	// Lambda is the current λ. Set it to start from a nonzero value, or if you train with a
	// different λ than Next returned, such as a clamped one.
	Lambda []float64 `json:"lambda"`
	// Best holds the losses of the epoch with the minimum validation loss so far.
	Best *Losses `json:"best,omitempty"`
	// Adjusting is true once the warm-up has ended.
	Adjusting bool `json:"adjusting,omitempty"`
}

// Losses are those of one epoch.
type Losses struct {
	// Validation is the mean loss on held-out data.
	Validation float64 `json:"validation"`
	// Training is the mean loss on the training set, without any penalty.
	Training float64 `json:"training"`
}

// Next takes the observation of the current model, and returns the λ for the next epoch. With
// losses V and L̂, and k positive features q, the rule is:
//
//  1. Warm-up: keep λ until V first fails to decrease, or exceeds 10·L̂. Before that, the gap is
//     mostly noise and q is small, so their ratio could keep the model at its initial weights.
//  2. Then set the penalty to a fraction of the gap: λⱼ = 0.7·max(V − L̂, 0)/(k·qⱼ).
//  3. If both V and L̂ exceed those of the best epoch, the model underfits: limit each λ to 0.8
//     of its previous value. Otherwise a gap that no penalty can close, as under distribution
//     shift, would increase λ without bound.
//
// The penalty λ·q does not depend on the scale of q. Step 2 skips a feature that is not
// positive. A Featureless coordinate never changes, and an observation that is not Finite
// changes nothing. Next fails only if the feature count differs from len(Lambda).
func (t *Tuner) Next(model core.Observation) ([]float64, error) {
	if len(t.Lambda) == 0 {
		t.Lambda = make([]float64, len(model.Features))
	}
	if len(model.Features) != len(t.Lambda) {
		return nil, fmt.Errorf("the observation has %d features, but λ has %d values",
			len(model.Features), len(t.Lambda))
	}
	if !model.Finite() {
		return slices.Clone(t.Lambda), nil
	}

	improved := t.Best == nil || model.ValidationLoss < t.Best.Validation
	if improved {
		t.Best = &Losses{Validation: model.ValidationLoss, Training: model.TrainingLoss}
	}
	overfits := model.TrainingLoss >= 0 && model.ValidationLoss > overfitRatio*model.TrainingLoss
	t.Adjusting = t.Adjusting || !improved || overfits
	if t.Adjusting {
		t.Lambda = t.adjustLambda(model)
	}
	return slices.Clone(t.Lambda), nil
}

// adjustLambda applies steps 2 and 3 of the rule.
func (t *Tuner) adjustLambda(model core.Observation) []float64 {
	positiveCount := 0
	for _, feature := range model.Features {
		if feature > 0 {
			positiveCount++
		}
	}
	gap := max(model.ValidationLoss-model.TrainingLoss, 0)
	penalty := gapFraction * gap / float64(max(positiveCount, 1))
	underfits := model.ValidationLoss > t.Best.Validation && model.TrainingLoss > t.Best.Training

	lambda := slices.Clone(t.Lambda)
	for j, feature := range model.Features {
		if slices.Contains(model.Featureless, j) {
			continue
		}
		if target := penalty / feature; feature > 0 && !math.IsInf(target, 0) {
			lambda[j] = target
		}
		if underfits {
			lambda[j] = min(lambda[j], backOff*t.Lambda[j])
		}
	}
	return lambda
}
