// Package learn reads tables of a user's own training runs, and runs LearnLinReg on them.
// It selects the columns, assesses how well the rows determine λ, and formats the result.
package learn

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
)

// The limits on the size of a table.
const (
	MaxRuns     = 100_000
	MaxFeatures = 100
)

// Runs are the rows of a table, as LearnLinReg takes them.
type Runs struct {
	// Features names the coordinates of λ, normalized by table.NormalizeName and sorted.
	Features []string
	// Models are the finished runs that have all their values.
	Models []core.Observation
	// Rows holds the number of each model's row, from 1.
	Rows []int
	// TableRows counts the skipped rows too.
	TableRows int
	// Notes has a sentence for each skipped or suspicious part of the table.
	Notes []string
}

// ReadRuns reads the table at path, or in stdin if path is "-".
func ReadRuns(path string, stdin io.Reader, columns Columns) (Runs, error) {
	t, err := ReadRunTable(path, stdin, requireLosses(columns), MaxRuns)
	if err != nil {
		return Runs{}, err
	}
	return extractRuns(t, columns.Features)
}

// ParseRuns reads a table that messages call name.
func ParseRuns(text io.Reader, name string, columns Columns) (Runs, error) {
	t, err := parseRunTable(text, name, requireLosses(columns), MaxRuns)
	if err != nil {
		return Runs{}, err
	}
	return extractRuns(t, columns.Features)
}

// requireLosses names both losses. Optuna's objective value may be an accuracy, and no
// training would reveal that here, so it is used only on request.
func requireLosses(columns Columns) Columns {
	columns.ValidationLoss = cmp.Or(columns.ValidationLoss, ValidationLossColumn)
	columns.TrainingLoss = cmp.Or(columns.TrainingLoss, TrainingLossColumn)
	return columns
}

func extractRuns(t *RunTable, featureNames []string) (Runs, error) {
	runs := Runs{TableRows: t.Rows()}
	checker := newFeatureChecker(t)
	var features []*table.Column
	for _, name := range featureNames {
		features = append(features, t.Column(name))
	}
	if len(features) == 0 {
		found, ignored, err := checker.findFeatures(t.lossColumns)
		if err != nil {
			return Runs{}, t.Check(err)
		}
		if len(ignored) > 0 {
			runs.Notes = append(runs.Notes, fmt.Sprintf("Ignoring columns without numbers: %s.", table.List(ignored)))
		}
		features = found
	}
	if len(features) > MaxFeatures {
		return Runs{}, fmt.Errorf("%s: %d features are more than the limit of %d", t.Name, len(features), MaxFeatures)
	}

	// The solver breaks ties by position, which must not depend on the file's column order.
	slices.SortFunc(features, func(a, b *table.Column) int { return strings.Compare(a.Key, b.Key) })
	values := make([][]float64, len(features))
	for j, column := range features {
		runs.Features = append(runs.Features, column.Key)
		values[j] = t.ReadNumbers(column)
	}
	warnings, errs := checker.checkFeatures(features)
	if err := t.Check(errs...); err != nil {
		return Runs{}, err
	}
	runs.Notes = append(runs.Notes, warnings...)
	runs.addModels(t, values)
	if len(runs.Models) == 0 {
		return Runs{}, explainNoRuns(t)
	}
	return runs, nil
}

// addModels skips, with a note, the rows that lack a finite value.
func (r *Runs) addModels(t *RunTable, features [][]float64) {
	const maxListed = 10
	var skipped []string
	for row := range t.Rows() {
		model := core.Observation{ValidationLoss: t.ValidationLosses[row], TrainingLoss: t.TrainingLosses[row]}
		for _, values := range features {
			model.Features = append(model.Features, values[row])
		}
		if model.Finite() {
			r.Models = append(r.Models, model)
			r.Rows = append(r.Rows, row+1)
		} else {
			skipped = append(skipped, strconv.Itoa(row+1))
		}
	}
	if len(skipped) == 0 {
		return
	}
	rows := strings.Join(skipped[:min(len(skipped), maxListed)], ", ")
	if len(skipped) > maxListed {
		rows += ", …"
	}
	r.Notes = append(r.Notes, fmt.Sprintf(
		"Skipped %d of %d runs, for an unfinished state or a missing or infinite value: row %s.",
		len(skipped), t.Rows(), rows))
}

func explainNoRuns(t *RunTable) error {
	validation, training := t.ValidationLosses, t.TrainingLosses
	hasBothLosses := false
	for row := range t.Rows() {
		hasBothLosses = hasBothLosses || isFinite(validation[row]) && isFinite(training[row])
	}
	if !hasBothLosses && slices.ContainsFunc(validation, isFinite) && slices.ContainsFunc(training, isFinite) {
		return fmt.Errorf("%s: the two losses are on separate rows; merge the rows of each epoch or run into one",
			t.Name)
	}
	return fmt.Errorf("%s: no finished run has finite numbers for both losses and every feature", t.Name)
}

// collectValues returns one quantity of every run, in a new slice.
func (r Runs) collectValues(get func(core.Observation) float64) []float64 {
	values := make([]float64, len(r.Models))
	for i, model := range r.Models {
		values[i] = get(model)
	}
	return values
}

func getValidationLoss(o core.Observation) float64 { return o.ValidationLoss }
func getTrainingLoss(o core.Observation) float64   { return o.TrainingLoss }

func newFeatureGetter(j int) func(core.Observation) float64 {
	return func(o core.Observation) float64 { return o.Features[j] }
}
