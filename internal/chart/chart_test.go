package chart

import (
	"bytes"
	"fmt"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
)

func newSampleFigure() Figure {
	return Figure{Title: "Sample", Note: "A note", Panels: []Panel{{
		Title: "λ and α <b>", X: NewStepAxis("Step", 1, 5), Y: Axis{Label: "Loss", Log: true},
		Series: []Series{{
			Name: "A series", Style: SelectStyle(0), X: []float64{1, 2, 3, 4, 5},
			Y: []float64{5, 4, math.NaN(), 2, 1}, Low: []float64{4, 3, 2, 1, 0}, High: []float64{6, 5, 4, 3, 2},
		}},
		Rules: []Rule{{3, "rule"}}, Brackets: []Bracket{{X: 2, From: 1, To: 4, Label: "gap", Outside: true}},
	}}}
}

func TestRenderIsRepeatable(t *testing.T) {
	for format, start := range map[string]string{".svg": "<svg", ".PDF": "%PDF", ".png": "\x89PNG"} {
		first, err := newSampleFigure().Render("a" + format)
		if err != nil {
			t.Fatal(err)
		}
		if second, _ := newSampleFigure().Render(format); !bytes.HasPrefix(first, []byte(start)) || !bytes.Equal(first, second) {
			t.Errorf("%s starts with %q, or differs between two calls", format, first[:4])
		}
		if format == ".PDF" && (bytes.Count(first, []byte("(D:1970")) != 2 || len(first) > 40<<10) {
			t.Errorf("the PDF contains a timestamp or complete fonts (%d bytes)", len(first))
		}
	}
	if _, err := newSampleFigure().Render("a.gif"); err == nil {
		t.Error("a GIF was not rejected")
	}
}

func TestSVG(t *testing.T) {
	svg := newSampleFigure().RenderSVG()
	// Two segments on either side of the NaN, and one in the legend.
	if lines := strings.Count(svg, "stroke:#0B3F7A"); lines != 3 || strings.Contains(svg, "NaN") {
		t.Errorf("%d lines, expected 3 and no NaN", lines)
	}
	if !strings.Contains(svg, "λ and α &lt;b&gt;") || strings.Count(svg, "font-family") != 1 {
		t.Error("the title is not escaped text, or the fonts are not named once")
	}
}

func TestEmptyFigure(t *testing.T) {
	for _, f := range []Figure{{}, {Panels: []Panel{{X: Axis{Log: true}}}}} {
		content, err := f.Render(".png")
		if err == nil {
			_, err = png.Decode(bytes.NewReader(content))
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestTicks(t *testing.T) {
	mnist := []float64{2, 0.0214, 0.0208}
	for _, test := range []struct {
		axis     Axis
		values   []float64
		expected []string
	}{
		{Axis{}, []float64{-0.1, 0.3}, []string{"−0.1", "0", "0.1", "0.2", "0.3"}},
		{Axis{}, []float64{0, 0}, []string{"−1", "−0.5", "0", "0.5", "1"}},
		{Axis{Log: true}, []float64{0, 1e-6, 0.1}, []string{"1e−6", "1e−5", "0.0001", "0.001", "0.01", "0.1"}},
		{Axis{Log: true}, []float64{1, 20}, []string{"1", "2", "3", "5", "10", "20"}},
		{NewStepAxis("", 3, 20), []float64{3, 20}, []string{"3", "4", "6", "8", "12", "16"}},
		{NewNearBestAxis("", mnist, 0.005), mnist, []string{"0.0208", "0.021", "0.022", "0.03", "0.05", "0.1", "0.3", "1", "3"}},
	} {
		var axis plot.Axis
		test.axis.configure(&axis, test.values, yLabelCount)
		ticks := axis.Tick.Marker.Ticks(axis.Min, axis.Max)
		slices.SortFunc(ticks, func(a, b plot.Tick) int { return int(math.Copysign(1, a.Value-b.Value)) })
		var got []string
		for _, tick := range ticks {
			got = append(got, tick.Label)
		}
		if diff := cmp.Diff(test.expected, got); diff != "" {
			t.Errorf("ticks for %v: %s", test.values, diff)
		}
	}
}

func TestNearBestSeparatesCloseLosses(t *testing.T) {
	axis := NewNearBestAxis("", []float64{2, math.NaN(), 0.0208}, 0.005)
	fraction := (axis.transform(0.0214) - axis.transform(0.0208)) / (axis.transform(2) - axis.transform(0.0208))
	if fraction < 0.15 {
		t.Errorf("0.0208 and 0.0214 are %.2f of the axis apart", fraction)
	}
	for _, losses := range [][]float64{nil, {1, 1 + 1e-15}, {0, 1}} {
		if NewNearBestAxis("", losses, 0.005).Log {
			t.Errorf("the axis for %v is logarithmic", losses)
		}
	}
}

func TestSVGFixesTheLengthOfEveryText(t *testing.T) {
	svg := Figure{Panels: []Panel{{Title: "title", Series: []Series{{Name: "name", X: []float64{1}, Y: []float64{2}}}}}}.RenderSVG()
	texts, fixed := strings.Count(svg, "<text "), strings.Count(svg, "<text textLength=")
	expected := fmt.Sprintf(`textLength="%.4g"`, titleText.Width("title"))
	if texts == 0 || fixed != texts || !strings.Contains(svg, expected) {
		t.Errorf("%d of %d texts have a length, or none has %s", fixed, texts, expected)
	}
}

func TestListRunsFromTheTopAndLeavesGaps(t *testing.T) {
	axis := NewListAxis([]string{"first", "", "third"})
	if !slices.Equal(axis.Ticks, []float64{0, -2}) || !slices.Equal(axis.TickNames, []string{"first", "third"}) {
		t.Errorf("got %+v", axis)
	}
	points := Series{X: []float64{1}, Y: []float64{0}}
	plain := Figure{Panels: []Panel{{X: Axis{Min: 0, Max: 2}, Y: axis, Series: []Series{points}}}}
	paths := strings.Count(plain.RenderSVG(), "<path")
	plain.Panels[0].Series[0].Left, plain.Panels[0].Series[0].Right = []float64{0.5}, []float64{1.5}
	if withBar := strings.Count(plain.RenderSVG(), "<path"); withBar != paths+1 {
		t.Errorf("a bar changes the path count from %d to %d", paths, withBar)
	}
}

func TestTickLabelsAreOneSpaceFromTheAxis(t *testing.T) {
	// gonum measures that gap as the width of a space, which escapeText would widen.
	axis := Panel{}.buildPlot().Y
	for _, style := range []text.Style{axis.Tick.Label, axis.Label.TextStyle} {
		if space, digit := style.Width(" "), style.Width("0"); space >= digit {
			t.Errorf("a space is %v wide, and a digit %v", space, digit)
		}
	}
}
