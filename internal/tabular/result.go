package tabular

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"example.org/tunereg/internal/files/sheet"
)

// A Result is the refitted model and its scores on the test set.
type Result struct {
	// Model was trained on all the rows that tuning saw.
	Model *Model `json:"-"`
	// TaskType is the model's.
	TaskType TaskType `json:"task"`
	// Schema says how each column of a table was read.
	Schema []ColumnSchema `json:"columns,omitempty"`
	// Split is how the rows were split.
	Split SplitMethod `json:"split"`
	// Folds is 1 for a single validation set.
	Folds int `json:"folds"`
	// ValidationVariance is that of the folds' losses.
	ValidationVariance float64 `json:"validation_variance,omitempty"`
	// ValidationAccuracy is their mean accuracy, and nil in a regression.
	ValidationAccuracy *float64 `json:"validation_accuracy,omitempty"`
	// Epochs is the length of the model's training, if it had a fixed one.
	Epochs float64 `json:"epochs"`
	// Unconverged says that the exact solver missed the optimum, on some fold or in the refit.
	Unconverged bool `json:"unconverged,omitempty"`
	// Refit is on the rows that the model was trained on.
	Refit Score `json:"refit"`
	// Test is on the rows that tuning never saw.
	Test Score `json:"test"`
	// Baseline is on those too, for the constant prediction that BaselineMethod names.
	Baseline       Score  `json:"baseline"`
	BaselineMethod string `json:"baseline_method"`
	// Confusion counts the test rows by [label][prediction]. A regression has none.
	Confusion [][]int `json:"-"`
	// Worst lists the test rows, those with the highest loss first.
	Worst []Prediction `json:"-"`

	validationLoss float64
	data           *Data
	split          split
}

// validation is how the chosen λ did in tuning.
type validation struct {
	loss, variance, accuracy float64
}

// newResult scores a refitted model, and so reads the test rows.
func (d *Data) newResult(ctx context.Context, model *Model, s split, v validation) *Result {
	r := &Result{
		Model: model, TaskType: model.TaskType, Schema: d.Schema, Split: RandomSplit, Folds: s.foldCount,
		ValidationVariance: v.variance, validationLoss: v.loss, data: d, split: s,
	}
	if s.periods != nil {
		r.Split = TimeSplit
	}
	training, test := s.listTrainingRows(inTest), s.listRows(inTest)
	predict := model.newPredictor(d.Features)
	r.Refit, _ = d.computeScore(ctx, predict, training)
	r.BaselineMethod, r.Baseline = d.scoreBaseline(ctx, training, test)
	r.Test, r.Worst = d.computeScore(ctx, predict, test)
	slices.SortStableFunc(r.Worst, func(a, b Prediction) int { return cmp.Compare(b.Loss, a.Loss) })
	if d.IsRegression() {
		return r
	}
	r.ValidationAccuracy = &v.accuracy
	classes := len(d.Classes)
	r.Confusion = slices.Collect(slices.Chunk(make([]int, classes*classes), classes))
	for _, p := range r.Worst {
		r.Confusion[int(p.Label)][int(p.Predicted)]++
	}
	return r
}

// Notes say what the scores alone would hide.
func (r *Result) Notes() []Note {
	notes := r.Model.noteUnknownCategories(r.data.Features)
	if unusedCount := len(r.split.listRows(unused)); unusedCount > 0 {
		notes = append(notes, newNote(ChooseGroup, "The test rows must be both later than the training rows and of "+
			"other groups, which leaves %s unused.", formatRowCount(unusedCount)))
	}
	if r.Unconverged {
		notes = append(notes, newNote(NoRemedy, "The solver did not converge at the best λ, so the model is not its "+
			"optimum. There may be none: classes that are perfectly separable need some l1 or l2."))
	}
	if r.Test.Loss >= r.Baseline.Loss {
		notes = append(notes, newNote(NoRemedy, "By its test loss, the model is no better than the baseline."))
	}
	const minRowCount = 5 // to say that a class is not found
	var missed []string
	for class, counts := range r.Confusion {
		rows := 0
		for _, count := range counts {
			rows += count
		}
		if found := counts[class]; rows >= minRowCount && 10*found <= rows {
			missed = append(missed, fmt.Sprintf("%d of the %d test rows of %q", found, rows, r.Model.Classes[class]))
		}
	}
	if missed != nil {
		notes = append(notes, newNote(NoRemedy, "The accuracy hides that the model finds %s.", formatList(missed)))
	}
	if r.isTestLossFarWorse() {
		notes = append(notes, newNote(NoRemedy, "The test loss, %.3g ± %.2g, is far above the validation loss, %.3g. "+
			"Tuning may have overfitted the validation rows; see also the worst-predicted rows.",
			r.Test.Loss, r.Test.StandardError, r.validationLoss))
	}
	return notes
}

// isTestLossFarWorse reports whether the test loss is above the validation loss by half
// of it, or by a tenth and more than chance explains.
func (r *Result) isTestLossFarWorse() bool {
	gap := r.Test.Loss - r.validationLoss
	// The validation loss has an error of about the same size as the test loss.
	beyondChance := gap > 2*math.Sqrt2*r.Test.StandardError
	return gap > 0.1*r.validationLoss && beyondChance || gap > 0.5*r.validationLoss && gap > r.Test.StandardError
}

// Artifacts returns the model and the analysis of its errors, by file name.
func (r *Result) Artifacts() (map[string][]byte, error) {
	cell := func(label float64) any {
		if r.TaskType == Regression {
			return label
		}
		return toClassCell(r.Model.Classes[int(label)])
	}
	worst := sheet.New("row,label,prediction,loss")
	for _, p := range r.Worst {
		worst.AddRow(p.Row+1, cell(p.Label), cell(p.Predicted), p.Loss)
	}
	parts := sheet.New("row,part")
	for row, part := range r.split.parts {
		parts.AddRow(row+1, formatPart(part))
	}
	model, err := json.Marshal(r.Model)
	if len(model) > MaxModelBytes {
		return nil, ErrModelTooLarge
	}
	files := map[string][]byte{"model.json": model, "worst-rows.csv": worst.EncodeCSV(), "split.csv": parts.EncodeCSV()}
	if r.TaskType == Classification {
		files["confusion.csv"] = r.buildConfusionCSV().EncodeCSV()
	}
	return files, err
}

func (r *Result) buildConfusionCSV() *sheet.Table {
	confusion := sheet.New("label")
	for label, class := range r.Model.Classes {
		confusion.Header = append(confusion.Header, "predicted_"+class)
		cells := []any{toClassCell(class)}
		for _, count := range r.Confusion[label] {
			cells = append(cells, count)
		}
		confusion.AddRow(cells...)
	}
	return confusion
}
