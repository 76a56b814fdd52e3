package learn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
)

// featureCells looks like a feature.
const featureCells = "0.913572 0.640218 0.332871 0.120944 0.031576"

// formatRunsWithColumn returns five runs with the feature l1, and one more column.
func formatRunsWithColumn(name, cells string) string {
	rows := []string{"0.612345,0.012345,9.1352", "0.512345,0.054321,6.4021", "0.412345,0.123456,3.3287", "0.454321,0.234567,1.2094", "0.654321,0.456789,0.3157"}
	for i, cell := range strings.Fields(cells) {
		rows[i] += "," + cell
	}
	return lossHeader + "l1," + name + "\n" + strings.Join(rows, "\n")
}

func TestFeaturesMayHaveAnyOtherName(t *testing.T) {
	for _, name := range []string{"L2", "dropout_0.3", "Label Smoothing", "q7", "ridge", "weight_norm", "lambda_penalty", "width", "正則化", "<b>"} {
		runs, err := ReadRuns("-", strings.NewReader(formatRunsWithColumn(name, featureCells)), defaultColumns)
		if err != nil || len(runs.Features) != 2 || !slices.Contains(runs.Features, table.NormalizeName(name)) {
			t.Errorf("%s: got %q, %v", name, runs.Features, err)
		}
	}
}

func TestOrderOfColumnsDoesNotBreakTies(t *testing.T) {
	const rows = "\n.6,.1,5,5\n.4,.2,2,2\n.5,.4,1,1\n"
	ab, ba := mustLearn(t, lossHeader+"a,b"+rows), mustLearn(t, lossHeader+"b,a"+rows)
	if !maps.Equal(ab.mapByFeature(ab.Lambda), ba.mapByFeature(ba.Lambda)) {
		t.Errorf("%v and %v differ", ab.mapByFeature(ab.Lambda), ba.mapByFeature(ba.Lambda))
	}
}

func TestOtherColumnsAreNotSelectedByDefault(t *testing.T) {
	columns := map[string]string{
		"l2":      "0.1 0.3 1 3 10",                                    // a grid of λs
		"dropout": "0.5 0.10000000149011612 0.30000001192092896 0 0.5", // logged in single precision
		"layers":  "2 2 2 2 2",
		"when":    "1717171717 1717178811 1717171001 1717191234 1717100007",
		"Run ID":  "ab cd ef gh ij",
	}
	for _, name := range []string{
		"id", "Created", "start_time", "_runtime", "Epoch", "trainer/global_step", "seed", "val_acc", "metrics.accuracy", "F1", "top5",
		"test_loss", "loss", "lambda_l2", "λ", "C", "weight_decay", "params.l2", "params_l2", "config/l2", "Learning Rate", "runId", "testAccuracy",
	} {
		columns[name] = featureCells
	}
	for name, cells := range columns {
		text := formatRunsWithColumn(name, cells)
		_, err := ReadRuns("-", strings.NewReader(text), defaultColumns)
		doubts, ok := errors.AsType[*DoubtError](err)
		if !ok || !strings.Contains(err.Error(), fmt.Sprintf("(%q ", name)) || !slices.Equal(doubts.Likely, []string{"l1"}) {
			t.Errorf("%s: got %v", name, err)
		}
		chosen := defaultColumns
		chosen.Features = []string{"L1"}
		if runs, err := ReadRuns("-", strings.NewReader(text), chosen); err != nil || !slices.Equal(runs.Models[0].Features, []float64{9.1352}) {
			t.Errorf("%s, with a choice: got %v, %v", name, runs, err)
		}
	}
}

