package reproduction

import (
	"fmt"
	"slices"
	"strings"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// Figures holds every figure that the results allow. Any of its lists may be empty.
type Figures struct {
	// Figure1, Figure2 and Figure3 are the paper's.
	Figure1, Figure2, Figure3 []render.Figure
	// Bounds extends Figure 2 to every regularizer, with one figure for each case.
	Bounds []render.Figure
	// Excess is Figure 3 relative to the best loss. OtherCurves is Figure 3 on further seeds and settings.
	Excess, OtherCurves []render.Figure
	// Sensitivity compares the readings.
	Sensitivity []render.Figure
}

// Figures lays out the figures, without rendering them.
func (r *Report) Figures() Figures {
	if r.figures == nil {
		tables := selectFirstSeeds(r.Tables)
		r.figures = &Figures{
			Figure1:     drawFigure1(tables),
			Figure2:     drawFigure2(tables),
			Bounds:      numberDuplicates(drawBounds(tables)),
			Sensitivity: r.drawSensitivity(),
		}
		r.figures.addCurves(r.Comparisons)
	}
	return *r.figures
}

// All lists the figures.
func (f Figures) All() []render.Figure {
	return slices.Concat(f.Figure1, f.Figure2, f.Bounds, f.Figure3, f.Excess, f.OtherCurves, f.Sensitivity)
}

// formatFileName appends a case to a prefix, in characters that any file system accepts.
func formatFileName(prefix string, c stats.Case) string {
	const maxLength = 40
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(c.Problem))
	name = prefix + "-" + name[:min(len(name), maxLength)]
	if c.Custom != "" {
		name += "-custom"
	}
	return name
}

// numberDuplicates makes the names of the figures unique.
func numberDuplicates(figures []render.Figure) []render.Figure {
	counts := map[string]int{}
	for i, f := range figures {
		if counts[f.Name]++; counts[f.Name] > 1 {
			figures[i].Name = fmt.Sprintf("%s-%d", f.Name, counts[f.Name])
		}
	}
	return figures
}

// labelPanels puts "(a)", "(b)" and so on before the titles of up to 26 panels.
func labelPanels(panels []chart.Panel) []chart.Panel {
	if len(panels) > 1 && len(panels) <= 26 {
		for i := range panels {
			panels[i].Title = fmt.Sprintf("(%c) %s", 'a'+i, panels[i].Title)
		}
	}
	return panels
}
