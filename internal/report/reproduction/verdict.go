package reproduction

import (
	"math"
	"slices"

	"example.org/tunereg/internal/report/stats"
)

// An Outcome is the verdict on a case or a claim.
type Outcome string

// The outcomes.
const (
	Reproduced    Outcome = "reproduced"
	NotReproduced Outcome = "not reproduced"
	// Partly is for a claim of which only some cases agree with the paper.
	Partly Outcome = "partly reproduced"
	// Calibrated marks a value that chose a setting, and so tests nothing.
	Calibrated Outcome = "calibrated"
	// Undecided marks a case with too few seeds, runs or steps.
	Undecided Outcome = "undecided"
)

// A Direction says where our value lies relative to the tolerance around the paper's.
type Direction string

// The directions.
const (
	Within Direction = "within"
	Above  Direction = "above"
	Below  Direction = "below"
)

// newDirection returns Within if the values agree, and otherwise the sign of their difference.
func newDirection(agrees bool, difference float64) Direction {
	switch {
	case agrees:
		return Within
	case difference < 0:
		return Below
	default:
		return Above
	}
}

// The claims, as verdicts.csv names them.
const (
	claimCoins        = "coins"
	claimTable        = "table1"
	claimObservations = "observations"
	claimTuneReg      = "tunereg"
	claimRandom       = "random"
	claimGP           = "gp-ei-mcmc"
)

var claims = []string{claimCoins, claimTable, claimObservations, claimTuneReg, claimRandom, claimGP}

// caseCounts holds the number of verdicts that each claim has in a complete study.
var caseCounts = map[string]int{
	claimCoins: 3, claimTable: 32, claimObservations: 6, claimTuneReg: 6, claimRandom: 6, claimGP: 6,
}

// A Verdict judges one case of a claim.
type Verdict struct {
	Claim, Problem string
	// Case is a regularizer and a measure, an observation of §5.2, or a search space.
	Case      string
	Outcome   Outcome
	Direction Direction
	// Reference is the paper's value or, for a curve's distance, the tolerance.
	Reference float64
	// Estimate is our value. In Table 1 its interval is the range over seeds.
	stats.Estimate
}

// Agrees reports whether our value is within the tolerance.
func (v Verdict) Agrees() bool { return v.Direction == Within }

// decide sets the verdict's Outcome from its Direction.
func (v Verdict) decide(enoughData, calibrated bool) Verdict {
	switch {
	case !enoughData || math.IsNaN(v.Value):
		v.Outcome = Undecided
	case calibrated:
		v.Outcome = Calibrated
	case v.Agrees():
		v.Outcome = Reproduced
	default:
		v.Outcome = NotReproduced
	}
	return v
}

// A Claim holds the verdicts on one of the paper's claims.
type Claim struct {
	Name     string
	Verdicts []Verdict
}

// Claim returns the reading's verdicts on a claim.
func (r *Reading) Claim(name string) Claim {
	return Claim{Name: name, Verdicts: stats.Filter(r.Verdicts, func(v Verdict) bool { return v.Claim == name })}
}

// Count returns the number of cases that have one of the outcomes.
func (c Claim) Count(outcomes ...Outcome) int {
	return len(stats.Filter(c.Verdicts, func(v Verdict) bool { return slices.Contains(outcomes, v.Outcome) }))
}

// CountAgreeing returns the number of cases with one of the outcomes that are within the tolerance.
func (c Claim) CountAgreeing(outcomes ...Outcome) int {
	return Claim{Verdicts: stats.Filter(c.Verdicts, Verdict.Agrees)}.Count(outcomes...)
}

// On returns the verdicts on one problem.
func (c Claim) On(problem string) Claim {
	c.Verdicts = stats.Filter(c.Verdicts, func(v Verdict) bool { return v.Problem == problem })
	return c
}

// ByProblem partitions the verdicts by problem.
func (c Claim) ByProblem() []Claim {
	groups := stats.GroupBy(c.Verdicts, func(v Verdict) string { return v.Problem })
	return stats.Map(groups, func(verdicts []Verdict) Claim { return Claim{Name: c.Name, Verdicts: verdicts} })
}

// In returns the verdict on one case, which must exist.
func (c Claim) In(name string) Verdict {
	return stats.Filter(c.Verdicts, func(v Verdict) bool { return v.Case == name })[0]
}

// Problem returns that of the first verdict.
func (c Claim) Problem() string { return c.Verdicts[0].Problem }

// Range returns the median, minimum and maximum of the cases' values.
func (c Claim) Range() stats.Estimate {
	return stats.SummarizeRange(stats.Map(c.Verdicts, func(v Verdict) float64 { return v.Value }))
}

// Outcome summarizes the cases. A calibrated case can count against a claim, but never for it.
func (c Claim) Outcome() Outcome {
	switch {
	case len(c.Verdicts) < caseCounts[c.Name] || c.Count(Undecided) > 0:
		return Undecided
	case c.Count(Reproduced) == len(c.Verdicts):
		return Reproduced
	case c.CountAgreeing(Reproduced, Calibrated) == len(c.Verdicts):
		return Calibrated
	case c.Count(Reproduced) == 0:
		return NotReproduced
	default:
		return Partly
	}
}
