package plus

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"example.org/tunereg/core"
)

const (
	// initialCandidates is the number of candidates per parameter in the first
	// round, and roundCandidates in each later round.
	initialCandidates = 40
	roundCandidates   = 10
	// topCandidateCount is the number of best candidates that a round starts
	// from.
	topCandidateCount = 4
	// mutationRate is the probability that a mutation resamples a coordinate.
	mutationRate = 0.6
)

// radii holds the standard deviation of the mutations in each round, as a
// fraction of the region.
var radii = []float64{0.2, 0.1, 0.05, 0.02, 0.005}

type candidate struct {
	point, lambda    []float64
	acquisitionValue float64
}

// maximizeAcquisition returns the untried λ of maximum expected improvement, or
// nil if it finds none. The search is derivative-free, so integers and
// categories need no special case.
func (s surrogate) maximizeAcquisition(history core.History, random *rand.Rand) []float64 {
	best := s.encodeLambda(history[history.Best()].Lambda)
	points := make([][]float64, initialCandidates*max(len(best), 4))
	for i := range points {
		points[i] = samplePoint(len(best), random)
		if i%2 == 0 {
			points[i] = mutatePoint(points[i], best, 0.1, random)
		}
	}
	ranked := s.selectTopCandidates(nil, points, history)
	if len(ranked) == 0 {
		return nil
	}

	for _, radius := range radii {
		points = make([][]float64, roundCandidates*max(len(best), 4))
		for i := range points {
			parent := ranked[i%len(ranked)].point
			points[i] = mutatePoint(parent, parent, radius, random)
		}
		ranked = s.selectTopCandidates(ranked, points, history)
	}
	return ranked[0].lambda
}

// selectTopCandidates returns the best topCandidateCount of the earlier
// candidates and the untried ones at the given points.
func (s surrogate) selectTopCandidates(earlier []candidate, points [][]float64, history core.History) []candidate {
	lambdas := make([][]float64, len(points))
	for i, point := range points {
		lambdas[i] = s.decodePoint(point)
	}
	ranked := slices.Clone(earlier)
	for i, value := range s.computeAcquisition(lambdas) {
		index := len(ranked)
		for index > 0 && cmp.Less(ranked[index-1].acquisitionValue, value) {
			index--
		}
		if index < topCandidateCount && !history.ContainsLambda(lambdas[i], 0) {
			ranked = slices.Insert(ranked, index, candidate{point: points[i], lambda: lambdas[i], acquisitionValue: value})
			ranked = ranked[:min(len(ranked), topCandidateCount)]
		}
	}
	return ranked
}

// samplePoint draws a point of the unit cube. Some of its coordinates are
// clamped to a face, and more to the lower one, since the optimum often omits a
// regularizer.
func samplePoint(dimensions int, random *rand.Rand) []float64 {
	const below, above = 0.3, 0.1
	point := make([]float64, dimensions)
	for j := range point {
		point[j] = min(max((below+1+above)*random.Float64()-below, 0), 1)
	}
	return point
}

// mutatePoint returns a copy of point in which each coordinate, with
// probability mutationRate, is resampled from a normal distribution around
// centre.
func mutatePoint(point, centre []float64, radius float64, random *rand.Rand) []float64 {
	mutated := slices.Clone(point)
	for j := range mutated {
		if random.Float64() < mutationRate {
			mutated[j] = min(max(centre[j]+radius*random.NormFloat64(), 0), 1)
		}
	}
	return mutated
}
