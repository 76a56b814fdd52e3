package reproduction

import (
	"slices"
	"time"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/stats"
)

// Provenance says what the stored trials cost, and what is wrong with them.
type Provenance struct {
	TrainingCount int
	Duration      time.Duration
	// Machines lists each processor with its kernel path.
	Machines []string
	// Setups holds that of each case.
	Setups []*study.Setup

	// Notes names what the store left out.
	Notes []string
	// Failures holds the message of each trial whose trainer failed.
	Failures []string
	// UnconvergedCount counts the trials whose solver stopped before the optimum.
	UnconvergedCount int
}

// Provenance summarizes the manifests and trials of the whole directory.
func (r *Report) Provenance() Provenance {
	p := Provenance{Notes: r.results.Notes}
	for _, m := range r.results.Manifests {
		p.TrainingCount += m.Trainings
		p.Duration += time.Duration(m.Seconds) * time.Second
		p.Machines = append(p.Machines, m.CPU+" ("+m.Kernel+")")
	}
	p.Machines = removeDuplicates(p.Machines)

	setups := slices.Concat(
		stats.Map(r.Tables, func(t stats.Table) *study.Setup { return t.Setup }),
		stats.Map(r.Comparisons, func(c stats.Comparison) *study.Setup { return c.Setup }))
	p.Setups = stats.Map(stats.GroupBy(setups, stats.NewCase), func(group []*study.Setup) *study.Setup { return group[0] })

	for _, grid := range r.results.Grids {
		p.countErrors(grid.Trials)
	}
	for _, run := range r.results.Runs {
		p.countErrors(run.Trials)
	}
	return p
}

func (p *Provenance) countErrors(trials []core.Trial) {
	for _, trial := range trials {
		if trial.Failure != "" {
			p.Failures = append(p.Failures, trial.Failure)
		}
		if _, unconverged := trial.Metrics[core.UnconvergedMetric]; unconverged {
			p.UnconvergedCount++
		}
	}
}

func removeDuplicates(texts []string) []string {
	groups := stats.GroupBy(texts, func(text string) string { return text })
	return stats.Map(groups, func(group []string) string { return group[0] })
}
