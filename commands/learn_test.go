package commands

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core"
	"example.org/tunereg/core/cli"
)

func runLearn(stdin string, args ...string) (string, error) {
	var out strings.Builder
	cmd := newLearnCommand(cli.App{})
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	cmd.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	err := cmd.Execute()
	return out.String(), err
}

// TestLearnDocs replays the page's console sessions, in which cat makes the file.
func TestLearnDocs(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "docs", "learn.md"))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	steps := regexp.MustCompile("(?m)^\\$ (cat|tunereg learn) (.*)\n((?:\n|[^$`\n].*\n)*)")
	for _, step := range steps.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r", ""), -1) {
		command, args, shown := step[1], step[2], step[3]
		if command == "cat" {
			if err := os.WriteFile(args, []byte(shown), 0o600); err != nil {
				t.Fatal(err)
			}
			continue
		}
		got, err := runLearn("", strings.Fields(args)...)
		if err != nil {
			got += "tunereg: " + err.Error() + "\n"
		}
		if diff := cmp.Diff(shown, got); diff != "" {
			t.Errorf("learn %s (-page +got):\n%s", args, diff)
		}
	}
	if _, err := os.Stat("bound.svg"); err != nil {
		t.Error(err)
	}
}

// In these runs, 2·V = L̂ + 3·q.
const learnPerfectRuns = "Validation Loss,Training Loss,<L2> & co\n3.1,0.2,2\n1.8,0.6,1\n2.25,3,0.5\n"

func TestLearnJSON(t *testing.T) {
	for _, c := range []struct {
		flags         []string
		alpha, lambda float64
		row           int
	}{
		{nil, 2, 3, 2},
		{[]string{"--bounds", "<l2> & co=6:"}, 6 / 2.25, 6, 3},
	} {
		out, err := runLearn(learnPerfectRuns, append(c.flags, "-", "--json")...)
		var got struct {
			Alpha  float64            `json:"alpha"`
			Lambda map[string]float64 `json:"lambda"`
			Row    int                `json:"selected_row"`
		}
		if err := errors.Join(err, json.Unmarshal([]byte(out), &got)); err != nil {
			t.Fatal(err)
		}
		if math.Abs(got.Alpha-c.alpha)+math.Abs(got.Lambda["<l2>_&_co"]-c.lambda) > 1e-9 || got.Row != c.row {
			t.Errorf("%v: got %s", c.flags, out)
		}
	}
}

func TestLearnWithoutAlphaFloor(t *testing.T) {
	const runs = "validation_loss,training_loss,q\n1,0,1\n"
	out, err := runLearn(runs, "-", "--no-alpha-floor")
	if err != nil || !strings.Contains(out, "α is 0") {
		t.Errorf("got %s, %v", out, err)
	}
	if _, err := runLearn(runs, "-", "--no-alpha-floor", "--plot", filepath.Join(t.TempDir(), "bound.svg")); err == nil {
		t.Error("a bound was plotted with α = 0")
	}
}

func TestLearnPlotKeepsNamesAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bound.svg")
	if _, err := runLearn(learnPerfectRuns, "-", "--plot", path); err != nil {
		t.Fatal(err)
	}
	svg, err := os.ReadFile(path)
	if err := errors.Join(err, xml.Unmarshal(svg, new(struct{}))); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(svg), "&lt;l2&gt;_&amp;_co=3") {
		t.Error("the plot does not show λ")
	}
}

func TestLearnWrongUsage(t *testing.T) {
	for _, args := range []string{"", "a.csv b.csv", "- --plot bound.gif", "- --bounds l1=0:1", "- --columns l1"} {
		if out, err := runLearn(learnPerfectRuns, strings.Fields(args)...); !errors.Is(err, core.ErrUsage) || out != "" {
			t.Errorf("learn %s: got %q, %v", args, out, err)
		}
	}
}
