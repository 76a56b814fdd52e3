package commands

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/report"
)

func TestAuditArtifacts(t *testing.T) {
	rebuilt := output.Files{
		"a.csv": []byte("l2,0.25,3e-16\n"),
		"a.png": []byte("\x89PNG\r\n"),
		"a.md":  []byte("Not reproduced in 12345678 runs: 0.0213\n"),
	}
	// The counts are of identical, rounded and checksum-only artifacts.
	for _, c := range []struct {
		name, content string
		// recorded says that the checksums were taken after the change, and
		// elsewhere that this was on another platform.
		recorded, elsewhere bool
		expected            string
	}{
		{"a.csv", "l2,0.25,3e-16\n", false, false, "3 0 0 []"},
		{"a.csv", "l2,0.25,3e-16\r\n", false, false, "3 0 0 []"},
		{"a.png", "\x89PNG\n", false, true, "a.png does not match its checksum"},
		{"a.csv", "l2,0.2500000001,0\n", false, true, "a.csv does not match its checksum"},
		{"a.md", "", false, false, "a.md is missing"},
		{"b.csv", "1", true, false, "b.csv is not generated from the stored trials"},
		{"a.png", "other", true, false, "a.png differs from the artifact rebuilt"},
		{"a.png", "other", true, true, "2 0 1 []"},
		{"a.csv", "l2,0.2500000001,0\n", true, true, "2 1 0 []"},
		{"a.csv", "l2,0.2500000001,0\n", true, false, "a.csv differs"},
		{"a.csv", "l2,0.25001,0\n", true, true, "a.csv differs"},
		{"a.csv", "l1,0.25,0\n", true, true, "a.csv differs"},
		{"a.csv", "x2,0.25,0\n", true, true, "a.csv differs"},
		{"a.md", "Reproduced in 12345678 runs: 0.0213\n", true, true, "a.md differs"},
		{"a.md", "Not reproduced in 12345679 runs: 0.0213\n", true, true, "a.md differs"},
		{"a.md", "Not reproduced in 12345678 runs: 0.0214\n", true, true, "a.md differs"},
	} {
		dir, recorded := t.TempDir(), maps.Clone(rebuilt)
		if c.recorded {
			recorded[c.name] = []byte(c.content)
		}
		record := "# Drawn on " + output.Platform() + "\n"
		if c.elsewhere {
			record = "# Drawn on an abacus\n"
		}
		for name, content := range recorded {
			record += output.ComputeChecksum(content) + "  " + name + "\n"
		}
		stored := maps.Clone(recorded)
		stored[c.name], stored[report.Output.Record] = []byte(c.content), []byte(record)
		for name, content := range stored {
			if len(content) == 0 {
				continue
			}
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		audit := auditArtifacts(dir, rebuilt)
		got := fmt.Sprint(audit.identical, audit.rounded, audit.checksumOnly, audit.failures)
		if !strings.Contains(got, c.expected) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
