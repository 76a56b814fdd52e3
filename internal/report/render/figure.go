package render

import (
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
)

// A Figure is a chart with the numbers that it shows.
type Figure struct {
	// Name is that of its files, without directory or extension. It holds only lower-case
	// letters, digits, hyphens and underscores.
	Name  string
	Chart chart.Figure
	Data  *sheet.Table
}

// Path returns the figure's path from the report, without extension.
func (f Figure) Path() Markup { return Markup("figures/" + f.Name) }

// figureTemplate shows a Figure, and starts its caption with its title and a link to its data.
const figureTemplate = `{{define "figure"}}
![{{.Chart.Title}}]({{.Path}}.svg)

**{{.Chart.Title}}** ([CSV]({{.Path}}.csv)).{{end}}`
