// Package commands implements every command of tunereg. A command converts flags into library
// calls, and formats their results.
package commands

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
)

// All returns the built-in commands, for cli.App.Commands.
func All() []func(cli.App) *cobra.Command {
	return []func(cli.App) *cobra.Command{
		newTable1Command, newFigure3Command, newCalibrateCommand, newDropoutCommand,
		newBeyondCommand, newCompareCommand, newLabCommand, newOnlineCommand,
		newReportCommand, newVerifyCommand,
		newTrainCommand, newLearnCommand, newTuneCommand, newServeCommand, newPredictCommand, newFeaturesCommand,
	}
}

func rejectArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return core.Usagef("%s takes only flags, but was given %q", cmd.Name(), args[0])
	}
	return nil
}

func listNames[T any](all []T, name func(T) string) []string {
	list := make([]string, len(all))
	for i, item := range all {
		list[i] = name(item)
	}
	return list
}

func identity(name string) string { return name }

// selectByName returns the items with the requested names, each once, in the order of all.
func selectByName[T any](kind string, requested []string, all []T, name func(T) string) ([]T, error) {
	known := listNames(all, name)
	if len(requested) == 0 {
		return nil, core.Usagef("no %s is named: choose from %s", kind, strings.Join(known, ", "))
	}
	for _, w := range requested {
		if !slices.Contains(known, w) {
			return nil, core.Usagef("unknown %s %q: choose from %s", kind, w, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool {
		return !slices.Contains(requested, name(item))
	}), nil
}

// parsePairs reads the name=value arguments of a flag.
func parsePairs(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if key == "" || value == "" {
			return nil, core.Usagef("%s expects name=value, but was given %q", flag, pair)
		}
		if _, isDuplicate := values[key]; isDuplicate {
			return nil, core.Usagef("%s names %s twice", flag, key)
		}
		values[key] = value
	}
	return values, nil
}

// checkRange returns a usage error unless 1 ≤ value ≤ maxValue.
func checkRange(flag string, value, maxValue int) error {
	if value < 1 || value > maxValue {
		return core.Usagef("%s must be from 1 to %d, but is %d", flag, maxValue, value)
	}
	return nil
}

// checkRangeIfSet is checkRange for a flag whose default is computed later.
func checkRangeIfSet(cmd *cobra.Command, flag string, value, maxValue int) error {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return checkRange("--"+flag, value, maxValue)
}
