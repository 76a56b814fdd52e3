package exact

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/internal/cputime"
)

// A shape describes synthetic data. Each column is a common factor plus noise times an independent part.
type shape struct {
	rows, width, classes int
	noise                float64
}

func (s shape) generateExamples(seed uint64) Examples {
	random := rand.New(rand.NewPCG(seed, 1))
	e := Examples{Width: s.width}
	for i := range s.rows {
		class, factor := i%max(1, s.classes), random.NormFloat64()
		target := 100 + random.NormFloat64()
		for j := range s.width {
			noise := random.NormFloat64()
			if j < 4 {
				target += noise
				noise += float64((class + j) % 3)
			}
			e.Features = append(e.Features, float32(3+factor+s.noise*noise))
		}
		if s.classes == 0 {
			e.Targets = append(e.Targets, target)
		} else {
			e.Labels = append(e.Labels, class)
		}
	}
	return e
}

// A reference computes the objective from its definition, with a column for every class.
type reference struct {
	Examples
	Penalty
	means []float64
}

// evaluateSmooth returns the objective without the L1 norm, and its gradient. Each row of
// model holds a class's weights and then its bias.
func (r reference) evaluateSmooth(model [][]float64) (value float64, gradient [][]float64) {
	rows, classes := len(r.Features)/r.Width, float64(len(model))
	gradient = newMatrix(len(model), r.Width+1)
	x, scores := make([]float64, r.Width+1), make([]float64, len(model))
	for i := range rows {
		for j, mean := range r.means {
			x[j] = float64(r.Features[i*r.Width+j]) - mean
		}
		x[r.Width] = 1
		for k, weights := range model {
			scores[k] = floats.Dot(weights, x)
		}
		if r.Targets != nil {
			residual := scores[0] - r.Targets[i]
			value += residual * residual / float64(rows)
			floats.AddScaled(gradient[0], 2*residual/float64(rows), x)
			continue
		}
		logSum := floats.LogSumExp(scores)
		for k, score := range scores {
			weight := r.Smoothing / classes
			if k == r.Labels[i] {
				weight++
			}
			value += weight * (logSum - score) / float64(rows)
			floats.AddScaled(gradient[k], ((1+r.Smoothing)*math.Exp(score-logSum)-weight)/float64(rows), x)
		}
	}
	for k, row := range model {
		value += r.L2 * floats.Dot(row[:r.Width], row[:r.Width])
		floats.AddScaled(gradient[k][:r.Width], 2*r.L2, row[:r.Width])
	}
	return value, gradient
}

func (r reference) evaluateObjective(model [][]float64) float64 {
	value, _ := r.evaluateSmooth(model)
	for _, row := range model {
		value += r.L1 * floats.Norm(row[:r.Width], 1)
	}
	return value
}

// computeViolation returns the maximum violation of the optimality conditions.
func (r reference) computeViolation(model [][]float64) (maxViolation float64) {
	_, gradient := r.evaluateSmooth(model)
	for k, row := range model {
		maxViolation = max(maxViolation, math.Abs(gradient[k][r.Width]))
		for j, w := range row[:r.Width] {
			if w == 0 {
				maxViolation = max(maxViolation, math.Abs(gradient[k][j])-r.L1)
			} else {
				maxViolation = max(maxViolation, math.Abs(gradient[k][j]+math.Copysign(r.L1, w)))
			}
		}
	}
	return maxViolation
}

// minimize runs 6,000 steps of proximal gradient descent, with a step size that is stable for
// features of variance 2.
func (r reference) minimize(outputs int) [][]float64 {
	model, step := newMatrix(outputs, r.Width+1), 1/float64(4*r.Width)
	for range 6000 {
		_, gradient := r.evaluateSmooth(model)
		for k, row := range model {
			floats.AddScaled(row, -step, gradient[k])
			for j, w := range row[:r.Width] {
				row[j] = math.Copysign(max(0, math.Abs(w)-step*r.L1), w)
			}
		}
	}
	return model
}

func toRows(m Model) [][]float64 {
	rows := make([][]float64, len(m.Weights))
	for k, weights := range m.Weights {
		rows[k] = append(slices.Clone(weights), m.Bias[k])
	}
	return rows
}

func solvePenalty(t *testing.T, s *Solver, p Penalty) Model {
	t.Helper()
	model, err := s.Solve(t.Context(), p)
	if err != nil || !model.Converged {
		t.Fatalf("%+v: converged %v, error %v", p, model.Converged, err)
	}
	return model
}

