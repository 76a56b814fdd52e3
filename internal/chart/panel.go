package chart

import (
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	bandOpacity              = 0x1e
	xLabelCount, yLabelCount = 7, 11
)

var (
	axisLine = draw.LineStyle{Color: Ink, Width: 0.6}
	gridLine = draw.LineStyle{Color: color.Gray{0xe8}, Width: 0.5}
)

func (panel Panel) buildPlot() *plot.Plot {
	var xs, ys []float64
	for _, s := range panel.Series {
		xs = slices.Concat(xs, s.X, s.Left, s.Right)
		ys = slices.Concat(ys, s.Y, s.Low, s.High)
	}
	if panel.Y.TickNames != nil { // in a list, the rule is the reference value
		for _, rule := range panel.Rules {
			xs = append(xs, rule.X)
		}
	}
	p := plot.New()
	p.BackgroundColor = nil
	panel.X.configure(&p.X, xs, xLabelCount)
	panel.Y.configure(&p.Y, ys, yLabelCount)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Padding, axis.LineStyle = 0, axisLine
		axis.Label.Padding, axis.Label.TextStyle = 3, alignText(labelText, text.XCenter, text.YBottom)
		axis.Tick.Length, axis.Tick.LineStyle, axis.Tick.Label.Font = 3, axisLine, tickText.Font
		axis.Tick.Label.Handler = tickText.Handler
	}
	p.Add(&plotter.Grid{Vertical: gridLine, Horizontal: gridLine}, panelPlotter{panel})
	return p
}

// A panelPlotter is the plot.Plotter of a panel's data area.
type panelPlotter struct{ Panel }

// Plot draws from back to front.
func (panel panelPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	at := func(x, y float64) vg.Point {
		return vg.Point{X: toX(panel.X.transform(x)), Y: toY(panel.Y.transform(y))}
	}

	for _, s := range slices.Backward(panel.Series) {
		s.drawBand(c, at)
	}
	for _, rule := range panel.Rules {
		if x := at(rule.X, 0).X; c.ContainsX(x) {
			Style{Color: Ink, Line: Dotted}.strokeLines(c, []vg.Point{{X: x, Y: c.Min.Y}, {X: x, Y: c.Max.Y}})
			c.FillText(alignText(tickText, text.XRight, text.YBottom), vg.Point{X: x - 5, Y: c.Min.Y + 3}, rule.Label)
		}
	}
	for _, s := range slices.Backward(panel.Series) {
		s.draw(c, at)
	}
	for _, b := range panel.Brackets {
		b.draw(c, at)
	}
}

type projection func(x, y float64) vg.Point

func isDrawable(p vg.Point) bool { return isFinite(float64(p.X + p.Y)) }

// findRuns returns the runs of consecutive indices below n that satisfy ok.
func findRuns(n int, ok func(int) bool) [][]int {
	var runs [][]int
	for i := range n {
		if !ok(i) {
			continue
		}
		if i == 0 || !ok(i-1) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], i)
	}
	return runs
}

func (s Series) draw(c draw.Canvas, at projection) {
	var marks []vg.Point
	for _, run := range findRuns(len(s.X), func(i int) bool { return isDrawable(at(s.X[i], s.Y[i])) }) {
		var line []vg.Point
		for _, i := range run {
			point := at(s.X[i], s.Y[i])
			line = append(line, point)
			if c.Contains(point) && (s.Marked == nil || s.Marked(i)) {
				marks = append(marks, point)
			}
		}
		s.strokeLines(c, c.ClipLinesXY(line)...)
	}
	for i := range s.Left {
		if left, right := at(s.Left[i], s.Y[i]), at(s.Right[i], s.Y[i]); isDrawable(left) && isDrawable(right) {
			Style{Color: s.Color}.strokeLines(c, c.ClipLinesXY([]vg.Point{left, right})...)
		}
	}
	s.drawMarkers(c, marks)
}

