package tabular

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"example.org/tunereg/internal/printable"
)

// The terminal shows this much; the files hold all.
const maxShownClasses, maxShownRows = 12, 5

// Print writes how the columns were read, the scores, the confusion matrix and the
// worst-predicted rows.
func (r *Result) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	r.printSchema(out)
	r.printScores(out)
	classes := printable.EscapeAll(r.Model.Classes)
	if r.TaskType == Classification && len(classes) <= maxShownClasses {
		fmt.Fprintf(out, "\nTest rows by label (down) and prediction (across)\n\t%s\n", strings.Join(classes, "\t"))
		for label, counts := range r.Confusion {
			fmt.Fprint(out, classes[label])
			for _, count := range counts {
				fmt.Fprint(out, "\t", count)
			}
			fmt.Fprintln(out)
		}
	}

	lastColumn := "Probability of the label"
	if r.TaskType == Regression {
		lastColumn = "Error"
	}
	fmt.Fprintf(out, "\nWorst-predicted test rows\nRow\tLabel\tPrediction\t%s\n", lastColumn)
	for _, p := range r.Worst[:min(len(r.Worst), maxShownRows)] {
		if r.TaskType == Regression {
			fmt.Fprintf(out, "%d\t%.10g\t%.6g\t%+.4g\n", p.Row+1, p.Label, p.Predicted, p.Predicted-p.Label)
		} else {
			fmt.Fprintf(out, "%d\t%s\t%s\t%.3g\n",
				p.Row+1, classes[int(p.Label)], classes[int(p.Predicted)], math.Exp(-p.Loss))
		}
	}
	return out.Flush()
}

func (r *Result) printSchema(out io.Writer) {
	var numbers, categories, missing, excluded []string
	for _, column := range r.Schema {
		name := printable.Escape(column.Name)
		switch column.Kind {
		case Numbers:
			if column.Unit != "" {
				name += " (" + column.Unit + ")"
			}
			numbers = append(numbers, name)
		case Categories:
			categories = append(categories, fmt.Sprintf("%s (%d)", name, column.Categories))
		default:
			excluded = append(excluded, fmt.Sprintf("%s (%s)", name, column.Kind))
		}
		if column.Missing > 0 {
			missing = append(missing, fmt.Sprintf("%s (%d)", printable.Escape(column.Name), column.Missing))
		}
	}
	printLine := func(title string, columns []string) {
		if columns != nil {
			fmt.Fprintf(out, "%s\t%s\n", title, formatList(columns))
		}
	}
	printLine("Numbers", numbers)
	printLine("Categories", categories)
	printLine("Missing cells", missing)
	printLine("Not used", excluded)
	if r.Schema != nil {
		fmt.Fprintln(out)
	}
}

func (r *Result) printScores(out io.Writer) {
	header := "\tLoss\tAccuracy\t"
	if r.TaskType == Regression {
		header = "\tMSE\tRMSE\t"
	}
	printLine := func(title string, score Score, remark string) {
		if r.TaskType == Regression {
			fmt.Fprintf(out, "%s\t%.6g\t%.6g\t%s\n", title, score.Loss, math.Sqrt(score.Loss), remark)
		} else {
			fmt.Fprintf(out, "%s\t%.4g\t%.1f%%\t%s\n", title, score.Loss, 100*(*score.Accuracy), remark)
		}
	}
	training := formatRowCount(r.Refit.Rows) + ", refitted"
	if r.Epochs > 0 {
		training += fmt.Sprintf(" for %g epochs", r.Epochs)
	}
	validation := "one split"
	if r.Folds > 1 {
		validation = fmt.Sprintf("mean of %d folds, whose variance is %.2g", r.Folds, r.ValidationVariance)
	}
	test := fmt.Sprintf("%s; the loss has a standard error of %.2g", formatRowCount(r.Test.Rows), r.Test.StandardError)
	fmt.Fprintln(out, header)
	printLine("Training", r.Refit, training)
	printLine("Validation", Score{Loss: r.validationLoss, Accuracy: r.ValidationAccuracy}, validation)
	printLine("Test", r.Test, test)
	printLine("Baseline ("+r.BaselineMethod+")", r.Baseline, "on the test rows")
}
