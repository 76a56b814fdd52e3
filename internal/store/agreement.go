package store

import (
	"math"
	"strings"

	"example.org/tunereg/core"
)

// Tolerance is the maximum relative difference that rounding on another kernel path or architecture
// causes in one training or one proposal.
const Tolerance = 1e-4

// The floors of ComputeDistance: below these magnitudes, differences are absolute.
const (
	// TrainingFloor is the resolution of a float32 sum of terms near 1.
	TrainingFloor = 1e-3
	// ProposalFloor accounts for a tuner's local search, whose stopping criterion is relative to
	// the width of the space and not to λ.
	ProposalFloor = 1
)

// ComputeDistance returns the maximum of |a[i] − b[i]| / max(|a[i]|, |b[i]|, floor), or +Inf if the
// lengths differ.
func ComputeDistance[T ~float64](a, b []T, floor float64) float64 {
	if len(a) != len(b) {
		return math.Inf(1)
	}
	maxDistance := 0.0
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		if x == y || math.IsNaN(x) && math.IsNaN(y) {
			continue
		}
		relative := math.Abs(x-y) / max(math.Abs(x), math.Abs(y), floor)
		if math.IsNaN(relative) {
			return math.Inf(1)
		}
		maxDistance = max(maxDistance, relative)
	}
	return maxDistance
}

// ComputeModelDistance is ComputeDistance over the losses and features of two models.
func ComputeModelDistance(a, b core.Observation, floor float64) float64 {
	return ComputeDistance(flattenObservation(a), flattenObservation(b), floor)
}

func flattenObservation(o core.Observation) []float64 {
	return append([]float64{o.ValidationLoss, o.TrainingLoss}, o.Features...)
}

// An Agreement counts the grids or runs that match those of a reference store, over their common
// steps.
type Agreement struct {
	// Total counts all of them, and Shared those that the reference has for the same seed, data,
	// settings and code.
	Total  int `json:"total"`
	Shared int `json:"shared"`
	// Identical counts the shared ones that are bit-identical, and Close the others within
	// Tolerance.
	Identical int `json:"identical"`
	Close     int `json:"close"`
}

// Add accumulates other, which may be nil.
func (a *Agreement) Add(other *Agreement) {
	if other != nil {
		a.Total += other.Total
		a.Shared += other.Shared
		a.Identical += other.Identical
		a.Close += other.Close
	}
}

// Diverged counts the shared ones that differ by more than Tolerance at some step.
func (a Agreement) Diverged() int { return a.Shared - a.Identical - a.Close }

func (a *Agreement) addComparison(trials, reference core.History) {
	a.Total++
	stepCount := min(len(trials), len(reference))
	if stepCount == 0 {
		return
	}
	a.Shared++
	distance := 0.0
	for i := range stepCount {
		distance = max(distance,
			ComputeDistance(trials[i].Lambda, reference[i].Lambda, ProposalFloor),
			ComputeModelDistance(trials[i].Observation, reference[i].Observation, TrainingFloor))
	}
	if distance == 0 {
		a.Identical++
	} else if distance <= Tolerance {
		a.Close++
	}
}

// CompareWithReference sets the Agreement of each of the writer's requests, from the store in dir.
func (w *Writer) CompareWithReference(dir string) error {
	gridKeys, runKeys := w.listGridKeys(), w.listRunKeys()
	// A reference is large, so of its merged files only those that can match are read.
	needed := map[string]bool{indexFile: true}
	for _, request := range w.manifest.Requests {
		if request.Budget == 0 {
			needed[w.formatFileName(request.CollectionKey, gridsFilePart)] = true
		}
		for _, key := range runKeys {
			if request.Budget > 0 && key.CollectionKey == request.CollectionKey {
				needed[w.formatFileName(key.CollectionKey, w.Tuner(key.Tuner).Name)] = true
			}
		}
	}
	reference, err := loadFiles([]string{dir}, func(name string) bool {
		return needed[name] || !strings.HasSuffix(name, compactSuffix)
	})
	if err != nil {
		return err
	}

	findSetup := func(id string) string { return reference.FindSetupID(reference.ApplyRestarts(w.Setup(id))) }
	for _, request := range w.manifest.Requests {
		request.Agreement = &Agreement{}
		matchingKey := CollectionKey{
			Collection: request.Collection, Setup: findSetup(request.Setup), Base: findSetup(request.Base),
		}
		for _, key := range gridKeys {
			if request.Budget == 0 && key.CollectionKey == request.CollectionKey {
				request.Agreement.addComparison(w.Grid(key), reference.Grid(GridKey{
					CollectionKey: matchingKey, Regularizer: key.Regularizer,
				}))
			}
		}
		for _, key := range runKeys {
			if request.Budget > 0 && key.CollectionKey == request.CollectionKey {
				referenceKey := key
				referenceKey.CollectionKey = matchingKey
				referenceKey.Tuner = reference.tuners.findID(w.Tuner(key.Tuner))
				request.Agreement.addComparison(w.Run(key), reference.Run(referenceKey))
			}
		}
	}
	return nil
}
