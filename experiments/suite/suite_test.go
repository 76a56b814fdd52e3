package suite

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/tabular"
)

func TestPartitionsAreFixed(t *testing.T) {
	var report []string
	for _, e := range Experiments() {
		if slices.Contains(e.Groups, core.ReportGroup) {
			report = append(report, e.Name)
		}
	}
	expected := []string{
		"promoters", "parkinsons", "spectf", "heart", "dermatology", "voting", "soybean",
		"german", "contraceptive", "yeast", "hypothyroid", "chess", "page_blocks", "pendigits",
	}
	if !slices.Equal(report, expected) || len(Experiments()) != 2*len(expected) {
		t.Errorf("of %d tables, the report partition is %v", len(Experiments()), report)
	}
	earlierRows := 0
	for _, table := range tablesByRowCount {
		rows := mustReadTable(t, table).RowCount()
		if rows <= earlierRows {
			t.Errorf("%s, with %d rows, is out of order", table.name, rows)
		}
		earlierRows = rows
	}
}

func mustReadTable(t *testing.T, table table) *tabular.Data {
	t.Helper()
	data, err := table.readData()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTablesAreReadWholeAndSplitInThree(t *testing.T) {
	for _, table := range slices.Concat(developmentTables, tablesByRowCount) {
		rows := mustReadTable(t, table)
		for _, column := range rows.Schema {
			if column.Kind != tabular.Numbers && column.Kind != tabular.Categories {
				t.Errorf("%s: column %s is excluded as %s", table.name, column.Name, column.Kind)
			}
		}
		data := rows.SplitHoldout(0, maxTrainingRows)
		training, validation, test := data.Training.Len(), data.Validation.Len(), data.Test.Len()
		unbalanced := training > maxTrainingRows*11/10 || min(validation, test) < rows.RowCount()/5
		if unbalanced || training+validation+test != rows.RowCount() {
			t.Errorf("%s: %d rows are split into %d, %d and %d", table.name, rows.RowCount(), training, validation, test)
		}
		if classes := slices.Compact(slices.Sorted(slices.Values(data.Training.Labels))); len(classes) != data.Classes {
			t.Errorf("%s trains on %d of %d classes", table.name, len(classes), data.Classes)
		}
	}
}

func TestTablesFitInSixMegabytes(t *testing.T) {
	entries, err := fs.ReadDir(files, "tables")
	if err != nil {
		t.Fatal(err)
	}
	var size int64
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			t.Fatal(err)
		}
		size += info.Size()
	}
	if len(entries) != len(Experiments()) || size > 6e6 {
		t.Errorf("%d files take %d bytes", len(entries), size)
	}
}

func TestSeedSetsTheSplitAndEveryModelIsTested(t *testing.T) {
	testLoss := func(seed uint64) float64 {
		problem, err := Experiments()[0].Open(core.Options{Seed: seed, Regularizers: []string{"l2"}})
		if err != nil {
			t.Fatal(err)
		}
		observations, err := problem.Train(t.Context(), [][]float64{{1}})
		if err != nil {
			t.Fatal(err)
		}
		return observations[0].Metrics[core.TestLossMetric]
	}
	if first := testLoss(0); !(0 < first && first < 0.5) || first != testLoss(0) || first == testLoss(1) {
		t.Errorf("seeds 0, 0 and 1 give %v, %v and %v", first, testLoss(0), testLoss(1))
	}
}

func TestRangesAndSettings(t *testing.T) {
	given := map[string]string{"range_floor": "0.0001", "l1.range": "1:2", "epochs": "3"}
	opts := core.Options{Regularizers: []string{"l2", "l2_quarter@2", "l1", "dropout"}, Settings: maps.Clone(given)}
	problem, err := Experiments()[0].Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	wide := core.Range{Min: 0.001, Max: 1000, Log: true}
	expected := []core.Range{wide, wide, {Min: 1, Max: 2}, {Min: 0.0001, Max: 1, Log: true}}
	for j, r := range problem.Describe().Regularizers {
		if r.Informed != expected[j] {
			t.Errorf("%s has the range %+v, expected %+v", r.Name, r.Informed, expected[j])
		}
	}
	if epochs := problem.Describe().Settings["epochs"]; epochs != "3" || !maps.Equal(opts.Settings, given) {
		t.Errorf("epochs is %s, and the caller's settings are %v", epochs, opts.Settings)
	}

	opts.Settings = map[string]string{core.TestFractionSetting: "0.5"}
	if _, err := Experiments()[0].Open(opts); !errors.Is(err, core.ErrUsage) {
		t.Errorf("a second test set gives %v", err)
	}
}
