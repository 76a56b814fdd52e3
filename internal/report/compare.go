package report

import (
	"fmt"
	"io"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/report/extensions"
)

// ComparisonOutput describes the files of a Comparison to the writer of a directory.
var ComparisonOutput = output.Result{
	Record: "compare.sha256",
	Names:  []string{"compare.csv", "compare.svg", "compare.pdf", "compare.png"},
}

// A Comparison holds the test losses of some regularizers and of L2, on each table.
type Comparison struct{ report extensions.ComparisonReport }

// Compare returns the comparison in results that hold the trials of one set of
// regularizers, and those of L2.
func Compare(results *study.Results) (Comparison, error) {
	report, err := extensions.Compare(results)
	return Comparison{report: report}, err
}

// Files renders the CSV file and the forest plot.
func (c Comparison) Files() (output.Files, error) {
	plot, err := c.report.Plot()
	if err != nil {
		return nil, err
	}
	files := output.Files{"compare.csv": c.report.Sheet().EncodeCSV()}
	for _, format := range chart.Formats {
		name := "compare" + format
		if files[name], err = plot.Render(name); err != nil {
			return nil, fmt.Errorf("drawing %s: %w", name, err)
		}
	}
	return files, nil
}

// Print prints each table's losses, the wins, ties and losses, and the mean ratio.
func (c Comparison) Print(w io.Writer) error { return printFormatted(w, c.report.Format) }
