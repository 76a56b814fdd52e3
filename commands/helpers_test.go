package commands_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.org/tunereg/baselines"
	"example.org/tunereg/commands"
	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/core/study"
	"example.org/tunereg/experiments/coins"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/toy"
)

func newApp(recipe toy.Config) cli.App {
	return cli.App{
		Experiments: []core.Experiment{coins.Experiment(), recipe.Experiment()},
		Tuners:      []core.Tuner{core.TuneReg{}, baselines.Random{}, toy.Walker{}, plus.Tuner{}},
		Commands:    commands.All(),
	}
}

// If runAsProgramVariable is set in the environment, the test binary runs as tunereg, with
// trainings that are slow enough to interrupt.
const runAsProgramVariable = "TUNEREG_TEST_AS_PROGRAM"

var allChartFormats = chart.Formats

// enableAllChartFormats makes the test's commands render PDF and PNG files too.
func enableAllChartFormats(t *testing.T) {
	t.Helper()
	previous := chart.Formats
	chart.Formats = allChartFormats
	t.Cleanup(func() { chart.Formats = previous })
}

func TestMain(m *testing.M) {
	chart.Formats = []string{".svg"} // the other formats would take most of the tests' time
	if len(os.Args) > 1 && fakePrograms[os.Args[1]] != nil {
		fakePrograms[os.Args[1]](os.Args[2:])
		return
	}
	if os.Getenv(runAsProgramVariable) != "" {
		newApp(toy.Config{OnTrain: func([][]float64) error {
			fmt.Println("training")
			time.Sleep(2 * time.Millisecond)
			return nil
		}}).Main()
	}
	os.Exit(m.Run())
}

type commandResult struct {
	status         int
	stdout, stderr string
}

func runApp(t *testing.T, app cli.App, line string, more ...string) commandResult {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := app.Run(t.Context(), append(strings.Fields(line), more...), strings.NewReader(""), &stdout, &stderr)
	return commandResult{status, stdout.String(), stderr.String()}
}

func runSuccessfully(t *testing.T, line string) commandResult {
	t.Helper()
	o := runApp(t, newApp(toy.Config{}), line)
	if o.status != 0 {
		t.Fatalf("%s: %+v", line, o)
	}
	return o
}

// decodeJSON requires a successful command, and decodes its standard output.
func (r commandResult) decodeJSON[T any](t *testing.T) (decoded T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &decoded); err != nil || r.status != 0 {
		t.Fatalf("%+v: %v", r, err)
	}
	return decoded
}

// runCommand runs a program without built-in problems. The arguments in more may contain spaces.
func runCommand(t *testing.T, line string, more ...string) commandResult {
	t.Helper()
	app := cli.App{Tuners: []core.Tuner{plus.Tuner{}, core.TuneReg{}, baselines.Random{}}, Commands: commands.All()}
	return runApp(t, app, line, more...)
}

// enterTempDir moves to an empty directory, and returns the trainer's path.
func enterTempDir(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Chdir(t.TempDir())
	return self
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	writeFileWithMode(t, name, content, 0o600)
}

func writeFileWithMode(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	requireNoError(t, os.WriteFile(path, []byte(text), mode))
}

// assertRejected runs a command that must fail with a status and a text before it trains anything.
func assertRejected(t *testing.T, status int, line, text string) {
	t.Helper()
	app := newApp(toy.Config{OnTrain: func([][]float64) error {
		t.Errorf("%s trains", line)
		return nil
	}})
	if o := runApp(t, app, line); o.status != status || !strings.Contains(o.stderr, text) {
		t.Errorf("%s: got %+v, expected status %d and %q", line, o, status, text)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	return content
}

func assertContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func loadResults(t *testing.T, dir string) *study.Results {
	t.Helper()
	store, err := study.Load(dir)
	requireNoError(t, err)
	results, err := store.Results()
	requireNoError(t, err)
	return results
}

func parseCSV(t *testing.T, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) == 0 {
		t.Fatalf("%q: %v", text, err)
	}
	return rows
}

func readCSV(t *testing.T, path string) [][]string {
	t.Helper()
	return parseCSV(t, string(readFile(t, path)))
}
