package commands

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/internal/paper"
)

// outsideFlags name a tuner that is another program.
type outsideFlags struct{ name string }

func (f *outsideFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.name, "outside", "", "run the program after -- as a tuner of this `name`")
}

// startTuner runs the program, and returns the tuners to compare: it alone, or with those that
// --tuner selected. The caller must call stop.
func (f outsideFlags) startTuner(
	cmd *cobra.Command, args []string, builtIn, selected []core.Tuner,
) (tuners []core.Tuner, stop func(), err error) {
	if slices.Contains(listNames(builtIn, core.Tuner.Name), f.name) {
		return nil, nil, core.Usagef("--outside %s: that is the name of a built-in tuner", f.name)
	}
	outside, err := baselines.StartOutside(cmd.Context(), f.name, args, cmd.ErrOrStderr())
	if err != nil {
		return nil, nil, err
	}
	if !cmd.Flags().Changed("tuner") {
		selected = nil
	}
	stop = func() { _ = outside.Close() } // its proposals are stored, however it exits
	return append(selected, outside), stop, nil
}

var allSpaces = paper.Spaces

func registerTunerFlags(a cli.App, set *pflag.FlagSet, tuners, selectedSpaces *[]string, defaults []string) {
	known := listNames(a.Tuners, core.Tuner.Name)
	defaults = slices.DeleteFunc(slices.Clone(defaults), func(name string) bool {
		return !slices.Contains(known, name)
	})
	set.StringSliceVar(tuners, "tuner", defaults, "`names` from "+strings.Join(known, ", "))
	set.StringSliceVar(selectedSpaces, "space", slices.Clone(allSpaces), "`names` of the search spaces")
}

// applyStarts returns each tuner with each start. For tunereg-plus, both starts are identical.
func applyStarts(tuners []core.Tuner, starts []string) []core.Tuner {
	var started []core.Tuner
	for _, tuner := range tuners {
		isPlus := strings.HasPrefix(tuner.Name(), plus.Tuner{}.Name())
		if isPlus || slices.Contains(starts, ownStart) {
			started = append(started, tuner)
		}
		if !isPlus && slices.Contains(starts, plusStart) {
			started = append(started, plus.WithInitialDesign(tuner))
		}
	}
	return started
}
