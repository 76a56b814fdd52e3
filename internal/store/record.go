package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"example.org/tunereg/core"
)

// formatVersion is the first record of every file. The record types are separate from core's, so
// that a change to core cannot change the stored format.
const formatVersion = 4

// A record is one line of a store. Exactly one of its fields is set.
type record struct {
	Format   int           `json:"format,omitempty"`
	Setup    *Setup        `json:"setup,omitempty"`
	Tuner    *Tuner        `json:"tuner,omitempty"`
	Manifest *Manifest     `json:"manifest,omitempty"`
	Models   *modelsRecord `json:"models,omitempty"`
	Grid     *gridRecord   `json:"grid,omitempty"`
	Run      *runRecord    `json:"run,omitempty"`
	// End marks the last line of a closed journal.
	End bool `json:"end,omitempty"`
}

// A modelsRecord holds trained models, whether or not a grid or run uses them.
type modelsRecord struct {
	Setup  string        `json:"setup"`
	Trials []trialRecord `json:"trials"`
}

type gridRecord struct {
	GridKey
	Trials []trialRecord `json:"trials"`
	legacyKey
}

// A runRecord extends a run that has From steps with the digest After.
type runRecord struct {
	RunKey
	From   int           `json:"from,omitempty"`
	After  uint32        `json:"after,omitempty"`
	Trials []trialRecord `json:"trials"`
	legacyKey
}

// A line starts with the CRC-32 of the rest of it, as the first member of the
// JSON object.
const (
	checksumFormat = `{"crc":"%08x",`
	checksumLength = len(`{"crc":"00000000",`)
)

var errChecksum = errors.New("the line does not match its checksum")

func encodeLines(records ...record) ([]byte, error) {
	var lines []byte
	for _, r := range records {
		object, err := json.Marshal(r)
		if err != nil {
			return nil, err
		}
		members := object[1:]
		lines = fmt.Appendf(lines, checksumFormat, crc32.ChecksumIEEE(members))
		lines = append(lines, members...)
		lines = append(lines, '\n')
	}
	return lines, nil
}

func decodeLine(line []byte) (record, error) {
	line = bytes.TrimRight(line, "\r\n")
	if len(line) < checksumLength {
		return record{}, errChecksum
	}
	checksum, members := line[:checksumLength], line[checksumLength:]
	if string(checksum) != fmt.Sprintf(checksumFormat, crc32.ChecksumIEEE(members)) {
		return record{}, errChecksum
	}
	var r record
	if err := json.Unmarshal(line, &r); err != nil {
		return record{}, err
	}
	r.migrateFormat()
	return r, nil
}

// legacyKey holds the JSON members that identified a collection in formats 1 and 2. They are
// converted to a CollectionKey when read, and never written.
type legacyKey struct {
	Table   string `json:"table,omitempty"`
	Variant string `json:"variant,omitempty"`
	Beyond  bool   `json:"beyond,omitempty"`
}

// variantCollections maps the variants of those formats to the collections that replace them.
var variantCollections = map[string]string{
	"finer-grid": "log-grid", "shorter-training": "shorter", "longer-training": "longer",
}

// migrateKey fills key from the legacy members, and clears them.
func (old *legacyKey) migrateKey(key *CollectionKey) {
	collection := Paper
	if old.Beyond {
		collection = Beyond
	}
	key.Collection = cmp.Or(key.Collection, variantCollections[old.Variant], old.Variant, collection)
	key.Base = cmp.Or(key.Base, old.Table, key.Setup)
	*old = legacyKey{}
}

// migrateFormat converts a record of any format version to the current one.
func (r *record) migrateFormat() {
	switch {
	case r.Grid != nil:
		r.Grid.migrateKey(&r.Grid.CollectionKey)
	case r.Run != nil:
		r.Run.migrateKey(&r.Run.CollectionKey)
	case r.Manifest != nil:
		for _, request := range r.Manifest.Requests {
			if request != nil {
				request.migrateKey(&request.CollectionKey)
			}
		}
	}
}

// IsExternalTrial reports whether a trial is a row of the user's file, which format 3 stored in the
// run. It was never trained, so it is not a model of its setup.
func IsExternalTrial(trial core.Trial) bool { return trial.Metrics["given"] != 0 }
