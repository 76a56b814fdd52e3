package stats

import (
	"math"

	"example.org/tunereg/internal/paper"
)

// A Measure is one of the four columns of Table 1.
type Measure int

// The columns, in order.
const (
	MaxSlack Measure = iota
	MaxAdjustedSlack
	MinLoss
	MaxAccuracy
)

// Measures lists the columns.
var Measures = []Measure{MaxSlack, MaxAdjustedSlack, MinLoss, MaxAccuracy}

// Name returns the measure's column in CSV files.
func (m Measure) Name() string {
	return [...]string{"max_slack", "max_adj_slack", "min_test_loss", "max_test_accuracy"}[m]
}

// Cells holds a value for each Measure, NaN where there is none.
type Cells [4]float64

func newEmptyCells() Cells { return Cells{math.NaN(), math.NaN(), math.NaN(), math.NaN()} }

// FindPublishedCells returns the paper's row, which is all NaN if it has none.
func FindPublishedCells(problem, regularizer string) Cells {
	row := paper.FindRow(problem, regularizer)
	return Cells{row.Slack, row.AdjustedSlack, row.Loss, row.Accuracy}
}
