package commands

import (
	"github.com/spf13/cobra"

	"example.org/tunereg/commands/internal/serve"
	"example.org/tunereg/core/cli"
)

func newServeCommand(cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Ask for trials and tell their results, from a program in any language",
		Long: `Ask for trials and tell their results, from a program in any language.

Each line of standard input is a request in JSON, and gets one line of standard
output in reply, until the input ends. docs/protocol.md lists the requests.`,
		Example: `  printf '%s\n' '{"start": {"params": {"l2": "1e-6:1:log"}}}' '{"ask": {}}' | tunereg serve`,
		Args:    rejectArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Ctrl-C does not end a read of standard input, so the goroutine is abandoned.
			done := make(chan error, 1)
			go func() { done <- serve.Serve(cmd.InOrStdin(), cmd.OutOrStdout()) }()
			select {
			case err := <-done:
				return err
			case <-cmd.Context().Done():
				return cmd.Context().Err()
			}
		},
	}
}
