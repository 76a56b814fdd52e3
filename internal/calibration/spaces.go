package calibration

import (
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/paper/digitized"
)

const (
	// trainingsPerSpace models of each candidate space are trained to fit the surrogate.
	trainingsPerSpace = 24
	// predictionsPerSpace points of each candidate space estimate its random-search curve.
	predictionsPerSpace = 8192
)

// chooseSpaces ranks the candidate spaces by their random-search curves, as a surrogate
// of the validation loss predicts them. Figure 3 then runs the chosen spaces for real.
func (c *calibrator) chooseSpaces() error {
	candidates := spaceCandidates()
	var lambdas [][]float64
	for i, candidate := range candidates {
		lambdas = append(lambdas, sampleSpace(candidate.space(), trainingsPerSpace, "calibration trainings", i)...)
	}
	models, err := c.train(c.problem, c.protocol.Settings, lambdas)
	if err != nil {
		return err
	}
	surrogate, err := fitSurrogate(lambdas, models)
	if err != nil {
		return err
	}
	c.SurrogateErrors[c.problem] = surrogate.crossValidate()

	errors := map[string][]float64{}
	for _, candidate := range candidates {
		// All candidates share their points in the unit cube, so their errors are paired.
		losses := surrogate.predict(sampleSpace(candidate.space(), predictionsPerSpace, "calibration predictions"))
		slices.Sort(losses)
		for _, space := range paper.Spaces {
			var logRatios []float64
			for _, point := range digitized.Curve(c.problem, paper.Random, space) {
				logRatios = append(logRatios, math.Log(computeExpectedMinimum(losses, point.Step)/point.Loss))
			}
			errors[space] = append(errors[space], paper.ComputeDistance(logRatios))
		}
	}
	c.protocol.Spaces = map[string]core.Ranges{}
	for _, space := range paper.Spaces {
		defaultIndex := slices.Index(candidates, textSpaces[space])
		if chosen := c.chooseRanges(space+" space", candidates, errors[space], defaultIndex); chosen != nil {
			c.protocol.Spaces[space] = chosen
		}
	}
	return nil
}

func sampleSpace(space core.Space, count int, streamKeys ...any) [][]float64 {
	random := core.Stream(0, streamKeys...)
	lambdas := make([][]float64, count)
	for i := range lambdas {
		lambdas[i] = space.DrawPoint(random)
	}
	return lambdas
}

// computeExpectedMinimum returns the mean of the minimum of drawCount draws, with
// replacement, from sorted values.
func computeExpectedMinimum(sorted []float64, drawCount int) float64 {
	// survival is the probability that no draw has an index below i.
	survival := func(i int) float64 { return math.Pow(1-float64(i)/float64(len(sorted)), float64(drawCount)) }
	sum := 0.0
	for i, value := range sorted {
		sum += value * (survival(i) - survival(i+1))
	}
	return sum
}