func TestSolveMatchesProximalGradientDescent(t *testing.T) {
	for _, classes := range []int{0, 2, 3} {
		e := shape{rows: 30, width: 7, classes: classes, noise: 1}.generateExamples(1)
		d := NewDesign(e, classes, false)
		r := reference{Examples: e, Penalty: Penalty{L1: 0.06, L2: 0.02}, means: d.Means()}
		got, expected := toRows(solvePenalty(t, NewSolver(d), r.Penalty)), r.minimize(max(1, classes))
		if gap := r.evaluateObjective(got) - r.evaluateObjective(expected); math.Abs(gap) > 1e-8 {
			t.Errorf("%d classes: the objective is off by %g", classes, gap)
		}
		zeros := 0
		for k := range expected {
			for j := range e.Width {
				if (got[k][j] == 0) != (expected[k][j] == 0) {
					t.Errorf("%d classes: weight %d of class %d is %g, expected %g", classes, j, k, got[k][j],
						expected[k][j])
				}
				if expected[k][j] == 0 {
					zeros++
				}
			}
		}
		if zeros == 0 {
			t.Errorf("%d classes: the case has no zeros to compare", classes)
		}
	}
}

func TestWarmStartPreservesOptimality(t *testing.T) {
	var shapes []shape
	for _, classes := range []int{0, 2, 4, 7} {
		for _, noise := range []float64{1, 0.003} {
			shapes = append(shapes,
				shape{rows: 21, width: 1, classes: classes, noise: noise},
				shape{rows: 900, width: 9, classes: classes, noise: noise},
				shape{rows: 70, width: 60, classes: classes, noise: noise},
				shape{rows: 28, width: 200, classes: classes, noise: noise})
		}
	}
	for seed, s := range shapes {
		if testing.Short() && s.classes > 2 && s.width > 10 {
			continue
		}
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			e, random := s.generateExamples(uint64(seed)), rand.New(rand.NewPCG(uint64(seed), 2))
			d := NewDesign(e, s.classes, false)
			heldOut, solver := d.NewHeldOut(s.generateExamples(1000)), NewSolver(d)
			for trial := range 6 {
				p := Penalty{L1: s.noise * math.Pow(1e-4, random.Float64()),
					L2: s.noise * math.Pow(1e-5, random.Float64())}
				switch {
				case trial == 1:
					p.L1 = 0
				case trial == 2:
					p.L2 = 0
				case trial == 3 && s.classes > 0:
					p.Smoothing = 0.1
				}
				model := solvePenalty(t, solver, p)
				residual := (reference{Examples: e, Penalty: p, means: d.Means()}).computeViolation(toRows(model))
				if residual > 1e-4 {
					t.Errorf("%+v: a gradient is off by %g", p, residual)
				}
				warm, _ := heldOut.ScoreModel(model)
				coldModel := solvePenalty(t, NewSolver(d), p)
				cold, _ := heldOut.ScoreModel(coldModel)
				weights, expected := slices.Concat(model.Weights...), slices.Concat(coldModel.Weights...)
				if distance := floats.Distance(weights, expected, 2); distance > 2e-5*floats.Norm(expected, 2) {
					t.Errorf("%+v: warm start changes the weights by %g of their norm", p,
						distance/floats.Norm(expected, 2))
				}
				if math.Abs(warm/cold-1) > 3e-5 {
					t.Errorf("%+v: validation loss is %.8g after a warm start, and %.8g after a cold start", p, warm, cold)
				}
			}
		})
	}
}

func TestLossesMatchReference(t *testing.T) {
	for _, classes := range []int{0, 2, 3} {
		e := shape{rows: 40, width: 5, classes: classes, noise: 1}.generateExamples(2)
		d := NewDesign(e, classes, false)
		model := solvePenalty(t, NewSolver(d), Penalty{L2: 0.1})
		expected, _ := reference{Examples: e, means: d.Means()}.evaluateSmooth(toRows(model))
		scored, _ := d.NewHeldOut(e).ScoreModel(model)
		if math.Abs(model.Loss-expected) > 1e-12 || math.Abs(scored-expected) > 1e-12 {
			t.Errorf("%d classes: loss %g and score %g, expected %g", classes, model.Loss, scored, expected)
		}
		both, _ := reference{Examples: e, Penalty: Penalty{Smoothing: 1}, means: d.Means()}.evaluateSmooth(toRows(model))
		if math.Abs(model.UniformLoss-(both-expected)) > 1e-12 {
			t.Errorf("%d classes: uniform loss %g, expected %g", classes, model.UniformLoss, both-expected)
		}
	}
}

