package plus

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/bayesopt"
	"example.org/tunereg/internal/bayesopt/gp"
)

const (
	// defaultNoise is the noise variance, until there are enough results to
	// estimate it.
	defaultNoise = 0.01
	// logLengthStdDev is the standard deviation of the prior on a length scale's
	// logarithm.
	logLengthStdDev = 0.4
)

// A surrogate predicts the validation loss on a lossScale, where the best so
// far is 0. It is the sum of the embedding's prior mean, the weighted
// prediction of the decomposition, and a Gaussian process.
type surrogate struct {
	embedding
	scale lossScale
	// decomposition is nil unless the trainer reports its training loss.
	decomposition *decomposition
	// process is fitted to the residuals of the other two terms.
	process *gp.Process
}

func newSurrogate(a embedding, history core.History) (s surrogate, fits bool) {
	completed := history.Completed()
	var losses []float64
	for _, trial := range completed.Finite() {
		losses = append(losses, trial.ValidationLoss)
	}
	if len(losses) < 2 {
		return s, false
	}
	s = surrogate{embedding: a, scale: newLossScale(losses), decomposition: fitDecomposition(a, completed)}

	points, expected := s.computePriorMeans(listLambdas(completed))
	residuals := make([]float64, len(completed))
	for i, trial := range completed {
		// A trial without a result is imputed with the maximum loss. If it were
		// omitted, the acquisition value at its λ would not decrease.
		loss := slices.Max(losses)
		if trial.Finite() {
			loss = trial.ValidationLoss
		}
		residuals[i] = s.scale.transform(loss) - expected[i]
	}
	hyper := chooseHyperparameters(points, residuals, len(losses) >= a.LearnFrom)
	s.process = gp.New(points, residuals)
	if !s.process.Fit(hyper) {
		return s, false
	}

	// A pending trial is imputed with its posterior mean, but not below the best
	// loss, so the expected improvement near it is about 0.
	pending, expected := s.computePriorMeans(listLambdas(history[len(completed):]))
	if len(pending) == 0 {
		return s, true
	}
	for i, posterior := range predictPosteriors(s.process, pending) {
		residuals = append(residuals, max(posterior.Mean, -expected[i]))
	}
	s.process = gp.New(slices.Concat(points, pending), residuals)
	return s, s.process.Fit(hyper)
}

// chooseHyperparameters returns the embedding's defaults or, if learn is set,
// the posterior mode.
func chooseHyperparameters(points [][]float64, outputs []float64, learn bool) gp.Hyperparameters {
	mean := stat.Mean(outputs, nil)
	hyper := gp.Hyperparameters{Amplitude: 1, Noise: defaultNoise, Lengths: slices.Repeat([]float64{1}, len(points[0]))}
	if learn {
		centred := slices.Clone(outputs)
		floats.AddConst(-mean, centred)
		hyper = bayesopt.Data{Points: points, Outputs: centred}.FindMode(evaluateLengthPrior)
	}
	hyper.Mean = mean
	return hyper
}

func evaluateLengthPrior(length float64) (value, derivative float64) {
	z := math.Log(length) / logLengthStdDev
	return -z * z / 2, -z / logLengthStdDev
}

func predictPosteriors(process *gp.Process, points [][]float64) []gp.Posterior {
	posteriors := make([]gp.Posterior, len(points))
	process.Predict(posteriors, points)
	return posteriors
}

func listLambdas(history core.History) [][]float64 {
	lambdas := make([][]float64, len(history))
	for i, trial := range history {
		lambdas[i] = trial.Lambda
	}
	return lambdas
}

// computePriorMeans returns the coordinates of each λ, and its loss as
// predicted without the Gaussian process.
func (s surrogate) computePriorMeans(lambdas [][]float64) (points [][]float64, expected []float64) {
	for _, lambda := range lambdas {
		point, prior := s.embed(lambda)
		points = append(points, point)
		expected = append(expected, prior)
	}
	if s.decomposition != nil {
		for i, loss := range s.decomposition.predict(points) {
			expected[i] += s.PartsWeight * s.scale.transform(loss)
		}
	}
	return points, expected
}

