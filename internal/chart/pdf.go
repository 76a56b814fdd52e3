package chart

import (
	"bytes"
	"image"
	"image/color"
	"math"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdfCanvas replaces gonum's vgpdf, which has no Greek letters, embeds complete
// fonts and writes a timestamp.
type pdfCanvas struct {
	doc           *fpdf.Fpdf
	width, height vg.Length
	fonts         map[string]bool
}

func newPDF(width, height vg.Length, title string) *pdfCanvas {
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}})
	doc.SetTitle(title, true)
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.AddPage()
	doc.SetLineCapStyle("butt")
	doc.SetLineJoinStyle("round")
	return &pdfCanvas{doc, width, height, map[string]bool{}}
}

func (c *pdfCanvas) encode() ([]byte, error) {
	var out bytes.Buffer
	err := c.doc.Output(&out)
	return out.Bytes(), err
}

// convertPoint converts a point for fpdf, whose y runs downwards.
func (c *pdfCanvas) convertPoint(p vg.Point) (x, y float64) {
	return p.X.Points(), (c.height - p.Y).Points()
}

func (c *pdfCanvas) Size() (width, height vg.Length) { return c.width, c.height }
func (c *pdfCanvas) SetLineWidth(width vg.Length)    { c.doc.SetLineWidth(width.Points()) }
func (c *pdfCanvas) Push()                           { c.doc.TransformBegin() }
func (c *pdfCanvas) Pop()                            { c.doc.TransformEnd() }
func (c *pdfCanvas) Scale(x, y float64)              { c.doc.Transform(fpdf.TransformMatrix{A: x, D: y}) }
func (c *pdfCanvas) Stroke(path vg.Path)             { c.drawPath(path, "D") }
func (c *pdfCanvas) Fill(path vg.Path)               { c.drawPath(path, "F") }

func (c *pdfCanvas) Translate(by vg.Point) {
	c.doc.Transform(fpdf.TransformMatrix{A: 1, D: 1, E: by.X.Points(), F: by.Y.Points()})
}

func (c *pdfCanvas) Rotate(angle float64) {
	sin, cos := math.Sincos(angle)
	c.doc.Transform(fpdf.TransformMatrix{A: cos, B: sin, C: -sin, D: cos})
}

func (c *pdfCanvas) DrawImage(vg.Rectangle, image.Image) {
	c.doc.SetErrorf("the PDF canvas does not support images")
}

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	dashes := make([]float64, len(pattern))
	for i, dash := range pattern {
		dashes[i] = dash.Points()
	}
	c.doc.SetDashPattern(dashes, offset.Points())
}

func (c *pdfCanvas) SetColor(clr color.Color) {
	v := color.NRGBAModel.Convert(clr).(color.NRGBA)
	r, g, b := int(v.R), int(v.G), int(v.B)
	c.doc.SetDrawColor(r, g, b)
	c.doc.SetFillColor(r, g, b)
	c.doc.SetTextColor(r, g, b)
	c.doc.SetAlpha(float64(v.A)/0xff, "Normal")
}

func (c *pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	if !c.fonts[face.Name()] {
		var ttf bytes.Buffer
		if _, err := face.Face.WriteSourceTo(nil, &ttf); err != nil {
			c.doc.SetError(err)
		}
		c.doc.AddUTF8FontFromBytes(face.Name(), "", ttf.Bytes())
		c.fonts[face.Name()] = true
	}
	c.doc.SetFont(face.Name(), "", face.Font.Size.Points())
	x, y := c.convertPoint(at)
	c.doc.Text(x, y, s)
}

func (c *pdfCanvas) drawPath(path vg.Path, operation string) {
	for _, part := range path {
		x, y := c.convertPoint(part.Pos)
		switch part.Type {
		case vg.MoveComp:
			c.doc.MoveTo(x, y)
		case vg.LineComp:
			c.doc.LineTo(x, y)
		case vg.ArcComp:
			const degrees = 180 / math.Pi
			radius := part.Radius.Points()
			c.doc.ArcTo(x, y, radius, radius, 0, part.Start*degrees, (part.Start+part.Angle)*degrees)
		case vg.CloseComp:
			c.doc.ClosePath()
		default:
			c.doc.SetErrorf("the PDF canvas does not support Bézier curves")
		}
	}
	c.doc.DrawPath(operation)
}
