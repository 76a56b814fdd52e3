package tabular

import (
	"encoding/csv"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
)

// A role is what the user has declared a column to be. The empty role is inferred.
type role string

const (
	labelRole       role = "the label"
	groupRole       role = "the group"
	ignoredRole     role = "ignored"
	keptRole        role = "kept"
	categoricalRole role = "categorical"
)

func (r role) isFeature() bool { return r == keptRole || r == categoricalRole }

// splitNames splits a comma-separated list, in which a name may be quoted as in CSV.
func splitNames(list string) []string {
	reader := csv.NewReader(strings.NewReader(list))
	reader.LazyQuotes = true
	names, _ := reader.Read() // with LazyQuotes, only an empty list fails
	return names
}

// listCandidateNames returns every name that the options may refer to.
func (o ReadOptions) listCandidateNames() []string {
	lists := slices.Concat(o.Ignore, o.Keep, o.Categorical)
	names := append([]string{o.Group}, lists...)
	for _, list := range lists {
		names = append(names, splitNames(list)...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// expandNames splits each list that is not itself the name of a column.
func expandNames(t *table.Table, lists ...string) []string {
	var names []string
	for _, list := range lists {
		if t.Column(list) != nil {
			names = append(names, list)
		} else {
			names = append(names, splitNames(list)...)
		}
	}
	return names
}

// assignRoles finds the columns that the options name.
func assignRoles(t *table.Table, opts ReadOptions) (map[*table.Column]role, error) {
	roles := map[*table.Column]role{}
	var missing []string
	// A later role replaces an earlier one, so a group may also be ignored.
	for _, declared := range []struct {
		role  role
		names []string
	}{
		{ignoredRole, expandNames(t, opts.Ignore...)},
		{groupRole, []string{opts.Group}},
		{labelRole, []string{opts.Label}},
		{keptRole, expandNames(t, opts.Keep...)},
		{categoricalRole, expandNames(t, opts.Categorical...)},
	} {
		for _, name := range declared.names {
			column := t.Column(name)
			switch earlier := roles[column]; {
			case name == "" && declared.role != labelRole:
			case column == nil:
				missing = append(missing, name)
			case earlier != "" && declared.role.isFeature() && !earlier.isFeature():
				return nil, core.Usagef("the column %q cannot be both %s and %s", name, earlier, declared.role)
			default:
				roles[column] = declared.role
			}
		}
	}
	if missing != nil {
		return nil, t.NewMissingColumnError(missing...)
	}
	return roles, nil
}
