package serve

import (
	"fmt"

	"example.org/tunereg/internal/store"
)

type verifyRequest struct {
	Saved    trial   `json:"saved"`
	Repeated outcome `json:"repeated"`
}

type verifyReply struct {
	Reproduced bool `json:"reproduced"`
}

// handleVerify compares a saved trial with its repetition, as tune does when it resumes.
func (s *search) handleVerify(request verifyRequest) (verifyReply, error) {
	saved, err := request.Saved.decodeObservation(s.space.params)
	if err != nil {
		return verifyReply{}, fmt.Errorf("saved: %w", err)
	}
	repeated, err := request.Repeated.decodeObservation(s.space.params)
	if err != nil {
		return verifyReply{}, fmt.Errorf("repeated: %w", err)
	}

	// An imported run may lack values that the repetition has.
	if request.Saved.TrainingLoss == nil {
		repeated.TrainingLoss = saved.TrainingLoss
	}
	for _, j := range saved.Featureless {
		repeated.Features[j] = saved.Features[j]
	}
	return verifyReply{Reproduced: store.ComputeModelDistance(saved, repeated, 0) <= store.Tolerance}, nil
}
