package tabular

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"example.org/tunereg/internal/files/table"
)

// A groupKey is a column whose equal values keep rows in one part of the split.
type groupKey struct {
	name string
	// indices holds each row's value, or table.Missing.
	indices []int
	// isInferred is true for an id column, and false for the one that the user named.
	isInferred bool
}

// readGroupKeys returns the user's group column or else the id columns, including ignored ones.
func readGroupKeys(t *table.Table, roles map[*table.Column]role, opts ReadOptions) ([]groupKey, error) {
	if opts.Group != "" {
		text, err := t.Column(opts.Group).Text()
		return []groupKey{{name: opts.Group, indices: text.Rows}}, err
	}
	var keys []groupKey
	for _, column := range t.Columns {
		isCandidate := roles[column] == "" || roles[column] == ignoredRole
		if opts.NoIDGroups || !isCandidate || column.Filled == 0 || !idName.MatchString(toSnakeCase(column.Name)) {
			continue
		}
		// As text, since a float64 does not tell long ids apart.
		text, err := column.Text()
		if err != nil {
			return nil, ChooseGroup.attachTo(err)
		}
		if f, err := readKeptColumn(column); err != nil || isIdentifier(f) {
			keys = append(keys, groupKey{name: column.Name, indices: text.Rows, isInferred: true})
		}
	}
	slices.SortFunc(keys, func(a, b groupKey) int { return compareNames(a.name, b.name) })
	return keys, nil
}

// disjointSets is a union-find structure. Each row points to an earlier one of its set, or to itself.
type disjointSets []int

func (s disjointSets) findRoot(row int) int {
	for s[row] != row {
		s[row] = s[s[row]]
		row = s[row]
	}
	return row
}

// mergeByKey merges the rows that have equal values, and reports whether any value repeats.
func (s disjointSets) mergeByKey(rows []int, key groupKey) (repeats bool) {
	lastRows := map[int]int{}
	for _, row := range rows {
		value := key.indices[row]
		if last, seen := lastRows[value]; seen && value != table.Missing {
			a, b := s.findRoot(last), s.findRoot(row)
			s[max(a, b)], repeats = min(a, b), true
		}
		lastRows[value] = row
	}
	return repeats
}

// setGroups groups the rows that are connected by a key, or are duplicates.
func (d *Data) setGroups(rows, originals []int, keys []groupKey) error {
	sets := disjointSets(slices.Clone(originals))
	var repeatedIDs []string
	for _, key := range keys {
		if sets.mergeByKey(rows, key) && key.isInferred {
			repeatedIDs = append(repeatedIDs, strconv.Quote(key.name))
		}
	}
	groupIndices, maxSize := make([]int, d.RowCount()), 0 // by root
	for _, row := range rows {
		root := sets.findRoot(row)
		if root == row {
			groupIndices[row] = len(d.groups)
			d.groups = append(d.groups, nil)
		}
		index := groupIndices[root]
		d.groups[index] = append(d.groups[index], row)
		maxSize = max(maxSize, len(d.groups[index]))
	}
	switch {
	case repeatedIDs == nil:
	case 2*maxSize > len(rows):
		return ChooseGroup.attachTo(KeepColumn.attachTo(fmt.Errorf(
			"equal values of %s connect %d of the %d rows, which leaves no split without a shared id",
			formatList(repeatedIDs), maxSize, len(rows))))
	default:
		d.addNote(ChooseGroup, "Rows with equal values of %s stay in one part of the split: %s in %d groups.",
			formatList(repeatedIDs), formatRowCount(len(rows)), len(d.groups))
	}
	return nil
}

// listGroupIndices returns the index of each labelled row's group.
func (d *Data) listGroupIndices() []int {
	indices := make([]int, d.RowCount())
	for index, group := range d.groups {
		for _, row := range group {
			indices[row] = index
		}
	}
	return indices
}

// findOriginals returns, for each row, the first of the given rows that it is a duplicate of,
// or itself. Duplicates are equal in every feature, and not by chance.
//
// In a table of a few categories all rows have equals, and new rows will too. To hold
// out whole combinations there would test something else than the model is for.
func (f Features) findOriginals(rows []int) []int {
	sets := f.findEqualRows(rows)
	// How many rows would equal each set's, if the columns were independent.
	expected := slices.Repeat([]float64{float64(len(rows))}, len(sets))
	for _, column := range f.columns {
		if !slices.ContainsFunc(expected, func(rows float64) bool { return rows >= 1 }) {
			break
		}
		sizes := map[uint64]int{}
		for _, row := range rows {
			sizes[toKey(column.values[row])]++
		}
		for i, set := range sets {
			expected[i] *= float64(sizes[toKey(column.values[set[0]])]) / float64(len(rows))
		}
	}
	originals := make([]int, f.RowCount())
	for row := range originals {
		originals[row] = row
	}
	for i, set := range sets {
		if first := slices.Min(set); expected[i] < 1 {
			for _, row := range set {
				originals[row] = first
			}
		}
	}
	return originals
}

// findEqualRows returns the sets of two or more rows that are equal in every feature. It
// compares hashes, as a collision would only keep two rows in one part.
func (f Features) findEqualRows(rows []int) [][]int {
	const goldenRatio = 0x9e3779b97f4a7c15
	hashes := make([]uint64, f.RowCount())
	for _, column := range f.columns {
		for row, value := range column.values {
			mixed := hashes[row] ^ toKey(value)
			mixed = (mixed ^ mixed>>32) * goldenRatio
			hashes[row] = mixed ^ mixed>>29 + 1
		}
	}
	firsts := make(map[uint64]int, len(rows))
	sets := map[int][]int{} // by their first rows
	for _, row := range rows {
		first, seen := firsts[hashes[row]]
		switch {
		case !seen:
			firsts[hashes[row]] = row
		case sets[first] == nil:
			sets[first] = []int{first, row}
		default:
			sets[first] = append(sets[first], row)
		}
	}
	return slices.Collect(maps.Values(sets))
}

// toKey makes a map key of any value, including NaN.
func toKey(value float64) uint64 {
	if math.IsNaN(value) {
		value = math.NaN()
	}
	return math.Float64bits(value + 0) // −0 + 0 is 0
}
