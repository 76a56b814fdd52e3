package store

import (
	"hash/crc32"
	"iter"
	"slices"

	"example.org/tunereg/core"
)

// A step is an entry in the log of a run: a new trial, or the retry of a failed one.
type step struct {
	core.Trial
	retry bool
}

// A runLog is an append-only list of steps, and the history that results from applying them.
type runLog struct {
	steps   []step
	end     position
	history core.History
}

func (r *runLog) appendStep(s step) {
	r.steps = append(r.steps, s)
	r.end = r.end.advance(s)
	if !s.retry {
		r.history = append(r.history, s.Trial)
		return
	}
	for i, trial := range r.history {
		if trial.Failure != "" && slices.Equal(trial.Lambda, s.Lambda) {
			r.history[i].Observation = s.Observation
		}
	}
}

func encodeSteps(steps ...step) []trialRecord {
	var records []trialRecord
	for _, s := range steps {
		r := encodeTrials(s.Trial)[0]
		r.Retry = s.retry
		records = append(records, r)
	}
	return records
}

// IterateProposals yields each trial of a run with the history on which it was proposed.
func (s *Store) IterateProposals(key RunKey) iter.Seq2[core.Trial, core.History] {
	return func(yield func(core.Trial, core.History) bool) {
		var replayed runLog
		for _, next := range s.runs[key].steps {
			if !next.retry && !yield(next.Trial, slices.Clone(replayed.history)) {
				return
			}
			replayed.appendStep(next)
		}
	}
}

// A position identifies a prefix of a run by its number of steps and their digest.
type position struct {
	length int
	digest uint32
}

func (p position) advance(s step) position {
	digest := crc32.Update(p.digest, crc32.IEEETable, encodeFloats(s.Lambda...))
	digest = crc32.Update(digest, crc32.IEEETable, encodeFloats(flattenObservation(s.Observation)...))
	return position{length: p.length + 1, digest: digest}
}

// A segment is a sequence of consecutive steps of a run.
type segment struct {
	start position
	steps []step
}

// joinSegments returns the longest run that the segments form. Runs on two machines may diverge, so
// a step only follows the history on which it was proposed.
func joinSegments(segments []segment) *runLog {
	type link struct {
		step     *step
		previous position
	}
	slices.SortStableFunc(segments, func(a, b segment) int { return a.start.length - b.start.length })
	reached := map[position]link{{}: {}}
	var end position
	for _, p := range segments {
		cursor := p.start
		if _, connected := reached[cursor]; !connected {
			continue
		}
		for i := range p.steps {
			next := cursor.advance(p.steps[i])
			if _, known := reached[next]; !known {
				reached[next] = link{step: &p.steps[i], previous: cursor}
			}
			cursor = next
		}
		if cursor.length > end.length || cursor.length == end.length && cursor.digest < end.digest {
			end = cursor
		}
	}

	path := make([]*step, end.length)
	for cursor := end; cursor.length > 0; cursor = reached[cursor].previous {
		path[cursor.length-1] = reached[cursor].step
	}
	longest := &runLog{steps: make([]step, 0, len(path)), history: make(core.History, 0, len(path))}
	for _, s := range path {
		longest.appendStep(*s)
	}
	return longest
}
