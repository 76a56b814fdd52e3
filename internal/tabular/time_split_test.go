package tabular

import (
	"math"
	"slices"
	"testing"
	"time"

	"example.org/tunereg/core"
)

func formatDate(day int) any {
	return time.Date(2024, time.January, 1+day, 0, 0, 0, 0, time.UTC).Format("02/01/2006")
}

func TestTimeSplitIsInferredFromAutocorrelatedLabels(t *testing.T) {
	const rowCount = 200
	days := core.Stream(0).Perm(rowCount)
	shuffledDate := func(row int) any { return formatDate(days[row]) }
	trend := func(row int) any { return math.Sin(float64(days[row]) / 9) }
	for name, c := range map[string]struct {
		date, label cellFunc
		opts        ReadOptions
		expected    bool
	}{
		"trend":         {date: shuffledDate, label: trend, expected: true},
		"ignored date":  {date: shuffledDate, label: trend, opts: ReadOptions{Ignore: []string{"date"}}, expected: true},
		"Unix seconds":  {date: func(row int) any { return 1_700_000_000 + 60*days[row] }, label: trend, expected: true},
		"classes":       {date: formatDate, label: func(row int) any { return row / 10 % 2 }, expected: true},
		"noise":         {date: shuffledDate, label: generateMeasurement},
		"sorted labels": {date: func(row int) any { return formatDate(10 + row%5) }, label: func(row int) any { return row / 100 }},
		"forced random": {date: shuffledDate, label: trend, opts: ReadOptions{Split: RandomSplit}},
		"forced time":   {date: shuffledDate, label: generateMeasurement, opts: ReadOptions{Split: TimeSplit}, expected: true},
	} {
		text := formatTable(rowCount, map[string]cellFunc{"date": c.date, "x": generateMeasurement, "kind": c.label})
		data, err := readWithOptions(text, c.opts)
		if err != nil || (data.times != nil) != c.expected {
			t.Errorf("%s: expected a split by time: %t, and the error is %v", name, c.expected, err)
		}
	}
}

func TestInterleavedSeriesAreSplitByTimeIfEachIsAutocorrelated(t *testing.T) {
	const siteCount = 4
	random := core.Stream(0)
	for _, isWalk := range []bool{true, false} {
		var levels [siteCount]float64
		data := read(t, formatTable(400, map[string]cellFunc{
			"date": func(row int) any { return formatDate(row / siteCount) },
			"site": cycleValues("p", "q", "r", "s"),
			"x":    generateMeasurement,
			"kind": func(row int) any {
				site := row % siteCount
				if !isWalk {
					levels[site] = 0
				}
				levels[site] += random.NormFloat64()
				return 100*float64(site) + levels[site]
			},
		}))
		if (data.times != nil) != isWalk {
			t.Errorf("expected a split by time: %t", isWalk)
		}
	}
}

func TestTimeSplitScoresLaterRowsOfOtherGroups(t *testing.T) {
	const rowCount = 600
	for _, subjectCount := range []int{5, 30, rowCount} {
		data, err := readWithOptions(formatTable(rowCount, map[string]cellFunc{
			"date":       func(row int) any { return formatDate(row / 7) },
			"subject_id": func(row int) any { return row % subjectCount },
			"x":          generateMeasurement,
			"kind":       generateMeasurement,
		}), ReadOptions{Split: TimeSplit})
		if err != nil {
			t.Fatal(err)
		}
		for _, foldCount := range []int{0, 1} {
			s, err := newSplit(data, foldCount, 3)
			if err != nil {
				t.Fatal(subjectCount, err)
			}
			if subjectCount == rowCount && len(s.listRows(inTest))+len(s.listTrainingRows(inTest)) != rowCount {
				t.Errorf("%d ungrouped rows are unused", len(s.listRows(unused)))
			}
			for _, part := range []int{inTest, 0, s.foldCount - 1} {
				training, scored := s.listTrainingRows(part), s.listRows(part)
				sharesSubject := slices.ContainsFunc(scored, func(row int) bool {
					return slices.ContainsFunc(training, func(other int) bool { return other%subjectCount == row%subjectCount })
				})
				if sharesSubject || data.times[slices.Max(training)] >= data.times[slices.Min(scored)] {
					t.Errorf("%d subjects: part %d trains on %v and scores %v", subjectCount, part, training, scored)
				}
			}
		}
	}
}
