package external

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
	"example.org/tunereg/internal/learn"
)

// maxImportedRuns equals the maximum budget of a search.
const maxImportedRuns = 10_000

var (
	// valuePrefixes precede a parameter's name in the column of its values, in order of
	// precedence: those of tuning.csv, Optuna, MLflow and Ray Tune, and none.
	valuePrefixes = []string{"lambda_", "params_", "params.", "config/", "config.", ""}
	// featurePrefixes do the same for its feature: those of tuning.csv, Optuna and MLflow.
	featurePrefixes = []string{"feature_", "user_attrs_feature_", "metrics.feature_"}
)

// ErrFeatureColumn reports that the column named after a parameter holds its feature.
var ErrFeatureColumn = errors.New("this looks like a feature, as in a file for learn, and not like the parameter's value")

// ReadRuns reads earlier runs of a trainer from the table at path, or in stdin if path is
// "-". It skips the rows that cannot be trials of this search, and counts them in notes.
func ReadRuns(
	path string, stdin io.Reader, names learn.Columns, params []Param,
) (runs core.History, notes []string, err error) {
	file, err := learn.ReadRunTable(path, stdin, names, maxImportedRuns)
	if err != nil {
		return nil, nil, err
	}
	columns, err := readRunColumns(file, params)
	if err != nil {
		return nil, nil, err
	}

	var unfinishedCount, outOfRangeCount, duplicateCount int
	var firstOutOfRange string
	indexByLambda := map[string]int{}
	for row := range file.Rows() {
		trial := columns.buildTrial(row)
		key := fmt.Sprint(trial.Lambda)
		switch index, isDuplicate := indexByLambda[key]; {
		case !trial.Finite():
			unfinishedCount++
		case slices.ContainsFunc(trial.Lambda, math.IsNaN):
			outOfRangeCount++
			name := params[slices.IndexFunc(trial.Lambda, math.IsNaN)].Name
			firstOutOfRange = cmp.Or(firstOutOfRange, fmt.Sprintf(", as that of %s on line %d is", name, file.Line(row)))
		case isDuplicate:
			duplicateCount++
			runs[index] = trial // in a log of epochs, the last row is the finished model
		default:
			indexByLambda[key] = len(runs)
			runs = append(runs, trial)
		}
	}

	addNote := func(count int, reason string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf("Skipped %d of the %d rows of %s: %s.", count, file.Rows(), file.Name, reason))
		}
	}
	addNote(unfinishedCount, "the run is unfinished or has no finite validation loss")
	addNote(outOfRangeCount, "a value is missing or outside its range"+firstOutOfRange)
	addNote(duplicateCount, "a later row has the same values")
	if len(runs) == 0 {
		return nil, notes, fmt.Errorf("%s: no finished run has a finite validation loss and every value within its range",
			file.Name)
	}
	return runs, notes, nil
}

// runColumns hold a number for each row, which is NaN where the cell is unusable.
type runColumns struct {
	file   *learn.RunTable
	params []Param
	// coordinates and features have a column for each parameter.
	coordinates, features [][]float64
}

func readRunColumns(file *learn.RunTable, params []Param) (runColumns, error) {
	columns := runColumns{file: file, params: params}
	var errs []error
	var ambiguous []*table.Column
	for _, p := range params {
		values := findColumn(file, valuePrefixes, p.Name)
		if values == nil {
			errs = append(errs, fmt.Errorf("%s: no column holds the values of %s: name it %[2]s or lambda_%[2]s",
				file.Name, p.Name))
			continue
		}
		coordinates, err := readCoordinates(values, p.Range)
		errs = append(errs, err)
		features := findColumn(file, featurePrefixes, p.Name)
		columns.coordinates = append(columns.coordinates, coordinates)
		columns.features = append(columns.features, file.ReadNumbers(features))
		if values == file.Column(p.Name) && features == nil && !p.Range.Integer {
			ambiguous = append(ambiguous, values)
		}
	}
	if file.AreFeatures(ambiguous) {
		errs = append(errs, fmt.Errorf("%s, %s: %w; if it is the value, name it lambda_%s",
			file.Name, ambiguous[0], ErrFeatureColumn, ambiguous[0].Name))
	}
	return columns, file.Check(errs...)
}

// findColumn returns the column of the first prefix that has one, or nil.
func findColumn(file *learn.RunTable, prefixes []string, name string) *table.Column {
	for _, prefix := range prefixes {
		if column := file.Column(prefix + name); column != nil {
			return column
		}
	}
	return nil
}

// buildTrial drops the features of a run without a training loss, as they are unusable alone.
func (c runColumns) buildTrial(row int) core.Trial {
	lambda := make([]float64, len(c.params))
	features := map[string]float64{}
	for j, p := range c.params {
		lambda[j] = c.coordinates[j][row]
		if feature := c.features[j][row]; !math.IsNaN(feature) {
			features[p.Name] = feature
		}
	}
	trainingLoss := c.file.TrainingLosses[row]
	if math.IsNaN(trainingLoss) {
		trainingLoss, features = 0, nil
	}
	return core.Trial{
		Proposal:    core.Proposal{Lambda: lambda, Origin: core.FromEarlier},
		Observation: newObservation(c.params, c.file.ValidationLosses[row], trainingLoss, features),
	}
}
