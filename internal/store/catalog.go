package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
)

// An catalogEntry is a setup or a tuner.
type catalogEntry[T any] interface {
	Matches(T) bool
	// bucketKey is equal for entries that match. It limits the comparisons to one bucket.
	bucketKey() string
}

// A catalog indexes the setups or the tuners of a store. Probes differ slightly between machines,
// so several IDs can denote one entry. The rest of the store uses the smallest, which is the
// canonical ID.
type catalog[T catalogEntry[T]] struct {
	byID      map[string]T
	canonical map[string]string
	// buckets lists the sorted canonical IDs by bucketKey.
	buckets map[string][]string
}

func newCatalog[T catalogEntry[T]]() catalog[T] {
	return catalog[T]{byID: map[string]T{}, canonical: map[string]string{}, buckets: map[string][]string{}}
}

// assignCanonicalIDs must be called once, after all entries have been read.
func (c catalog[T]) assignCanonicalIDs() {
	for _, id := range slices.Sorted(maps.Keys(c.byID)) {
		c.canonical[id] = c.findOrAdd(c.byID[id], id)
	}
}

// findID returns the canonical ID of the entry that matches target, or "".
func (c catalog[T]) findID(target T) string {
	for _, id := range c.buckets[target.bucketKey()] {
		if target.Matches(c.byID[id]) {
			return id
		}
	}
	return ""
}

// findOrAdd is findID, but adds an unmatched entry under ownID.
func (c catalog[T]) findOrAdd(entry T, ownID string) string {
	if id := c.findID(entry); id != "" {
		return id
	}
	c.byID[ownID] = entry
	c.canonical[ownID] = ownID
	kind := entry.bucketKey()
	c.buckets[kind] = append(c.buckets[kind], ownID)
	slices.Sort(c.buckets[kind])
	return ownID
}

// canonicalizeIDs replaces each ID by its canonical ID, and reports whether all are known.
func (c catalog[T]) canonicalizeIDs(ids ...*string) bool {
	for _, id := range ids {
		if *id = c.canonical[*id]; *id == "" {
			return false
		}
	}
	return true
}

// computeContentID hashes the JSON encoding of content.
func computeContentID(content any) string {
	text, _ := json.Marshal(content) // strings, integers and Numbers always encode
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6])
}

// ApplyRestarts returns setup with the highest stored restart count of its problem.
func (s *Store) ApplyRestarts(setup *Setup) *Setup {
	restarts := 0
	for _, id := range s.setups.buckets[setup.bucketKey()] {
		if stored := s.Setup(id); stored.MatchesIgnoringRanges(setup) {
			restarts = max(restarts, stored.Restarts)
		}
	}
	return setup.WithRestarts(restarts)
}

// FindSetupID returns the ID of the stored setup that matches the given one, or "".
func (s *Store) FindSetupID(setup *Setup) string { return s.setups.findID(setup) }
