package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
)

const (
	// DefaultMaxMemoryGiB is the default of Options.MaxMemoryGiB.
	DefaultMaxMemoryGiB = 4
	// MaxModelBytes is the largest model.json that is written or read.
	MaxModelBytes = 256 << 20
)

// ErrModelTooLarge marks a model.json of more than MaxModelBytes.
var ErrModelTooLarge = fmt.Errorf("model.json is larger than the limit of %d MiB", MaxModelBytes>>20)

// A MemoryLimitError says that training would need more than Options.MaxMemoryGiB.
type MemoryLimitError struct {
	// EstimatedGiB is for the data, all folds and the refit, and LimitGiB is what it exceeds.
	EstimatedGiB, LimitGiB float64
	// RowCount, InputCount and OutputCount are the sizes that determine the estimate.
	RowCount, InputCount, OutputCount int
}

func (e *MemoryLimitError) Error() string {
	return fmt.Sprintf("training on %d rows with %d inputs and %d outputs needs about %.3g GiB of memory, "+
		"and the limit is %g GiB", e.RowCount, e.InputCount, e.OutputCount, e.EstimatedGiB, e.LimitGiB)
}

// checkLimits estimates the sizes of the training and of the model, before either is allocated.
func (t *Task) checkLimits() error {
	const bytesPerWeight = 21 // as JSON
	modelWidth, trainingWidth := t.data.estimateWidths()
	outputCount := max(1, len(t.data.Classes))
	weightCount := float64(modelWidth) * float64(outputCount)
	if hiddenUnits, _ := strconv.ParseFloat(t.problem.Settings[core.HiddenSetting], 64); hiddenUnits > 0 {
		weightCount = hiddenUnits * float64(modelWidth+outputCount) // the trainer validates the setting
	}
	if bytesPerWeight*weightCount > MaxModelBytes {
		return IgnoreColumn.attachTo(fmt.Errorf("with %.0f weights, %w", weightCount, ErrModelTooLarge))
	}

	const bytesPerCell, bytesPerInput = 8, 4
	bytes := bytesPerCell * float64(t.data.RowCount()) * float64(len(t.data.columns))
	addTrainer := func(trainingRows, validationRows int) {
		bytes += bytesPerInput * float64(trainingRows+validationRows) * float64(trainingWidth)
		if t.Exact() {
			bytes += softmax.EstimateSolverBytes(trainingRows, validationRows, trainingWidth, len(t.data.Classes))
		}
	}
	for fold := range t.split.foldCount {
		addTrainer(len(t.split.listTrainingRows(fold)), len(t.split.listRows(fold)))
	}
	addTrainer(len(t.split.listTrainingRows(inTest)), 0)
	if limit := cmp.Or(t.opts.MaxMemoryGiB, DefaultMaxMemoryGiB); bytes/(1<<30) > limit {
		return RaiseMemoryLimit.attachTo(&MemoryLimitError{
			EstimatedGiB: bytes / (1 << 30), LimitGiB: limit,
			RowCount: t.data.RowCount(), InputCount: trainingWidth, OutputCount: outputCount,
		})
	}
	return nil
}

// estimateWidths returns upper bounds on the inputs of the model and on those of the solver.
func (d *Data) estimateWidths() (modelWidth, trainingWidth int) {
	for _, f := range d.columns {
		width := max(1, len(f.categories))
		if slices.ContainsFunc(f.values, math.IsNaN) {
			width++
		}
		modelWidth += width
		if f.isTargetEncoded() {
			width = d.countOutputs()
		}
		trainingWidth += width
	}
	return modelWidth, trainingWidth
}