func TestLambdaBesideItsFeature(t *testing.T) {
	_, err := ReadRuns("-", strings.NewReader(formatRunsWithColumn("l1_norm", featureCells)), defaultColumns)
	if err == nil || !strings.Contains(err.Error(), `"l1" may be the λ of "l1_norm"`) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTextColumnsAreIgnored(t *testing.T) {
	runs, err := ReadRuns("-", strings.NewReader(formatRunsWithColumn("Run", "base wide run-3 deep last")), defaultColumns)
	if err != nil || !strings.Contains(fmt.Sprint(runs.Notes), `"Run"`) || len(runs.Features) != 1 {
		t.Errorf("got %v, %v", runs, err)
	}
	for _, cell := range []string{"12%", "tensor(0.31)"} {
		_, err := ReadRuns("-", strings.NewReader(formatRunsWithColumn("l2", strings.Repeat(cell+" ", 5))), defaultColumns)
		if err == nil || !strings.Contains(err.Error(), `line 2, column 4 ("l2")`) {
			t.Errorf("a column of %s: got %v", cell, err)
		}
	}
}

func TestInvalidColumns(t *testing.T) {
	many := make([]string, MaxFeatures+1)
	for j := range many {
		many[j] = fmt.Sprint("q", j)
	}
	for _, c := range []struct {
		text, features, expected string
		usage                    bool
	}{
		{text: "val,training_loss,a\n1,1,1\n", expected: `among "val", "training_loss", "a"`},
		{text: "validation_loss,loss,a\n1,1,1\n", expected: `no column "training_loss"`},
		{text: lossHeader + "note\n1,1,fine\n", expected: "no feature column"},
		{text: lossHeader + strings.Join(many, ",") + "\n1,1" + strings.Repeat(",1", len(many)), expected: "101 features are more than the limit"},
		{text: lossHeader + "a\n1,1,1\n", features: "b", expected: `no column "b"`},
		{text: lossHeader + "a\n1,1,1\n", features: "a A", expected: "more than once", usage: true},
		{text: lossHeader + "a\n1,1,1\n", features: "training_loss", expected: "more than once", usage: true},
	} {
		columns := defaultColumns
		columns.Features = strings.Fields(c.features)
		_, err := ReadRuns("-", strings.NewReader(c.text), columns)
		if err == nil || !strings.Contains(err.Error(), c.expected) || errors.Is(err, core.ErrUsage) != c.usage {
			t.Errorf("got %v, expected %s", err, c.expected)
		}
	}
}

func TestSelectedColumnsAreValidated(t *testing.T) {
	for _, c := range []struct{ name, cells, errorText, note string }{
		{name: "weight_decay", cells: "0.1 0.01 1 3 10", errorText: "the λ that was tried"},
		{name: "params_l2", cells: "0.104821 0.392817 1.83921 2.19283 4.1928", errorText: "the λ that was tried"},
		{name: "l2", cells: "0.1 0.3 1 3 5", errorText: "the λ that was tried"},
		{name: "l2_term", cells: "0.1 0.3 1 3 5", note: "not the λ that was tried"},
		{name: "dropout", cells: "0.025233 0.041146 0.042442 0.059234 0.065030", note: "rises with the training loss"},
		{name: "weight_decay", cells: featureCells},
	} {
		columns := defaultColumns
		columns.Features = []string{c.name}
		runs, err := ReadRuns("-", strings.NewReader(formatRunsWithColumn(c.name, c.cells)), columns)
		notes := strings.Join(runs.Notes, " ")
		wrongError := (err != nil) != (c.errorText != "") || !strings.Contains(fmt.Sprint(err), c.errorText)
		if wrongError || (notes != "") != (c.note != "") || !strings.Contains(notes, c.note) {
			t.Errorf("%+v: got %q, %v", c, notes, err)
		}
	}
	for name, isRejected := range map[string]bool{"val/acc": true, "AUC": true, "top1_error": false, "1-auc": false} {
		text := name + ",training_loss,l2\n0.5,0.25,1.5\n"
		_, err := ReadRuns("-", strings.NewReader(text), Columns{ValidationLoss: name, TrainingLoss: "training_loss"})
		if strings.Contains(fmt.Sprint(err), "this is an accuracy") != isRejected {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSkippedRunsPreserveRowNumbers(t *testing.T) {
	result := mustLearn(t, lossHeader+"l2\nnan,.1,9\n.6,.1,5\n.3,.1,inf\n.4,.2,2\n.5,.4,1\n")
	var text strings.Builder
	if err := result.WriteText(&text); err != nil || !strings.Contains(text.String(), "4 of 5") {
		t.Errorf("got %s, %v", &text, err)
	}
	if !strings.Contains(fmt.Sprint(result.Notes), "row 1, 3.") {
		t.Errorf("got %q", result.Notes)
	}
}

func TestRandomLambdasBesideAFeatureGetANote(t *testing.T) {
	text := formatRunsWithColumn("ridge", "0.104821 0.392817 1.83921 7.19283 48.1928")
	runs, err := ReadRuns("-", strings.NewReader(text), defaultColumns)
	if err != nil || !strings.Contains(fmt.Sprint(runs.Notes), `"ridge" rises with the training loss`) {
		t.Errorf("got %q, %v", runs.Notes, err)
	}
}
