package reproduction

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/paper/digitized"
	"example.org/tunereg/internal/report/stats"
)

// A Diagnosis describes the proposals behind the curves of one softmax problem and space.
// Each value is a fraction of the runs, unless it says otherwise.
type Diagnosis struct {
	Reading, Problem, Space string
	// LateFallbacks is the fraction of TuneReg's proposals in the second half of a run that are random.
	LateFallbacks float64
	// JumpsWithoutL2 counts the runs whose proposal at step k+2 has an L2 strength of 0.
	JumpsWithoutL2 float64
	// GPWithoutSmoothing counts the GP's runs whose best model has a smoothing strength of 0.
	GPWithoutSmoothing float64
	// GPWins counts the paired runs in which the GP ends below TuneReg.
	GPWins float64
}

// Diagnoses returns an entry for each softmax problem and space with complete runs.
func (r *Reading) Diagnoses() []Diagnosis {
	var diagnoses []Diagnosis
	for _, c := range r.listStandardComparisons() {
		for _, space := range paper.Spaces {
			tuneReg, gp := c.Curve(paper.TuneReg, space), c.Curve(paper.GP, space)
			if c.Problem == paper.Coins || !r.hasEnoughRuns(c, tuneReg) || !r.hasEnoughRuns(c, gp) {
				continue
			}
			stepCount := min(tuneReg.StepCount(), gp.StepCount())
			diagnoses = append(diagnoses, Diagnosis{
				Reading: r.Name, Problem: c.Problem, Space: space,
				LateFallbacks: averageOverRuns(tuneReg, stepCount, func(run stats.Run) float64 {
					late := run.Trials[stepCount/2 : stepCount]
					return float64(late.CountOrigin(core.FromRandom)) / float64(len(late))
				}),
				JumpsWithoutL2: averageOverRuns(tuneReg, stepCount, func(run stats.Run) float64 {
					return toIndicator(run.Trials[c.JumpStep()-1].Lambda[paper.L2Index] == 0)
				}),
				GPWithoutSmoothing: averageOverRuns(gp, stepCount, func(run stats.Run) float64 {
					return toIndicator(run.Incumbents[stepCount-1].Lambda[paper.SmoothingIndex] == 0)
				}),
				GPWins: averageOverRuns(gp, stepCount, func(run stats.Run) float64 {
					i := slices.IndexFunc(tuneReg.Runs, func(other stats.Run) bool { return other.RunID == run.RunID })
					return toIndicator(i >= 0 && run.Best().ValidationLoss < tuneReg.Runs[i].Best().ValidationLoss)
				}),
			})
		}
	}
	return diagnoses
}

// Diagnosis returns the entry of Diagnoses for a problem and space, which must exist.
func (r *Reading) Diagnosis(problem, space string) Diagnosis {
	return stats.Filter(r.Diagnoses(), func(d Diagnosis) bool { return d.Problem == problem && d.Space == space })[0]
}

// averageOverRuns returns the mean of a statistic over the runs that have at least stepCount trials.
func averageOverRuns(curve stats.Curve, stepCount int, statistic func(stats.Run) float64) float64 {
	runs := stats.Filter(curve.Runs, func(run stats.Run) bool { return len(run.Trials) >= stepCount })
	sum := 0.0
	for _, run := range runs {
		sum += statistic(run)
	}
	return sum / float64(len(runs))
}

func toIndicator(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// independentGP names Optuna's GPSampler, which checks our GP.
const independentGP = "optuna-gp"

// A GPCheck compares an independent GP with ours, on the runs that both have. Each value is
// an excess over the best loss.
type GPCheck struct {
	Problem, Space string
	RunCount       int
	// Early is at lateStep, and Last at LastStep, where the independent GP's runs end.
	LastStep    int
	Early, Last GPExcesses
	// PublishedEarly is the paper's GP at lateStep.
	PublishedEarly float64
}

// GPExcesses holds the excess of three tuners at one step.
type GPExcesses struct{ Independent, GP, TuneReg float64 }

// GPChecks returns an entry for each problem and space that the independent GP has run on.
func (r *Reading) GPChecks() []GPCheck {
	var checks []GPCheck
	for _, c := range r.listStandardComparisons() {
		for _, space := range paper.Spaces {
			independent, best := c.Curve(independentGP, space), findBestLosses(c)
			if independent.StepCount() < lateStep {
				continue
			}
			measureExcess := func(tuner string, step int) float64 {
				paired, _ := stats.PairSamples(c.Curve(tuner, space).ScoreStep(step, stats.ValidationLoss), independent.Sample)
				if paired.RunCount() == 0 {
					return math.NaN()
				}
				return stats.ComputeExcess(paired.Means()[0], best.measured)
			}
			measureAll := func(step int) GPExcesses {
				return GPExcesses{
					Independent: measureExcess(independentGP, step),
					GP:          measureExcess(paper.GP, step),
					TuneReg:     measureExcess(paper.TuneReg, step),
				}
			}
			published := interpolateCurve(c.Problem, paper.GP, space)[lateStep-1]
			checks = append(checks, GPCheck{
				Problem: c.Problem, Space: space,
				RunCount: independent.RunCount(), LastStep: independent.StepCount(),
				Early: measureAll(lateStep), Last: measureAll(independent.StepCount()),
				PublishedEarly: stats.ComputeExcess(published, best.published),
			})
		}
	}
	return checks
}

// MeanLoss returns a tuner's mean best loss at a step, or NaN if it was not run that far.
func (r *Reading) MeanLoss(problem, tuner, space string, step int) float64 {
	c, _ := r.findComparison(problem)
	return getMeanLoss(c.Curve(tuner, space), step)
}

// GridModel returns a model of a regularizer's grid on the first seed, which must exist.
func (r *Reading) GridModel(problem, regularizer string, index int) stats.Model {
	return r.selectStandardTables(problem)[0].Row(regularizer).Models[index]
}

// boundedTuneReg is TuneReg with the space's bounds inside its linear program.
const boundedTuneReg = "tunereg-box"

// BoundsEffect returns the range, over the softmax problems and spaces, of the relative change
// in the mean best loss from step k+2 on when TuneReg's linear program has bounds.
func (r *Reading) BoundsEffect() stats.Estimate {
	var changes []float64
	for _, c := range r.listStandardComparisons() {
		for _, space := range paper.Spaces {
			curve := c.Curve(boundedTuneReg, space)
			bounded, free := stats.PairSamples(curve.Sample, c.Curve(paper.TuneReg, space).Truncate(curve.StepCount()).Sample)
			if jump := c.JumpStep(); c.Problem != paper.Coins && bounded.StepCount() >= jump {
				boundedSum, freeSum := floats.Sum(bounded.Means()[jump-1:]), floats.Sum(free.Means()[jump-1:])
				changes = append(changes, stats.ComputeExcess(boundedSum, freeSum))
			}
		}
	}
	return stats.SummarizeRange(changes)
}

// estimateFigure2ExampleCount returns the training set size n that Figure 2 implies if its grid
// is the text's. At an optimum of L̂ + λ·‖W‖²/n, dL̂ = −(λ/n)·d‖W‖².
func estimateFigure2ExampleCount() float64 {
	models := digitized.Figure2()
	lambdas := core.Range{Min: 0.1, Max: 100, Log: true}.Grid(len(models))
	integral := 0.0
	for i := 1; i < len(models); i++ {
		integral += math.Sqrt(lambdas[i-1]*lambdas[i]) * (models[i-1].SquaredNorm - models[i].SquaredNorm)
	}
	return integral / (models[len(models)-1].TrainingLoss - models[0].TrainingLoss)
}
