package tabular

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSplitsAreStratified(t *testing.T) {
	class := func(row int) any {
		switch {
		case row < 100:
			return "a"
		case row < 125:
			return "b"
		case row < 128:
			return "c"
		case row < 130:
			return "too small"
		}
		return "NA"
	}
	data := read(t, formatTable(131, map[string]cellFunc{"x": generateMeasurement, "kind": class}))
	for folds, expected := range map[int]map[int][4]int{
		1: {inTest: {20, 5, 1}, 0: {16, 4, 1}, inTraining: {64, 16, 1, 2}},
		2: {inTest: {20, 5, 1}, 0: {40, 10, 1}, 1: {40, 10, 1}, inTraining: {3: 2}},
	} {
		s, err := newSplit(data, folds, 7)
		got := map[int][4]int{}
		for _, row := range data.listLabelledRows() {
			counts := got[s.parts[row]]
			counts[data.Labels[row]]++
			got[s.parts[row]] = counts
		}
		if err != nil || !cmp.Equal(got, expected) || s.parts[130] != unlabelled {
			t.Errorf("%d folds: got %v and %v", folds, got, err)
		}
	}
}

func TestDuplicatesAndSubjectsStayInOnePart(t *testing.T) {
	const rows, different, subjects = 150, 140, 30
	for _, label := range []cellFunc{cycleValues("a", "b", "a", "c", "a", "b", "b"), generateMeasurement} {
		data, err := readWithOptions(formatTable(rows, map[string]cellFunc{
			"x":       func(row int) any { return generateMeasurement(row % different) },
			"y":       func(row int) any { return generateMeasurement(row%different + rows) },
			"subject": func(row int) any { return row % subjects },
			"kind":    label,
		}), ReadOptions{Group: "subject"})
		if err != nil {
			t.Fatal(err)
		}
		for seed := range uint64(10) {
			s, err := newSplit(data, int(seed%4), seed)
			if err != nil || len(s.listRows(inTest)) == 0 || len(s.listRows(0)) == 0 {
				t.Fatalf("got %v, %v", s, err)
			}
			for row, part := range s.parts {
				if part != s.parts[row%subjects] || part != s.parts[row%different] {
					t.Fatalf("seed %d divides the group of row %d", seed, row)
				}
			}
		}
	}
}

func TestRowsThatAreEqualByChanceAreNoDuplicates(t *testing.T) {
	data := read(t, formatTable(120, map[string]cellFunc{
		"sex": cycleValues("f", "m"), "deck": cycleValues(1, 2, 3), "kind": cycleValues("a", "b", "a", "a", "b"),
	}))
	if len(data.groups) != data.RowCount() {
		t.Errorf("%d rows make %d groups", data.RowCount(), len(data.groups))
	}
}

func TestIDsThatConnectMostRowsAreAnError(t *testing.T) {
	text := formatTable(140, map[string]cellFunc{
		"user_id": func(row int) any { return fmt.Sprint("u", row%20) },
		"item_id": func(row int) any { return row % 7 },
		"x":       generateMeasurement, "kind": generateMeasurement,
	})
	if _, err := readWithOptions(text, ReadOptions{}); !errors.Is(err, ChooseGroup) {
		t.Errorf("got %v", err)
	}
	for expected, opts := range map[int]ReadOptions{
		7: {Group: "item_id"}, 20: {Categorical: []string{"item_id"}}, 140: {NoIDGroups: true},
	} {
		if data, err := readWithOptions(text, opts); err != nil || len(data.groups) != expected {
			t.Errorf("%+v: expected %d groups, and the error is %v", opts, expected, err)
		}
	}
}
