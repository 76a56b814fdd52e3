package experiments

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// TestTheReadmeQuotesItsSources keeps the README's copies equal to the generated
// report and to the example that TestTutorial runs.
func TestTheReadmeQuotesItsSources(t *testing.T) {
	readme := strings.ReplaceAll(readDocument(t, "../README.md"), "(results/reference/report.md#", "(#")
	patterns := map[string]string{
		"../results/reference/report.md": `\| Claim \|.*\n(\|.*\n)+`,
		"../docs/regularizers.md":        "(?s)```go\n.*?```",
	}
	for source, pattern := range patterns {
		excerpt := regexp.MustCompile(pattern).FindString(readDocument(t, source))
		if excerpt == "" || !strings.Contains(readme, excerpt) {
			t.Errorf("README.md lacks the match of %q in %s:\n%s", pattern, source, excerpt)
		}
	}
}

func readDocument(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}
