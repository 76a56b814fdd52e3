package learn

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/internal/files/table"
)

// A DoubtError reports that a table has columns besides its losses and features, so
// Columns.Features is required.
type DoubtError struct {
	// File is the name of the table in messages.
	File string
	// Doubts has, for each suspicious column, the reason why it may not be a feature.
	Doubts []string
	// Likely holds the keys of the columns that are not suspicious.
	Likely []string
}

func (e *DoubtError) Error() string {
	const maxListed = 4
	doubts := strings.Join(e.Doubts[:min(maxListed, len(e.Doubts))], ", ")
	if len(e.Doubts) > maxListed {
		doubts += fmt.Sprintf(", and %d more", len(e.Doubts)-maxListed)
	}
	return fmt.Sprintf("%s: not every column looks like a feature (%s)", e.File, doubts)
}

// findFeatures returns the numeric columns besides the losses, unless any column is
// suspicious. The table is then a tracker's export, whose other columns may not be
// features either, so the user has to select them.
func (c featureChecker) findFeatures(losses []*table.Column) (features []*table.Column, ignored []string, err error) {
	doubts := &DoubtError{File: c.table.Name}
	for _, column := range c.table.Columns {
		if slices.Contains(losses, column) {
			continue
		}
		isText := column.Share(table.IsNumberLike) < 0.5
		switch doubt := c.findDoubt(column, isText); {
		case doubt != "":
			doubts.Doubts = append(doubts.Doubts, fmt.Sprintf("%q %s", column.Name, doubt))
		case isText:
			ignored = append(ignored, column.Name)
		default:
			features = append(features, column)
			doubts.Likely = append(doubts.Likely, column.Key)
		}
	}
	if len(doubts.Doubts) > 0 {
		return nil, nil, doubts
	}
	if len(features) == 0 {
		return nil, nil, fmt.Errorf("%s: no feature column; add one for each regularizer, holding %s",
			c.table.Name, featureDefinition)
	}
	return features, ignored, nil
}

const featureDefinition = "the term that its λ multiplies"

// A featureChecker distinguishes features from other columns, by name and by their relation to the losses.
type featureChecker struct {
	table              *table.Table
	keys               map[string]bool // of all columns
	lossDigits         int             // significant digits of the coarser loss
	rowsByTrainingLoss []int           // the rows that have both losses, in ascending order
}

func newFeatureChecker(t *RunTable) featureChecker {
	training := t.TrainingLosses
	c := featureChecker{table: t.Table, keys: map[string]bool{}}
	c.lossDigits = min(countDigits(t.ValidationLosses), countDigits(training))
	for _, column := range t.Columns {
		c.keys[column.Key] = true
	}
	for row, loss := range training {
		if isFinite(loss) && isFinite(t.ValidationLosses[row]) {
			c.rowsByTrainingLoss = append(c.rowsByTrainingLoss, row)
		}
	}
	compareLosses := func(a, b int) int { return cmp.Compare(training[a], training[b]) }
	slices.SortStableFunc(c.rowsByTrainingLoss, compareLosses)
	return c
}

// findDoubt returns the reason why an unselected column may not be a feature, or "".
func (c featureChecker) findDoubt(column *table.Column, isText bool) string {
	for _, kind := range trackerColumns {
		if (kind.appliesToText || !isText) && kind.names.MatchString(column.Key) && !penaltyNames.MatchString(column.Key) {
			return "is named like " + kind.description
		}
	}
	for _, suffix := range []string{"_norm", "_penalty", "_term", "_feature"} {
		if c.keys[column.Key+suffix] {
			return fmt.Sprintf("may be the λ of %q", column.Key+suffix)
		}
	}
	if column.Key == "c" && !c.keys["b"] { // unless it is the third of a, b, c
		return "is named like scikit-learn's inverse λ"
	}
	if values, _ := column.Numbers(); c.areRoundNumbers(values) { // RunTable.Check reports the error
		return "holds round numbers, as a setting does"
	}
	return ""
}

// minIndicators is the number of indicators that identify a column as a λ. A true
// feature may have any one: dropout's can increase with the training loss.
const minIndicators = 2

