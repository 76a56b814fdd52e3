package chart

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	margin      vg.Length = 6
	gutter      vg.Length = 10
	keyWidth    vg.Length = 24 // the sample of a line in the legend
	keyHeight   vg.Length = 12
	axisReserve vg.Length = 40 // the part of a panel's side that is reserved for the other axis
)

// A layout is a Figure with everything measured: panels, then legend, then note.
type layout struct {
	Figure
	width, height vg.Length
	rows          int
	headingHeight vg.Length  // above each panel
	legend        [][]Series // by column
	note          []string
}

func (f Figure) computeLayout() layout {
	f.Columns = max(1, min(f.Columns, len(f.Panels)))
	f.Width, f.Height = cmp.Or(f.Width, 3.4*vg.Inch), cmp.Or(f.Height, 2.7*vg.Inch)
	l := layout{Figure: f, rows: max(1, (len(f.Panels)+f.Columns-1)/f.Columns), headingHeight: lineHeight + 4}
	l.width = vg.Length(f.Columns) * f.Width
	content := vg.Length(l.rows) * f.Height
	inner := l.width - 2*margin
	var keys []Series
	listed := map[string]bool{"": true} // by whole name, since two may look alike when shortened
	for _, panel := range f.Panels {
		if panel.Subtitle != "" {
			l.headingHeight = 2*lineHeight + 4
		}
		for _, s := range panel.Series {
			if !listed[s.Name] {
				listed[s.Name] = true
				s.Name = truncateText(labelText, s.Name, inner-keyWidth-gutter)
				keys = append(keys, s)
			}
		}
	}
	l.legend, l.note = arrangeLegend(keys, inner), wrapText(noteText, f.Note, inner)
	l.height = content + l.footerHeight()
	return l
}

func (l layout) noteHeight() vg.Length { return vg.Length(len(l.note))*lineHeight + margin }

func (l layout) footerHeight() vg.Length {
	height := l.noteHeight() + gutter
	if len(l.legend) > 0 {
		height += vg.Length(len(l.legend[0])) * keyHeight
	}
	return height
}

func (l layout) draw(canvas vg.CanvasSizer) {
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	l.drawPanels(c)
	l.drawLegend(c)
	for i, line := range l.note {
		at := vg.Point{X: l.width / 2, Y: l.noteHeight() - vg.Length(i+1)*lineHeight}
		c.FillText(alignText(noteText, text.XCenter, text.YBottom), at, line)
	}
}

func (l layout) drawPanels(c draw.Canvas) {
	plots := make([][]*plot.Plot, l.rows)
	for row := range plots {
		plots[row] = make([]*plot.Plot, l.Columns)
	}
	for i, panel := range l.Panels {
		panel.X.Label = truncateText(labelText, panel.X.Label, l.Width-axisReserve)
		panel.Y.Label = truncateText(labelText, panel.Y.Label, l.Height-axisReserve)
		p := panel.buildPlot()
		if panel.Y.TickNames != nil && i%l.Columns > 0 {
			p.Y.Tick.Label.Font.Size, p.Y.Tick.Label.Color = 0, color.Transparent
		}
		plots[i/l.Columns][i%l.Columns] = p
	}
	tiles := plot.Align(plots, draw.Tiles{
		Rows: l.rows, Cols: l.Columns, PadX: gutter, PadY: l.headingHeight + gutter,
		PadLeft: margin, PadRight: margin, PadTop: l.headingHeight + margin, PadBottom: l.footerHeight(),
	}, c)
	for i, panel := range l.Panels {
		p, tile := plots[i/l.Columns][i%l.Columns], tiles[i/l.Columns][i%l.Columns]
		p.Draw(tile)
		area := p.DataCanvas(tile)
		at := vg.Point{X: area.Min.X, Y: area.Max.Y + l.headingHeight - lineHeight}
		c.FillText(titleText, at, truncateText(titleText, panel.Title, tile.Max.X+margin-at.X))
		at.Y -= lineHeight
		c.FillText(noteText, at, truncateText(noteText, panel.Subtitle, tile.Max.X+margin-at.X))
	}
}

// drawLegend fills the legend column by column, which keeps neighbours together.
func (l layout) drawLegend(c draw.Canvas) {
	x := (l.width - measureLegend(l.legend)) / 2
	for _, column := range l.legend {
		for i, key := range column {
			y := l.footerHeight() - gutter/2 - (vg.Length(i)+0.5)*keyHeight
			key.strokeLines(c, []vg.Point{{X: x, Y: y}, {X: x + keyWidth, Y: y}})
			middle := x + keyWidth/2
			if key.Line == NoLine { // stay close to the name
				middle = x + keyWidth - gutter/2
			}
			key.drawMarkers(c, []vg.Point{{X: middle, Y: y}})
			c.FillText(alignText(labelText, text.XLeft, text.YCenter), vg.Point{X: x + keyWidth + gutter/2, Y: y + 1}, key.Name)
		}
		x += measureColumn(column) + gutter
	}
}

// arrangeLegend returns the shortest columns of keys that fit in width.
func arrangeLegend(keys []Series, width vg.Length) [][]Series {
	for rows := 1; ; rows++ {
		if columns := slices.Collect(slices.Chunk(keys, rows)); len(columns) <= 1 || measureLegend(columns) <= width {
			return columns
		}
	}
}

func measureLegend(columns [][]Series) vg.Length {
	width := -gutter
	for _, column := range columns {
		width += measureColumn(column) + gutter
	}
	return width
}

func measureColumn(keys []Series) vg.Length {
	var width vg.Length
	for _, key := range keys {
		width = max(width, keyWidth+gutter+labelText.Width(key.Name))
	}
	return width
}
