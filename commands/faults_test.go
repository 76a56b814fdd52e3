package commands_test

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.org/tunereg/core"
)

const benchmarkCommand = "figure3 --problem toy --tuner tunereg,random,walker --runs 12 --budget 10"

// A process is a running tunereg.
type process struct {
	*exec.Cmd
	trainings *bufio.Scanner
	stderr    bytes.Buffer
}

func startProcess(t *testing.T, line string) *process {
	t.Helper()
	program, err := os.Executable()
	requireNoError(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), program, strings.Fields(line)...)}
	p.Env, p.Stderr = append(os.Environ(), runAsProgramVariable+"=1"), &p.stderr
	stdout, err := p.StdoutPipe()
	requireNoError(t, err)
	p.trainings = bufio.NewScanner(stdout)
	requireNoError(t, p.Start())
	return p
}

func (p *process) waitForTrainings(t *testing.T, trainings int) {
	t.Helper()
	for range trainings {
		if !p.trainings.Scan() {
			t.Fatalf("the program ended early: %v", p.Wait())
		}
	}
}

func TestPerturbedStudiesWriteIdenticalFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	runSuccessfully(t, benchmarkCommand+" --workers 1 --out undisturbed")
	expected, err := filepath.Glob("undisturbed/figures/*.csv")
	requireNoError(t, err)
	expected = append(expected, "undisturbed/figure3.csv")

	for name, perturb := range map[string]func(t *testing.T, out string){
		"two workers": func(t *testing.T, out string) {
			t.Helper()
			runSuccessfully(t, benchmarkCommand+" --workers 2 --out "+out)
		},
		"three shards": func(t *testing.T, out string) {
			t.Helper()
			for _, i := range []string{"2", "0", "1"} {
				runSuccessfully(t, benchmarkCommand+" --shard "+i+"/3 --out shard"+i)
			}
			if o := runSuccessfully(t, "report shard0 shard1 shard2 --out "+out); strings.Contains(o.stderr, "Note") {
				t.Error(o.stderr)
			}
		},
		"killed at random moments": func(t *testing.T, out string) {
			t.Helper()
			random := core.Stream(1, "kills")
			for range 6 {
				p := startProcess(t, benchmarkCommand+" --workers 2 --out "+out)
				p.waitForTrainings(t, 1+random.IntN(3))
				time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond)
				requireNoError(t, p.Process.Kill())
				_ = p.Wait() // it was killed
			}
			runSuccessfully(t, benchmarkCommand+" --out "+out)
		},
		"interrupted": func(t *testing.T, out string) {
			t.Helper()
			if runtime.GOOS == "windows" {
				t.Skip("a process cannot be sent Ctrl-C")
			}
			p := startProcess(t, benchmarkCommand+" --workers 1 --out "+out)
			p.waitForTrainings(t, 2)
			requireNoError(t, p.Process.Signal(os.Interrupt))
			if err := p.Wait(); p.ProcessState.ExitCode() != 1 || len(loadResults(t, out).Runs) == 0 {
				t.Errorf("got %v and %d runs", err, len(loadResults(t, out).Runs))
			}
			assertContains(t, p.stderr.String(), "interrupted: the finished trials are stored")
			runSuccessfully(t, benchmarkCommand+" --out "+out)
		},
		"two processes": func(t *testing.T, out string) {
			t.Helper()
			for _, p := range []*process{startProcess(t, benchmarkCommand+" --out "+out), startProcess(t, benchmarkCommand+" --out "+out)} {
				if err := p.Wait(); err != nil {
					t.Errorf("%v: %s", err, &p.stderr)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := strings.ReplaceAll(name, " ", "-")
			perturb(t, out)
			for _, path := range expected {
				if got := strings.Replace(path, "undisturbed", out, 1); !bytes.Equal(readFile(t, path), readFile(t, got)) {
					t.Errorf("%s differs from %s", got, path)
				}
			}
			if notes := loadResults(t, out).Notes; len(notes) > 0 {
				t.Errorf("got the notes %q", notes)
			}
		})
	}
}

func TestReportNamesAMissingShard(t *testing.T) {
	t.Chdir(t.TempDir())
	runSuccessfully(t, benchmarkCommand+" --shard 0/2 --out shard0")
	assertContains(t, runSuccessfully(t, "report shard0 shard1").stderr, "shard1 holds no stored trials", "Shard 1/2 of toy is missing")
	assertContains(t, string(readFile(t, "results/latest/report.md")), "Shard 1/2 of toy is missing")
}
