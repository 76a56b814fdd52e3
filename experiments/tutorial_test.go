package experiments

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestTutorial follows docs/regularizers.md: its file is laid over the checkout,
// and then put in a module of its own.
func TestTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("builds four programs")
	}
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	page := readDocument(t, "../docs/regularizers.md")
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```(?:go|sh)\r?\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) != 5 {
		t.Fatalf("the page has %d blocks of code, not 5", len(blocks))
	}
	regularizer, inCheckout, compare, main, inModule := blocks[0], blocks[1], blocks[2], blocks[3], blocks[4]

	tempDir, module := t.TempDir(), t.TempDir()
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{
		filepath.Join(root, "experiments", "regularizers", "huber.go"): filepath.Join(tempDir, "huber.go"),
	}})
	for path, content := range map[string]string{
		filepath.Join(tempDir, "huber.go"):     regularizer,
		filepath.Join(tempDir, "overlay.json"): string(overlay),
		filepath.Join(module, "huber.go"):      strings.Replace(regularizer, "package regularizers", "package main", 1),
		filepath.Join(module, "main.go"):       main,
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOFLAGS", fmt.Sprintf("-buildvcs=false '-overlay=%s'", filepath.Join(tempDir, "overlay.json")))
	output := runLines(t, root, inCheckout, strings.NewReplacer("table1", "table1\n--out\n"+tempDir))
	// The checkout's own program and results stay as they are, and three tables stand for all.
	program := filepath.Join(tempDir, "tunereg")
	variables := []string{"make", "TUNEREG=" + program, "OUT=" + tempDir, "PROBLEM=wine,glass,sonar"}
	output += runLines(t, root, compare, strings.NewReplacer("make", strings.Join(variables, "\n")))
	t.Setenv("GOFLAGS", "-buildvcs=false")
	output += runLines(t, module, inModule, strings.NewReplacer("../tunereg", root))

	expectedCounts := map[string]int{
		"PASS: TestConformance/huber":      1,
		`"huber":0.`:                       2,
		"  Pseudo-Huber ":                  1,
		"Pseudo-Huber against L2 (linear)": 2,
		"; mean ratio ":                    2,
	}
	for expected, times := range expectedCounts {
		if strings.Count(output, expected) != times {
			t.Errorf("expected %q %d times in:\n%s", expected, times, output)
		}
	}
	for _, dir := range []string{tempDir, filepath.Join(module, "results", "latest")} {
		plot, err := os.ReadFile(filepath.Join(dir, "compare.svg"))
		if svg := string(plot); !strings.Contains(svg, "Pseudo-Huber against L2") || !strings.Contains(svg, "sonar") {
			t.Errorf("%s has no forest plot of the regularizer: %v", dir, err)
		}
	}
}

// runLines runs each line in dir. edit may split a word into several, by newlines.
func runLines(t *testing.T, dir, lines string, edit *strings.Replacer) (output string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		words := strings.Split(edit.Replace(strings.Join(strings.Fields(line), "\n")), "\n")
		cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
		cmd.Dir = dir
		printed, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, printed)
		}
		output += string(printed)
	}
	return output
}
