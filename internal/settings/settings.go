// Package settings reads the values that a user overrides with --set.
package settings

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/core"
)

// Limits are the values that a number may take.
type Limits struct {
	Min, Max float64
	// Exclusive excludes Low and High. Whole restricts the values to integers.
	Exclusive, Integer bool
}

// Parse parses a number within the limits. Error messages refer to it as name.
func (l Limits) Parse(name, text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	inside := l.Min <= value && value <= l.Max && (!l.Exclusive || value != l.Min && value != l.Max)
	if err == nil && inside && (!l.Integer || value == math.Trunc(value)) {
		return value, nil
	}
	kind, span := "a number", "from "+formatNumber(l.Min)+" to "+formatNumber(l.Max)
	if l.Integer {
		kind = "a whole number"
	}
	if l.Exclusive {
		span = strings.TrimSuffix("above "+formatNumber(l.Min)+" and below "+formatNumber(l.Max), " and below +Inf")
	}
	return 0, core.Usagef("%s is %q, but must be %s %s", name, text, kind, span)
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// A Reader applies overrides to defaults, and keeps its first error for Finish.
type Reader struct {
	overrides, effective map[string]string
	known                []string
	err                  error
}

// NewReader returns a Reader of the given overrides.
func NewReader(overrides map[string]string) *Reader {
	return &Reader{overrides: overrides, effective: map[string]string{}}
}

// Fail records an error, unless it is nil or comes after another.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// ReadText returns the override of a setting that has no default, and whether there
// is one.
func (r *Reader) ReadText(key string) (string, bool) {
	r.known = append(r.known, key)
	text, ok := r.overrides[key]
	if ok {
		r.effective[key] = text
	}
	return text, ok
}

// ReadNumber returns the override of a setting, or else the default value.
func (r *Reader) ReadNumber(key string, value float64, limits Limits) float64 {
	if text, ok := r.ReadText(key); ok {
		var err error
		value, err = limits.Parse("setting "+key, text)
		r.Fail(err)
	}
	r.effective[key] = formatNumber(value)
	return value
}

// ReadOptional returns a number that has no default, or 0 if it was not given.
func (r *Reader) ReadOptional(key string, limits Limits) float64 {
	if _, ok := r.overrides[key]; ok {
		return r.ReadNumber(key, 0, limits)
	}
	r.known = append(r.known, key)
	return 0
}

// ReadCount is Number for an integer from 1 to maxValue.
func (r *Reader) ReadCount(key string, value, maxValue int) int {
	return int(r.ReadNumber(key, float64(value), Limits{Min: 1, Max: float64(maxValue), Integer: true}))
}

// ReadRange returns the range of a regularizer's λ: the setting NAME.range, if it was given.
func (r *Reader) ReadRange(name string) (core.Range, bool) {
	key := name + ".range"
	text, ok := r.ReadText(key)
	if !ok {
		return core.Range{}, false
	}
	value, err := core.ParseRange(text)
	switch {
	case err != nil:
		r.Fail(fmt.Errorf("%s: %w", key, err))
	case value.Min < 0:
		r.Fail(core.Usagef("%s: a regularizer's λ cannot be negative", key))
	}
	return value, true
}

// Finish returns every effective value. It fails on the first invalid value, or
// else on an override that was never read.
func (r *Reader) Finish() (map[string]string, error) {
	for _, key := range slices.Sorted(maps.Keys(r.overrides)) {
		if !slices.Contains(r.known, key) {
			r.Fail(core.Usagef("unknown setting %q: choose from %s", key, strings.Join(slices.Sorted(slices.Values(r.known)), ", ")))
		}
	}
	return r.effective, r.err
}
