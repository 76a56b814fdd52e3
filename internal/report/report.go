// Package report renders tables, figures, verdicts and pages from stored trials alone.
// The same results always give the same bytes.
//
// Package stats computes the numbers. Packages reproduction and extensions judge and lay
// out the two pages, and package render turns their templates into each format.
package report

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/report/extensions"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/reproduction"
)

// Output describes the artifacts to the writer of a directory.
var Output = output.Result{
	Record:  "artifacts.sha256",
	Version: 2,
	Names: []string{
		"report.html", "report.md", "verdicts.csv", "readings.csv", "dropout.csv",
		"table1.csv", "table1.md", "table1.tex", "table1-all.csv", "table1-spread.csv",
		"figure3.csv", "figure3-all.csv", "figure3-distance.csv", "figure3-steps.csv",
		"figures/figure[123]*", "figures/readings*",
		"extensions.html", "extensions.md",
		"beyond.csv", "beyond-summary.csv", "figures/beyond*",
		"scoreboard.csv", "figures/lab-*",
		"online.csv", "figures/online*",
	},
}

// An analysis holds the numbers of both pages.
type analysis struct {
	reproduction *reproduction.Report
	extensions   *extensions.Report
}

func analyze(results *study.Results) analysis {
	return analysis{reproduction: reproduction.Analyze(results), extensions: extensions.Analyze(results)}
}

// RenderArtifacts renders all that the results allow, by slash-separated path.
func RenderArtifacts(results *study.Results) (output.Files, error) {
	a := analyze(results)
	files := a.encodeSheets()
	if err := a.addPages(files); err != nil {
		return nil, err
	}
	return files, addFigures(files, a.listFigures())
}

// EncodeSheets renders the CSV files among the artifacts, and draws nothing.
func EncodeSheets(results *study.Results) output.Files { return analyze(results).encodeSheets() }

func (a analysis) listFigures() []render.Figure {
	return slices.Concat(a.reproduction.Figures().All(), a.extensions.Figures())
}

func (a analysis) encodeSheets() output.Files {
	sheets := a.reproduction.Sheets()
	maps.Copy(sheets, a.extensions.Sheets())
	for _, figure := range a.listFigures() {
		sheets[string(figure.Path())+".csv"] = figure.Data
	}
	files := output.Files{}
	for name, sheet := range sheets {
		files[name] = sheet.EncodeCSV()
	}
	return files
}

func (a analysis) addPages(files output.Files) error {
	hasExtensions := !a.extensions.IsEmpty()
	texts := map[string]func() (string, error){
		"report.md": func() (string, error) { return a.reproduction.Markdown(hasExtensions) },
	}
	if hasExtensions {
		texts["extensions.md"] = a.extensions.Markdown
	}
	if len(a.reproduction.Tables) > 0 {
		texts["table1.md"], texts["table1.tex"] = a.reproduction.Table1Markdown, a.reproduction.Table1LaTeX
	}
	for name, renderText := range texts {
		text, err := renderText()
		if err != nil {
			return fmt.Errorf("rendering %s: %w", name, err)
		}
		files[name] = []byte(text)
	}
	pages := []string{"report", "extensions"}
	for _, page := range pages {
		if markdown, found := files[page+".md"]; found {
			html, err := render.HTML(string(markdown), a.listFigures(), pages)
			if err != nil {
				return fmt.Errorf("rendering %s.html: %w", page, err)
			}
			files[page+".html"] = []byte(html)
		}
	}
	return nil
}

func addFigures(files output.Files, figures []render.Figure) error {
	var group errgroup.Group
	var mutex sync.Mutex
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, figure := range figures {
		for _, format := range chart.Formats {
			group.Go(func() error {
				name := string(figure.Path()) + format
				content, err := figure.Chart.Render(name)
				if err != nil {
					return fmt.Errorf("drawing %s: %w", name, err)
				}
				mutex.Lock()
				defer mutex.Unlock()
				files[name] = content
				return nil
			})
		}
	}
	return group.Wait()
}
