package stats

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
)

// resampleCount is the number of bootstrap samples behind every interval.
const resampleCount = 2000

// A RunID is the same for the paired runs of different tuners.
type RunID struct {
	// Seed is that of the problem, which sets its split.
	Seed uint64
	// Number counts the runs on that seed.
	Number int
}

func (id RunID) compare(other RunID) int {
	return cmp.Or(cmp.Compare(id.Seed, other.Seed), cmp.Compare(id.Number, other.Number))
}

// A Sample holds a value at each step of some runs of one length. It never
// changes, so its bootstrap is computed at most once.
type Sample struct {
	ids       []RunID // ascending
	values    [][]float64
	resamples func() [][]float64
	band      func() []Estimate
}

func newSample(ids []RunID, values [][]float64) Sample {
	s := Sample{ids: ids, values: values}
	s.resamples = sync.OnceValue(s.resample)
	s.band = sync.OnceValue(s.computeBand)
	return s
}

// RunCount counts the runs.
func (s Sample) RunCount() int { return len(s.values) }

// StepCount returns the length of the runs.
func (s Sample) StepCount() int {
	if len(s.values) == 0 {
		return 0
	}
	return len(s.values[0])
}

// PairSamples keeps of two samples the runs that both have.
func PairSamples(a, b Sample) (Sample, Sample) { return a.intersect(b), b.intersect(a) }

func (s Sample) intersect(other Sample) Sample {
	if slices.Equal(s.ids, other.ids) {
		return s
	}
	var ids []RunID
	var values [][]float64
	for i, id := range s.ids {
		if _, found := slices.BinarySearchFunc(other.ids, id, RunID.compare); found {
			ids = append(ids, id)
			values = append(values, s.values[i])
		}
	}
	return newSample(ids, values)
}

// Means returns the mean over the runs at each step.
func (s Sample) Means() []float64 { return averageRuns(s.values, s.StepCount()) }

// Resamples returns the Means of samples drawn with replacement, which the caller
// must not change. The draws depend on the number of runs alone, so paired
// samples stay paired.
func (s Sample) Resamples() [][]float64 { return s.resamples() }

func (s Sample) resample() [][]float64 {
	drawn := make([][]float64, s.RunCount())
	return Map(drawResamples(s.RunCount()), func(indices []int32) []float64 {
		for j, index := range indices {
			drawn[j] = s.values[index]
		}
		return averageRuns(drawn, s.StepCount())
	})
}

// drawCache keeps each result of drawResamples, since most samples are of a few sizes.
var drawCache sync.Map

// drawResamples returns, for each resampling, the indices of its runs.
func drawResamples(runs int) [][]int32 {
	if draws, found := drawCache.Load(runs); found {
		return draws.([][]int32)
	}
	stream := core.Stream(0, "bootstrap", runs)
	draws := make([][]int32, resampleCount)
	for i := range draws {
		draws[i] = make([]int32, runs)
		for j := range runs {
			draws[i][j] = int32(stream.IntN(runs))
		}
	}
	drawCache.Store(runs, draws)
	return draws
}

func averageRuns(runs [][]float64, steps int) []float64 {
	mean := make([]float64, steps)
	for _, run := range runs {
		floats.Add(mean, run)
	}
	for step := range mean {
		mean[step] /= float64(len(runs))
	}
	return mean
}

// Band returns the mean at each step, with its interval if there are several runs. The mean
// is NaN until every run has a finite value.
func (s Sample) Band() []Estimate { return s.band() }

func (s Sample) computeBand() []Estimate {
	var band []Estimate
	for step, mean := range s.Means() {
		estimate := NewPointEstimate(mean)
		if math.IsInf(mean, 0) {
			estimate.Value = math.NaN()
		} else if s.RunCount() > 1 {
			resamples := s.Resamples()
			estimate = Bootstrap(mean, func(i int) float64 { return resamples[i][step] })
			// Rounding must not put the mean of equal losses outside its interval.
			estimate.Low, estimate.High = min(estimate.Low, mean), max(estimate.High, mean)
		}
		band = append(band, estimate)
	}
	return band
}
