//go:build unix

package commands_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// submitJobs runs the submit script for two shards, with the stand-in for sbatch in
// testdata. It returns how each job ended, and all that was printed.
func submitJobs(t *testing.T, out, lostShards, flags string) (jobs, printed string, err error) {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	mocks, err := filepath.Abs("testdata")
	requireNoError(t, err)
	log := filepath.Join(t.TempDir(), "jobs")
	args := append([]string{os.Args[0], out, "2"}, strings.Fields("--problem coins --tuner random "+flags)...)
	script := exec.CommandContext(t.Context(), "../scripts/slurm-submit.sh", args...)
	script.Env = append(os.Environ(), runAsProgramVariable+"=1", "JOBS="+log, "LOST="+lostShards,
		"PATH="+mocks+string(os.PathListSeparator)+os.Getenv("PATH"))
	text, err := script.CombinedOutput()
	ended, _ := os.ReadFile(log)
	return strings.Join(strings.Fields(string(ended)), " "), string(text), err
}

func TestSlurmQueuesNothingOnBadFlags(t *testing.T) {
	for _, flags := range []string{
		"--rnus 2", "--runs 0", "--problem nosuch", "--tuner nosuch", "--set nosuch=1", "stray",
		"--out elsewhere", "--shard=0/2", "--dry-run", "--help",
	} {
		if jobs, printed, err := submitJobs(t, t.TempDir(), "", flags); err == nil || jobs != "" {
			t.Errorf("%s: the jobs were %q:\n%s", flags, jobs, printed)
		}
	}
}

func TestSlurmMergeFailsUntilEveryShardHasFinished(t *testing.T) {
	out := filepath.Join(t.TempDir(), "with space")
	for _, step := range []struct{ lostShards, flags, expected string }{
		{"1", "--runs 2 --budget 2", "shard:0 merge:1"},
		{"", "--runs 2 --budget 2", "shard:0 shard:0 merge:0"},
		{"0 1", "--runs 4 --budget 2", "merge:1"}, // the earlier study is whole, but is not this one
	} {
		requireNoError(t, os.RemoveAll(filepath.Join(out, "logs"))) // the stand-in gives every array one ID
		if jobs, printed, err := submitJobs(t, out, step.lostShards, step.flags); err != nil || jobs != step.expected {
			t.Fatalf("%+v: the jobs were %q (%v):\n%s", step, jobs, err, printed)
		}
	}
}

func TestReportCompleteFailsOnAMissingShard(t *testing.T) {
	t.Chdir(t.TempDir())
	const study = "figure3 --problem coins --tuner random --runs 2 --budget 2 --out out "
	runSuccessfully(t, study+"--dry-run")
	if remaining, _ := os.ReadDir("out"); len(remaining) > 0 {
		t.Errorf("a dry run left %v", remaining)
	}
	runSuccessfully(t, study+"--shard 0/2")
	runSuccessfully(t, "report out")
	assertRejected(t, 1, "report --complete out", "is not complete")
	runSuccessfully(t, study+"--shard 1/2")
	runSuccessfully(t, "report --complete out")
	assertRejected(t, 1, "report --complete out never-started --out merged", "is not complete")
}
