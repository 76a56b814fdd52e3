package stats

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report/fixture"
)

func computeRows(grids []study.Grid) []Row { return NewTables(grids, readings.Text)[0].Rows }

func isNear(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestBoundIsLearnedOnOwnModelsAndMeasuredOnAll(t *testing.T) {
	grids := fixture.NewGrids(fixture.NewSetup(paper.MNIST, 0))
	// One model of another grid lies 0.5 under the first row's exact bound, and is the best of all.
	outlier := &grids[1].Trials[0]
	outlier.ValidationLoss = grids[0].Trials[0].ValidationLoss - 0.5

	row := computeRows(grids)[0]
	if !isNear(row.Alpha, 3) || !isNear(row.Lambda, 1) {
		t.Errorf("α, λ = %v, %v; expected 3, 1", row.Alpha, row.Lambda)
	}
	minLoss := row.Best().ValidationLoss
	expected := Cells{0.5, minLoss - outlier.ValidationLoss, minLoss, 1 - minLoss/10}
	if !cmp.Equal(row.Cells, expected, cmp.Comparer(isNear)) || math.Abs(minLoss-0.636514) > 1e-4 {
		t.Errorf("cells = %v, expected %v with a loss of 0.6365", row.Cells, expected)
	}
	if row.PoolSize != 200 || !row.CompletePool {
		t.Errorf("measured over %d models (complete: %v), expected 200", row.PoolSize, row.CompletePool)
	}
}

func TestFurtherRegularizersDoNotChangeThePapersRows(t *testing.T) {
	plain := fixture.NewGrids(fixture.NewSetup(paper.MNIST, 0))
	extended := fixture.NewGrids(fixture.NewSetup(paper.MNIST, 0, "a_first", "z_last"))
	extended[4].Trials[3].ValidationLoss = 0.01 // would dominate every slack
	for _, grids := range [][]study.Grid{extended, slices.Concat(extended, plain)} {
		rows := computeRows(grids)
		if diff := cmp.Diff(computeRows(plain), rows[:4]); diff != "" {
			t.Error(diff)
		}
		last := rows[5]
		if last.PoolSize != 250 || !isNear(last.Cells[MaxSlack], last.Models[0].ValidationLoss/3) {
			t.Errorf("the last row has %d models and slack %v, expected 250", last.PoolSize, last.Cells[MaxSlack])
		}
	}
}

func TestMissingAndDivergedGrids(t *testing.T) {
	grids := fixture.NewGrids(fixture.NewSetup(paper.MNIST, 0))[:3]
	grids[0].Trials[0].ValidationLoss = math.Inf(-1)
	for i := range grids[2].Trials {
		grids[2].Trials[i].TrainingLoss = math.NaN()
	}
	rows := computeRows(grids)
	if r := rows[0]; len(r.Models) != 49 || r.PoolSize != 99 || !r.IsComplete(MinLoss) || r.IsComplete(MaxSlack) {
		t.Errorf("got %d models in a pool of %d (complete: %v)", len(r.Models), r.PoolSize, r.CompletePool)
	}
	if rows[2].HasBound() || !errors.Is(rows[2].Err, ErrNoFiniteModel) {
		t.Errorf("a diverged grid has α = %v and the error %v", rows[2].Alpha, rows[2].Err)
	}
}

func TestTablesAreOrderedByCaseAndSeed(t *testing.T) {
	own, changed := fixture.NewSetup(paper.MNIST, 0), fixture.NewSetup(paper.MNIST, 0)
	own.OwnData, own.Data = true, map[string]string{"features": "0123456789"}
	changed.Overrides = map[string]string{"epochs": "5"}
	var grids []study.Grid
	for _, s := range []*study.Setup{
		fixture.NewSetup("mine", 0), own, changed,
		fixture.NewSetup(paper.MNIST, 7), fixture.NewSetup(paper.MNIST, 3), fixture.NewSetup(paper.Coins, 9),
	} {
		grids = append(grids, fixture.NewGrids(s)...)
	}
	type key struct {
		Label    string
		Seed     uint64
		Standard bool
	}
	got := Map(NewTables(grids, readings.Text), func(t Table) key { return key{t.Label(), t.Seed, t.IsStandard()} })
	expected := []key{
		{"coins", 9, true}, {"mnist", 3, true}, {"mnist", 7, true},
		{"mnist (epochs=5)", 0, false}, {"mnist (own data 012345)", 0, false}, {"mine", 0, false},
	}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Error(diff)
	}
}

func TestSummarizeRangeSkipsNaN(t *testing.T) {
	got := SummarizeRange([]float64{4, math.NaN(), 1, 100, 2})
	if expected := (Estimate{Value: 3, Low: 1, High: 100}); got != expected {
		t.Errorf("got %+v, expected %+v", got, expected)
	}
}