func TestSolveHandlesDuplicateAndConstantColumns(t *testing.T) {
	for _, classes := range []int{0, 2, 3} {
		e := shape{rows: 60, width: 6, classes: classes, noise: 1}.generateExamples(3)
		for row := range slices.Chunk(e.Features, e.Width) {
			row[4], row[5] = row[0], 0.1
		}
		d := NewDesign(e, classes, false)
		for _, p := range []Penalty{{L1: 0.01}, {L2: 0.01}, {Smoothing: 0.1}} {
			model := solvePenalty(t, NewSolver(d), p)
			residual := reference{Examples: e, Penalty: p, means: d.Means()}.computeViolation(toRows(model))
			if residual > 1e-4 || model.Weights[0][5] != 0 {
				t.Errorf("%d classes, %+v: a gradient is off by %g, with weights %v", classes, p, residual,
					model.Weights[0])
			}
		}
	}
}

func TestEmptyClassGetsPseudocount(t *testing.T) {
	e := shape{rows: 50, width: 3, classes: 2, noise: 1}.generateExamples(4)
	model := solvePenalty(t, NewSolver(NewDesign(e, 3, false)), Penalty{L1: 10})
	if got := math.Exp(model.Bias[2] - floats.LogSumExp(model.Bias)); math.Abs(got-0.5/50.5) > 1e-6 {
		t.Errorf("its probability is %g, expected %g", got, 0.5/50.5)
	}
}

func TestUnpenalizedSeparableClassesDoNotConverge(t *testing.T) {
	for _, classes := range []int{2, 3} {
		e := shape{rows: 12, width: 20, classes: classes, noise: 1}.generateExamples(5)
		model, err := NewSolver(NewDesign(e, classes, false)).Solve(t.Context(), Penalty{})
		if err != nil || model.Converged {
			t.Errorf("%d classes: converged %v, error %v", classes, model.Converged, err)
		}
	}
}

func TestMaxGradientIsL1Threshold(t *testing.T) {
	for _, classes := range []int{0, 2, 3} {
		s := NewSolver(NewDesign(shape{rows: 50, width: 5, classes: classes, noise: 1}.generateExamples(6),
			classes, false))
		norm := func(fraction float64) float64 {
			model := solvePenalty(t, s, Penalty{L1: fraction * s.ComputeScales().MaxGradient})
			return floats.Norm(slices.Concat(model.Weights...), 1)
		}
		if below, above := norm(0.999), norm(1.001); below == 0 || above != 0 {
			t.Errorf("%d classes: the norm is %g just below it and %g just above", classes, below, above)
		}
	}
}

func TestArgmaxBreaksTiesByFirstIndex(t *testing.T) {
	if got := findArgmax([][]float64{{-1}, {2}, {2 + 1e-8}}, 0); got != 1 {
		t.Errorf("got class %d", got)
	}
}

func TestSolveStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := NewSolver(NewDesign(shape{rows: 10, width: 2, noise: 1}.generateExamples(7), 0, false))
	if _, err := s.Solve(ctx, Penalty{L2: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkGrowth solves for three penalties, at ten times the rows, the columns and the classes.
func BenchmarkGrowth(b *testing.B) {
	for _, s := range []shape{
		{rows: 10_000, width: 50, classes: 10, noise: 1},
		{rows: 100_000, width: 50, classes: 10, noise: 1},
		{rows: 10_000, width: 500, classes: 10, noise: 1},
		{rows: 10_000, width: 50, classes: 100, noise: 1},
	} {
		b.Run(fmt.Sprintf("%dx%dx%d", s.rows, s.width, s.classes), func(b *testing.B) {
			e := s.generateExamples(0)
			b.ReportAllocs()
			cputime.MeasureLoop(b, func() {
				solver := NewSolver(NewDesign(e, s.classes, false))
				for _, l2 := range []float64{1e-2, 1e-3, 1e-4} {
					model, err := solver.Solve(b.Context(), Penalty{L1: l2 / 10, L2: l2})
					if err != nil || !model.Converged {
						b.Fatal("no optimum: ", err)
					}
				}
			})
		})
	}
}
