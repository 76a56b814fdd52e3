package reproduction

import (
	"testing"

	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/fixture"
	"example.org/tunereg/internal/report/stats"
)

// makePublishedTables returns the paper's own table of a problem on some seeds, after an edit.
func makePublishedTables(problem string, seedCount uint64, edit func(rows map[string]*stats.Cells)) []stats.Table {
	var tables []stats.Table
	for seed := range seedCount {
		table := stats.NewTables(fixture.NewGrids(fixture.NewSetup(problem, seed)), readings.Published)[0]
		rows := map[string]*stats.Cells{}
		for i, row := range table.Rows {
			table.Rows[i].Cells = stats.FindPublishedCells(problem, row.Name)
			rows[row.Name] = &table.Rows[i].Cells
		}
		edit(rows)
		tables = append(tables, table)
	}
	return tables
}

func TestEachCellToleranceOnBothSides(t *testing.T) {
	for _, test := range []struct {
		problem, regularizer string
		measure              stats.Measure
		value                float64
		expected             Direction
	}{
		{paper.Coins, paper.LogitBeta, stats.MinLoss, 0.6356, Within},
		{paper.Coins, paper.LogitBeta, stats.MinLoss, 0.6354, Below},
		{paper.MNIST, paper.L2, stats.MinLoss, 0.0256, Within},
		{paper.MNIST, paper.L2, stats.MinLoss, 0.0257, Above},
		{paper.MNIST, paper.L2, stats.MaxAccuracy, 0.9947, Within},
		{paper.MNIST, paper.L2, stats.MaxAccuracy, 0.9948, Above},
		{paper.MNIST, paper.L2, stats.MaxSlack, 0.57, Within},
		{paper.MNIST, paper.L2, stats.MaxSlack, 0.56, Below},
		{paper.MNIST, paper.L2, stats.MaxSlack, 5.2, Above},
		{paper.MNIST, paper.L2, stats.MaxAdjustedSlack, 0, Within}, // both are low
		{paper.MNIST, paper.L1, stats.MaxAdjustedSlack, 0, Below},
	} {
		tables := makePublishedTables(test.problem, 1, func(rows map[string]*stats.Cells) {
			rows[test.regularizer][test.measure] = test.value
		})
		if got := compareCell(tables, test.regularizer, test.measure); got != test.expected {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestObservationsHoldOnThePapersTableAndFailOnEditedOnes(t *testing.T) {
	for _, test := range []struct {
		regularizer string
		measure     stats.Measure
		value       float64
		failing     string
	}{
		{paper.L1, stats.MaxSlack, 0.6, ""},
		{paper.L1, stats.MaxSlack, 0.0002, "slack"},
		{paper.L2, stats.MaxAdjustedSlack, 0.0003, "slack"},
		{paper.L1, stats.MaxAdjustedSlack, 0.003, "ranking"},
		{paper.Dropout, stats.MaxAccuracy, 0.99, "dropout"},
		{paper.Dropout, stats.MaxSlack, 1.8, "dropout"},
	} {
		tables := makePublishedTables(paper.MNIST, 1, func(rows map[string]*stats.Cells) {
			rows[test.regularizer][test.measure] = test.value
		})
		for _, v := range judgeObservations(tables) {
			if v.Agrees() == (v.Case == test.failing) {
				t.Errorf("%+v: %s is %s", test, v.Case, v.Direction)
			}
		}
	}
}

func TestLossesAreCalibratedAndTenSeedsAreRequired(t *testing.T) {
	for _, test := range []struct {
		reading   readings.Reading
		seedCount uint64
		counts    map[Outcome]int
	}{
		{readings.Published, 10, map[Outcome]int{Reproduced: 12, Calibrated: 4}},
		{readings.Published, 9, map[Outcome]int{Undecided: 16}},
		{readings.Text, 10, map[Outcome]int{Reproduced: 16}},
		{readings.Variations[0], 1, map[Outcome]int{Reproduced: 16}},
	} {
		r := &Reading{Reading: test.reading}
		r.Tables = makePublishedTables(paper.MNIST, test.seedCount, func(map[string]*stats.Cells) {})
		r.Verdicts = r.judgeTable(paper.MNIST)
		for outcome, expected := range test.counts {
			if got := r.Claim(claimTable).Count(outcome); got != expected {
				t.Errorf("%s on %d seeds: %d cells are %s, expected %d", r.Name, test.seedCount, got, outcome, expected)
			}
		}
	}
}

func TestACalibratedCaseNeverCountsForAClaim(t *testing.T) {
	agreeing, missing := Verdict{Direction: Within}, Verdict{Direction: Above}
	reproduced, notReproduced := agreeing.decide(true, false), missing.decide(true, false)
	for _, test := range []struct {
		verdicts []Verdict
		expected Outcome
	}{
		{[]Verdict{reproduced, reproduced, reproduced}, Reproduced},
		{[]Verdict{reproduced, reproduced}, Undecided},
		{[]Verdict{reproduced, reproduced, agreeing.decide(false, false)}, Undecided},
		{[]Verdict{reproduced, reproduced, notReproduced}, Partly},
		{[]Verdict{reproduced, reproduced, agreeing.decide(true, true)}, Calibrated},
		{[]Verdict{reproduced, reproduced, missing.decide(true, true)}, Partly},
		{[]Verdict{notReproduced, notReproduced, agreeing.decide(true, true)}, NotReproduced},
	} {
		if got := (Claim{Name: claimCoins, Verdicts: test.verdicts}).Outcome(); got != test.expected {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
