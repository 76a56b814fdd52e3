package reproduction

import (
	"math"
	"testing"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/report/fixture"
)

// analyzeScaledCurves analyses runs on flowers that follow the published curves, times a factor.
func analyzeScaledCurves(runCount, stepCount int, factor func(tuner string) float64) *Reading {
	var results study.Results
	for _, tuner := range paper.Tuners {
		for _, space := range paper.Spaces {
			published := interpolateCurve(paper.Flowers, tuner, space)
			runs := fixture.NewRuns(fixture.NewSetup(paper.Flowers, 0), tuner, space, runCount, stepCount, func(_, step int) float64 {
				return factor(tuner) * min(1, published[min(step, len(published))-1])
			})
			results.Runs = append(results.Runs, fixture.SetCollection(study.Published, runs)...)
		}
	}
	return Analyze(&results).Published
}

func TestDistanceIsTheLogRatioAfterNormalization(t *testing.T) {
	factors := map[string]float64{paper.TuneReg: 0.5, paper.GP: 0.5 / 1.06, paper.Random: 0.5 * 1.04}
	r := analyzeScaledCurves(paper.RunCount, paper.Budget, func(tuner string) float64 { return factors[tuner] })
	for tuner, expected := range map[string]Verdict{
		paper.TuneReg: {Outcome: Reproduced, Direction: Within},
		paper.GP:      {Outcome: NotReproduced, Direction: Below},
		paper.Random:  {Outcome: Calibrated, Direction: Within},
	} {
		verdicts := r.Claim(tuner).Verdicts
		if len(verdicts) != 2 {
			t.Fatalf("%s has %d verdicts, expected one for each space", tuner, len(verdicts))
		}
		for _, v := range verdicts {
			// The published points are not quite monotone, as a best loss is.
			distance := math.Abs(math.Log(factors[tuner] / 0.5))
			if v.Outcome != expected.Outcome || v.Direction != expected.Direction || math.Abs(v.Value-distance) > 0.002 {
				t.Errorf("got %+v, expected %+v at a distance of %v", v, expected, distance)
			}
		}
	}
}

func TestAPrefixHasADistanceButNoVerdict(t *testing.T) {
	for _, size := range [][2]int{{paper.RunCount - 1, paper.Budget}, {paper.RunCount, 8}} {
		r := analyzeScaledCurves(size[0], size[1], func(string) float64 { return 2 })
		if len(r.Verdicts) != 6 {
			t.Fatalf("%v: got %d verdicts, expected 6", size, len(r.Verdicts))
		}
		for _, v := range r.Verdicts {
			if v.Outcome != Undecided || v.Value > 0.002 {
				t.Errorf("%v: got %+v, expected an undecided distance of 0", size, v)
			}
		}
	}
}

func TestSpeedIsMeasuredAlikeOnBothSides(t *testing.T) {
	speeds := analyzeScaledCurves(2, paper.Budget, func(string) float64 { return 3 }).Speeds()
	if full := speeds[0]; math.Abs(full.PublishedExcess-(0.340/0.286-1)) > 1e-9 {
		t.Errorf("the paper's excess in the full space is %v", full.PublishedExcess)
	}
	for _, s := range speeds {
		if math.Abs(s.MeasuredExcess-s.PublishedExcess) > 1e-9 {
			t.Errorf("%s: excesses of %v and %v", s.Space, s.MeasuredExcess, s.PublishedExcess)
		}
		for _, m := range s.AtDefaultTolerance() {
			if m.Measured.IsCensored() != m.Published.IsCensored() || !m.Measured.IsCensored() && m.Measured.Value != m.Published.Value {
				t.Errorf("%s: %+v", s.Space, m)
			}
		}
	}
}
