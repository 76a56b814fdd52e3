package extensions

import (
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/fixture"
	"example.org/tunereg/internal/report/stats"
)

// addReplicationSplit adds grids, and runs in which TuneReg's jump closes a fraction of the
// gap to the best loss. Random search closes half.
func addReplicationSplit(results *study.Results, seed int, closedFraction float64) {
	setup := fixture.NewSetup("a", uint64(seed))
	setup.Groups = []string{core.SuiteGroup, core.ReportGroup}
	grids := fixture.NewGridsInCollection(study.Generality, setup)
	results.Grids = append(results.Grids, grids...)

	bestLoss := core.History(grids[0].Trials).BestLoss()
	for tuner, fraction := range map[string]float64{paper.TuneReg: closedFraction, paper.Random: 0.5} {
		runs := fixture.NewRuns(setup, tuner, paper.Informed, 2, 6, func(_, step int) float64 {
			if step < 6 {
				return bestLoss + 1
			}
			return bestLoss + 1 - fraction
		})
		results.Runs = append(results.Runs, fixture.SetCollection(study.Generality, runs)...)
	}
}

func TestClaimsUseTheMedianOverSplits(t *testing.T) {
	results := &study.Results{}
	for seed, fraction := range []float64{0.95, 0.2, 0.92} {
		addReplicationSplit(results, seed, fraction)
	}
	r := Analyze(results)
	counts := r.Generality.CountTasks(core.ReportGroup)
	for name, expected := range map[string]struct {
		value float64
		count int
	}{
		"tunereg_informed_gap_closed": {value: 0.92, count: 1},
		"random_informed_gap_closed":  {value: 0.5},
		"tunereg_informed_excess":     {value: 0.08 / 0.6365},
		"l2_choice_excess":            {value: 0, count: 1},
	} {
		c := claims[slices.IndexFunc(claims, func(c claim) bool { return c.name == name })]
		assertClose(t, name, c.measure(r.Generality.replications[0]), expected.value)
		if !slices.Equal(counts[name], []proportion{{Count: expected.count, Total: 1}}) {
			t.Errorf("%s holds on %v, expected %d of 1", name, counts[name], expected.count)
		}
	}
	assertRenders(t, r, "informed space | 1 of 1 (21% to 100%) |", "full space | 0 of 1 (0% to 79%) |")
}

func TestIncompleteReplicationIsOmitted(t *testing.T) {
	results := &study.Results{}
	addReplicationSplit(results, 0, 1)
	for name, partial := range map[string]*study.Results{
		"no runs":      {Grids: results.Grids},
		"missing grid": {Grids: results.Grids[1:], Runs: results.Runs},
	} {
		if !Analyze(partial).IsEmpty() {
			t.Errorf("%s: the report is not empty", name)
		}
	}
}

func TestRankingAndSlackMeasures(t *testing.T) {
	newRow := func(name string, adjustedSlack, loss float64) stats.Row {
		row := stats.Row{Regularizer: core.Regularizer{Name: name}}
		row.Cells[stats.MaxAdjustedSlack], row.Cells[stats.MinLoss] = adjustedSlack, loss
		return row
	}
	rows := []stats.Row{newRow("l1", 0, 0.5), newRow("l2", 0.01, 0.7), newRow("dropout", 0.02, 0.6)}
	r := replication{splits: []replicationSplit{{table: stats.Table{Rows: rows}}}}
	if fraction := measureRanking(r); fraction != 2.0/3 || slackRanking.holds(fraction) || !slackRanking.holds(1) {
		t.Errorf("with one discordant pair of three, the fraction is %v", fraction)
	}
	if slack := measureL2Slack(r); slack != 0.02 || l2Slack.holds(slack) || !l2Slack.holds(0.009) {
		t.Errorf("L2's slack is %v of the best loss", slack)
	}
}
