package commands

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/report"
	"example.org/tunereg/internal/store"
)

type reportFlags struct {
	out      string
	prefer   []string
	complete bool
}

func newReportCommand(cli.App) *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report [DIR...]",
		Short: "Merge stored trials and rewrite every artifact from them",
		Long: `Rewrite the tables, figures and report from stored trials, training nothing.

With one DIR (default ` + latestDir + `) and no --out, the artifacts are rewritten in
place. Otherwise the trials of every DIR are first merged with those in --out,
into one sorted, compressed store.`,
		Example: `  tunereg report
  tunereg report shard0 shard1 shard2 --out merged`,
		RunE: flags.run,
	}
	cmd.Flags().StringVar(&flags.out, "out", "", "merge into this `directory` (default "+latestDir+" for several DIRs)")
	cmd.Flags().StringSliceVar(&flags.prefer, "prefer", nil,
		"show the earlier trials with these `IDs`, which the notes give")
	cmd.Flags().BoolVar(&flags.complete, "complete", false, "fail if a shard or run is missing or unfinished")
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, dirs []string) error {
	if len(dirs) == 0 {
		dirs = []string{cmp.Or(f.out, latestDir)}
	}
	var stores []string
	for _, dir := range dirs {
		if err := store.CheckDir(dir); err == nil {
			stores = append(stores, dir)
		} else if len(dirs) == 1 {
			return err
		} else {
			cmd.PrintErrf("Note: %v.\n", err) // a shard that never started
		}
	}
	if len(stores) == 0 {
		return errors.New("none of the directories holds stored trials")
	}
	out := dirs[0]
	if f.out != "" || len(dirs) > 1 {
		out = cmp.Or(f.out, latestDir)
		if _, err := openOutputDir(cmd, out, report.Output); err != nil {
			return err
		}
		corruptLines, err := store.Merge(out, stores...)
		if err != nil {
			return err
		}
		if len(corruptLines) > 0 {
			cmd.PrintErrf("Note: Corrupt lines were not merged, %d in all; the first is in %v.\n",
				len(corruptLines), corruptLines[0])
		}
	}
	_, results, err := writeReport(cmd, out, f.prefer...)
	if err != nil {
		return err
	}
	if err := report.PrintVerdicts(cmd.OutOrStdout(), results); err != nil {
		return err
	}
	if f.complete && (results.Incomplete || len(stores) < len(dirs)) {
		return fmt.Errorf("the study in %s is not complete: the notes above list the missing runs", out)
	}
	return nil
}

// writeReport regenerates the artifacts of dir from its current trials, including those of other
// processes.
func writeReport(cmd *cobra.Command, dir string, prefer ...string) (*study.Archive, *study.Results, error) {
	out, err := openOutputDir(cmd, dir, report.Output)
	if err != nil {
		return nil, nil, err
	}
	var archive *study.Archive
	var results *study.Results
	err = out.renderFiles(func() (files output.Files, err error) {
		if archive, err = study.Load(dir); err != nil {
			return nil, err
		}
		if results, err = archive.Results(prefer...); err != nil {
			return nil, err
		}
		printNotes(cmd, results.Notes...)
		if len(results.Grids)+len(results.Runs) == 0 {
			return nil, fmt.Errorf("%s holds no finished grid or trial to report", dir)
		}
		return report.RenderArtifacts(results)
	})
	if err != nil {
		return nil, nil, err
	}
	cmd.PrintErrf("The tables, figures and report are in %s.\n", dir)
	return archive, results, nil
}
