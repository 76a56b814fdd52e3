package report

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/fixture"
	"example.org/tunereg/internal/report/reproduction"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseCSV(content []byte) [][]string {
	return must(csv.NewReader(bytes.NewReader(content)).ReadAll())
}

func renderMarkdown(r *study.Results) string { return must(reproduction.Analyze(r).Markdown(false)) }

// printAll returns what every printer writes on both protocols, with single spaces.
func printAll(t *testing.T, r *study.Results) string {
	t.Helper()
	var out strings.Builder
	for _, printer := range []Printer{PrintTable1, PrintFigure3, PrintDropout, PrintVerdicts} {
		if err := printer(&out, r, "published", "text", "shorter"); err != nil {
			t.Fatal(err)
		}
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestArtifactsOfEveryReading(t *testing.T) {
	if testing.Short() {
		t.Skip("draws every figure")
	}
	r := fixture.NewStudy(2, 5, 16)
	files := must(RenderArtifacts(r))
	expected := []string{
		"figure3.csv", "figure3-all.csv", "figure3-distance.csv", "figure3-steps.csv", "readings.csv", "verdicts.csv",
		"report.html", "report.md", "table1-all.csv", "table1-spread.csv", "table1.csv", "table1.md", "table1.tex",
	}
	for _, figure := range []string{
		"figure1", "figure2", "figure2-mnist", "figure2-flowers", "figure3", "figure3-excess", "readings",
	} {
		for _, extension := range []string{".csv", ".svg", ".pdf", ".png"} {
			expected = append(expected, "figures/"+figure+extension)
		}
	}
	slices.Sort(expected)
	if diff := cmp.Diff(expected, slices.Sorted(maps.Keys(files))); diff != "" {
		t.Error(diff)
	}
	for name := range files {
		if !slices.ContainsFunc(Output.Names, func(pattern string) bool { return must(path.Match(pattern, name)) }) {
			t.Errorf("%s is not in Output.Names", name)
		}
	}
	for _, word := range []string{"<script", "src=", "<link", "url(", "@import"} {
		if bytes.Contains(files["report.html"], []byte(word)) {
			t.Errorf("the page is not self-contained: it has %q", word)
		}
	}

	maps.DeleteFunc(files, func(name string, _ []byte) bool { return path.Ext(name) != ".csv" })
	slices.Reverse(r.Grids)
	slices.Reverse(r.Runs)
	if !cmp.Equal(files, EncodeSheets(r)) {
		t.Error("Numbers differs from the CSV files among the Artifacts, or depends on the order of the results")
	}
}

func TestColumns(t *testing.T) {
	files := EncodeSheets(fixture.NewStudy(2, 2, 3))
	for name, expected := range map[string]struct {
		header, first string
		rowCount      int
	}{
		"table1.csv": {
			"problem,regularizer,alpha,lambda,max_slack,max_adj_slack,min_test_loss,max_test_accuracy,", "coins,logit_beta,", 9,
		},
		"figure3.csv":          {"problem,tuner,space,step,runs,mean_best_loss,ci_low,ci_high,", "coins,tunereg,full,1,2,", 18 * 3},
		"figure3-distance.csv": {"protocol,problem,tuner,space,distance,verdict", "published,coins,tunereg,full,", 2 * 18},
		"verdicts.csv":         {"claim,problem,case,verdict,direction,reference,value,low,high", "coins,coins,", 35 + 6 + 18},
	} {
		lines := strings.Split(strings.TrimSpace(string(files[name])), "\n")
		if !strings.HasPrefix(lines[0], expected.header) || !strings.HasPrefix(lines[1], expected.first) ||
			len(lines)-1 != expected.rowCount {
			t.Errorf("%s has %d rows and starts %q, expected %+v", name, len(lines)-1, lines[:2], expected)
		}
	}
}

func TestMainFilesHoldThePublishedProtocolOrElseTheText(t *testing.T) {
	all := fixture.NewStudy(2, 2, 7)
	mainFiles := func(r *study.Results) output.Files {
		files := EncodeSheets(r)
		return output.Files{"table1": files["table1.csv"], "figure3": files["figure3.csv"], "verdicts": files["verdicts.csv"]}
	}
	published, text := mainFiles(all.FilterByCollection(study.Published)), mainFiles(all.FilterByCollection(study.Paper))
	if !cmp.Equal(published, mainFiles(all)) {
		t.Error("other readings change the published protocol's files")
	}
	for name, content := range text {
		if len(content) == 0 || name == "figure3" && bytes.Equal(content, published[name]) {
			t.Errorf("the text's %s is missing, or is the published protocol's", name)
		}
	}
}

func TestAPartialReportLeadsWithTheAgreementAndGivesNoVerdict(t *testing.T) {
	r := fixture.NewStudy(1, 5, 8).FilterByCollection(study.Published)
	r.Agreements = map[string]study.Agreements{study.Published: {
		Grids: study.Agreement{Total: 9, Shared: 9, Identical: 9},
		Runs:  study.Agreement{Total: 90, Shared: 80, Identical: 70, Close: 7},
	}}
	lead, _, _ := strings.Cut(renderMarkdown(r), "![")
	for _, expected := range []string{"9 grids here, **all equal", "70 are identical, 7 agree within rounding, and 3 diverge"} {
		if !strings.Contains(lead, expected) {
			t.Errorf("%q is not in: %s", expected, lead)
		}
	}
	if text := renderMarkdown(r) + printAll(t, r); regexp.MustCompile(`(?i)reproduced|\*\*(Yes|No|Partly)`).MatchString(text) {
		t.Errorf("a verdict is given: %s", text)
	}
}

func TestTable1MarksOnlyTheMissesOfStandardCases(t *testing.T) {
	setup := fixture.NewSetup(paper.MNIST, 0)
	if got := printAll(t, &study.Results{Grids: fixture.NewGrids(setup)}); !strings.Contains(got, "▲ 0.637 0.0249 ▼ 93.63% 99.28%") {
		t.Errorf("the misses are not marked: %s", got)
	}
	setup.OwnData = true
	got := printAll(t, &study.Results{Grids: fixture.NewGrids(setup)})
	if !strings.Contains(got, "mnist (own data)") || !strings.Contains(got, " 0.637 0.0249 93.63% 99.28%") {
		t.Errorf("own data is judged or not labelled: %s", got)
	}
}

// makeTrainerResults has one regularizer, a parameter without a feature, no accuracy,
// negative losses and a trial that diverged.
func makeTrainerResults() *study.Results {
	setup := fixture.NewSetup(paper.Coins, 0, "rate")
	setup.Featureless = []string{"rate"}
	setup.Problem, setup.Title = "trainer", "Your trainer"
	return &study.Results{
		Grids: fixture.NewGrids(setup)[:1],
		Runs: []study.Run{
			fixture.Run(setup, paper.TuneReg, paper.Full, 0, -1, math.NaN(), -2, -2, -2),
			fixture.Run(setup, paper.Random, paper.Full, 0, -1, -1.5, -1.99, -1.999, -3),
		},
	}
}

func TestAUsersProblemGetsFindingsAndNoVerdicts(t *testing.T) {
	r := makeTrainerResults()
	if _, found := EncodeSheets(r)["verdicts.csv"]; found {
		t.Error("there are verdicts")
	}
	page := strings.Join(strings.Fields(renderMarkdown(r)), " ")
	for _, text := range []string{page, printAll(t, r)} {
		for _, expected := range []string{"rate = 0", "loss, 0.6366", "mean best loss, -3.000", "random search needs 4 steps"} {
			if !strings.Contains(text, expected) {
				t.Errorf("%q is not in: %s", expected, text)
			}
		}
		for _, unexpected := range []string{"undecided", "| paper", "slack paper", "Accuracy", "NaN"} {
			if strings.Contains(text, unexpected) {
				t.Errorf("%q is in: %s", unexpected, text)
			}
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "=<script>&|\\x{../\x01\n😀"
	setup := fixture.NewSetup(name, 0)
	setup.Defaults, setup.Regularizers = []string{name}, []core.Regularizer{{Name: name, Title: name}}
	pairs := map[string]string{name: name}
	setup.Overrides, setup.Settings, setup.Data = pairs, pairs, pairs
	files := must(RenderArtifacts(&study.Results{
		Grids: fixture.NewGrids(setup), Runs: []study.Run{fixture.Run(setup, name, paper.Full, 0, 2, 1)},
		Manifests: []study.Manifest{{Command: name, CPU: name, Trainings: 1}}, Notes: []string{name},
	}))
	for file, content := range files {
		if path.Clean(file) != file || strings.ContainsAny(file, `=<|\`) {
			t.Errorf("a file is named %q", file)
		}
		switch path.Ext(file) {
		case ".csv":
			isFormula := func(cell string) bool { return strings.HasPrefix(cell, "=") }
			if slices.ContainsFunc(slices.Concat(parseCSV(content)...), isFormula) {
				t.Errorf("%s holds a formula", file)
			}
		case ".svg":
			if err := xml.Unmarshal(content, new(struct{})); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		case ".html", ".md", ".tex":
			if bytes.Contains(content, []byte("<script")) || file == "table1.tex" && bytes.Contains(content, []byte(`\x{`)) {
				t.Errorf("%s holds the name as markup", file)
			}
		}
	}
}

func TestAnyPartOfAStudyRenders(t *testing.T) {
	for seed := range uint64(6) {
		stream := core.Stream(seed)
		corrupt := func(trials []core.Trial) []core.Trial {
			for i := range trials {
				if stream.IntN(8) == 0 {
					trials[i].ValidationLoss = []float64{math.NaN(), math.Inf(1), 0, 1e300}[stream.IntN(4)]
				}
			}
			return trials[:[]int{0, 1, 2, len(trials)}[stream.IntN(4)]]
		}
		r := fixture.NewStudy(2, 2, 12)
		r.Grids = slices.DeleteFunc(r.Grids, func(study.Grid) bool { return stream.IntN(3) > 0 })
		r.Runs = slices.DeleteFunc(r.Runs, func(study.Run) bool { return stream.IntN(3) == 0 })
		for i, grid := range r.Grids {
			r.Grids[i].Trials = corrupt(grid.Trials)
		}
		for i, run := range r.Runs {
			r.Runs[i].Trials = corrupt(run.Trials)
		}
		if text := renderMarkdown(r) + printAll(t, r); strings.Contains(text, "NaN") || strings.Contains(text, "%!") {
			t.Errorf("seed %d: the text has a NaN or a formatting error: %s", seed, text)
		}
		for _, figure := range analyze(r).listFigures() {
			if err := xml.NewDecoder(strings.NewReader(figure.Chart.RenderSVG())).Decode(new(struct{})); err != nil {
				t.Errorf("seed %d, %s: %v", seed, figure.Name, err)
			}
		}
	}
}

func BenchmarkArtifacts(b *testing.B) {
	r := fixture.NewStudy(10, paper.RunCount, paper.Budget)
	for b.Loop() {
		must(RenderArtifacts(r))
	}
}
