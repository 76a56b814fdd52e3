package learn

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/internal/files/table"
)

func TestUnfinishedRunsAreSkipped(t *testing.T) {
	for _, c := range []struct {
		column, states string
		expectedRows   []int
	}{
		{"state", "COMPLETE PRUNED FAIL RUNNING COMPLETE", []int{1, 5}},
		{"state", "TrialState.PRUNED TrialState.COMPLETE TrialState.WAITING NA TrialState.COMPLETE", []int{2, 5}},
		{"Status", "KILLED FINISHED FINISHED FAILED SCHEDULED", []int{2, 3}},
		{"State", "finished crashed killed finished running", []int{1, 4}},
		{"status", "TERMINATED ERROR out-of-memory TERMINATED PAUSED", []int{1, 4}},
		{"state", "Ohio Utah Iowa Ohio Utah", []int{1, 2, 3, 4, 5}},
	} {
		runs, err := ReadRuns("-", strings.NewReader(formatRunsWithColumn(c.column, c.states)), Columns{})
		if err != nil || !slices.Equal(runs.Rows, c.expectedRows) {
			t.Errorf("%s: got rows %v and error %v, expected rows %v", c.states, runs.Rows, err, c.expectedRows)
		}
	}
}

func TestOptunaObjectiveIsADefaultOnlyForRunTables(t *testing.T) {
	// The export is longer than the part of a file in which the header is searched.
	export := "number,value,params_l2,training_loss,state\n" + strings.Repeat("0,0.25,0.1,0.125,COMPLETE\n", 2000)
	runTable, err := ReadRunTable("-", strings.NewReader(export), Columns{}, MaxRuns)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(runTable.ValidationLosses, slices.Repeat([]float64{0.25}, 2000)) {
		t.Errorf("got %d losses, the first %v", len(runTable.ValidationLosses), runTable.ValidationLosses[0])
	}

	_, err = ReadRuns("-", strings.NewReader(export), Columns{})
	if missing, ok := errors.AsType[*table.MissingColumnError](err); !ok || missing.Names[0] != ValidationLossColumn {
		t.Errorf("ReadRuns returned %v, expected a missing validation loss", err)
	}
}
