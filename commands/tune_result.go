package commands

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/printable"
	"example.org/tunereg/internal/report"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/tabular"
)

// A tuneResult is the result of tune. Its table is nil for a user's trainer.
type tuneResult struct {
	report.Tuning
	table *tabular.Result
	notes []string
	// complete names the regularizers whose ranges contain every useful value.
	complete []string
	// printedNotes counts the first notes, which were printed before the search.
	printedNotes int
}

// A tuneSummary is the result as --json prints it.
type tuneSummary struct {
	Lambda         map[string]any `json:"lambda"`
	ValidationLoss float64        `json:"validation_loss"`
	TrainingLoss   float64        `json:"training_loss"`
	Trials         int            `json:"trials"`
	LPTrials       int            `json:"lp_trials"`
	FailedTrials   int            `json:"failed_trials"`
	*tabular.Result
	Notes []string `json:"notes"`
}

// describeTuneOutput lists tune's files. Keep names those that cannot be regenerated: a model
// without its data, and a search whose trials --fresh discards.
func describeTuneOutput(isTable, fresh bool) output.Result {
	result := output.Result{
		Record: ".tune.sha256",
		Names:  []string{"tuning.csv", "tuning.svg", "tuning.pdf", "tuning.png"},
		Keep:   []string{"model.json"},
	}
	if fresh {
		result.Keep = append(result.Keep, "tuning.csv")
	}
	if isTable {
		result.Names = append(result.Names, "model.json", "split.csv", "confusion.csv", "worst-rows.csv")
	}
	return result
}

// writeResult writes the files and prints the result.
func (f tuneFlags) writeResult(cmd *cobra.Command, result tuneResult) error {
	files, err := result.renderFiles()
	if err != nil {
		return err
	}
	out, err := openOutputDir(cmd, f.out, f.result)
	if err != nil {
		return err
	}
	if err := out.writeFiles(files); err != nil {
		return err
	}

	summary := result.buildSummary()
	if f.json {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(summary)
	} else {
		err = result.printSummary(cmd.OutOrStdout(), summary)
	}
	for _, note := range summary.Notes[result.printedNotes:] {
		cmd.PrintErrln("Note:", printable.Escape(note))
	}
	cmd.PrintErrf("The results are in %s: %s.\n", f.out, strings.Join(slices.Sorted(maps.Keys(files)), ", "))
	return err
}

func (r tuneResult) renderFiles() (map[string][]byte, error) {
	files, err := r.Artifacts()
	if err != nil || r.table == nil {
		return files, err
	}
	more, err := r.table.Artifacts()
	maps.Copy(files, more)
	return files, err
}

func (r tuneResult) buildSummary() tuneSummary {
	best := r.History[r.History.Best()]
	onBounds := study.DescribeActiveBounds(r.History, r.Regularizers, r.complete)
	summary := tuneSummary{
		Lambda:         map[string]any{},
		ValidationLoss: best.ValidationLoss,
		TrainingLoss:   best.TrainingLoss,
		Trials:         len(r.History),
		LPTrials:       r.History.CountOrigin(core.FromLP),
		FailedTrials:   len(r.History) - len(r.History.Finite()),
		Result:         r.table,
		Notes:          append([]string{}, slices.Concat(r.notes, onBounds)...),
	}
	for j, regularizer := range r.Regularizers {
		summary.Lambda[regularizer.Name] = regularizer.Informed.Value(best.Lambda[j])
	}
	if failures := store.CountFailures(r.History); failures > 0 {
		note := fmt.Sprintf("The trainer failed on %d of the trials. The same command tries those again.", failures)
		summary.Notes = append(summary.Notes, note)
	}
	return summary
}

func (r tuneResult) printSummary(w io.Writer, summary tuneSummary) error {
	var values []string
	best := r.History[r.History.Best()]
	for j, regularizer := range r.Regularizers {
		values = append(values, regularizer.Name+"="+regularizer.Informed.Format(best.Lambda[j], 4))
	}
	fmt.Fprintf(w, "Best λ: %s\n", printable.Escape(strings.Join(values, ",")))
	fmt.Fprintf(w, "It is trial %d of %d, of which %d came from the LP and %d failed.\n",
		r.History.Best()+1, summary.Trials, summary.LPTrials, summary.FailedTrials)
	if r.table == nil {
		_, err := fmt.Fprintf(w, "Validation loss: %.6g\n", summary.ValidationLoss)
		return err
	}
	fmt.Fprintln(w)
	return r.table.Print(w)
}
