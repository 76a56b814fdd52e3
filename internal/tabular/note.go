package tabular

import (
	"fmt"
	"strings"
)

// A Remedy is the choice with which a user can override a note or fix an error, so that a
// command can name its flag. An error matches its Remedy with errors.Is.
type Remedy string

// The remedies.
const (
	NoRemedy           Remedy = ""
	KeepColumn         Remedy = "keep the column"
	IgnoreColumn       Remedy = "ignore the column"
	ReadAsCategories   Remedy = "read the column as categories"
	DeclareMissing     Remedy = "declare the codes for a missing value"
	DeclareDecimalMark Remedy = "declare the decimal mark"
	ChooseGroup        Remedy = "choose the group column"
	ChooseSplit        Remedy = "choose the split"
	RaiseMemoryLimit   Remedy = "raise the memory limit"
	Classify           Remedy = "ask for a classification"
	Regress            Remedy = "ask for a regression"
	FewerFolds         Remedy = "ask for fewer folds"
	UseTable           Remedy = "give a table"
	UseArray           Remedy = "give an array"
)

func (r Remedy) Error() string { return string(r) }

// attachTo returns err, with the same text, as an error that matches the remedy.
func (r Remedy) attachTo(err error) error {
	if err == nil {
		return nil
	}
	return &remedyError{error: err, remedy: r}
}

type remedyError struct {
	error
	remedy Remedy
}

func (e *remedyError) Unwrap() []error { return []error{e.error, e.remedy} }

// A Note is something that a user should know.
type Note struct {
	// Text is one or more sentences, in which the user's own text is quoted.
	Text string
	// Remedy overrides the decision that the note reports, if anything does.
	Remedy Remedy
}

func newNote(remedy Remedy, format string, args ...any) Note {
	return Note{Text: fmt.Sprintf(format, args...), Remedy: remedy}
}

func (f *Features) addNote(remedy Remedy, format string, args ...any) {
	f.Notes = append(f.Notes, newNote(remedy, format, args...))
}

// formatList joins the first few items, and counts the rest.
func formatList(items []string) string {
	const maxListed = 8
	if len(items) <= maxListed {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
}

func formatRowCount(n int) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprint(n, " rows")
}
