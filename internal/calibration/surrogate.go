package calibration

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt"
	"example.org/tunereg/internal/bayesopt/gp"
	"example.org/tunereg/internal/paper"
)

// inputSpace covers every candidate space, and scales the surrogate's inputs.
var inputSpace = core.Space{
	{Min: 0.1, Max: 1000, Log: true},
	{Min: 0.1, Max: 1000, Log: true},
	{Min: 1e-4, Max: 1, Log: true},
	dropoutRange,
}

const foldCount = 8

// A surrogate is a Gaussian process of the standardized log validation loss.
type surrogate struct {
	data            bayesopt.Data
	hyper           gp.Hyperparameters
	process         *gp.Process
	mean, deviation float64
}

func scaleInputs(lambdas [][]float64) [][]float64 {
	points := make([][]float64, len(lambdas))
	for i, lambda := range lambdas {
		points[i] = inputSpace.Unit(inputSpace.Clamp(lambda))
	}
	return points
}

func fitSurrogate(lambdas [][]float64, models []core.Observation) (*surrogate, error) {
	s := &surrogate{data: bayesopt.Data{Points: scaleInputs(lambdas)}}
	for _, model := range models {
		s.data.Outputs = append(s.data.Outputs, math.Log(model.ValidationLoss))
	}
	s.mean, s.deviation = stat.PopMeanStdDev(s.data.Outputs, nil)
	s.data.Standardize()

	flatPrior := func(float64) (value, gradient float64) { return 0, 0 }
	s.hyper = s.data.FindMode(flatPrior)
	s.process = gp.New(s.data.Points, s.data.Outputs)
	if !s.process.Fit(s.hyper) {
		return nil, errors.New("the covariance of the calibration's surrogate is not positive definite")
	}
	return s, nil
}

// predict returns the validation loss at each λ.
func (s *surrogate) predict(lambdas [][]float64) []float64 {
	losses := gp.PredictMeans(scaleInputs(lambdas), s.process)[0]
	for i, standardized := range losses {
		losses[i] = math.Exp(s.mean + s.deviation*standardized)
	}
	return losses
}

// crossValidate returns the root mean square error in log loss on held-out trainings.
func (s *surrogate) crossValidate() float64 {
	var residuals []float64
	for fold := range foldCount {
		var training, heldOut bayesopt.Data
		for i, point := range s.data.Points {
			partition := &training
			if i%foldCount == fold {
				partition = &heldOut
			}
			partition.Points = append(partition.Points, point)
			partition.Outputs = append(partition.Outputs, s.data.Outputs[i])
		}
		process := gp.New(training.Points, training.Outputs)
		process.Fit(s.hyper) // a principal submatrix of a positive definite matrix is one too
		for i, predicted := range gp.PredictMeans(heldOut.Points, process)[0] {
			residuals = append(residuals, s.deviation*(predicted-heldOut.Outputs[i]))
		}
	}
	return paper.ComputeDistance(residuals)
}
