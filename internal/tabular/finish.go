package tabular

import (
	"context"
	"math"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
)

// Finish refits the best trial on all the rows that tuning saw, and scores the
// test set, once.
func (t *Task) Finish(ctx context.Context, best core.Trial) (*Result, error) {
	rows := t.split.listTrainingRows(inTest)
	trainer, inputs, err := t.newTrainer(rows, rows[:1])
	if err != nil {
		return nil, err
	}
	checkpoint := int(best.Metrics[checkpointMetric])
	weights, err := trainer.Fit(ctx, best.Lambda, checkpoint)
	if err != nil {
		return nil, err
	}
	lambda := map[string]float64{}
	for j, name := range t.problem.Regularizers {
		lambda[name] = best.Lambda[j]
	}
	model := t.data.newModel(inputs.modelEncoding, lambda, inputs.expandWeights(weights))
	result := t.data.newResult(ctx, model, t.split, validation{
		loss:     best.ValidationLoss,
		variance: best.Metrics[varianceMetric],
		accuracy: best.Metrics[core.AccuracyMetric],
	})
	result.Epochs = math.Ldexp(float64(trainer.Epochs()), -checkpoint)
	result.Unconverged = weights.Unconverged || best.Metrics[softmax.Unconverged] > 0
	return result, ctx.Err()
}
