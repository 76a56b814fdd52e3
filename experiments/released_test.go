package experiments

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func runGoTool(t *testing.T, args ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the go tool")
	}
	output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestTheExamplesOfTheFirstReleaseCompile(t *testing.T) {
	runGoTool(t, "vet", "./testdata/released")
}

// TestTheLayersOfTheArchitecture holds the rules in docs/library.md.
func TestTheLayersOfTheArchitecture(t *testing.T) {
	const module = "example.org/tunereg/"
	// The first rule whose pattern matches a package applies to it.
	rules := []struct {
		pattern   string
		forbidden []string
	}{
		{`^core$`, []string{module + "core/", module + "baselines", module + "experiments", "gorgonia.org/", "gonum.org/v1/plot"}},
		{`^internal/(dataset|external|features|tabular)`, []string{module + "commands"}},
		{`^(core/|baselines|internal/report)`, []string{module + "experiments", module + "commands"}},
		{`^internal/`, []string{module + "experiments", module + "commands", module + "core/"}},
	}
	publicCount := 0
	for line := range strings.Lines(runGoTool(t, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../...")) {
		path, dependencies, _ := strings.Cut(strings.TrimPrefix(line, module), " ")
		if !strings.Contains(path, "internal/") && !strings.Contains(path, "cmd/") {
			publicCount++
		}
		for _, rule := range rules {
			if !regexp.MustCompile(rule.pattern).MatchString(path) {
				continue
			}
			for _, prefix := range rule.forbidden {
				if strings.Contains(dependencies, prefix) {
					t.Errorf("%s depends on %s", path, prefix)
				}
			}
			break
		}
	}
	if publicCount > 16 {
		t.Errorf("there are %d public packages", publicCount)
	}
}

func TestTheProgramInTheWheelsCarriesNoDataAndNoPlots(t *testing.T) {
	const format = `{{.ImportPath}} {{if not .Standard}}{{range .EmbedFiles}}embeds:{{.}} {{end}}{{end}}`
	packages := runGoTool(t, "list", "-deps", "-f", format, "../commands/cmd/tunereg-serve")
	for _, heavy := range []string{"embeds:", "gorgonia.org/", "gonum.org/v1/plot"} {
		if strings.Contains(packages, heavy) {
			t.Errorf("tunereg-serve has %s among\n%s", heavy, packages)
		}
	}
}
