package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"example.org/tunereg/internal/files/table"
)

// A TaskType says whether the label is a class or a quantity. The empty one is inferred.
type TaskType string

// The task types.
const (
	Classification TaskType = "classification"
	Regression     TaskType = "regression"
)

// MaxClasses is the maximum number of classes.
const MaxClasses = 1000

// A labelColumn has each row's label as text, and also as a number if all are numbers.
type labelColumn struct {
	text    table.Text
	numbers []float64
	hasUnit bool
}

func (d *Data) readLabels(t *table.Table, column *table.Column, opts ReadOptions) error {
	text, err := column.Text()
	if err != nil {
		return err
	}
	numbers, err := readFiniteNumbers(column)
	if column.Words > 0 {
		err = DeclareMissing.attachTo(err)
	}
	switch {
	case err != nil && opts.TaskType == Regression:
		return err
	case err != nil && opts.TaskType == "" && isMalformedNumeric(column, text.Values):
		return Classify.attachTo(err)
	}
	labels := labelColumn{text: text, numbers: numbers, hasUnit: column.NumberFormat().Unit != ""}
	if err := d.setLabels(labels, opts); err != nil {
		return fmt.Errorf("%s, %s: %w", t.Name, column, err)
	}
	return nil
}

func (d *Data) setLabels(labels labelColumn, opts ReadOptions) error {
	replaceWithNaN(labels.numbers, parseNumericCodes(opts.Missing)...)
	var sentinels []float64
	if opts.Missing == nil && opts.TaskType != Classification {
		sentinels = d.replaceLabelSentinels(labels.numbers)
	}
	for row, number := range labels.numbers {
		if math.IsNaN(number) {
			labels.text.Rows[row] = table.Missing
		}
	}
	rowCounts := map[int]int{} // by index into text.Values
	for _, index := range labels.text.Rows {
		if index != table.Missing {
			rowCounts[index]++
		}
	}
	switch {
	case len(rowCounts) == 0:
		return errors.New("no row has a label")
	case len(rowCounts) == 1:
		return errors.New("every row has the same label")
	case opts.TaskType == Regression && labels.numbers == nil:
		return errors.New("the labels are text, and a regression needs numbers")
	case opts.TaskType == Regression, opts.TaskType == "" && labels.numbers != nil && d.inferTaskType(labels) == Regression:
		return d.setTargets(labels.numbers)
	case sentinels != nil:
		err := fmt.Errorf("the label %g is far from all others, and may be a class or a missing value", sentinels[0])
		return DeclareMissing.attachTo(Classify.attachTo(err))
	case len(rowCounts) > MaxClasses:
		return fmt.Errorf("it has %d different labels, and the limit is %d", len(rowCounts), MaxClasses)
	case slices.Max(slices.Collect(maps.Values(rowCounts))) < minGroupCount:
		return fmt.Errorf("no label is on %d rows, which a class needs to train, validate and test", minGroupCount)
	}
	d.setClasses(labels)
	if pair := findNearDuplicates(d.Classes); pair != nil && opts.TaskType == "" {
		return Classify.attachTo(fmt.Errorf("the labels %q and %q may be one class or two; if one, write it one way",
			pair[0], pair[1]))
	}
	return nil
}

// setClasses orders the classes by value if the labels are numbers, and otherwise by text.
func (d *Data) setClasses(labels labelColumn) {
	values := map[int]float64{} // by index into text.Values
	for row, index := range labels.text.Rows {
		if index != table.Missing && labels.numbers != nil {
			values[index] = labels.numbers[row]
		} else if index != table.Missing {
			values[index] = 0
		}
	}
	names := labels.text.Values
	indices := slices.SortedFunc(maps.Keys(values), func(a, b int) int {
		return cmp.Or(cmp.Compare(values[a], values[b]), strings.Compare(names[a], names[b]))
	})
	classes := map[int]int{table.Missing: table.Missing}
	for class, index := range indices {
		classes[index] = class
		d.Classes = append(d.Classes, names[index])
	}
	d.Labels = make([]int, len(labels.text.Rows))
	for row, index := range labels.text.Rows {
		d.Labels[row] = classes[index]
	}
}

func (d *Data) setTargets(numbers []float64) error {
	// Beyond this, the squares of squared errors leave float64.
	const maxMagnitude = 1e60
	if slices.ContainsFunc(numbers, func(x float64) bool { return math.Abs(x) > maxMagnitude }) {
		return fmt.Errorf("a label is beyond the limit of ±%g", maxMagnitude)
	}
	d.Targets = numbers
	return nil
}

// findNearDuplicates returns two classes or categories that may be meant as one, or nil.
func findNearDuplicates(classes []string) []string {
	const maxExactDigits = 15
	firstByKey := map[string]string{}
	for _, class := range classes {
		key := class
		if value, isNumber := table.ParseFloat(class); isNumber && len(class) <= maxExactDigits {
			key = strconv.FormatFloat(value+0, 'g', -1, 64) // −0 + 0 is 0
		} else if utf8.RuneCountInString(class) > 1 { // the letters a and A may well be two classes
			key = strings.ToLower(strings.TrimSuffix(norm.NFKC.String(class), "."))
		}
		if other, seen := firstByKey[key]; seen {
			return []string{other, class}
		}
		firstByKey[key] = class
	}
	return nil
}

// inferTaskType tells quantities from class codes, and notes a decision that could be wrong.
func (d *Data) inferTaskType(labels labelColumn) TaskType {
	const (
		maxObviousClasses = 10
		maxCodeCount      = 20
		minClassRowCount  = 10 // a quantity's rarest value is on fewer rows
	)
	numbers, rowCounts := dropMissing(labels.numbers), map[float64]int{}
	for _, number := range numbers {
		rowCounts[number]++
	}
	valueCount := len(rowCounts)
	isQuantity := labels.hasUnit || slices.ContainsFunc(numbers, isFractional)
	// Class numbers run from 0 or 1 without a gap, or are padded as 007 is.
	low, high := findMinMax(numbers)
	isConsecutive := (low == 0 || low == 1) && high-low < float64(valueCount)
	isPadded := slices.ContainsFunc(labels.text.Values, paddedNumber.MatchString)
	minRowCount := slices.Min(slices.Collect(maps.Values(rowCounts)))

	switch {
	case valueCount <= 2 || !isQuantity && isPadded:
		return Classification
	case isQuantity || len(numbers) < minGroupCount*valueCount:
		return Regression
	case valueCount > maxCodeCount && !isConsecutive && minRowCount < minClassRowCount:
		d.addNote(Classify, "The label's %d different integers are read as a quantity.", valueCount)
		return Regression
	}
	if !isConsecutive || valueCount > maxObviousClasses {
		d.addNote(Regress, "The label's %d different integers are read as classes.", valueCount)
	}
	return Classification
}

var paddedNumber = regexp.MustCompile(`^0\d+$`)
