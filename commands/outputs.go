package commands

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/output"
)

// An outputWriter writes a command's result. Commands open it before they train, so that an
// unwritable path fails early.
type outputWriter struct {
	cmd    *cobra.Command
	writer *output.Writer
}

// openOutputDir opens the directory that --out names.
func openOutputDir(cmd *cobra.Command, dir string, result output.Result) (outputWriter, error) {
	writer, err := output.Open(dir, result, listInputPaths(cmd, "out")...)
	return outputWriter{cmd: cmd, writer: writer}, addOutputConflictHint("out", err)
}

// openOutputFile opens the one file that a flag names.
func openOutputFile(cmd *cobra.Command, flag, path string) (outputWriter, error) {
	writer, err := output.OpenFile(path, listInputPaths(cmd, flag)...)
	return outputWriter{cmd: cmd, writer: writer}, addOutputConflictHint(flag, err)
}

// listInputPaths returns the paths that the command may read: its arguments, including a trainer's,
// and the value of each flag whose usage names a file.
func listInputPaths(cmd *cobra.Command, outputFlag string) []string {
	var inputs []string
	for _, arg := range cmd.Flags().Args() {
		_, value, _ := strings.Cut(arg, "=")
		inputs = append(inputs, arg, value)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(flag); strings.EqualFold(kind, "file") && flag.Name != outputFlag {
			inputs = append(inputs, flag.Value.String())
		}
	})
	return inputs
}

func addOutputConflictHint(flag string, err error) error {
	if _, isInput := errors.AsType[*output.InputError](err); isInput {
		return core.Usagef("%w: choose another --%s", err, flag)
	}
	return err
}

// writeFiles replaces the result with files.
func (d outputWriter) writeFiles(files output.Files) error {
	return d.renderFiles(func() (output.Files, error) { return files, nil })
}

// renderFiles replaces the result with the files that render returns, while holding the directory's
// lock.
func (d outputWriter) renderFiles(render func() (output.Files, error)) error {
	note, err := d.writer.WriteFunc(render)
	if note != "" {
		d.cmd.PrintErrln("Note:", note)
	}
	return err
}

func printNotes(cmd *cobra.Command, notes ...string) {
	for _, note := range notes {
		cmd.PrintErrln("Note:", note)
	}
}
