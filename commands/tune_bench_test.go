package commands

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"

	"example.org/tunereg/core/cli"
	"example.org/tunereg/internal/cputime"
)

// BenchmarkTuneTable times tune with its defaults on the file in $TABLE, whose label is y,
// from reading it to scoring the test rows. It draws no figures, and leaves the model's
// files in $OUT for scripts/compare_peers.py.
func BenchmarkTuneTable(b *testing.B) {
	table := os.Getenv("TABLE")
	if table == "" {
		b.Skip("TABLE names no file")
	}
	var result tuneResult
	cputime.MeasureLoop(b, func() {
		var f tuneFlags
		cmd := &cobra.Command{Use: "tune", RunE: func(cmd *cobra.Command, args []string) (err error) {
			result, err = f.runSearch(cmd, cli.App{}, args)
			return err
		}}
		f.register(cmd.Flags())
		cmd.SetErr(io.Discard)
		cmd.SetArgs([]string{"--data", table, "--label", "y", "--out", b.TempDir()})
		if err := cmd.ExecuteContext(b.Context()); err != nil {
			b.Fatal(err)
		}
	})
	if result.table.Unconverged {
		b.Error("the solver did not converge")
	}
	files, err := result.table.Artifacts()
	if err != nil {
		b.Fatal(err)
	}
	out := cmp.Or(os.Getenv("OUT"), b.TempDir())
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(out, name), content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
}