// computeAcquisition returns the logarithm of the expected improvement at each
// λ.
func (s surrogate) computeAcquisition(lambdas [][]float64) []float64 {
	points, expected := s.computePriorMeans(lambdas)
	scores := make([]float64, len(points))
	for i, posterior := range predictPosteriors(s.process, points) {
		posterior.Mean += expected[i]
		scores[i] = bayesopt.ComputeLogEI(posterior, 0)
	}
	return scores
}

// A lossScale compresses losses far above the minimum logarithmically, so that
// they do not mask the differences near it. The transformed losses have a
// standard deviation of 1.
type lossScale struct{ minLoss, spread, deviation float64 }

func newLossScale(losses []float64) lossScale {
	sorted := slices.Sorted(slices.Values(losses))
	minLoss, median, maxLoss := sorted[0], sorted[len(sorted)/2], sorted[len(sorted)-1]
	scale := lossScale{minLoss: minLoss, spread: cmp.Or(median-minLoss, maxLoss-minLoss, 1), deviation: 1}
	for i, loss := range sorted {
		sorted[i] = scale.transform(loss)
	}
	scale.deviation = cmp.Or(stat.PopStdDev(sorted, nil), 1)
	return scale
}

// transform maps the minimum loss to 0. It clamps a prediction to at most one
// spread below that.
func (s lossScale) transform(loss float64) float64 {
	excess := (loss - s.minLoss) / s.spread
	if excess > 0 {
		excess = math.Log1p(excess)
	}
	return max(excess, -1) / s.deviation
}

const (
	// componentFloor, a fraction of the best loss, is added before the logarithm.
	// A component far below it is negligible in the sum.
	componentFloor = 0.15
	// componentLength, in the embedding's length scales, is long enough to
	// extrapolate a trend.
	componentLength = 3
	// componentNoise is small, so that a component nearly interpolates the
	// trials.
	componentNoise = 1e-4
)

// A decomposition predicts the validation loss as the training loss plus the
// generalization gap. With more regularization the first increases and the
// second decreases, each almost by a power law. Two trials can therefore
// predict a minimum between them, where the validation loss alone would be
// interpolated linearly.
type decomposition struct{ training, gap component }

// fitDecomposition returns nil unless two trials have a training loss.
func fitDecomposition(a embedding, history core.History) *decomposition {
	var points [][]float64
	var training, gaps []float64
	for _, trial := range history.Finite() {
		if trial.TrainingLoss != 0 { // 0 means not reported
			point, _ := a.embed(trial.Lambda)
			points = append(points, point)
			training = append(training, trial.TrainingLoss)
			gaps = append(gaps, trial.ValidationLoss-trial.TrainingLoss)
		}
	}
	floor := componentFloor * math.Abs(history.BestLoss())
	if len(points) < 2 || floor == 0 {
		return nil
	}
	trainingComponent, trainingFits := fitComponent(points, training, floor)
	gapComponent, gapFits := fitComponent(points, gaps, floor)
	if !trainingFits || !gapFits {
		return nil
	}
	return &decomposition{training: trainingComponent, gap: gapComponent}
}

func (p *decomposition) predict(points [][]float64) []float64 {
	logarithms := gp.PredictMeans(points, p.training.process, p.gap.process)
	losses := make([]float64, len(points))
	for i := range losses {
		losses[i] = p.training.invertLog(logarithms[0][i]) + p.gap.invertLog(logarithms[1][i])
	}
	return losses
}

// A component is a Gaussian process on log(value + shift).
type component struct {
	process *gp.Process
	shift   float64
}

func fitComponent(points [][]float64, values []float64, floor float64) (p component, fits bool) {
	p.shift = floor - min(slices.Min(values), 0)
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value + p.shift)
	}
	p.process = gp.New(points, logs)
	lengths := slices.Repeat([]float64{componentLength}, len(points[0]))
	return p, p.process.Fit(gp.Hyperparameters{Mean: stat.Mean(logs, nil), Amplitude: 1, Noise: componentNoise, Lengths: lengths})
}

func (p component) invertLog(logarithm float64) float64 { return math.Exp(logarithm) - p.shift }
