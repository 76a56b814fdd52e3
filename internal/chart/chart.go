// Package chart draws figures in one style, of print quality, as SVG, PDF and PNG.
//
// A Figure is plain data. Points that an axis cannot show, such as NaN, leave a
// gap. The same Figure always renders to the same bytes.
package chart

import (
	"image/color"

	"gonum.org/v1/plot/vg"
)

// A Figure is a grid of panels under one legend.
type Figure struct {
	// Title goes in the file's metadata. Note is printed under the panels.
	Title, Note string
	Panels      []Panel
	// Columns is the number of panels in a row; zero means one.
	Columns int
	// Width and Height are one panel's; zero means 3.4 by 2.7 inches.
	Width, Height vg.Length
}

// ToSingleColumn returns the figure with its panels in one column, and whether it has
// more than one.
func (f Figure) ToSingleColumn() (narrow Figure, found bool) {
	f.Columns, f.Width = 1, 0
	return f, len(f.Panels) > 1
}

// A Panel is one pair of axes.
type Panel struct {
	Title, Subtitle string
	X, Y            Axis
	// Series are listed in the legend in order, and the first is drawn on top.
	Series   []Series
	Rules    []Rule
	Brackets []Bracket
}

// A Series is a line, a set of markers, or both.
type Series struct {
	// Name is its entry in the legend. Unnamed series have none.
	Name string
	Style
	X, Y []float64
	// Low and High, if set, bound a band around Y.
	Low, High []float64
	// Left and Right, if set, are the ends of a horizontal bar through each point.
	Left, Right []float64
	// Marked selects the points that get a marker. Nil selects all.
	Marked func(i int) bool
}

// A Rule is a vertical line, labelled at its lower left, which falling curves
// leave free.
type Rule struct {
	X     float64
	Label string
}

// A Bracket labels the vertical distance between two values.
type Bracket struct {
	X, From, To float64
	Label       string
	// Outside draws it in the right margin instead of at X.
	Outside bool
}

// A Style distinguishes a Series in greyscale as well as in colour.
type Style struct {
	Color  color.NRGBA
	Line   Line
	Marker Marker
	// Hollow fills the markers with white. Size scales them; zero means 1.
	Hollow bool
	Size   float64
}

// A Line is a pattern of dashes.
type Line int

// The lines.
const (
	Solid Line = iota
	Dashed
	Dotted
	NoLine
)

// A Marker is a shape.
type Marker int

// The markers.
const (
	NoMarker Marker = iota
	Circle
	Square
	Triangle
	Diamond
	Wedge // a triangle that points down
)

// The colours follow Okabe and Ito's palette for the colour-blind, with the blue
// darkened so that the first three also differ in grey.
var (
	Blue   = color.NRGBA{0x0b, 0x3f, 0x7a, 0xff}
	Orange = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	Grey   = color.NRGBA{0xa3, 0xa3, 0xa3, 0xff}
	Green  = color.NRGBA{0x00, 0x9e, 0x73, 0xff}
	Purple = color.NRGBA{0xcc, 0x79, 0xa7, 0xff}
	Sky    = color.NRGBA{0x56, 0xb4, 0xe9, 0xff}
	Ink    = color.NRGBA{0x1a, 0x1a, 0x1a, 0xff}
)

// SelectStyle returns the style of the series with index n. The first thirty all
// differ.
func SelectStyle(n int) Style {
	colors := []color.NRGBA{Blue, Orange, Grey, Green, Purple, Sky}
	return Style{Color: colors[n%len(colors)], Marker: Circle + Marker(n%int(Wedge))}
}
