package tabular

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.org/tunereg/core"
)

func TestOnlyARepeatedIsolatedValueIsASentinel(t *testing.T) {
	random := core.Stream(0)
	drawAge := func() float64 { return float64(random.IntN(100)) }
	drawFlag := func() float64 { return float64(random.IntN(2)) }
	for name, c := range map[string]struct {
		draw            func() float64
		extra, expected []float64
	}{
		"twice":               {drawAge, []float64{999, 999}, []float64{999}},
		"most rows":           {drawAge, slices.Repeat([]float64{-999}, 2000), []float64{-999}},
		"both ends":           {drawAge, []float64{-999, -999, 1e300, 1e300}, []float64{-999, 1e300}},
		"among flags":         {drawFlag, []float64{99, 99}, []float64{99}},
		"zero":                {func() float64 { return 1000 + drawAge() }, []float64{0, 0}, []float64{0}},
		"once":                {drawAge, []float64{1e6}, nil},
		"several large":       {drawAge, []float64{5000, 6000, 6000}, nil},
		"small count":         {drawFlag, []float64{7, 7}, nil},
		"zero in sparse data": {func() float64 { return 0 }, []float64{5.01, 5.02}, nil},
		"two levels":          {func() float64 { return 1000 * drawFlag() }, nil, nil},
	} {
		values := slices.Clone(c.extra)
		for range 200 {
			values = append(values, c.draw())
		}
		f := Features{columns: []feature{{kind: Numbers, values: slices.Clone(values), detectsSentinels: true}}}
		f.replaceSentinels(nil)
		replaceWithNaN(values, c.expected...)
		if got := f.columns[0]; !slices.Equal(got.sentinels, c.expected) || !cmp.Equal(got.values, values, cmpopts.EquateNaNs()) {
			t.Errorf("%s: the sentinels are %v, expected %v", name, got.sentinels, c.expected)
		}
	}
}

func TestSentinelsAmongLabels(t *testing.T) {
	for _, c := range []struct {
		labels        cellFunc
		opts          ReadOptions
		labelledCount int // 0 for an error that advises DeclareMissing
	}{
		{labels: cycleValues(1.5, 2, 2.5, -999), labelledCount: 30},
		{labels: cycleValues(1000.5, 1001, 1002, 0), labelledCount: 40},
		{labels: cycleValues(200, 201, 200, 404)},
		{labels: cycleValues(200, 201, 200, 404), opts: ReadOptions{TaskType: Classification}, labelledCount: 40},
		{
			labels:        cycleValues(0, 1, "-9.0", "?!"),
			opts:          ReadOptions{FileOptions: FileOptions{Missing: []string{"-9", "?!"}}},
			labelledCount: 20,
		},
	} {
		data, err := readWithOptions(formatTable(40, map[string]cellFunc{"x": generateMeasurement, "kind": c.labels}), c.opts)
		if c.labelledCount == 0 && errors.Is(err, DeclareMissing) {
			continue
		}
		if err != nil || len(data.listLabelledRows()) != c.labelledCount {
			t.Errorf("labels with %v: expected %d labelled rows, and the error is %v", c.labels(3), c.labelledCount, err)
		}
	}
}

func TestSentinelsInNewRows(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		training cellFunc
		missing  []string
		newRows  string
		expected []float64
	}{
		{training: cycleValues(1, 2, 3, -999), newRows: "-999", expected: []float64{nan}},
		{training: generateMeasurement, newRows: "-999 0.5 -999", expected: []float64{nan, 0.5, nan}},
		{training: generateMeasurement, missing: []string{}, newRows: "-999 0.5 -999", expected: []float64{-999, 0.5, -999}},
		{training: generateMeasurement, missing: []string{"-9", "x"}, newRows: "-9.0 x 7", expected: []float64{nan, nan, 7}},
		{training: cycleValues(1, 2, 4000, 5000), newRows: "1 2 5000 5000", expected: []float64{1, 2, 5000, 5000}},
	} {
		text := formatTable(40, map[string]cellFunc{"x": c.training, "kind": cycleValues("a", "b", "b")})
		data, err := readWithOptions(text, ReadOptions{FileOptions: FileOptions{Missing: c.missing}})
		if err != nil {
			t.Fatal(err)
		}
		newRows := strings.NewReader(strings.ReplaceAll("x "+c.newRows, " ", "\n"))
		f, err := newZeroModel(data).ReadTable("-", newRows, FileOptions{})
		if err != nil || !cmp.Equal(f.columns[0].values, c.expected, cmpopts.EquateNaNs()) {
			t.Errorf("%s: got %+v, %v", c.newRows, f.columns, err)
		}
	}
}
