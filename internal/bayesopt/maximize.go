package bayesopt

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A maximizer finds the maximum of expected improvement in the unit cube: it
// scores candidates, and refines the top ones by local search.
type maximizer struct {
	// globalCount is the number of quasi-random candidates. They cover the cube
	// and a margin around it, from which they are clamped to its faces, where
	// maxima often are.
	globalCount int
	margin      float64
	// localCount is the number of candidates near the best trial, at each of the
	// radii.
	localCount int
	radii      []float64
	// trialRadius is the radius of one more candidate near every trial, or 0.
	// Late in a run, maxima are narrow and adjacent to the best few trials.
	trialRadius float64
	// startCount is the number of local searches, and minStartDistance the
	// minimum distance between their starting points.
	startCount       int
	minStartDistance float64
}

// newDefaultMaximizer matches Spearmint's 20,000 candidates and 20 local
// searches, as a test shows, with fewer and better distributed candidates.
func newDefaultMaximizer(k int) maximizer {
	return maximizer{
		globalCount: 128 * max(k, 4), margin: 0.25,
		localCount: 12, radii: []float64{0.001, 0.02, 0.1}, trialRadius: 0.005,
		startCount: 12, minStartDistance: 0.05 * float64(min(k, 4)),
	}
}

const (
	// scoreResolution is the difference in log EI below which the earlier of two
	// points is preferred, so that rounding errors do not break ties.
	scoreResolution = 1e-6
	// pointResolution is the grid that a maximum is rounded to, for the same reason.
	pointResolution = 1.0 / (1 << 20)
)

// maximize returns the best point that it finds, or nil if no score is finite.
func (m maximizer) maximize(ei acquisition, rng *rand.Rand) []float64 {
	candidates := m.generateCandidates(ei, rng)
	var best []float64
	bestValue := math.Inf(-1)
	for _, point := range m.selectStarts(candidates, ei.evaluatePoints(candidates)) {
		if value := maximizeBFGS(ei.evaluateWithGradient, point, scoreResolution); value > bestValue+scoreResolution {
			best, bestValue = point, value
		}
	}
	return roundToGrid(best)
}

func roundToGrid(point []float64) []float64 {
	for d, x := range point {
		point[d] = math.Round(x/pointResolution) * pointResolution
	}
	return point
}

func (m maximizer) generateCandidates(ei acquisition, rng *rand.Rand) [][]float64 {
	k := len(ei.incumbent)
	var coordinates []float64
	addNear := func(point []float64, radius float64) {
		for _, x := range point {
			coordinates = append(coordinates, x+radius*rng.NormFloat64())
		}
	}
	for _, radius := range m.radii {
		for range m.localCount {
			addNear(ei.incumbent, radius)
		}
	}
	if m.trialRadius > 0 {
		for _, point := range ei.points {
			addNear(point, m.trialRadius)
		}
	}
	// A Kronecker sequence from a random origin.
	strides, origin := computeKroneckerStrides(k), make([]float64, k)
	for d := range origin {
		origin[d] = rng.Float64()
	}
	for i := range m.globalCount {
		for d, stride := range strides {
			x := origin[d] + float64(i)*stride
			coordinates = append(coordinates, (x-math.Floor(x))*(1+2*m.margin)-m.margin)
		}
	}
	for i, x := range coordinates {
		coordinates[i] = min(max(x, 0), 1)
	}
	return slices.Collect(slices.Chunk(coordinates, k))
}

// computeKroneckerStrides returns the first k powers of 1/φ, where φᵏ⁺¹ = φ + 1. Like
// the golden ratio for k = 1, their multiples spread evenly modulo 1.
func computeKroneckerStrides(k int) []float64 {
	phi := 2.0
	for range 40 {
		phi = math.Pow(1+phi, 1/float64(k+1))
	}
	strides := make([]float64, k)
	for d := range strides {
		// Single precision is sufficient, and removes the platform's rounding error
		// in Pow.
		strides[d] = float64(float32(math.Pow(phi, -float64(d+1))))
	}
	return strides
}

// selectStarts returns the top candidates. It skips those close to a better
// one, which would mostly converge to the same local maximum.
func (m maximizer) selectStarts(candidates [][]float64, scores []float64) [][]float64 {
	order := make([]int, len(scores))
	for i, score := range scores {
		order[i], scores[i] = i, math.Round(score/scoreResolution)
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
	var starts [][]float64
	for _, i := range order {
		isNear := func(start []float64) bool { return floats.Distance(start, candidates[i], 2) < m.minStartDistance }
		if len(starts) < m.startCount && !slices.ContainsFunc(starts, isNear) {
			starts = append(starts, candidates[i])
		}
	}
	return starts
}
