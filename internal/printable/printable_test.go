package printable

import "testing"

func TestText(t *testing.T) {
	for text, expected := range map[string]string{
		`café "菊" \ 👩‍🔬`:  `café "菊" \ 👩‍🔬`,
		"\x1b[2Jred":      `\x1b[2Jred`,
		"a\tb\r\n\x7f":    `a\tb\r\n\x7f`,
		"\u009b31m\u202e": `\u009b31m\u202e`,
		"\x9b31m":         `\x9b31m`,
	} {
		if got := Escape(text); got != expected {
			t.Errorf("%q: got %q, expected %q", text, got, expected)
		}
	}
}
