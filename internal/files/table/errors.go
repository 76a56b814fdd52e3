package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrNotUTF8 marks text that takes an Options.Encoding to read.
var ErrNotUTF8 = errors.New("not UTF-8")

// An errorList holds all the errors of a file, so that they can be fixed in one pass.
type errorList []error

// Join returns the different errors as one, or nil if all are nil.
func Join(errs ...error) error {
	var list errorList
	for _, err := range errs {
		if err != nil && !slices.ContainsFunc(list, func(earlier error) bool { return errors.Is(earlier, err) }) {
			list = append(list, err)
		}
	}
	if list == nil {
		return nil
	}
	return list
}

func (l errorList) Unwrap() []error { return l }

func (l errorList) Error() string {
	const maxListed = 20
	if len(l) == 1 {
		return l[0].Error()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d problems:", len(l))
	for i, err := range l[:min(len(l), maxListed)] {
		fmt.Fprintf(&text, " (%d) %v.", i+1, err)
	}
	if len(l) > maxListed {
		fmt.Fprintf(&text, " And %d more.", len(l)-maxListed)
	}
	return strings.TrimSuffix(text.String(), ".")
}

// A MissingColumnError says that a table lacks columns that are needed.
type MissingColumnError struct {
	// File is what messages call the table.
	File string
	// Names are the missing ones, as Options.Need has them.
	Names []string
	// Line is the number of the most likely header.
	Line int
	// Header holds its cells.
	Header []string
}

func (e *MissingColumnError) Error() string {
	return errorAt(e.File, e.Line, "no column %s among %s", List(e.Names), List(e.Header)).Error()
}

// List quotes the first few of a user's names, and counts the rest.
func List(names []string) string {
	const maxListed = 12
	var quoted []string
	for _, name := range names[:min(maxListed, len(names))] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > maxListed {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-maxListed))
	}
	return strings.Join(quoted, ", ")
}

// errorAt formats an error about one line of a file.
func errorAt(file string, line int, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", file, line, fmt.Errorf(format, args...))
}

// quote shows a user's text on one short line.
func quote(text string) string {
	if short := fmt.Sprintf("%.40s", text); len(short) < len(text) {
		text = short + "…"
	}
	return fmt.Sprintf("%q", text)
}
