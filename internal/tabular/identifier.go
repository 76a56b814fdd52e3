package tabular

import (
	"regexp"
	"slices"
	"strings"
)

var (
	wordBreak = regexp.MustCompile(`(\p{Ll})(\p{Lu})|[^\pL\pN]+`)
	// idName is sufficient by itself. indexName also matches counts and measurements.
	idName    = regexp.MustCompile(`(^|_)(id|uuid|guid|identifier)(_|$)`)
	indexName = regexp.MustCompile(`(^|_)(index|idx|row|rownames|key|code|number|num|no|nr)$`)
	// durationName matches quantities that often run from 0 or 1 in steps of 1.
	durationName = regexp.MustCompile(`(^|_)(year|yr|month|week|day|age)s?(_|$)`)
)

// toSnakeCase separates the words of a column's name, so that PassengerId ends in the word id.
func toSnakeCase(name string) string {
	return strings.Trim(strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_${2}")), "_")
}

// isIdentifier reports whether a column identifies rows or subjects. A model would learn from
// it how the file was sorted, or each subject's label. The order of the rows has no effect.
func isIdentifier(f feature) bool {
	const (
		minRowCount = 10
		// Some rows may be duplicates, and up to half may have been deleted.
		minDistinctFraction, maxSpanPerValue = 0.9, 2
	)
	if slices.ContainsFunc(f.values, isFractional) {
		return false
	}
	name, values := toSnakeCase(f.name), dropMissing(f.values)
	low, high := findMinMax(values)
	if idName.MatchString(name) {
		return high-low > 1 // has_id is a Boolean
	}
	minDistinctCount := minDistinctFraction * float64(len(values))
	span := high - low + 1
	if f.kind != Numbers || f.format.Unit != "" || len(values) < minRowCount || low < 0 || span < minDistinctCount {
		return false
	}
	countsRows := low <= 1 && span < maxSpanPerValue*float64(len(values)) && !durationName.MatchString(name)
	return (countsRows || indexName.MatchString(name)) && float64(countDistinct(values)) >= minDistinctCount
}
