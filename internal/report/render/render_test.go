package render

import (
	"html"
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"example.org/tunereg/internal/chart"
)

func execute(t *testing.T, source string, data any) string {
	t.Helper()
	markdown, err := ParseMarkdown(fstest.MapFS{"t.md": {Data: []byte(source)}}, "*.md", nil).Execute("t.md", data)
	if err != nil {
		t.Fatal(err)
	}
	return markdown
}

func TestValuesStayTextInEveryPositionAndFormat(t *testing.T) {
	const source = "# Title\n\n{{.}}\n\n{{with .}}- {{.}}{{end}}\n\n| a |\n|---|\n| {{if true}}{{.}}{{end}} |\n\n{{code .}}\n"
	for _, value := range []string{
		"<script>alert(1)</script>", "[a](https://example.org)", "![a](b)", "**bold** _a_ `b`", "a|b", "# heading",
		"- item", "1. item", "---", "===", "> quote", `back\slash`, "&amp;", "$x$", "~~a~~", "](report.md",
	} {
		markdown := execute(t, source, value)
		page, err := HTML(markdown, nil, []string{"report"})
		if err != nil {
			t.Fatal(err)
		}
		_, body, _ := strings.Cut(page, "</h1>")
		for _, tag := range []string{"<script", "<a ", "<img", "<strong", "<em", "<h", "<ol", "<blockquote"} {
			if strings.Contains(body, tag) {
				t.Errorf("%q became %s in: %s", value, tag, body)
			}
		}
		if count := strings.Count(html.UnescapeString(body), value); count != 4 {
			t.Errorf("%q is in the page %d times, expected 4: %s", value, count, body)
		}
		if count := strings.Count(FormatForTerminal(markdown), value); count != 4 {
			t.Errorf("%q is in the terminal text %d times, expected 4: %s", value, count, FormatForTerminal(markdown))
		}
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	if got, expected := FormatForTerminal(execute(t, "{{.}}", "a\n\x1b[2Jb")), `a\n\x1b[2Jb`+"\n"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestLaTeXEscapesValues(t *testing.T) {
	got, err := ParseLaTeX(fstest.MapFS{"t.tex": {Data: []byte(`\emph{ {{- . -}} }`)}}, "*.tex", nil).Execute("t.tex", `\a_1 & 5%`)
	if expected := `\emph{\textbackslash{}a\_1 \& 5\%}` + "\n"; got != expected || err != nil {
		t.Errorf("got %q and %v, expected %q", got, err, expected)
	}
}

func TestHTMLHasAnchorsInlineFiguresAndPageLinks(t *testing.T) {
	figure := Figure{Name: "f", Chart: chart.Figure{Title: "A figure", Panels: []chart.Panel{{}}}}
	markdown := execute(t, "# Title\n\n## The jump\n{{template \"figure\" .}} [More](extensions.md#x)", figure)
	page, err := HTML(markdown, []Figure{figure}, []string{"extensions"})
	if err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{`<h2 id="the-jump">`, "<svg ", `href="figures/f.csv"`, `href="extensions.html#x"`} {
		if !strings.Contains(page, expected) {
			t.Errorf("the page lacks %s", expected)
		}
	}
	if strings.Contains(page, "<img") {
		t.Error("the page refers to an image file")
	}
}

func TestTerminalAlignsTables(t *testing.T) {
	got := FormatForTerminal("| a | b |\n|---|--:|\n| **λλλ** | 1 |\n| x | 100 |\n")
	if expected := "  a      b\n  λλλ    1\n  x    100\n"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestNumberFormats(t *testing.T) {
	for x, expected := range map[float64]string{
		0: "0", 0.0249: "0.0249", 1.7: "1.70", 1.95e-4: "1.95e-4", 0.009999: "0.0100", 3e9: "3.00e9", math.NaN(): "–",
	} {
		if got := FormatDigits(3, x); got != expected {
			t.Errorf("FormatDigits(3, %v) = %q, expected %q", x, got, expected)
		}
	}
	for x, expected := range map[float64]string{0.0123: "+1.2%", -0.5: "−50.0%", -1e-6: "0.0%", math.Inf(1): "–"} {
		if got := FormatSignedPercent(1, x); got != expected {
			t.Errorf("FormatSignedPercent(1, %v) = %q, expected %q", x, got, expected)
		}
	}
}
