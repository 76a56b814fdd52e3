package learn

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
)

// The default names of the loss columns.
const (
	ValidationLossColumn = "validation_loss"
	TrainingLossColumn   = "training_loss"
)

// optunaObjectiveColumn is where Optuna exports a trial's result.
const optunaObjectiveColumn = "value"

// Columns selects the columns of a table of runs.
type Columns struct {
	// ValidationLoss and TrainingLoss name a model's mean losses, without any penalty.
	// An empty name selects the default.
	ValidationLoss, TrainingLoss string
	// Features may be empty for a table that has only features besides the losses.
	Features []string
	// Encoding is that of the file, if it is not Unicode.
	Encoding string
}

// A RunTable is a table with a row for each training run, such as an experiment tracker's
// export. Its values are valid only after Check has returned nil.
type RunTable struct {
	*table.Table
	// ValidationLosses has a value for each row. It is NaN if the run is unfinished.
	ValidationLosses []float64
	// TrainingLosses has a value for each row. It is NaN if the column is absent.
	TrainingLosses []float64

	lossColumns []*table.Column
	errs        []error
}

// ReadRunTable reads the table at path, or in stdin if path is "-". Every column that
// columns names must exist. By default, the training loss is optional, and the validation
// loss may be the objective value of an Optuna export.
func ReadRunTable(path string, stdin io.Reader, columns Columns, maxRows int) (*RunTable, error) {
	if path == "-" {
		return parseRunTable(stdin, "standard input", columns, maxRows)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // read-only
	return parseRunTable(file, path, columns, maxRows)
}

func parseRunTable(text io.Reader, name string, columns Columns, maxRows int) (*RunTable, error) {
	required := []string{cmp.Or(columns.ValidationLoss, ValidationLossColumn)}
	if columns.TrainingLoss != "" {
		required = append(required, columns.TrainingLoss)
	}
	required = append(required, columns.Features...)
	if err := checkDistinct(required); err != nil {
		return nil, err
	}

	// The header is located by its required names, so another name takes a second pass.
	var consumed bytes.Buffer
	options := table.Options{Need: required, Encoding: columns.Encoding, MaxRows: maxRows}
	parsed, err := table.Read(io.TeeReader(text, &consumed), name, options)
	missing, isMissing := errors.AsType[*table.MissingColumnError](err)
	if isMissing && columns.ValidationLoss == "" && missing.Names[0] == required[0] && isOptunaHeader(missing.Header) {
		options.Need[0] = optunaObjectiveColumn
		parsed, err = table.Read(io.MultiReader(&consumed, text), name, options)
	}
	if err != nil {
		return nil, err
	}

	t := &RunTable{Table: parsed}
	t.ValidationLosses = t.readLosses(options.Need[0])
	t.TrainingLosses = t.readLosses(cmp.Or(columns.TrainingLoss, TrainingLossColumn))
	unfinished, err := findUnfinishedRows(parsed)
	t.errs = append(t.errs, err)
	for _, row := range unfinished {
		t.ValidationLosses[row] = math.NaN()
	}
	return t, nil
}

func checkDistinct(names []string) error {
	for i, name := range names {
		hasSameKey := func(earlier string) bool { return table.NormalizeName(earlier) == table.NormalizeName(name) }
		if slices.ContainsFunc(names[:i], hasSameKey) {
			return core.Usagef("the column %q is named more than once among the losses and features", name)
		}
	}
	return nil
}

func isOptunaHeader(header []string) bool {
	isObjective := func(name string) bool { return table.NormalizeName(name) == optunaObjectiveColumn }
	isParameter := func(name string) bool { return strings.HasPrefix(table.NormalizeName(name), "params_") }
	return slices.ContainsFunc(header, isObjective) && slices.ContainsFunc(header, isParameter)
}

// Check returns, as one error, the errors in the rows, the losses and the caller's columns.
func (t *RunTable) Check(columnErrs ...error) error {
	return t.Table.Check(slices.Concat(t.errs, columnErrs)...)
}

// ReadNumbers returns a value for each row. All are NaN if column is nil or invalid, and
// Check reports an invalid one.
func (t *RunTable) ReadNumbers(column *table.Column) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, t.Rows())
	if column != nil {
		parsed, err := column.Numbers()
		copy(values, parsed)
		t.errs = append(t.errs, err)
	}
	return values
}

func (t *RunTable) readLosses(name string) []float64 {
	column := t.Column(name)
	if column == nil {
		return t.ReadNumbers(nil)
	}
	t.lossColumns = append(t.lossColumns, column)
	if accuracyNames.MatchString(column.Key) && !lossNames.MatchString(column.Key) {
		t.errs = append(t.errs, fmt.Errorf("%s, %s: this is an accuracy, which is maximised, but a loss is required "+
			"(if this is one, put \"loss\" in its name)", t.Name, column))
		return t.ReadNumbers(nil)
	}
	return t.ReadNumbers(column)
}

// AreFeatures reports whether the columns hold features rather than values of λ: ReadRuns
// would select all of them unprompted, and one decreases as the training loss increases.
func (t *RunTable) AreFeatures(columns []*table.Column) bool {
	checker := newFeatureChecker(t)
	features, _, err := checker.findFeatures(t.lossColumns)
	isNoFeature := func(column *table.Column) bool { return !slices.Contains(features, column) }
	return err == nil && len(checker.rowsByTrainingLoss) > 1 &&
		!slices.ContainsFunc(columns, isNoFeature) && checker.anyDecreases(columns)
}
