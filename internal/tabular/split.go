package tabular

import (
	"fmt"
	"math"
	"slices"

	"example.org/tunereg/core"
)

// A SplitMethod says how rows are assigned to parts. The empty one is inferred.
type SplitMethod string

// The split methods.
const (
	RandomSplit SplitMethod = "random"
	TimeSplit   SplitMethod = "time"
)

const (
	// heldOutFraction of the data is the test set, and of the rest a single validation set.
	heldOutFraction = 0.2
	// Below minSingleSplitGroups, one validation set is too noisy to tune on.
	minSingleSplitGroups, defaultFoldCount = 5000, 5
	// minGroupCount gives a class one group each for training, validation and the test.
	minGroupCount = 3

	unused, unlabelled, inTest, inTraining = -4, -3, -2, -1
)

// A split assigns each labelled row to the test set, to a validation fold counted
// from 0, or to training alone. No model is scored on a group that it was trained on.
// Most groups are one row.
type split struct {
	parts     []int
	foldCount int
	// periods is nil for a random split. Otherwise a part's model trains on the rows of lower periods.
	periods []int
}

// newSplit makes the given number of folds: 1 is a single validation set, and 0
// lets the size of the data decide.
func newSplit(d *Data, foldCount int, seed uint64) (split, error) {
	if foldCount == 0 {
		foldCount = 1
		if len(d.groups) < minSingleSplitGroups {
			foldCount = defaultFoldCount
		}
	} else if foldCount > len(d.groups)/2 {
		err := core.Usagef("%d folds are too many for %d rows or groups of rows", foldCount, len(d.groups))
		return split{}, FewerFolds.attachTo(err)
	}
	if d.times != nil {
		return newTimeSplit(d, foldCount, seed)
	}
	return newRandomSplit(d, foldCount, seed)
}

func (s split) assign(rows []int, part int) {
	for _, row := range rows {
		s.parts[row] = part
	}
}

// newRandomSplit gives every part each class in proportion.
func newRandomSplit(d *Data, foldCount int, seed uint64) (split, error) {
	s := split{parts: slices.Repeat([]int{unlabelled}, d.RowCount())}
	countHeldOut := func(n int) int { return max(1, int(math.Round(heldOutFraction*float64(n)))) }
	assignedCount := 0
	for _, groups := range d.stratifyGroups(seed) {
		testCount := countHeldOut(len(groups))
		validationCount := len(groups) - testCount
		if foldCount == 1 {
			validationCount = countHeldOut(validationCount)
		}
		for i, group := range groups {
			switch {
			case len(groups) < minGroupCount || i >= testCount+validationCount:
				s.assign(group, inTraining)
			case i < testCount:
				s.assign(group, inTest)
			default:
				s.assign(group, assignedCount%foldCount)
				assignedCount++
			}
		}
	}
	if assignedCount == 0 {
		return split{}, ChooseGroup.attachTo(fmt.Errorf("there are too few rows to split: it takes %d rows of a class, "+
			"or %[1]d groups of rows, to train, validate and test", minGroupCount))
	}
	s.foldCount = min(foldCount, assignedCount)
	return s, nil
}

// stratifyGroups shuffles the groups, and sorts them by the rarest class that each has.
// A regression is one stratum.
func (d *Data) stratifyGroups(seed uint64) [][][]int {
	sizes := d.countGroupsByClass()
	strata := make([][][]int, max(1, len(d.Classes)))
	for _, i := range core.Stream(seed, "split").Perm(len(d.groups)) {
		group, stratum := d.groups[i], 0
		if !d.IsRegression() {
			stratum = slices.MinFunc(d.listClasses(group), func(a, b int) int { return sizes[a] - sizes[b] })
		}
		strata[stratum] = append(strata[stratum], group)
	}
	return strata
}

// listClasses lists the classes that some rows have, in order. A regression has none.
func (d *Data) listClasses(rows []int) []int {
	if d.IsRegression() {
		return nil
	}
	classes := make([]int, len(rows))
	for i, row := range rows {
		classes[i] = d.Labels[row]
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

// countGroupsByClass counts the groups in which each class occurs.
func (d *Data) countGroupsByClass() []int {
	sizes := make([]int, len(d.Classes))
	for _, group := range d.groups {
		for _, class := range d.listClasses(group) {
			sizes[class]++
		}
	}
	return sizes
}

func (d *Data) noteSmallClasses() {
	var small []string
	for class, size := range d.countGroupsByClass() {
		if size < minGroupCount {
			small = append(small, fmt.Sprintf("%q", d.Classes[class]))
		}
	}
	if len(small) > 0 {
		d.addNote(NoRemedy,
			"Trained on but not validated or tested, with fewer than %d rows or groups of rows: %s.",
			minGroupCount, formatList(small))
	}
}

// listRows lists the rows of one part.
func (s split) listRows(part int) []int {
	return s.filterRows(func(row int) bool { return s.parts[row] == part })
}

// listTrainingRows lists the rows that train the model for a fold, or for inTest.
func (s split) listTrainingRows(part int) []int {
	scoredRow := slices.Index(s.parts, part)
	return s.filterRows(func(row int) bool {
		isCandidate := s.parts[row] >= inTraining && s.parts[row] != part
		return isCandidate && (s.periods == nil || s.periods[row] < s.periods[scoredRow])
	})
}

func (s split) filterRows(keep func(row int) bool) []int {
	var rows []int
	for row := range s.parts {
		if keep(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func formatPart(part int) string {
	switch part {
	case unlabelled:
		return "unlabelled"
	case unused:
		return "unused"
	case inTest:
		return "test"
	case inTraining:
		return "training"
	default:
		return fmt.Sprint("fold ", part+1)
	}
}
