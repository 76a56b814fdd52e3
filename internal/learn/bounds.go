package learn

import (
	"math"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
)

// ParseBounds turns entries like l2=0.1:100 into a range for each feature. An
// omitted limit or feature keeps its default, of 0 to infinity.
func ParseBounds(entries, features []string) ([]core.Range, error) {
	bounds := slices.Repeat([]core.Range{{Max: math.Inf(1)}}, len(features))
	given := make([]bool, len(features))
	for _, entry := range entries {
		equals := strings.LastIndexByte(entry, '=')
		if equals < 0 {
			return nil, core.Usagef("%q is not NAME=MIN:MAX, as in l2=0.1:100", entry)
		}
		bound, err := core.ParseBounds(entry[equals+1:])
		if err != nil {
			return nil, err
		}
		bound.Log = false // a scale means nothing to a linear program
		j := slices.Index(features, table.NormalizeName(entry[:equals]))
		if j < 0 {
			return nil, core.Usagef("no feature %q among %s", entry[:equals], table.List(features))
		}
		if given[j] {
			return nil, core.Usagef("%q is given twice", features[j])
		}
		bounds[j], given[j] = bound, true
	}
	return bounds, nil
}
