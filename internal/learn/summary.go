package learn

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"example.org/tunereg/internal/printable"
)

// A Summary is a Result in machine-readable form.
type Summary struct {
	// Alpha scales the bound to the validation loss.
	Alpha float64 `json:"alpha"`
	// Lambda is the learned λ, by feature.
	Lambda map[string]float64 `json:"lambda"`
	// SelectedRow is the run that Lambda selects, counted from 1.
	SelectedRow int `json:"selected_row"`
	// TotalSlack is what Lambda and Alpha minimise.
	TotalSlack float64 `json:"total_slack"`
	// NextLambda is the λ to train next.
	NextLambda map[string]float64 `json:"next_lambda"`
	// Advice is that of the Result.
	Advice []string `json:"advice,omitempty"`
}

// Summary returns the result with each λ under the name of its feature.
func (r Result) Summary() Summary {
	return Summary{
		Alpha:       r.Alpha,
		Lambda:      r.mapByFeature(r.Lambda),
		SelectedRow: r.Rows[r.Selected],
		TotalSlack:  r.TotalSlack,
		NextLambda:  r.mapByFeature(r.Next),
		Advice:      r.Advice,
	}
}

// WriteJSON writes the Summary as one line, at full precision.
func (r Result) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(r.Summary()) }

func (r Result) mapByFeature(lambda []float64) map[string]float64 {
	byName := make(map[string]float64, len(lambda))
	for j, name := range r.Features {
		byName[name] = lambda[j]
	}
	return byName
}

// WriteText writes the result in human-readable form.
func (r Result) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Learned λ\t%s\n", r.List(r.Lambda))
	fmt.Fprintf(&text, "α\t%.4g\n", r.Alpha)
	fmt.Fprintf(&text, "Total slack\t%.4g\n", r.TotalSlack)
	fmt.Fprintf(&text, "Selected row\t%d of %d, with validation loss %.4g\n",
		r.Rows[r.Selected], r.TableRows, r.Models[r.Selected].ValidationLoss)
	fmt.Fprintf(&text, "Train next\t%s\n", r.List(r.Next))
	if len(r.Advice) > 0 {
		fmt.Fprintf(&text, "\n%s\n", strings.Join(r.Advice, "\n"))
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}

// List writes λ in the form that --lambda takes.
func (r Result) List(lambda []float64) string {
	entries := make([]string, len(lambda))
	for j, name := range r.Features {
		entries[j] = fmt.Sprintf("%s=%.4g", printable.Escape(name), lambda[j])
	}
	return strings.Join(entries, ",")
}
