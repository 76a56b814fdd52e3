package calibration

import (
	"cmp"
	"math"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/paper/digitized"
	"example.org/tunereg/internal/vision/lenet"
)

const mnistImageCount = 60_000

// scoreNetwork returns the error against Figure 2. Like scoreRate, it takes the minimum over
// the settings that are chosen later, so that a wrong default there cannot decide this one.
func (c *calibrator) scoreNetwork(settings map[string]string) (float64, error) {
	minError := math.Inf(1)
	for i := range rates {
		for _, norms := range normRanges {
			lambdas := makeGrid(paper.L2Index, norms)
			models, err := c.train(c.problem, withSetting(settings, rateSetting, rates, i), lambdas)
			if err != nil {
				return 0, err
			}
			minError = min(minError, paper.ComputeDistance(compareWithFigure2(models, settings)))
		}
	}
	return minError, nil
}

func (c *calibrator) scoreRate(settings map[string]string) (float64, error) {
	errors, err := c.scoreGrids(settings)
	if err != nil {
		return 0, err
	}
	return slices.Min(errors), nil
}

// scoreGrids returns the error of each of the gridCandidates against Table 1's losses
// and, on MNIST, Figure 2. Every published value has the same weight.
func (c *calibrator) scoreGrids(settings map[string]string) ([]float64, error) {
	var errors []float64
	for _, candidate := range gridCandidates() {
		var lambdas [][]float64
		for j, r := range candidate.space() {
			lambdas = append(lambdas, makeGrid(j, r)...)
		}
		models, err := c.train(c.problem, settings, lambdas)
		if err != nil {
			return nil, err
		}
		grids := slices.Collect(slices.Chunk(models, paper.GridPoints))

		var logRatios []float64
		for j, name := range paper.Regularizers {
			logRatios = append(logRatios, math.Log(findMinLoss(grids[j])/paper.FindRow(c.problem, name).Loss))
		}
		if c.problem == paper.MNIST {
			logRatios = append(logRatios, compareWithFigure2(grids[paper.L2Index], settings)...)
		}
		errors = append(errors, paper.ComputeDistance(logRatios))
	}
	return errors, nil
}

// makeGrid returns the λs at which regularizer j covers r and the others are 0.
func makeGrid(j int, r core.Range) [][]float64 {
	var lambdas [][]float64
	for _, value := range r.Grid(paper.GridPoints) {
		lambda := make([]float64, len(paper.Regularizers))
		lambda[j] = value
		lambdas = append(lambdas, lambda)
	}
	return lambdas
}

// compareWithFigure2 returns the log ratios of each model's two losses and ‖W‖² to the published ones.
func compareWithFigure2(models []core.Observation, settings map[string]string) []float64 {
	recipe, _ := lenet.FindRecipe(cmp.Or(settings[networkSetting], networks[0]))
	exampleCount := float64(mnistImageCount - recipe.FirstImage)
	var logRatios []float64
	for i, published := range digitized.Figure2() {
		logRatios = append(logRatios,
			math.Log(models[i].ValidationLoss/published.ValidationLoss()),
			math.Log(models[i].TrainingLoss/published.TrainingLoss),
			math.Log(exampleCount*models[i].Features[paper.L2Index]/published.SquaredNorm))
	}
	return logRatios
}
