// Package printable makes a user's text safe to show on a terminal.
package printable

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Escape escapes, as Go would, the characters that a terminal interprets instead of
// showing: control codes, line ends, changes of direction and bytes that are not UTF-8.
func Escape(text string) string {
	var shown strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			character = strings.Trim(strconv.Quote(character), `"`)
		}
		shown.WriteString(character)
		text = text[size:]
	}
	return shown.String()
}

// EscapeAll applies the same escaping to each of texts.
func EscapeAll(texts []string) []string {
	shown := make([]string, len(texts))
	for i, text := range texts {
		shown[i] = Escape(text)
	}
	return shown
}

// IsTerminal reports whether w is a terminal, rather than a file or a pipe.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
