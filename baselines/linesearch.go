package baselines

import (
	"math"
	"slices"

	"example.org/tunereg/core"
)

// LineSearch is coordinate descent on a log scale, for trainings that cost less
// than fitting a surrogate. Each trial is near an earlier one, from which a
// solver can warm-start. It uses no random numbers.
//
// It optimizes the first regularizer, with the others at their minimum. It then
// adds each further one to a weakened copy of the best λ, and finally refines
// the best λ.
type LineSearch struct{}

// Name implements core.Tuner.
func (LineSearch) Name() string { return "line-search" }

// Start implements core.Tuner.
func (LineSearch) Start(space core.Space, _ uint64) core.Search { return lineSearch{space: space} }

// A λ is represented by its depth: the number of grid steps below the maximum
// of its range. Proposals are thus unaffected by rounding errors in a loss.
const (
	stepsPerDecade = 16
	// movesBeforeDoubling is the number of moves after which a line search
	// doubles its step.
	movesBeforeDoubling = 2
	// linearDepth is the depth of the minimum of a range without a log scale.
	linearDepth = 4 * stepsPerDecade
	// startFraction is the initial depth of a regularizer, as a fraction of its
	// maximum depth.
	startFraction = 0.3
	// weakening is the depth that is added to the earlier regularizers when
	// another is introduced.
	weakening = stepsPerDecade
	// minRelativeGain is the relative decrease in loss below which a search
	// toward smaller λ stops.
	minRelativeGain = 1e-3
)

type lineSearch struct{ space core.Space }

// Propose replays the whole search on the history, up to the first λ that is not in it.
func (s lineSearch) Propose(history []core.Trial) (core.Proposal, error) {
	if err := s.space.Validate(); err != nil {
		return core.Proposal{}, err
	}
	w := replay{space: s.space, history: history, best: gridPoint{loss: math.Inf(1)}}
	for _, r := range s.space {
		w.best.depths = append(w.best.depths, computeMaxDepth(r))
	}
	for j := range s.space {
		start := slices.Clone(w.best.depths)
		for earlier := range j {
			start[earlier] += weakening
		}
		start[j] = int(startFraction * float64(computeMaxDepth(s.space[j])))
		w.searchLine(w.lookUpLoss(start), j, stepsPerDecade)
	}
	// A regularizer at its minimum is skipped until the others have converged.
	for _, all := range []bool{false, true} {
		for step := stepsPerDecade / 2; step > 0; step /= 2 {
			for j, r := range s.space {
				if all || w.best.depths[j] < computeMaxDepth(r) {
					w.searchLine(w.best, j, step)
				}
			}
		}
	}
	if w.requested == nil {
		return core.DrawRandomProposal(s.space, 0, history), nil
	}
	return core.Proposal{Lambda: w.requested, Origin: core.FromLine}, nil
}

// computeMaxDepth returns the depth of a range's minimum.
func computeMaxDepth(r core.Range) int {
	if r.Log {
		return int(math.Round(stepsPerDecade * math.Log10(r.Max/r.Min)))
	}
	return linearDepth
}

func convertDepth(r core.Range, depth int) float64 {
	if depth >= computeMaxDepth(r) {
		return r.Min
	}
	fraction := math.Pow(10, -float64(depth)/stepsPerDecade)
	if r.Log {
		return fraction * r.Max
	}
	return r.At(fraction)
}

// A gridPoint is a λ, as depths, with its validation loss. That is +Inf if
// there is none.
type gridPoint struct {
	depths []int
	loss   float64
}

// A replay is one execution of the search against a history.
type replay struct {
	space   core.Space
	history core.History
	best    gridPoint
	// requested is the first visited λ that is not in the history.
	requested []float64
}

// lookUpLoss clamps depths to the ranges, and looks up their loss in the
// history.
func (w *replay) lookUpLoss(depths []int) gridPoint {
	p := gridPoint{depths: slices.Clone(depths), loss: math.Inf(1)}
	lambda := make([]float64, len(depths))
	for j, r := range w.space {
		p.depths[j] = min(max(depths[j], 0), computeMaxDepth(r))
		lambda[j] = convertDepth(r, p.depths[j])
	}
	if w.requested != nil {
		return p
	}
	for i, trial := range w.history {
		if w.history[i:i+1].ContainsLambda(lambda, 0) {
			if trial.Finite() {
				p.loss = trial.ValidationLoss
			}
			if p.loss < w.best.loss {
				w.best = p
			}
			return p
		}
	}
	w.requested = lambda
	return p
}

// searchLine descends in coordinate j until the loss increases or is flat, and
// then tries the vertex of the parabola through the last three points.
func (w *replay) searchLine(current gridPoint, j, step int) {
	moveBy := func(from gridPoint, by int) gridPoint {
		depths := slices.Clone(from.depths)
		depths[j] += by
		return w.lookUpLoss(depths)
	}
	next := moveBy(current, step)
	previous := current
	if next.loss < current.loss {
		current = next
	} else {
		previous, step = next, -step
	}
	for moves := 0; ; moves++ {
		if moves == movesBeforeDoubling {
			step *= 2
		}
		next = moveBy(current, step)
		if !(next.loss < current.loss) {
			break
		}
		if current.loss-next.loss < minRelativeGain*math.Abs(current.loss) && step > 0 {
			return
		}
		previous, current = current, next
	}

	previousOffset, nextOffset := float64(previous.depths[j]-current.depths[j]), float64(next.depths[j]-current.depths[j])
	previousRise, nextRise := previous.loss-current.loss, next.loss-current.loss
	vertex := (previousRise*nextOffset*nextOffset - nextRise*previousOffset*previousOffset) / (2 * (previousRise*nextOffset - nextRise*previousOffset))
	if !math.IsNaN(vertex) {
		moveBy(current, int(math.Round(vertex)))
	}
}
