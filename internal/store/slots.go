package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A slot is a key under which a report shows only one setup or tuner. Each kind of slot implements
// one rule of "What a report shows" in docs/studies.md.
type slot string

// newCommandSlot identifies the setups of one command line.
func (s *Store) newCommandSlot(setup string) slot {
	return slot("command " + s.Setup(setup).formatCommandLine())
}

// newVariationSlot identifies the variations of one base in one collection, on one seed.
func (s *Store) newVariationSlot(collectionKey CollectionKey) slot {
	return slot(fmt.Sprintf("variation %q %s %d",
		collectionKey.Collection, collectionKey.Base, s.Setup(collectionKey.Setup).Seed))
}

// newTunerSlot identifies the versions of one tuner under one collection key.
func (s *Store) newTunerSlot(collectionKey CollectionKey, tuner string) slot {
	return slot(fmt.Sprintf("tuner %q %q", collectionKey, s.Tuner(tuner).Name))
}

// newPaperSlot identifies the bases of a problem's Figure 3 if runs is true, and of its Table 1
// otherwise.
func (s *Store) newPaperSlot(collectionKey CollectionKey, runs bool) slot {
	return slot(fmt.Sprintf("paper %q %q %t", collectionKey.Collection, s.Setup(collectionKey.Base).Problem, runs))
}

// assignSlots maps each slot to the ID that was requested last, or to an ID in prefer.
func (s *Store) assignSlots(prefer []string) map[slot]string {
	slotIDs := map[slot]string{}
	fill := func(slot slot, id string) {
		if slices.Contains(prefer, id) || !slices.Contains(prefer, slotIDs[slot]) {
			slotIDs[slot] = id
		}
	}
	// A command that was interrupted before it stored a grid or run replaces nothing.
	hasGrids, hasRuns := map[CollectionKey]bool{}, map[CollectionKey]bool{}
	for key := range s.grids {
		hasGrids[key.CollectionKey] = true
	}
	for key := range s.runs {
		hasRuns[key.CollectionKey] = true
	}

	for _, request := range s.sortReportedRequests() {
		if len(s.models[request.Setup]) == 0 {
			continue
		}
		fill(s.newCommandSlot(request.Setup), request.Setup)
		fill(s.newVariationSlot(request.CollectionKey), request.Setup)
		for _, tuner := range request.Tuners {
			fill(s.newTunerSlot(request.CollectionKey, tuner), tuner)
		}
		runs := request.Budget > 0
		if request.isPrimary() && (runs && hasRuns[request.CollectionKey] || !runs && hasGrids[request.CollectionKey]) {
			fill(s.newPaperSlot(request.CollectionKey, runs), request.Base)
		}
	}
	return slotIDs
}

// sortReportedRequests returns the requests that affect a report, oldest first. Shards finish in
// any order, so all shards of a problem take the time of its last one, and the most complete set of
// shards sorts last. A single mismatched shard thus never replaces a study.
func (s *Store) sortReportedRequests() []*Request {
	requests := slices.DeleteFunc(s.Requests(), func(r *Request) bool { return r.Collection == Tuning })
	formatShardSet := func(r *Request) string { return fmt.Sprint(r.CollectionKey, r.Tuners, r.Shard.Count) }

	lastShard := map[string]int{}
	sets := map[string]map[Shard]bool{}
	for i, r := range requests {
		if r.Shard.IsPartial() {
			lastShard[s.Setup(r.Setup).Problem] = i
			if sets[formatShardSet(r)] == nil {
				sets[formatShardSet(r)] = map[Shard]bool{}
			}
			sets[formatShardSet(r)][r.Shard] = true
		}
	}
	time, completeness := map[*Request]int{}, map[*Request]float64{}
	for i, r := range requests {
		time[r] = i
		if r.Shard.IsPartial() {
			time[r] = lastShard[s.Setup(r.Setup).Problem]
			completeness[r] = float64(len(sets[formatShardSet(r)])) / float64(r.Shard.Count)
		}
	}
	slices.SortStableFunc(requests, func(a, b *Request) int {
		return cmp.Or(cmp.Compare(time[a], time[b]), cmp.Compare(completeness[a], completeness[b]))
	})
	return requests
}

// formatConfiguration returns the part of a command line that all tables and seeds of the suite
// share. All setups of one configuration run the same code.
func (s *Setup) formatConfiguration() string {
	return fmt.Sprintf("%q %q", s.RegularizerNames(), s.Overrides)
}

func isOnSuite(collectionKey CollectionKey) bool {
	return collectionKey.Collection == Compare || collectionKey.Collection == Generality
}

// findCurrentOnSuite returns, by command line, the keys on the suite that were requested after the
// last change to their configuration. A change is detected on one table and seed, as a different
// setup for the same command line, and invalidates the configuration on all.
func (s *Store) findCurrentOnSuite() map[string]CollectionKey {
	current := map[string]CollectionKey{}
	for _, manifest := range s.manifests {
		requests := slices.DeleteFunc(slices.Clone(manifest.Requests), func(r *Request) bool {
			return !isOnSuite(r.CollectionKey)
		})
		// One command runs one version of the code, so its requests do not outdate each other.
		changed := map[string]bool{}
		for _, request := range requests {
			setup := s.Setup(request.Setup)
			if previous, found := current[setup.formatCommandLine()]; found && previous.Setup != request.Setup {
				changed[setup.formatConfiguration()] = true
			}
		}
		if len(changed) > 0 {
			maps.DeleteFunc(current, func(_ string, collectionKey CollectionKey) bool {
				return changed[s.Setup(collectionKey.Setup).formatConfiguration()]
			})
		}
		for _, request := range requests {
			current[s.Setup(request.Setup).formatCommandLine()] = request.CollectionKey
		}
	}
	return current
}

// SampleSuiteConfigurations returns one current key for each configuration on the suite.
func (s *Store) SampleSuiteConfigurations() []CollectionKey {
	current := s.findCurrentOnSuite()
	isSampled := map[string]bool{}
	var sample []CollectionKey
	for _, commandLine := range slices.Sorted(maps.Keys(current)) {
		collectionKey := current[commandLine]
		if configuration := s.Setup(collectionKey.Setup).formatConfiguration(); !isSampled[configuration] {
			isSampled[configuration] = true
			sample = append(sample, collectionKey)
		}
	}
	return sample
}
