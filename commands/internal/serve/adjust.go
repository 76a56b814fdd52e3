package serve

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.org/tunereg/core/online"
	"example.org/tunereg/internal/external"
)

// An adjustment is the complete state of an online tuner. The client sends it back with
// the next observation.
type adjustment struct {
	// Lambda is the current λ, keyed by feature name.
	Lambda map[string]float64 `json:"lambda"`
	// State is the remaining state of the update rule.
	State online.Tuner `json:"state"`
}

type adjustRequest struct {
	adjustment
	external.Report
}

func handleAdjust(request adjustRequest) (adjustment, error) {
	names := slices.Sorted(maps.Keys(request.Lambda))
	if len(names) == 0 {
		return adjustment{}, errors.New("lambda is empty")
	}
	if len(names) > maxParamCount {
		return adjustment{}, fmt.Errorf("lambda has %d entries, and the limit is %d", len(names), maxParamCount)
	}
	if featureNames := slices.Sorted(maps.Keys(request.Features)); !slices.Equal(featureNames, names) {
		return adjustment{}, fmt.Errorf("features has the keys %q, expected those of lambda: %q", featureNames, names)
	}

	tuner := request.State
	tuner.Lambda = nil
	var params []external.Param
	for _, name := range names {
		tuner.Lambda = append(tuner.Lambda, request.Lambda[name])
		params = append(params, external.Param{Name: name})
	}
	observation, err := request.ToObservation(params)
	if err != nil {
		return adjustment{}, fmt.Errorf("the observation has %w", err)
	}
	lambda, err := tuner.Next(observation)
	if err != nil {
		return adjustment{}, err
	}

	next := adjustment{Lambda: map[string]float64{}, State: tuner}
	for j, name := range names {
		next.Lambda[name] = lambda[j]
	}
	return next, nil
}
