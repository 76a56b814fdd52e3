package store

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.org/tunereg/core"
)

// A Setup holds every input of a training except λ. Matching setups share their models.
type Setup struct {
	// ID is a digest of the other fields.
	ID string `json:"id"`
	// Problem is the name of the core.Experiment.
	Problem string `json:"problem"`
	// Title is the title of the core.Experiment.
	Title string `json:"title"`
	// Groups lists the experiment's groups. The first is its Family.
	Groups []string `json:"groups,omitempty"`
	// Seed is core.Options.Seed.
	Seed uint64 `json:"seed"`
	// Regularizers gives the order of λ.
	Regularizers Regularizers `json:"regularizers"`
	// Defaults names the experiment's default regularizers.
	Defaults []string `json:"defaults"`
	// Data holds a checksum of each input.
	Data map[string]string `json:"data,omitempty"`
	// OwnData is true if the user's files replaced the built-in data.
	OwnData bool `json:"own_data,omitempty"`
	// Settings holds the effective value of every setting.
	Settings map[string]string `json:"settings,omitempty"`
	// Overrides holds the settings that were set explicitly.
	Overrides map[string]string `json:"overrides,omitempty"`
	// ValidationExamples is the size of the validation set.
	ValidationExamples int `json:"validation_examples,omitempty"`
	// Probe holds the results of core.Problem.Probe.
	Probe []Number `json:"probe"`
	// Restarts counts how often the user has discarded the earlier trials.
	Restarts int `json:"restarts,omitempty"`

	// Featureless names the parameters that have no feature, and so are not regularizers.
	// It is derived from the trials for a report, and not stored.
	Featureless []string `json:"-"`
}

// Regularizers is a list of core.Regularizer with a fixed JSON encoding, on which setup IDs
// depend. It needs no decoder, as JSON keys match field names case-insensitively.
type Regularizers []core.Regularizer

// MarshalJSON implements json.Marshaler.
func (list Regularizers) MarshalJSON() ([]byte, error) {
	type rangeRecord struct {
		Min     float64 `json:"min"`
		Max     float64 `json:"max"`
		Log     bool    `json:"log,omitempty"`
		Integer bool    `json:"integer,omitempty"`
		Choices string  `json:"choices,omitempty"`
	}
	type regularizerRecord struct {
		Name     string      `json:"name"`
		Title    string      `json:"title"`
		Full     rangeRecord `json:"full"`
		Informed rangeRecord `json:"informed"`
	}
	var records []regularizerRecord
	for _, r := range list {
		records = append(records, regularizerRecord{r.Name, r.Title, rangeRecord(r.Full), rangeRecord(r.Informed)})
	}
	return json.Marshal(records)
}

// NewSetup describes an open problem.
func NewSetup(experiment core.Experiment, options core.Options, description core.Description, probe []float64) *Setup {
	setup := Setup{
		Problem:            experiment.Name,
		Title:              experiment.Title,
		Groups:             experiment.Groups,
		Seed:               options.Seed,
		Regularizers:       slices.Clone(description.Regularizers),
		Defaults:           experiment.Regularizers,
		Data:               description.Data,
		OwnData:            options.Features != "",
		Settings:           description.Settings,
		Overrides:          options.Settings,
		ValidationExamples: description.ValidationExamples,
		Probe:              convertSlice[Number](probe),
	}
	return setup.WithRestarts(0)
}

// WithRestarts returns a copy of the setup with that restart count, and a new ID.
func (s *Setup) WithRestarts(restarts int) *Setup {
	restarted := *s
	restarted.ID, restarted.Restarts = "", restarts
	restarted.ID = computeContentID(&restarted)
	return &restarted
}

// RegularizerNames returns the names in the order of λ.
func (s *Setup) RegularizerNames() []string {
	names := make([]string, len(s.Regularizers))
	for j, r := range s.Regularizers {
		names[j] = r.Name
	}
	return names
}

// Family returns the problem's first group, or else its name. Files, notes and audits are per
// family, which bounds their number on a large suite.
func (s *Setup) Family() string {
	if len(s.Groups) > 0 {
		return s.Groups[0]
	}
	return s.Problem
}

func (s *Setup) bucketKey() string { return fmt.Sprint(s.Problem, " ", s.Seed) }

// Matches reports whether the two setups train the same models.
func (s *Setup) Matches(other *Setup) bool { return s.DescribeDifference(other) == "" }

// DescribeDifference returns the first difference that prevents two setups from sharing trials, as
// a phrase that follows "made with", or "" if they match.
func (s *Setup) DescribeDifference(other *Setup) string {
	sameRanges := func(a, b core.Regularizer) bool { return a.Full == b.Full && a.Informed == b.Informed }
	switch {
	case s.Problem != other.Problem:
		return "another problem"
	case s.Seed != other.Seed:
		return fmt.Sprintf("seed %d instead of %d", s.Seed, other.Seed)
	case !slices.Equal(s.RegularizerNames(), other.RegularizerNames()):
		return "other regularizers"
	case !maps.Equal(s.Overrides, other.Overrides):
		return "other settings"
	case s.OwnData != other.OwnData || !maps.Equal(s.Data, other.Data):
		return "other data"
	case !maps.Equal(s.Settings, other.Settings):
		return "other default settings"
	case !slices.EqualFunc(s.Regularizers, other.Regularizers, sameRanges):
		return "other ranges"
	case s.Restarts != other.Restarts || ComputeDistance(s.Probe, other.Probe, TrainingFloor) > Tolerance:
		return "other training code"
	}
	return ""
}

// formatCommandLine encodes the fields that the user selects. If two different setups have equal
// encodings, the data or the code has changed.
func (s *Setup) formatCommandLine() string {
	return fmt.Sprintf("%q %d %q %q %t", s.Problem, s.Seed, s.RegularizerNames(), s.Overrides, s.OwnData)
}

// MatchesIgnoringRanges reports whether two setups define the same problem, with any ranges. It
// ignores the probes, which depend on the ranges.
func (s *Setup) MatchesIgnoringRanges(other *Setup) bool {
	withoutRanges := func(settings map[string]string) map[string]string {
		filtered := maps.Clone(settings)
		maps.DeleteFunc(filtered, func(key, _ string) bool { return strings.HasSuffix(key, ".range") })
		return filtered
	}
	return s.Problem == other.Problem && s.Seed == other.Seed &&
		slices.Equal(s.RegularizerNames(), other.RegularizerNames()) &&
		maps.Equal(s.Data, other.Data) && maps.Equal(withoutRanges(s.Settings), withoutRanges(other.Settings))
}

// A Tuner identifies a tuner by what it proposes on fixed histories.
type Tuner struct {
	// ID is a digest of the other fields.
	ID string `json:"id"`
	// Name is that of the core.Tuner.
	Name string `json:"name"`
	// Probe holds those proposals, concatenated.
	Probe []Number `json:"probe"`
}

// NewTuner describes a tuner.
func NewTuner(name string, probe []float64) *Tuner {
	tuner := &Tuner{Name: name, Probe: convertSlice[Number](probe)}
	tuner.ID = computeContentID(tuner)
	return tuner
}

func (t *Tuner) bucketKey() string { return t.Name }

// Matches reports whether the two tuners make the same runs.
func (t *Tuner) Matches(other *Tuner) bool {
	return t.Name == other.Name && ComputeDistance(t.Probe, other.Probe, ProposalFloor) <= Tolerance
}
