package chart

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Formats lists the extensions that Render accepts.
var Formats = []string{".svg", ".pdf", ".png"}

const pngDPI = 200

// Render draws the figure in the format of name's extension.
func (f Figure) Render(name string) ([]byte, error) {
	l := f.computeLayout()
	switch strings.ToLower(filepath.Ext(name)) {
	case ".svg":
		return []byte(f.RenderSVG()), nil
	case ".pdf":
		canvas := newPDF(l.width, l.height, escapeText(f.Title))
		l.draw(canvas)
		return canvas.encode()
	case ".png":
		canvas := vgimg.NewWith(vgimg.UseWH(l.width, l.height), vgimg.UseDPI(pngDPI))
		l.draw(canvas)
		return encodeCanvas(vgimg.PngCanvas{Canvas: canvas})
	}
	return nil, fmt.Errorf("%s: a figure's name must end in one of %s", name, strings.Join(Formats, ", "))
}

// RenderSVG returns the figure as an element for a file or an HTML page. It embeds no
// font. Each text has a fixed length, so labels do not overlap in a wider font.
func (f Figure) RenderSVG() string {
	l := f.computeLayout()
	canvas := &svgCanvas{Canvas: vgsvg.New(l.width, l.height)}
	l.draw(canvas)
	svg, _ := encodeCanvas(canvas) // a Buffer never fails
	_, body, _ := strings.Cut(canvas.addTextLengths(string(svg)), "<g ")
	return fmt.Sprintf(svgHeader, l.width, l.height, html.EscapeString(escapeText(f.Title))) + "<g " + inheritedStyleRemover.Replace(body)
}

// An svgCanvas records the width of each text, in the order in which they are drawn.
type svgCanvas struct {
	*vgsvg.Canvas
	textWidths []vg.Length
}

func (c *svgCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.textWidths = append(c.textWidths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}

func (c *svgCanvas) addTextLengths(svg string) string {
	parts := strings.Split(svg, "<text ")
	for i, width := range c.textWidths {
		parts[i+1] = fmt.Sprintf(`textLength="%.4g" lengthAdjust="spacingAndGlyphs" `, width) + parts[i+1]
	}
	return strings.Join(parts, "<text ")
}

const svgHeader = `<svg xmlns="http://www.w3.org/2000/svg" width="%.5[1]gpt" height="%.5[2]gpt" viewBox="0 0 %.5[1]g %.5[2]g" role="img"
	font-family="Liberation Sans, Arial, Helvetica, sans-serif" stroke-linejoin="round">
<title>%[3]s</title>
`

// inheritedStyleRemover removes from each text's style the properties that it
// inherits from the header.
var inheritedStyleRemover = strings.NewReplacer(
	`style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, `style="`,
	`style="font-family:Liberation Sans;font-variant:normal;font-weight:bold;font-style:normal;`, `style="font-weight:bold;`,
)

func encodeCanvas(canvas io.WriterTo) ([]byte, error) {
	var out bytes.Buffer
	_, err := canvas.WriteTo(&out)
	return out.Bytes(), err
}
