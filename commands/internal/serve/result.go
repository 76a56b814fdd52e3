package serve

import (
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/trainercheck"
)

type resultReply struct {
	Best  *int     `json:"best"`
	Notes []string `json:"notes,omitempty"`
}

func (s *search) handleResult(struct{}) (resultReply, error) {
	reply := resultReply{Notes: s.runChecks()}
	best := s.history.Best()
	if best < 0 {
		return reply, nil
	}
	reply.Best = &s.records[best].index
	// A client may poll after every trial, and the initial design includes the lower bounds.
	if len(s.history.Finite()) >= trainercheck.MinResults {
		reply.Notes = append(reply.Notes, s.checkBounds(best)...)
	}
	return reply, nil
}

// checkBounds returns a note for each parameter that history[index] used at a bound of its
// range. The notes give a grid's values, not its indices.
func (s *search) checkBounds(index int) []string {
	t := s.history[index]
	t.Lambda = slices.Clone(t.Lambda)
	regularizers := s.trainer.Describe().Regularizers
	for j, p := range s.space.params {
		if grid, isGrid := s.space.codecs[p.Name].(gridCodec); isGrid {
			t.Lambda[j] = grid.computeValue(t.Lambda[j])
			regularizers[j].Informed = core.Range{Min: grid.Min, Max: grid.Max}
		}
	}
	return study.DescribeActiveBounds(core.History{t}, regularizers, s.records[index].unusedParams)
}
