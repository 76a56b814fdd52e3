package tabular

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/experiments/softmax"
)

// modelFormat is the version that tune writes. Format 1 had only classes and columns of numbers,
// format 2 added categories and regression, and format 3 a hidden layer. Format 4 replaces their
// limits by sentinels, and adds number formats.
const modelFormat = 4

// A Model is a trained model with all that it needs to read new rows.
type Model struct {
	// Format is the version of the file.
	Format int `json:"format"`
	// TaskType says whether it predicts a class or a quantity.
	TaskType TaskType `json:"task"`
	// Classes name the columns of the weights. A regression has none, and one column.
	Classes []string `json:"classes,omitempty"`
	// Features name the inputs, and so the rows of the first layer, unless they came from a .npy file.
	Features []string `json:"features,omitempty"`
	// Lambda is what it was trained with, by regularizer.
	Lambda map[string]float64 `json:"lambda"`
	// Missing lists the codes for a missing value that the user declared.
	Missing []string `json:"missing,omitempty"`
	Encoding
	softmax.Classifier
}

// newModel wraps weights that were trained on examples in the given encoding.
func (d *Data) newModel(encoding Encoding, lambda map[string]float64, weights softmax.Classifier) *Model {
	m := &Model{
		Format: modelFormat, TaskType: Classification, Classes: d.Classes,
		Lambda: lambda, Missing: d.missingCodes, Encoding: encoding, Classifier: weights,
	}
	if d.IsRegression() {
		m.TaskType = Regression
	}
	if m.hasColumnNames() {
		for _, column := range encoding.Columns {
			m.Features = append(m.Features, column.listInputNames()...)
		}
	}
	return m
}

// hasColumnNames reports whether the model came from a table, and not from a .npy file.
func (m *Model) hasColumnNames() bool { return m.Columns[0].Name != "" }

// ReadModel loads a model that tune saved, in this format or an earlier one.
func ReadModel(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	if info, err := file.Stat(); err == nil && info.Size() > MaxModelBytes {
		return nil, fmt.Errorf("%s: %w", path, ErrModelTooLarge)
	}
	var m Model
	limited := &io.LimitedReader{R: file, N: MaxModelBytes + 1} // for a pipe, which has no size
	err = json.NewDecoder(limited).Decode(&m)
	if limited.N == 0 {
		return nil, fmt.Errorf("%s: %w", path, ErrModelTooLarge)
	}
	if err == nil {
		if m.Format == 1 {
			m.upgradeFormat1()
		}
		err = m.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a model that this version of tunereg saved: %w", path, err)
	}
	return &m, nil
}

// upgradeFormat1 adds the fields that format 1 lacks. It has no fill for a missing
// number, so a row with one gets no prediction.
func (m *Model) upgradeFormat1() {
	names := m.Features
	if len(names) == 0 {
		names = make([]string, len(m.Weights))
	}
	m.TaskType, m.Columns = Classification, nil
	for _, name := range names {
		m.Columns = append(m.Columns, Column{Name: name, Kind: Numbers, Fill: math.NaN()})
	}
}

func (m *Model) validate() error {
	if m.Format < 1 || m.Format > modelFormat {
		return fmt.Errorf("its format is %d, and the newest known is %d", m.Format, modelFormat)
	}
	inputs := 0
	for _, column := range m.Columns {
		numbers := column.Kind == Numbers && column.Categories == nil
		categories := column.Kind == Categories && column.Name != "" && slices.IsSorted(column.Categories)
		if !numbers && !categories {
			return fmt.Errorf("its column %q is neither numbers nor sorted categories", column.Name)
		}
		inputs += column.countInputs()
	}
	outputs := len(m.Classes)
	if m.TaskType == Regression && outputs == 0 {
		outputs = 1
	} else if m.TaskType != Classification || outputs < 2 {
		return errors.New("its task and its classes disagree")
	}
	lastInputs := inputs
	if m.Hidden != nil {
		lastInputs = len(m.Hidden.Bias)
	}
	hiddenFits := m.Hidden == nil || hasShape(m.Hidden.Weights, inputs, lastInputs)
	lastFits := hasShape(m.Weights, lastInputs, outputs) && len(m.Bias) == outputs
	if inputs != len(m.Scalings) || !hiddenFits || !lastFits {
		return errors.New("the sizes of its parts disagree")
	}
	return nil
}

// hasShape reports whether a matrix has the given size, and is not empty.
func hasShape(matrix [][]float64, rows, columns int) bool {
	wrongWidth := func(row []float64) bool { return len(row) != columns }
	return rows > 0 && len(matrix) == rows && !slices.ContainsFunc(matrix, wrongWidth)
}

// newPredictor returns a function from a row to the log-probability of each class, or
// to a regression's one prediction.
func (m *Model) newPredictor(f Features) func(row int) []float64 {
	encoder := m.newEncoder(f)
	// sparse has the first layer's weights of one row's inputs, as most one-hot inputs are 0.
	sparse, allWeights := m.Classifier, m.Weights
	weights := &sparse.Weights
	if m.Hidden != nil {
		sparse.Hidden, allWeights = &softmax.HiddenLayer{Bias: m.Hidden.Bias}, m.Hidden.Weights
		weights = &sparse.Hidden.Weights
	}
	*weights = nil
	var inputs []float64
	return func(row int) []float64 {
		inputs, *weights = inputs[:0], (*weights)[:0]
		encoder.encode([]int{row}, func(_, input int, value float64) {
			inputs, *weights = append(inputs, value), append(*weights, allWeights[input])
		})
		outputs := sparse.Logits(inputs)
		if m.TaskType == Classification {
			floats.AddConst(-floats.LogSumExp(outputs), outputs)
		}
		return outputs
	}
}
