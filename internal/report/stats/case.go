// Package stats computes the numbers of Table 1 and Figure 3 from stored trials, with
// their uncertainty. It judges nothing and draws nothing.
package stats

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
)

// A Case is a problem with its data and settings, on any seed.
type Case struct {
	// Problem is its name in files, and Title that for readers.
	Problem, Title string
	// Custom lists what the user changed.
	Custom string
}

// Label names the case for readers.
func (c Case) Label() string {
	if c.Custom == "" {
		return c.Title
	}
	return c.Title + " (" + c.Custom + ")"
}

// IsStandard reports whether the case is one of the paper's, so that its claims apply.
func (c Case) IsStandard() bool { return c.Custom == "" && slices.Contains(paper.Problems, c.Problem) }

// Compare orders cases as the paper does, each problem's custom ones after it.
func (c Case) Compare(other Case) int {
	return cmp.Or(CompareNames(paper.Problems, c.Problem, other.Problem), cmp.Compare(c.Custom, other.Custom))
}

// NewCase identifies the case of a setup's grids.
func NewCase(s *study.Setup) Case {
	var changes []string
	if s.OwnData {
		// A few digits of each checksum distinguish different files.
		data := "own data"
		for _, role := range slices.Sorted(maps.Keys(s.Data)) {
			data += " " + s.Data[role][:min(6, len(s.Data[role]))]
		}
		changes = append(changes, data)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Overrides)) {
		changes = append(changes, key+"="+s.Overrides[key])
	}
	return Case{Problem: s.Problem, Title: cmp.Or(s.Title, s.Problem), Custom: strings.Join(changes, "; ")}
}

// NewRunCase is NewCase for runs, where the set of regularizers is part of the problem.
func NewRunCase(s *study.Setup) Case {
	c := NewCase(s)
	if names := listRegularizers(s); !slices.Equal(names, s.Defaults) {
		c.Custom = strings.TrimPrefix(c.Custom+"; tuning "+strings.Join(names, ", "), "; ")
	}
	return c
}

// listRegularizers returns the names of the parameters that have a feature.
func listRegularizers(s *study.Setup) []string {
	var names []string
	for _, regularizer := range s.Regularizers {
		if !slices.Contains(s.Featureless, regularizer.Name) {
			names = append(names, regularizer.Name)
		}
	}
	return names
}

// An instance is a case on one seed.
type instance struct {
	Case
	seed uint64
}

// groupByInstance partitions items by case and seed, in that order.
func groupByInstance[T any](items []T, key func(T) instance) [][]T {
	groups := GroupBy(items, key)
	slices.SortFunc(groups, func(x, y []T) int {
		a, b := key(x[0]), key(y[0])
		return cmp.Or(a.Compare(b.Case), cmp.Compare(a.seed, b.seed))
	})
	return groups
}
