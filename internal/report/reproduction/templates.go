package reproduction

import (
	"embed"
	"sync"
	"text/template"

	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

//go:embed templates
var templateFiles embed.FS

var templateFunctions = template.FuncMap{
	"title":               paper.Title,
	"measure":             formatMeasure,
	"selectSteps":         selectSteps,
	"meanLoss":            getMeanLoss,
	"caseOf":              stats.NewCase,
	"figure2ExampleCount": estimateFigure2ExampleCount,
	"publishedLoss": func(problem, tuner, space string, step int) float64 {
		return interpolateCurve(problem, tuner, space)[step-1]
	},
}

var (
	markdownTemplates = sync.OnceValue(func() render.Templates {
		return render.ParseMarkdown(templateFiles, "templates/*.md", templateFunctions)
	})
	latexTemplates = sync.OnceValue(func() render.Templates {
		return render.ParseLaTeX(templateFiles, "templates/*.tex", templateFunctions)
	})
)

// A page is the data of report.md.
type page struct {
	*Report
	// HasExtensions says that extensions.md is beside it.
	HasExtensions bool
}

// Markdown renders report.md.
func (r *Report) Markdown(hasExtensions bool) (string, error) {
	return markdownTemplates().Execute("report.md", page{Report: r, HasExtensions: hasExtensions})
}

// Table1Markdown renders table1.md.
func (r *Report) Table1Markdown() (string, error) {
	return markdownTemplates().Execute("table1.md", r.Table1())
}

// Table1LaTeX renders table1.tex.
func (r *Report) Table1LaTeX() (string, error) {
	return latexTemplates().Execute("table1.tex", r.Table1())
}

// A Summary names a template for the terminal.
type Summary string

// The summaries, one for each command.
const (
	Table1Summary  Summary = "table1 summary"
	Figure3Summary Summary = "figure3 summary"
	DropoutSummary Summary = "dropout summary"
	ReportSummary  Summary = "report summary"
)

// Summarize renders a summary of the named readings as terminal text.
func (r *Report) Summarize(summary Summary, readingNames ...string) (string, error) {
	data := struct {
		*Report
		Selected []*Reading
	}{Report: r, Selected: stats.Map(readingNames, r.findReading)}
	markdown, err := markdownTemplates().Execute(string(summary), data)
	return render.FormatForTerminal(markdown), err
}
