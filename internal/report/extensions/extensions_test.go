package extensions

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/fixture"
	"example.org/tunereg/internal/report/render"
)

func TestReportIgnoresTheReproduction(t *testing.T) {
	r := Analyze(fixture.NewStudy(1, 2, 6))
	if !r.IsEmpty() || len(r.Figures())+len(r.Sheets()) > 0 {
		t.Errorf("the report has %d figures and %d sheets", len(r.Figures()), len(r.Sheets()))
	}
	if text, err := r.FormatSuite(); text != "" || err != nil {
		t.Errorf("the suite's text is %q, with the error %v", text, err)
	}
}

func TestUserTextIsEscapedInEverySection(t *testing.T) {
	const name = "<b>x|*y*"
	results := &study.Results{
		Grids: newOnlineGrids(name, 0, newTrial(0, 1, 1)),
		Runs:  newBenchmarkRuns([]string{name}, map[string][]int{name: {5}}),
	}
	results.Grids = append(results.Grids, newComparisonGrids("a", core.ReportGroup, name, 0.5)...)
	r := Analyze(results)
	assertRenders(t, r, "\n## The suite\n", "\n## The tuner benchmark\n", "\n## Online tuning\n")

	markdown, _ := r.Markdown()
	page, err := render.HTML(markdown, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split(page, "<h2")[1:] {
		if !strings.Contains(section, ">&lt;b&gt;x|*y*</td>") || strings.Contains(section, "<b>") {
			t.Errorf("the name is not a cell's text in:\n%s", section)
		}
	}
	expected := []string{"beyond-summary.csv", "beyond.csv", "online.csv", "scoreboard.csv"}
	if names := slices.Sorted(maps.Keys(r.Sheets())); !slices.Equal(names, expected) {
		t.Errorf("the sheets are %q", names)
	}
}
