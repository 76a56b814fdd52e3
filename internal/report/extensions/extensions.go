// Package extensions reports on the experiments that are not the paper's: the suite, the
// tuner benchmark and online tuning. Its types hold numbers, and its templates hold the prose.
package extensions

import (
	"maps"
	"slices"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/report/render"
)

// A Section is the analysis of one experiment.
type Section interface {
	// IsEmpty reports whether the results hold nothing for the section.
	IsEmpty() bool
	// Figures returns the figures of a section that is not empty.
	Figures() []render.Figure
	// Sheets returns its CSV files by name, other than those of its figures.
	Sheets() map[string]*sheet.Table
}

// A Report holds the sections of extensions.md. It is a Section itself.
type Report struct {
	Generality generality
	Scoreboard scoreboard
	Benchmarks benchmarks
	Online     onlineTuning
}

// Analyze computes all that the results allow.
func Analyze(results *study.Results) *Report {
	return &Report{
		Generality: newGenerality(results),
		Scoreboard: newScoreboard(results),
		Benchmarks: newBenchmarks(results),
		Online:     newOnlineTuning(results),
	}
}

// listSections returns the sections that are not empty.
func (r *Report) listSections() []Section {
	return slices.DeleteFunc([]Section{r.Generality, r.Scoreboard, r.Benchmarks, r.Online}, Section.IsEmpty)
}

// IsEmpty reports whether every section is empty.
func (r *Report) IsEmpty() bool { return len(r.listSections()) == 0 }

// Figures returns the figures in the order of the page.
func (r *Report) Figures() []render.Figure {
	var figures []render.Figure
	for _, section := range r.listSections() {
		figures = append(figures, section.Figures()...)
	}
	return figures
}

// Sheets returns the CSV files that have rows, by name.
func (r *Report) Sheets() map[string]*sheet.Table {
	sheets := map[string]*sheet.Table{}
	for _, section := range r.listSections() {
		maps.Copy(sheets, section.Sheets())
	}
	maps.DeleteFunc(sheets, func(_ string, s *sheet.Table) bool { return len(s.Rows) == 0 })
	return sheets
}

// A view is the data of the templates.
type view struct {
	*Report
	// IsPage is false for a terminal, which shows no figures.
	IsPage bool
}

// Markdown renders extensions.md.
func (r *Report) Markdown() (string, error) {
	return templates().Execute("page.tmpl", view{Report: r, IsPage: true})
}

// FormatSuite renders the suite's section for a terminal.
func (r *Report) FormatSuite() (string, error) { return formatText("suite.tmpl", view{Report: r}) }

// FormatBenchmark renders the tuner benchmark's section for a terminal.
func (r *Report) FormatBenchmark() (string, error) {
	return formatText("benchmark.tmpl", view{Report: r})
}

// FormatOnline renders the section on online tuning for a terminal.
func (r *Report) FormatOnline() (string, error) { return formatText("online.tmpl", view{Report: r}) }
