package chart

import (
	"bytes"
	"strings"
	"testing"
)

// newNamedFigure returns a figure with name in every text field.
func newNamedFigure(name string) Figure {
	series := Series{Name: name, Style: SelectStyle(0), X: []float64{1, 9}, Y: []float64{1, 2}}
	return Figure{Title: name, Note: name, Panels: []Panel{{
		Title: name, Subtitle: name, Y: Axis{Label: name},
		X:        Axis{Label: name, Ticks: []float64{3}, TickNames: []string{name}},
		Series:   []Series{series},
		Rules:    []Rule{{X: 5, Label: name}},
		Brackets: []Bracket{{X: 2, From: 1, To: 2, Label: name}},
	}}}
}

func TestUndrawableCharactersAreEscapedInEveryFormat(t *testing.T) {
	for name, escaped := range map[string]string{
		"l2_層":        `l2_\u5c64`,
		"שם":          `\u05e9\u05dd`,
		"🙂":           `\U0001f642`,
		"a\x1b\u202e": `a\u001b\u202e`,
		"e\u0301\tλж": "é λж",
	} {
		if got := escapeText(name); got != escaped {
			t.Errorf("%q is drawn as %s, not %s", name, got, escaped)
		}
		for _, format := range Formats {
			got, err := newNamedFigure(name).Render(format)
			if expected, _ := newNamedFigure(escaped).Render(format); err != nil || !bytes.Equal(got, expected) {
				t.Errorf("in %s, %q is not drawn as %s (%v)", format, name, escaped, err)
			}
		}
	}
	if got := escapeText(" "); got != `\u0020` {
		t.Errorf("a blank name is drawn as %q", got)
	}
}

func TestLongNamesAreTruncatedAndRemainDistinct(t *testing.T) {
	long := strings.Repeat("層", 40)
	figure := newNamedFigure(long + "1")
	for _, name := range []string{long + "2", long + "3" + long, long + "4" + long} {
		figure.Panels[0].Series = append(figure.Panels[0].Series, Series{Name: name})
	}
	figure.Title, figure.Panels[0].Rules, figure.Panels[0].Brackets = "", nil, nil
	svg := figure.RenderSVG()
	if strings.Contains(svg, escapeText(long)) || !strings.Contains(svg, `\u5c642<`) {
		t.Error("a name overflows, or its suffix is missing")
	}
	if keys := len(figure.computeLayout().legend[0]); keys != 4 {
		t.Errorf("%d keys for 4 names", keys)
	}
}
