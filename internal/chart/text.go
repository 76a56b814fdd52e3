package chart

import (
	"fmt"
	"image/color"
	"strings"
	"unicode"

	xfont "golang.org/x/image/font"
	"golang.org/x/text/unicode/bidi"
	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

var (
	titleText = newTextStyle(9, xfont.WeightBold, Ink)
	labelText = newTextStyle(8, xfont.WeightNormal, Ink)
	tickText  = newTextStyle(7.5, xfont.WeightNormal, Ink)
	noteText  = newTextStyle(7.5, xfont.WeightNormal, color.Gray{0x50})
)

const lineHeight vg.Length = 10

func newTextStyle(size vg.Length, weight xfont.Weight, c color.Color) text.Style {
	return text.Style{
		Color:   c,
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Weight: weight, Size: size},
		Handler: escapingHandler{plot.DefaultTextHandler},
	}
}

// An escapingHandler measures and draws every text escaped, on one line.
type escapingHandler struct{ text.Handler }

func (h escapingHandler) Lines(s string) []string {
	if s == " " { // plot measures one space for the padding of an axis
		return []string{s}
	}
	return []string{escapeText(s)}
}

func (h escapingHandler) Draw(c vg.Canvas, s string, style text.Style, at vg.Point) {
	h.Handler.Draw(c, escapeText(s), style, at)
}

func alignText(style text.Style, x text.XAlignment, y text.YAlignment) text.Style {
	style.XAlign, style.YAlign = x, y
	return style
}

// escapeText returns a text that every format renders correctly. A character
// that cannot be drawn is escaped as in Go and Python: 層 becomes \u5c64.
func escapeText(s string) string {
	face := plot.DefaultTextHandler.Cache().Lookup(labelText.Font, labelText.Font.Size).Face
	blank := strings.TrimSpace(s) == ""
	var escaped strings.Builder
	for _, r := range norm.NFC.String(s) { // the font has é, but misplaces a combining accent
		glyph, _ := face.GlyphIndex(nil, r)
		properties, _ := bidi.LookupRune(r)
		rightToLeft := properties.Class() == bidi.R || properties.Class() == bidi.AL || unicode.Is(unicode.Hebrew, r)
		switch {
		case unicode.IsSpace(r) && !blank && (glyph == 0 || unicode.IsControl(r)):
			escaped.WriteByte(' ')
		case glyph != 0 && unicode.IsGraphic(r) && !rightToLeft && !blank:
			escaped.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			fmt.Fprintf(&escaped, `\U%08x`, r)
		}
	}
	return escaped.String()
}

// truncateText replaces the middle of a text that exceeds width by an ellipsis.
// Both ends are kept, since long names often differ only at one of them.
func truncateText(style text.Style, s string, width vg.Length) string {
	escaped := escapeText(s)
	if style.Width(escaped) <= width {
		return escaped
	}
	characters, short := []rune(s), "…"
	for kept := 1; kept < len(characters); kept++ {
		head, tail := characters[:(kept+1)/2], characters[len(characters)-kept/2:]
		longer := escapeText(string(head) + "…" + string(tail))
		if style.Width(longer) > width {
			break
		}
		short = longer
	}
	return short
}

// wrapText breaks a text into lines of at most width.
func wrapText(style text.Style, s string, width vg.Length) []string {
	var lines []string
	for _, word := range strings.Fields(s) {
		word = truncateText(style, word, width)
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