// findLambdaIndicators lists the ways in which a column resembles a trial's λ. The result
// steep reports whether it increases by orders of magnitude.
func (c featureChecker) findLambdaIndicators(column *table.Column) (indicators []string, steep bool) {
	const steepRatio = 100
	values, _ := column.Numbers()
	if settingNames.MatchString(column.Key) {
		indicators = append(indicators, "is named like a setting")
	}
	if c.areRoundNumbers(values) {
		indicators = append(indicators, "holds round numbers")
	}
	first, last, increases := c.increasesWithTrainingLoss(values)
	if increases {
		indicators = append(indicators, "rises with the training loss")
	}
	return indicators, first > 0 && last > steepRatio*first
}

// checkFeatures returns an error for each column that holds values of λ, and a warning
// for each that may.
func (c featureChecker) checkFeatures(features []*table.Column) (warnings []string, errs []error) {
	for _, column := range features {
		indicators, steep := c.findLambdaIndicators(column)
		evidence := strings.Join(indicators, " and ")
		switch {
		case len(indicators) >= minIndicators && !penaltyNames.MatchString(column.Key):
			errs = append(errs, fmt.Errorf("%s, %s: this is the λ that was tried, as it %s; a feature is %s, "+
				"measured on the trained model (if this is one, end its name in _term)",
				c.table.Name, column, evidence, featureDefinition))
		case len(indicators) >= minIndicators || steep || len(indicators) == 1 && !c.anyDecreases(features):
			warnings = append(warnings,
				fmt.Sprintf("The feature %q %s, as a λ does. It must be %s, not the λ that was tried.",
					column.Name, evidence, featureDefinition))
		}
	}
	return warnings, errs
}

// areRoundNumbers reports whether values are far rounder than the measured losses.
func (c featureChecker) areRoundNumbers(values []float64) bool {
	const margin = 3 // digits
	maxRoundDigits := 3
	nonzero := slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return x == 0 || !isFinite(x) })
	if len(nonzero) == 1 {
		maxRoundDigits = 2 // one measured float32 in some ten thousand has only three
	}
	n := countDigits(values)
	if !slices.ContainsFunc(values, func(x float64) bool { return isFinite(x) && x != math.Trunc(x) }) {
		n = min(n, maxRoundDigits) // seeds and timestamps are long, but whole
	}
	return n > 0 && n <= maxRoundDigits && n+margin <= c.lossDigits
}

// sortByTrainingLoss returns the finite values, in ascending order of training loss.
func (c featureChecker) sortByTrainingLoss(values []float64) []float64 {
	var ordered []float64
	for _, row := range c.rowsByTrainingLoss {
		if values != nil && isFinite(values[row]) {
			ordered = append(ordered, values[row])
		}
	}
	return ordered
}

// increasesWithTrainingLoss reports whether values increase with the training loss, and
// returns the first and the last. A larger λ gives a larger training loss and a smaller
// penalty, so a λ increases, and its feature usually decreases.
func (c featureChecker) increasesWithTrainingLoss(values []float64) (first, last float64, increases bool) {
	const (
		minIncreases            = 4 // five rows are in order by chance one time in 120
		minIncreasesPerDecrease = 8 // training is noisy
	)
	ordered := c.sortByTrainingLoss(values)
	increaseCount, decreaseCount := 0, 0
	for i := 1; i < len(ordered); i++ {
		switch cmp.Compare(ordered[i], ordered[i-1]) {
		case 1:
			increaseCount++
		case -1:
			decreaseCount++
		}
	}
	if increaseCount < minIncreases || increaseCount < minIncreasesPerDecrease*decreaseCount {
		return 0, 0, false
	}
	return ordered[0], ordered[len(ordered)-1], true
}

// anyDecreases reports whether the run with the maximum training loss has a smaller feature
// than that with the minimum. Otherwise no λ could have selected it.
func (c featureChecker) anyDecreases(features []*table.Column) bool {
	return slices.ContainsFunc(features, func(column *table.Column) bool {
		values, _ := column.Numbers()
		ordered := c.sortByTrainingLoss(values)
		return len(ordered) < 2 || ordered[len(ordered)-1] < ordered[0]
	})
}

// countDigits returns the maximum number of significant digits among the values, up
// to six; 0 if all are zero. It counts in single precision, as 0.1 is often
// logged as 0.10000000149.
func countDigits(values []float64) int {
	const maxDigits = 6
	count := 0
	for _, x := range values {
		if x != 0 && isFinite(x) && count < maxDigits {
			mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 32), "e")
			count = max(count, len(strings.Replace(mantissa, ".", "", 1)))
		}
	}
	return min(count, maxDigits)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
