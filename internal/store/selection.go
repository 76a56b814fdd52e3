package store

import (
	"fmt"
	"path/filepath"
	"slices"

	"example.org/tunereg/core"
)

// A Selection identifies the trials that one report shows.
type Selection struct {
	// Grids and Runs are in a fixed order, whatever the order of the trainings.
	Grids []GridKey
	Runs  []RunKey
	// Notes describes the missing and the excluded trials, one sentence each.
	Notes []string
	// Incomplete is true if a requested run is missing or has fewer trials than its budget.
	Incomplete bool
}

// SelectTrials returns the trials that a report shows. In a conflict it selects the setup or tuner
// whose ID is in prefer, or else the one that was requested last.
func (s *Store) SelectTrials(prefer ...string) (*Selection, error) {
	for _, id := range prefer {
		if id == "" || s.setups.canonical[id] != id && s.tuners.canonical[id] != id {
			return nil, core.Usagef("no stored setup or tuner has the ID %q", id)
		}
	}
	sel := selector{Store: s, slotIDs: s.assignSlots(prefer), currentOnSuite: s.findCurrentOnSuite(), prefer: prefer}
	sel.selectGrids()
	sel.selectRuns()
	for _, request := range s.Requests() {
		sel.checkRequest(request)
	}
	if len(s.CorruptLines) > 0 {
		first := s.CorruptLines[0]
		sel.addNotef("Corrupt lines are skipped, %d in all; the first is line %d of %s.",
			len(s.CorruptLines), first.Line, filepath.Base(first.Path))
	}
	return &sel.Selection, nil
}

type selector struct {
	*Store
	Selection
	slotIDs map[slot]string
	// currentOnSuite is keyed by command line.
	currentOnSuite map[string]CollectionKey
	prefer         []string
}

func (s *selector) addNotef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// An exclusion is the reason why trials are excluded. The zero value includes them.
type exclusion struct {
	// reason follows the words "made with".
	reason string
	// id is the ID to pass in prefer to include them.
	id string
}

// formatIDHint returns the suffix of a note that names excluded.id. It is empty for a group's
// setups, hundreds of which share one note.
func (s *selector) formatIDHint(excluded exclusion, collectionKey CollectionKey) string {
	if setup := s.Setup(excluded.id); setup != nil && len(setup.Groups) > 0 && collectionKey.Collection != Paper {
		return ""
	}
	return " (ID " + excluded.id + ")"
}

// findExclusion checks whether a later setup occupies a slot that collectionKey needs.
func (s *selector) findExclusion(collectionKey CollectionKey, runs bool) exclusion {
	type claim struct {
		slot  slot
		setup string
	}
	claims := []claim{
		{s.newCommandSlot(collectionKey.Base), collectionKey.Base},
		{s.newCommandSlot(collectionKey.Setup), collectionKey.Setup},
		{s.newVariationSlot(collectionKey), collectionKey.Setup},
	}
	if collectionKey.isPrimary() {
		claims = slices.Insert(claims, 0, claim{s.newPaperSlot(collectionKey, runs), collectionKey.Base})
	}
	for _, c := range claims {
		if currentID, taken := s.slotIDs[c.slot]; taken && currentID != c.setup {
			return exclusion{reason: s.Setup(c.setup).DescribeDifference(s.Setup(currentID)), id: c.setup}
		}
	}
	if isOnSuite(collectionKey) && !slices.Contains(s.prefer, collectionKey.Setup) &&
		s.currentOnSuite[s.Setup(collectionKey.Setup).formatCommandLine()].Setup != collectionKey.Setup {
		return exclusion{reason: "other training code", id: collectionKey.Setup}
	}
	return exclusion{}
}

// findRunExclusion is findExclusion for runs, and also checks the version of the tuner.
func (s *selector) findRunExclusion(collectionKey CollectionKey, tuner string) exclusion {
	if excluded := s.findExclusion(collectionKey, true); excluded.id != "" {
		return excluded
	}
	if currentID, taken := s.slotIDs[s.newTunerSlot(collectionKey, tuner)]; taken && currentID != tuner {
		return exclusion{reason: "another version of " + s.Tuner(tuner).Name, id: tuner}
	}
	return exclusion{}
}

func (s *selector) selectGrids() {
	for _, key := range s.listGridKeys() {
		if excluded := s.findExclusion(key.CollectionKey, false); excluded.id != "" {
			setup := s.Setup(key.Setup)
			s.addNotef("Earlier grids of %s, made with %s, are left out%s.",
				setup.Family(), excluded.reason, s.formatIDHint(excluded, key.CollectionKey))
			continue
		}
		s.Grids = append(s.Grids, key)
	}
}

func (s *selector) selectRuns() {
	for _, key := range s.listRunKeys() {
		if key.Collection == Tuning {
			continue
		}
		if excluded := s.findRunExclusion(key.CollectionKey, key.Tuner); excluded.id != "" {
			setup := s.Setup(key.Setup)
			s.addNotef("Runs on %s that were made with %s are left out%s.",
				setup.Family(), excluded.reason, s.formatIDHint(excluded, key.CollectionKey))
			continue
		}
		s.Runs = append(s.Runs, key)
	}
}

// checkRequest adds notes on the missing runs of the study that request belongs to.
func (s *selector) checkRequest(request *Request) {
	if request.Collection == Tuning {
		return
	}
	problem := s.Setup(request.Setup).Problem
	var selectedTuners []string
	for _, tuner := range request.Tuners {
		excluded := s.findRunExclusion(request.CollectionKey, tuner)
		if excluded.id == "" {
			selectedTuners = append(selectedTuners, tuner)
		} else if request.Shard.IsPartial() {
			s.addNotef("Shard %v of %s does not belong: it was made with %s.", request.Shard, problem, excluded.reason)
		}
	}

	incomplete := s.findIncompleteRuns(request, selectedTuners)
	if len(incomplete) == 0 {
		return
	}
	s.Incomplete = true
	if !request.Shard.IsPartial() {
		requestedCount := request.Runs * len(selectedTuners) * len(request.Spaces)
		s.addNotef("On %s, %d of the %d requested runs have fewer than %d trials.",
			problem, len(incomplete), requestedCount, request.Budget)
		return
	}
	for _, key := range incomplete {
		shard := Shard{Index: key.Number % request.Shard.Count, Count: request.Shard.Count}
		isStarted := func(other *Request) bool {
			return other.CollectionKey == request.CollectionKey && other.Shard == shard
		}
		if slices.ContainsFunc(s.Requests(), isStarted) {
			s.addNotef("Shard %v of %s is unfinished.", shard, problem)
		} else {
			s.addNotef("Shard %v of %s is missing.", shard, problem)
		}
	}
}

func (s *selector) findIncompleteRuns(request *Request, tuners []string) []RunKey {
	var incomplete []RunKey
	for number := range request.Runs {
		for _, tuner := range tuners {
			for _, space := range request.Spaces {
				key := request.RunKey(tuner, space, number)
				if r := s.runs[key]; r == nil || len(r.history) < request.Budget {
					incomplete = append(incomplete, key)
				}
			}
		}
	}
	return incomplete
}