func (s Series) drawBand(c draw.Canvas, at projection) {
	shade := s.Color
	shade.A = bandOpacity
	bounded := func(i int) bool { return isDrawable(at(s.X[i], s.Low[i])) && isDrawable(at(s.X[i], s.High[i])) }
	for _, run := range findRuns(len(s.Low), bounded) {
		var outline []vg.Point
		for _, i := range run {
			outline = append(outline, at(s.X[i], s.Low[i]))
		}
		for _, i := range slices.Backward(run) {
			outline = append(outline, at(s.X[i], s.High[i]))
		}
		c.FillPolygon(shade, c.ClipPolygonXY(outline))
	}
}

const bracketGap, bracketSerif vg.Length = 5, 2.5

// GlyphBoxes reserves space in the margin for the Outside brackets.
func (panel panelPlotter) GlyphBoxes(*plot.Plot) []plot.GlyphBox {
	var boxes []plot.GlyphBox
	for _, b := range panel.Brackets {
		if b.Outside {
			size := vg.Point{X: 2*bracketGap + labelText.Width(b.Label), Y: 1}
			boxes = append(boxes, plot.GlyphBox{X: 1, Y: 0.5, Rectangle: vg.Rectangle{Max: size}})
		}
	}
	return boxes
}

func (b Bracket) draw(c draw.Canvas, at projection) {
	from, to := at(b.X, b.From), at(b.X, b.To)
	if !isDrawable(from) || !isDrawable(to) {
		return
	}
	x := from.X
	if b.Outside {
		x = c.Max.X + bracketGap
	}
	line := draw.LineStyle{Color: Ink, Width: 0.9}
	c.StrokeLine2(line, x, from.Y, x, to.Y)
	c.StrokeLine2(line, x-bracketSerif, from.Y, x+bracketSerif, from.Y)
	c.StrokeLine2(line, x-bracketSerif, to.Y, x+bracketSerif, to.Y)
	middle := vg.Point{X: x + bracketGap, Y: (from.Y+to.Y)/2 + 1}
	c.FillText(alignText(labelText, text.XLeft, text.YCenter), middle, b.Label)
}

const markerRadius = 2.1

var lineStyles = map[Line]draw.LineStyle{
	Solid:  {Width: 1.2},
	Dashed: {Width: 1.1, Dashes: []vg.Length{4, 2}},
	Dotted: {Width: 0.6, Dashes: []vg.Length{1, 1.6}},
}

// markerVertices outlines the markers at about the area of the unit circle.
var markerVertices = map[Marker][]vg.Point{
	Square:   {{X: -0.9, Y: -0.9}, {X: 0.9, Y: -0.9}, {X: 0.9, Y: 0.9}, {X: -0.9, Y: 0.9}},
	Triangle: {{X: -1.15, Y: -0.75}, {X: 1.15, Y: -0.75}, {Y: 1.3}},
	Diamond:  {{X: -1.25}, {Y: -1.25}, {X: 1.25}, {Y: 1.25}},
	Wedge:    {{X: -1.15, Y: 0.75}, {Y: -1.3}, {X: 1.15, Y: 0.75}},
}

func (s Style) strokeLines(c draw.Canvas, lines ...[]vg.Point) {
	if line, ok := lineStyles[s.Line]; ok {
		line.Color = s.Color
		c.StrokeLines(line, lines...)
	}
}

// drawMarkers draws all the markers as one path, which keeps files small.
func (s Style) drawMarkers(c draw.Canvas, points []vg.Point) {
	if s.Marker == NoMarker || len(points) == 0 {
		return
	}
	radius := vg.Length(markerRadius * cmp.Or(s.Size, 1))
	var path vg.Path
	for _, point := range points {
		if s.Marker == Circle {
			path.Move(point.Add(vg.Point{X: radius}))
			path.Arc(point, radius, 0, 2*math.Pi)
		}
		for i, corner := range markerVertices[s.Marker] {
			if corner = point.Add(corner.Scale(radius)); i == 0 {
				path.Move(corner)
			} else {
				path.Line(corner)
			}
		}
		path.Close()
	}
	if !s.Hollow {
		c.SetColor(s.Color)
		c.Fill(path)
		return
	}
	c.SetColor(color.White)
	c.Fill(path)
	c.SetLineStyle(draw.LineStyle{Color: s.Color, Width: 0.8})
	c.Stroke(path)
}
