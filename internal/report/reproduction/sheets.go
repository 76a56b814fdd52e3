package reproduction

import (
	"maps"
	"math"
	"slices"

	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/stats"
)

// Sheets returns the CSV files that have rows, by name.
func (r *Report) Sheets() map[string]*sheet.Table {
	firstSeeds := selectFirstSeeds(r.Tables)
	sheets := map[string]*sheet.Table{
		"table1.csv":           listTables(firstSeeds),
		"figure3.csv":          listCurves(r.Comparisons),
		"figure3-distance.csv": r.listDistances(),
		"figure3-steps.csv":    r.listSpeeds(),
		"dropout.csv":          r.listDropout(),
		"readings.csv":         listVerdicts(r.Readings, true),
	}
	if main := r.Main(); main != nil {
		sheets["verdicts.csv"] = listVerdicts([]*Reading{main}, false)
	}
	if len(r.Tables) > len(firstSeeds) {
		sheets["table1-spread.csv"] = listSpread(r.Tables)
	}

	var allTables []stats.Table
	allCurves := sheet.New("reading," + curveColumns)
	for _, reading := range r.Readings {
		if !reading.OtherTie {
			allTables = append(allTables, reading.Tables...)
		}
		for _, row := range listCurves(reading.Comparisons).Rows {
			allCurves.AddRow(slices.Insert(row, 0, any(reading.Name))...)
		}
	}
	if len(allTables) > len(firstSeeds) {
		sheets["table1-all.csv"] = listTables(allTables)
	}
	if len(allCurves.Rows) > len(sheets["figure3.csv"].Rows) {
		sheets["figure3-all.csv"] = allCurves
	}
	maps.DeleteFunc(sheets, func(_ string, s *sheet.Table) bool { return len(s.Rows) == 0 })
	return sheets
}

func listTables(tables []stats.Table) *sheet.Table {
	s := sheet.New("problem,regularizer,alpha,lambda,max_slack,max_adj_slack,min_test_loss,max_test_accuracy," +
		"paper_max_slack,paper_max_adj_slack,paper_min_test_loss,paper_max_test_accuracy,seed,models,custom,variant")
	for _, t := range tables {
		for _, row := range t.Rows {
			cells, published := row.Cells, stats.FindPublishedCells(t.Problem, row.Name)
			s.AddRow(t.Problem, row.Name, row.Alpha, row.Lambda, cells[0], cells[1], cells[2], cells[3],
				published[0], published[1], published[2], published[3], t.Seed, row.PoolSize, t.Custom, getVariantName(t))
		}
	}
	return s
}

func listSpread(tables []stats.Table) *sheet.Table {
	s := sheet.New("problem,regularizer,measure,seeds,median,min,max,paper,custom")
	for _, seeds := range groupByCase(tables) {
		c := seeds[0].Case
		for _, row := range seeds[0].Rows {
			for _, m := range stats.Measures {
				if cell, seedCount := stats.SummarizeCell(seeds, row.Name, m); seedCount > 0 {
					published := stats.FindPublishedCells(c.Problem, row.Name)[m]
					s.AddRow(c.Problem, row.Name, m.Name(), seedCount, cell.Value, cell.Low, cell.High, published, c.Custom)
				}
			}
		}
	}
	return s
}

const curveColumns = "problem,tuner,space,step,runs,mean_best_loss,ci_low,ci_high,seed,custom"

// listCurves lists only the first curve of each problem, tuner and space, so that those
// and the step identify a row.
func listCurves(comparisons []stats.Comparison) *sheet.Table {
	s := sheet.New(curveColumns)
	listed := map[[3]string]bool{}
	for _, c := range comparisons {
		for _, curve := range c.Curves {
			key := [3]string{c.Problem, curve.Tuner, curve.Space}
			if listed[key] {
				continue
			}
			listed[key] = true
			for i, mean := range curve.Band() {
				s.AddRow(c.Problem, curve.Tuner, curve.Space, i+1, curve.RunCount(),
					mean.Value, mean.Low, mean.High, c.Seeds[0], c.Custom)
			}
		}
	}
	return s
}

func listVerdicts(readings []*Reading, withName bool) *sheet.Table {
	s := sheet.New("reading,claim,problem,case,verdict,direction,reference,value,low,high")
	for _, reading := range readings {
		for _, claim := range claims {
			for _, v := range reading.Claim(claim).Verdicts {
				direction := v.Direction
				if math.IsNaN(v.Value) {
					direction = ""
				}
				s.AddRow(reading.Name, claim, v.Problem, v.Case, v.Outcome, direction, v.Reference, v.Value, v.Low, v.High)
			}
		}
	}
	if !withName {
		s.Header, s.Rows = s.Header[1:], stats.Map(s.Rows, func(row []any) []any { return row[1:] })
	}
	return s
}

func (r *Report) listDistances() *sheet.Table {
	s := sheet.New("protocol,problem,tuner,space,distance,verdict")
	for _, reading := range []*Reading{r.Published, r.Text} {
		for _, v := range reading.Verdicts {
			if slices.Contains(paper.Tuners, v.Claim) {
				s.AddRow(reading.Name, v.Problem, v.Claim, v.Case, v.Value, v.Outcome)
			}
		}
	}
	return s
}

func (r *Report) listSpeeds() *sheet.Table {
	s := sheet.New("problem,space,baseline,tunereg_step,tolerance,steps,ci_low,ci_high,censored,paper_steps,paper_censored")
	for _, speed := range r.Published.Speeds() {
		for _, m := range speed.Matches {
			s.AddRow(speed.Problem, speed.Space, m.Baseline, m.Step, m.Tolerance,
				m.Measured.Value, m.Measured.Low, m.Measured.High, m.Measured.IsCensored(),
				m.Published.Value, m.Published.IsCensored())
		}
	}
	return s
}

func (r *Report) listDropout() *sheet.Table {
	s := sheet.New("problem,probability,validation_loss,max_adj_slack,interpolated_validation_loss")
	for _, result := range r.Dropout {
		for _, m := range result.Models {
			s.AddRow(result.Problem, m.Probability, m.ValidationLoss, m.AdjustedSlack, m.InterpolatedLoss)
		}
	}
	return s
}
