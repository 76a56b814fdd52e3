package commands

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// formatCommandLine returns the command as it was given, with more flags before any trainer
// command.
func formatCommandLine(cmd *cobra.Command, more ...string) string {
	words := []string{cmd.CommandPath()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "fresh" { // repeating it would discard the new trials
			words = append(words, formatFlag(flag, identity)...)
		}
	})
	return strings.Join(slices.Concat(words, more, formatTrainerCommand(cmd, identity)), " ")
}

// formatPortableCommandLine omits directories, which are specific to one machine.
func formatPortableCommandLine(cmd *cobra.Command) string {
	words := []string{cmd.CommandPath()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "out", "reference":
		case "features", "labels", "data":
			words = append(words, formatFlag(flag, filepath.Base)...)
		default:
			words = append(words, formatFlag(flag, identity)...)
		}
	})
	stripDirectory := func(word string) string {
		if filepath.IsAbs(word) {
			return filepath.Base(word)
		}
		return word
	}
	return strings.Join(append(words, formatTrainerCommand(cmd, stripDirectory)...), " ")
}

func formatFlag(flag *pflag.Flag, edit func(string) string) []string {
	values := []string{flag.Value.String()}
	if flag.Value.Type() == "bool" {
		return []string{strings.TrimSuffix("--"+flag.Name+"="+values[0], "=true")}
	}
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		values = list.GetSlice()
		if repeated := flag.Value.Type() == "stringArray"; !repeated {
			values = []string{strings.Join(values, ",")}
		}
	}
	var words []string
	for _, value := range values {
		words = append(words, "--"+flag.Name, quoteForShell(edit(value)))
	}
	return words
}

func formatTrainerCommand(cmd *cobra.Command, edit func(string) string) []string {
	args := cmd.Flags().Args()
	if len(args) == 0 {
		return nil
	}
	words := []string{"--"}
	for _, arg := range args {
		words = append(words, quoteForShell(edit(arg)))
	}
	return words
}

var shellSafePattern = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quoteForShell(word string) string {
	if shellSafePattern.MatchString(word) {
		return word
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(word, "'", `'\''`))
}
