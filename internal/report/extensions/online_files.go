package extensions

import (
	"slices"

	"example.org/tunereg/internal/chart"
	"example.org/tunereg/internal/files/sheet"
	"example.org/tunereg/internal/onlinerule"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

// formatOnlineMethod returns the label of one of the onlineMethods.
func formatOnlineMethod(method string) string {
	return map[string]string{
		onlinerule.Gap:  "Gap rule",
		onlinerule.LP:   "LearnLinReg on checkpoints",
		onlinerule.Stop: "Early stopping",
		noPenalty:       "No penalty",
	}[method]
}

// Sheets has a row for each task and method.
func (o onlineTuning) Sheets() map[string]*sheet.Table {
	s := sheet.New("problem,half,method,splits,median_lambda,validation_loss,test_loss," +
		"validation_excess,test_excess,custom")
	for _, t := range o.tasks {
		for _, method := range slices.Concat(onlineMethods, []string{bestFixed}) {
			s.AddRow(t.Problem, t.Partition, method, len(t.splits), t.computeMedianLambda(method),
				t.computeMeanLoss(method, stats.ValidationLoss), t.computeMeanLoss(method, stats.TestLoss),
				t.computeExcess(method, bestFixed, stats.ValidationLoss), t.computeExcess(method, bestFixed, stats.TestLoss),
				t.Custom)
		}
	}
	return map[string]*sheet.Table{"online.csv": s}
}

// Figures shows each rule's test excess on each task, in a panel for each model.
func (o onlineTuning) Figures() []render.Figure {
	data := sheet.New("row,method,test_excess,ci_low,ci_high,custom")
	var panels []intervalPanel
	for _, groups := range stats.GroupBy(o.Groups, func(g onlineGroup) string { return g[0].Custom }) {
		panels = append(panels, plotOnlineModel(groups, data))
	}
	return []render.Figure{{Name: "online", Chart: plotIntervals("Online tuning on each task", panels...), Data: data}}
}

// plotOnlineModel draws the groups of one model, and appends their values to data.
func plotOnlineModel(groups []onlineGroup, data *sheet.Table) intervalPanel {
	model := groups[0][0].Custom
	panel := intervalPanel{
		title: formatModel(model),
		// The axis is cropped, as a few outliers would compress the rest.
		axis: chart.Axis{Label: "Test loss above the best fixed strength's, %", Min: -10, Max: 20},
	}
	for i, rule := range onlinerule.Names {
		addRow := func(label string, tasks onlineGroup) {
			excess := tasks.EstimateTestExcess(rule)
			data.AddRow(label, rule, excess.Value, excess.Low, excess.High, model)
			panel.points = append(panel.points, point{
				Estimate: transformEstimate(excess, convertToPercent),
				row:      plotRow{group: tasks[0].Partition, label: label},
				series:   legendKey{name: formatOnlineMethod(rule), style: chart.SelectStyle(i)},
			})
		}
		for _, group := range groups {
			for _, t := range group {
				addRow(t.Problem, onlineGroup{t})
			}
			if partition := group[0].Partition; partition != "" {
				addRow("Median, "+partition+" partition", group)
			}
		}
	}
	return panel
}
