package learn

import (
	"slices"
	"strings"

	"example.org/tunereg/internal/files/table"
)

// The states of runs in Optuna, MLflow, Weights & Biases, Ray Tune and ad hoc logs.
var (
	finishedStates   = strings.Fields("complete completed finished terminated success succeeded ok done")
	unfinishedStates = strings.Fields(`pruned fail failed error crashed killed cancelled preempted
		running waiting pending scheduled paused`)
)

// findUnfinishedRows returns the rows whose state is not a finished one. A column
// without any known state has another meaning, and is ignored.
func findUnfinishedRows(t *table.Table) ([]int, error) {
	var rows []int
	for _, name := range []string{"state", "status"} {
		column := t.Column(name)
		if column == nil {
			continue
		}
		states, err := column.Text()
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(states.Values, isKnownState) {
			continue
		}
		for row, index := range states.Rows {
			if index == table.Missing || !slices.Contains(finishedStates, normalizeState(states.Values[index])) {
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

func isKnownState(cell string) bool {
	state := normalizeState(cell)
	return slices.Contains(finishedStates, state) || slices.Contains(unfinishedStates, state)
}

// normalizeState also removes the type of Optuna's enum, as in TrialState.COMPLETE.
func normalizeState(cell string) string {
	return strings.ToLower(strings.TrimPrefix(cell, "TrialState."))
}
