package commands

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/readings"
	"example.org/tunereg/internal/report"
)

// allReadings, in --reading, selects every reading that the command supports.
const allReadings = "all"

// readingFlags select readings of the paper.
type readingFlags struct {
	names []string
	// artifact names the command's output, and supports reports whether a reading contributes to
	// it.
	artifact string
	supports func(readings.Reading) bool
}

func (f *readingFlags) register(set *pflag.FlagSet, artifact string, supports func(readings.Reading) bool) {
	f.artifact, f.supports = artifact, supports
	unsupported := func(r readings.Reading) bool { return !f.supports(r) }
	list := listNames(slices.DeleteFunc(slices.Clone(readings.All), unsupported), getReadingName)
	set.StringSliceVar(&f.names, "reading", nil, "`names` of the readings of the paper to run (default published): "+
		strings.Join(append(list, allReadings), ", "))
}

func getReadingName(r readings.Reading) string { return r.Name }

// selectBatches returns a batch for each selected reading. A named reading without jobs gets a note
// instead of an error, so that both commands accept the same names.
func (f readingFlags) selectBatches(cmd *cobra.Command, configs []problemConfig, train trainFunc) ([]jobBatch, error) {
	if f.names == nil {
		return selectDefaultBatches(configs, train), nil
	}
	known := append(listNames(readings.All, getReadingName), allReadings)
	if _, err := selectByName("reading", f.names, known, identity); err != nil {
		return nil, err
	}
	var batches []jobBatch
	for _, reading := range readings.All {
		hasName, b := slices.Contains(f.names, reading.Name), newReadingBatch(reading, configs, train)
		switch {
		case f.supports(reading) && len(b.jobs) > 0 && (hasName || slices.Contains(f.names, allReadings)):
			batches = append(batches, b)
		case hasName && !f.supports(reading):
			cmd.PrintErrf("Note: The reading %s is not run for %s.\n", reading.Name, f.artifact)
		case hasName:
			problems := slices.Sorted(maps.Keys(reading.Protocols))
			cmd.PrintErrf("Note: The reading %s applies only to %s.\n", reading.Name, strings.Join(problems, ", "))
		}
	}
	return batches, nil
}

// selectDefaultBatches uses the published protocol on the data that it was calibrated for,
// and the text's on any other.
func selectDefaultBatches(configs []problemConfig, train trainFunc) []jobBatch {
	var calibrated, others []problemConfig
	for _, c := range configs {
		if readings.Published.AppliesTo(c.experiment.Name) && c.options.Features == "" {
			calibrated = append(calibrated, c)
		} else {
			others = append(others, c)
		}
	}
	batches := []jobBatch{
		newReadingBatch(readings.Published, calibrated, train),
		newReadingBatch(readings.Text, others, train),
	}
	return slices.DeleteFunc(batches, func(b jobBatch) bool { return len(b.jobs) == 0 })
}

// newReadingPrinter returns a function that calls print with the names of the batches' readings.
func newReadingPrinter(batches []jobBatch, printer report.Printer) func(io.Writer, *study.Results) error {
	readingNames := slices.Compact(listNames(batches, func(b jobBatch) string { return b.reading.Name }))
	return func(w io.Writer, results *study.Results) error { return printer(w, results, readingNames...) }
}

// newReadingBatch returns the jobs of the configs that a reading applies to.
func newReadingBatch(reading readings.Reading, configs []problemConfig, train trainFunc) jobBatch {
	b := jobBatch{reading: reading, label: reading.Name, train: train}
	for _, c := range configs {
		if !reading.AppliesTo(c.experiment.Name) {
			continue
		}
		j := job{problemConfig: c, base: c, protocol: reading.Protocols[c.experiment.Name]}
		if reading.Primary {
			j.protocol = removeUserOverrides(j.protocol, c.options.Settings)
		}
		for key, value := range j.protocol.Settings {
			j.problemConfig = j.withSetting(key, value)
		}
		if reading.Primary {
			j.base = j.problemConfig
		}
		for _, j.options.Seed = range reading.ListSeeds(c.options.Seed) {
			b.jobs = append(b.jobs, j)
		}
	}
	return b
}

// removeUserOverrides removes from a protocol the settings and ranges that the user has set.
func removeUserOverrides(protocol readings.Protocol, overrides map[string]string) readings.Protocol {
	filterRanges := func(ranges core.Ranges) core.Ranges {
		ranges = maps.Clone(ranges)
		maps.DeleteFunc(ranges, func(name string, _ core.Range) bool {
			return overrides[name+".range"] != "" || overrides["range_floor"] != ""
		})
		return ranges
	}
	filtered := readings.Protocol{
		Settings:   maps.Clone(protocol.Settings),
		Grids:      filterRanges(protocol.Grids),
		GridPoints: protocol.GridPoints,
		Spaces:     map[string]core.Ranges{},
	}
	maps.DeleteFunc(filtered.Settings, func(key, _ string) bool { return overrides[key] != "" })
	for space, ranges := range protocol.Spaces {
		filtered.Spaces[space] = filterRanges(ranges)
	}
	return filtered
}
