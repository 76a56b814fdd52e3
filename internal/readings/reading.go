// Package readings lists the ways to read the paper. Two are whole protocols: the one
// that its figures show, and the one that its text describes. Each of the others changes
// one or two choices of the latter. The package is data alone: commands train from it,
// and the report judges by it.
package readings

import (
	"slices"

	"example.org/tunereg/core"
)

// A Reading says how each problem is trained, and what is run.
type Reading struct {
	// Name identifies the reading in flags and files.
	Name string
	// Description says what it is or what it changes, in a phrase.
	Description string
	// Primary is set for a whole protocol. Commands run as much of it as their flags ask
	// for. Any other reading is a variation of Text.
	Primary bool
	// Protocols holds the problems that it applies to.
	Protocols map[string]Protocol
	// Chaotic is set if its trainings magnify rounding errors past verify's tolerance,
	// so that only kernels which round alike can repeat them.
	Chaotic bool

	// Table1 is set if it has a Table 1.
	Table1 bool
	// Regularizers names the rows of Table 1 that change. Empty means all of them.
	Regularizers []string
	// OtherTie selects, of two models that tie for the minimum regularized loss, the one
	// with the higher validation loss. It uses the models of Text, and trains none.
	OtherTie bool

	// Figure3 lists the runs in each space that its verdicts need.
	Figure3 []Tuning
	// Prefix is the part of a protocol's Figure 3 that is run by default.
	Prefix Prefix
	// GP, if set, names the tuner that replaces gp-ei-mcmc. The other tuners' runs are
	// then those of Text.
	GP string
	// Splits, if set, repeats Figure 3 on this many seeds after the first.
	Splits int
}

// A Protocol says how one problem is trained and searched. The zero Protocol is the
// problem as its package defines it, which is the protocol of the paper's text.
type Protocol struct {
	// Settings override the problem's defaults.
	Settings map[string]string
	// Grids replaces the ranges of Table 1's grids.
	Grids core.Ranges
	// GridPoints, unless it is 0, replaces the number of models in a grid.
	GridPoints int
	// Spaces replaces the ranges of Figure 3's search spaces, by the name of the space.
	Spaces map[string]core.Ranges
}

// A Tuning is one tuner's part of Figure 3.
type Tuning struct {
	// Tuner is the tuner's name.
	Tuner string
	// Runs is the number of runs, and Budget the number of trainings in each.
	Runs, Budget int
}

// A Prefix is the size of a quick Figure 3.
type Prefix struct {
	// ExactRuns replaces Runs on a problem with an exact loss, which trains in no time.
	Runs, ExactRuns, Budget int
}

// All lists the two protocols, and then the Variations.
var All = append([]Reading{Published, Text}, Variations...)

// Find returns the reading whose trials are stored in a collection.
func Find(collection string) (Reading, bool) {
	i := slices.IndexFunc(All, func(r Reading) bool { return r.Collection() == collection })
	if i < 0 {
		return Reading{}, false
	}
	return All[i], true
}

// Collection returns the name under which the reading's trials are stored.
func (r Reading) Collection() string {
	if r.Name == Text.Name {
		return "paper"
	}
	return r.Name
}

// AppliesTo reports whether the reading has a protocol for a problem. Text applies to
// every problem, a user's too.
func (r Reading) AppliesTo(problem string) bool {
	_, found := r.Protocols[problem]
	return found || r.Name == Text.Name
}

// Changes reports whether the reading changes a regularizer's row of Table 1.
func (r Reading) Changes(regularizer string) bool {
	return len(r.Regularizers) == 0 || slices.Contains(r.Regularizers, regularizer)
}

// Borrows reports whether a tuner's runs are those of Text.
func (r Reading) Borrows(tuner string) bool { return r.GP != "" && tuner != r.GP }

// ListSeeds returns the seeds that the reading is run on, given the first seed of Text.
func (r Reading) ListSeeds(first uint64) []uint64 {
	if r.Splits == 0 {
		return []uint64{first}
	}
	seeds := make([]uint64, r.Splits)
	for i := range seeds {
		seeds[i] = first + 1 + uint64(i)
	}
	return seeds
}
