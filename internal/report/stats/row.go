package stats

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
)

// A Row is what LearnLinReg makes of one regularizer's grid.
type Row struct {
	core.Regularizer
	// Alpha and Lambda are the learned bound. If none could be learned they are NaN, and Err says why.
	Alpha, Lambda float64
	Err           error
	Cells         Cells
	// Models holds the regularizer's own finite models, by ascending λ.
	Models []Model
	// PoolSize counts the models over which the slacks are maxima.
	PoolSize int
	// CompletePool says that they include the grid of every default regularizer.
	CompletePool bool
}

// A Model is one point of a grid, measured against the others of that grid.
type Model struct {
	// Lambda is the value that it was trained with. Its only feature is the row's.
	Lambda float64
	core.Observation
	// Objective is f = L̂ + λ·q at the learned λ.
	Objective float64
	core.Tightness
}

// HasBound reports whether a bound was learned.
func (r Row) HasBound() bool { return !math.IsNaN(r.Alpha) }

// IsComplete reports whether all the models that a measure is taken over were trained.
func (r Row) IsComplete(m Measure) bool { return r.CompletePool || m == MinLoss || m == MaxAccuracy }

// Best returns the model with the minimum validation loss. The row must have a model.
func (r Row) Best() Model {
	return slices.MinFunc(r.Models, func(a, b Model) int { return cmp.Compare(a.ValidationLoss, b.ValidationLoss) })
}

// Selected returns the model with the minimum f, whose adjusted slack is 0. The row must have a bound.
func (r Row) Selected() Model {
	return slices.MinFunc(r.Models, func(a, b Model) int {
		return cmp.Compare(math.Abs(a.AdjustedSlack), math.Abs(b.AdjustedSlack))
	})
}

// WithLambda measures the row's Models against another λ, with the maximum α that keeps it a bound.
func (r Row) WithLambda(lambda float64) Row {
	bound := core.Bound{Alpha: math.Inf(1), Lambda: []float64{lambda}}
	for _, m := range r.Models {
		bound.Alpha = min(bound.Alpha, bound.Objective(m.Observation)/m.ValidationLoss)
	}
	r.Cells = newEmptyCells()
	return r.withBound(bound, false)
}

func (r Row) withBound(bound core.Bound, otherTie bool) Row {
	observations := Map(r.Models, func(m Model) core.Observation { return m.Observation })
	r.Alpha, r.Lambda = bound.Alpha, bound.Lambda[0]
	r.Models = slices.Clone(r.Models)
	for i, tightness := range measureTightness(bound, observations, otherTie) {
		r.Models[i].Objective = bound.Objective(observations[i])
		r.Models[i].Tightness = tightness
	}
	return r
}

// measureTightness is Bound.Measure. With otherTie, a tie for the minimum f goes to the
// model with the highest validation loss.
func measureTightness(bound core.Bound, models []core.Observation, otherTie bool) []core.Tightness {
	measures := bound.Measure(models)
	if !otherTie {
		return measures
	}
	// Negating the validation losses preserves f and its ties, and reverses their order.
	negated := Map(models, func(o core.Observation) core.Observation {
		o.ValidationLoss = -o.ValidationLoss
		return o
	})
	for i, mirrored := range bound.Measure(negated) {
		measures[i].AdjustedSlack = 0 - mirrored.AdjustedSlack // never −0
	}
	return measures
}

func newEmptyRow(name string) Row {
	return Row{
		Regularizer: core.Regularizer{Name: name, Title: name},
		Alpha:       math.NaN(),
		Lambda:      math.NaN(),
		Cells:       newEmptyCells(),
	}
}

// The reasons for a Row without a bound, besides those of core.LearnLinReg.
var (
	ErrNoFeature     = errors.New("its trials have no feature value")
	ErrNoFiniteModel = errors.New("none of its trainings has a finite loss")
)

// newRow learns a bound on a regularizer's own grid, and measures it over that grid and
// those of the default regularizers.
func newRow(name string, defaults []string, grids []study.Grid, otherTie bool) Row {
	row := newEmptyRow(name)
	grid, j := findGrid(grids, name, name)
	if j < 0 {
		row.Err = ErrNoFeature
		return row
	}
	row.Regularizer = grid.Setup.Regularizers[j]
	row.Title = cmp.Or(row.Title, name)

	pool, lambdas := projectGrid(grid, j)
	if len(pool) == 0 {
		row.Err = ErrNoFiniteModel
		return row
	}
	var accuracies []float64
	for i, o := range pool {
		row.Models = append(row.Models, Model{Lambda: lambdas[i], Observation: o})
		if accuracy, measured := o.Metrics[core.AccuracyMetric]; measured {
			accuracies = append(accuracies, accuracy)
		}
	}
	row.Cells[MinLoss], row.Cells[MaxAccuracy] = row.Best().ValidationLoss, SummarizeRange(accuracies).High

	var bound core.Bound
	if bound, row.Err = core.LearnLinReg(pool, core.LearnOptions{}); row.Err != nil {
		return row
	}
	row = row.withBound(bound, otherTie)

	row.CompletePool = true
	for _, other := range defaults {
		if other != name {
			grid, j := findGrid(grids, other, name)
			models, _ := projectGrid(grid, j)
			pool = append(pool, models...)
			row.CompletePool = row.CompletePool && j >= 0
		}
	}
	row.PoolSize = len(pool)
	row.Cells[MaxSlack], row.Cells[MaxAdjustedSlack] = math.Inf(-1), math.Inf(-1)
	for _, tightness := range measureTightness(bound, pool, otherTie) {
		row.Cells[MaxSlack] = max(row.Cells[MaxSlack], tightness.Slack)
		row.Cells[MaxAdjustedSlack] = max(row.Cells[MaxAdjustedSlack], tightness.AdjustedSlack)
	}
	return row
}

// findGrid returns a regularizer's grid and the index of a feature in its trials, or −1.
// A grid is stored once for each set of regularizers that it was run with. The one with
// the fewest features is used, so that further regularizers do not change the paper's rows.
func findGrid(grids []study.Grid, regularizer, feature string) (found study.Grid, index int) {
	index = -1
	for _, g := range grids {
		j := slices.IndexFunc(g.Setup.Regularizers, func(r core.Regularizer) bool { return r.Name == feature })
		if g.Regularizer == regularizer && j >= 0 && (index < 0 || len(g.Setup.Regularizers) < len(found.Setup.Regularizers)) {
			found, index = g, j
		}
	}
	return found, index
}

// projectGrid returns a grid's finite models, with only coordinate j of their λ and features.
func projectGrid(grid study.Grid, j int) (models []core.Observation, lambdas []float64) {
	for _, trial := range grid.Trials {
		o := trial.Observation
		if j >= len(o.Features) {
			continue // a diverged training may have no features
		}
		o.Features = o.Features[j : j+1]
		o.Featureless, o.Checkpoints = nil, nil // which index all the features
		if o.Finite() {
			models = append(models, o)
			lambdas = append(lambdas, trial.Lambda[j])
		}
	}
	return models, lambdas
}
