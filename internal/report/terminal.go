package report

import (
	"io"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/reproduction"
)

// A Printer writes a summary of the results under the named readings, as plain text.
type Printer func(w io.Writer, results *study.Results, readings ...string) error

// The printers of the reproduction.
var (
	// PrintTable1 prints Table 1 beside the paper's.
	PrintTable1 = newPrinter(reproduction.Table1Summary)
	// PrintFigure3 prints the mean best loss at a few steps, and the distances from the paper's curves.
	PrintFigure3 = newPrinter(reproduction.Figure3Summary)
	// PrintDropout prints the tests of the two claims about dropout.
	PrintDropout = newPrinter(reproduction.DropoutSummary)
	// PrintVerdicts prints the table of claims, and the findings on the user's own problems.
	PrintVerdicts = newPrinter(reproduction.ReportSummary)
)

func newPrinter(summary reproduction.Summary) Printer {
	return func(w io.Writer, results *study.Results, readings ...string) error {
		text, err := reproduction.Analyze(results).Summarize(summary, readings...)
		if err != nil {
			return err
		}
		_, err = io.WriteString(w, text)
		return err
	}
}
