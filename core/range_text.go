package core

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ParseBounds parses MIN:MAX or MIN:MAX:log as limits on a λ. The limits may be
// equal or infinite. MIN defaults to 0, and MAX to infinity.
func ParseBounds(text string) (Range, error) {
	limits, log := strings.CutSuffix(text, ":log")
	minText, maxText, found := strings.Cut(limits, ":")
	lower, minErr := strconv.ParseFloat(cmp.Or(minText, "0"), 64)
	upper, maxErr := strconv.ParseFloat(cmp.Or(maxText, "inf"), 64)
	switch {
	case !found || minErr != nil || maxErr != nil || math.IsNaN(lower) || math.IsNaN(upper):
		return Range{}, Usagef("%q is not a range: write MIN:MAX or MIN:MAX:log", text)
	case lower > upper || math.IsInf(lower, 1) || math.IsInf(upper, -1):
		return Range{}, Usagef("the range %q is empty: MIN must be below MAX", text)
	}
	return Range{Min: lower, Max: upper, Log: log}, nil
}

// ParseRange parses bounds that can be searched: both are present, finite and
// different.
func ParseRange(text string) (Range, error) {
	r, err := ParseBounds(text)
	switch {
	case err != nil:
		return Range{}, err
	case strings.HasPrefix(text, ":") || !isFinite(r.Min) || !isFinite(r.Max):
		return Range{}, Usagef("%q is not a range to search: give both ends, as finite numbers", text)
	case r.Min == r.Max:
		return Range{}, Usagef("the range %q is empty: MIN must be below MAX", text)
	case r.Log && r.Min <= 0:
		return Range{}, Usagef("the range %q is on a log scale, so MIN must be above 0", text)
	}
	return r, nil
}

// Ranges maps the names of regularizers to ranges.
type Ranges map[string]Range

// String returns NAME=MIN:MAX[:log] for each range, sorted by name and joined by spaces.
func (ranges Ranges) String() string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		r := ranges[name]
		field := fmt.Sprintf("%s=%g:%g", name, r.Min, r.Max)
		if r.Log {
			field += ":log"
		}
		fields = append(fields, field)
	}
	return strings.Join(fields, " ")
}

// ParseRanges is the inverse of Ranges.String.
func ParseRanges(text string) (Ranges, error) {
	ranges := Ranges{}
	for field := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(field, "=")
		r, err := ParseRange(value)
		if err != nil {
			return nil, err
		}
		ranges[name] = r
	}
	return ranges, nil
}

// Categories returns the range of two or more distinct names, none of which
// contains a comma.
func Categories(names ...string) (Range, error) {
	if len(names) < 2 {
		return Range{}, Usagef("the categories are %q, but at least two are required", names)
	}
	seen := map[string]bool{}
	for _, name := range names {
		switch {
		case name == "" || strings.Contains(name, ","):
			return Range{}, Usagef("the category %q is empty or contains a comma", name)
		case seen[name]:
			return Range{}, Usagef("the category %q is named twice", name)
		}
		seen[name] = true
	}
	return Range{Max: float64(len(names) - 1), Integer: true, Choices: strings.Join(names, ",")}, nil
}

// Names lists the categories of a Categorical range.
func (r Range) Names() []string { return strings.Split(r.Choices, ",") }

// rangePrefixPattern matches text that begins with a number and a colon. So
// 0,1:10 is a range with a decimal comma, and an error, while cuda:0,cuda:1 is
// two categories.
var rangePrefixPattern = regexp.MustCompile(`^[-+.,\deE]*:`)

// ParseParameter parses the range of a trainer's parameter: a number as in
// ParseRange, an integer as MIN:MAX:int or MIN:MAX:log:int, or a category as
// A,B,C.
func ParseParameter(text string) (Range, error) {
	if strings.Contains(text, ",") && !rangePrefixPattern.MatchString(text) {
		names := strings.Split(text, ",")
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
		return Categories(names...)
	}
	if !strings.Contains(text, ":") {
		return Range{}, Usagef("%q is not a range: write MIN:MAX, optionally with :log or :int, or categories as A,B,C", text)
	}

	numbers, integer := strings.CutSuffix(strings.Replace(text, ":int:log", ":log:int", 1), ":int")
	r, err := ParseRange(numbers)
	if err != nil {
		return Range{}, err
	}
	r.Integer = integer
	return r, Space{r}.Validate()
}

// Value decodes a coordinate x into a category's name, an int or a float64.
func (r Range) Value(x float64) any {
	switch {
	case r.Categorical():
		return r.Names()[int(r.Clamp(x))]
	case r.Integer:
		return int(r.Clamp(x))
	default:
		return x
	}
}

// Format formats the Value of x. For a float64, digits is the number of
// significant digits, or −1 for the shortest exact form.
func (r Range) Format(x float64, digits int) string {
	if r.Integer {
		return fmt.Sprint(r.Value(x))
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}

// Coordinate is the inverse of Format. It returns an error for a value outside
// the range.
func (r Range) Coordinate(text string) (float64, error) {
	if r.Categorical() {
		index := slices.Index(r.Names(), text)
		if index < 0 {
			return 0, fmt.Errorf("%q is none of %s", text, r.Choices)
		}
		return float64(index), nil
	}
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !isFinite(x):
		return 0, fmt.Errorf("%q is not a number", text)
	case r.Integer && !isExactInteger(x):
		return 0, fmt.Errorf("%s is not a whole number", text)
	case x < r.Min || x > r.Max:
		return 0, fmt.Errorf("%s is not between %g and %g", text, r.Min, r.Max)
	}
	return x, nil
}
