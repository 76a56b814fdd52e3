// Package toy has a problem and a tuner of negligible cost, for probes and
// tests.
package toy

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"example.org/tunereg/core"
)

// A Config configures a problem whose models are those of a Shrinker. Its
// regularizers are named by the letters a to e, of which a, b and c are the
// default. A training with a λ above 9.5 diverges. The zero value is usable.
type Config struct {
	Name string
	// Drift scales every feature by 1 + Drift, as an edited formula would, or, if
	// it is tiny, another processor.
	Drift float64
	// Data is the checksum of the data.
	Data              string
	Block, Population int
	// OnTrain, if set, is called at the start of Train, which returns its error.
	OnTrain func(lambdas [][]float64) error
}

// Experiment returns the configured experiment. Its settings are "epochs" and
// "test_share", which has no effect.
func (r Config) Experiment() core.Experiment {
	name := cmp.Or(r.Name, "toy")
	return core.Experiment{Name: name, Title: name, Regularizers: []string{"a", "b", "c"}, Open: r.open}
}

type problem struct {
	Config
	description core.Description
	offset      float64
}

func (r Config) open(options core.Options) (core.Problem, error) {
	epochs := cmp.Or(options.Settings["epochs"], "100")
	count, err := strconv.Atoi(epochs)
	for key := range options.Settings {
		if key != "epochs" && key != core.TestFractionSetting || err != nil {
			return nil, core.Usagef("invalid setting %s", key)
		}
	}
	p := problem{Config: r, offset: 1/float64(count) + core.Stream(options.Seed).Float64(), description: core.Description{
		Data: map[string]string{"features": r.Data}, Settings: map[string]string{"epochs": epochs},
		ValidationExamples: 1000, Block: cmp.Or(r.Block, 4), Population: cmp.Or(r.Population, 16),
	}}
	for _, name := range options.Regularizers {
		if !slices.Contains([]string{"a", "b", "c", "d", "e"}, name) {
			return nil, core.Usagef("toy has no regularizer %q", name)
		}
		p.description.Regularizers = append(p.description.Regularizers, core.Regularizer{
			Name: name, Title: name, Full: core.Range{Max: 10}, Informed: core.Range{Max: 2},
		})
	}
	return p, nil
}

func (p problem) Describe() core.Description { return p.description }

func (p problem) Train(ctx context.Context, lambdas [][]float64) ([]core.Observation, error) {
	if p.OnTrain != nil {
		if err := p.OnTrain(lambdas); err != nil {
			return nil, err
		}
	}
	observations := make([]core.Observation, len(lambdas))
	for i, lambda := range lambdas {
		observations[i] = p.train(lambda)
	}
	return observations, ctx.Err()
}

func (p problem) train(lambda []float64) core.Observation {
	o := Shrinker{Cubic: 1}.Train(lambda)
	o.ValidationLoss += p.offset
	floats.Scale(1+p.Drift, o.Features)
	o.Metrics = map[string]float64{core.AccuracyMetric: math.Round(1000/(1+o.ValidationLoss)) / 1000}
	if slices.Max(lambda) > 9.5 {
		o.ValidationLoss, o.TrainingLoss, o.Features[0] = math.NaN(), math.Inf(1), math.Inf(-1)
	}
	return o
}

func (p problem) Probe(context.Context) ([]float64, error) {
	o := p.train(slices.Repeat([]float64{1}, len(p.description.Regularizers)))
	return append(o.Features, o.ValidationLoss), nil
}

// A Walker is a tuner whose every proposal depends on the result of the trial
// before it, and whose proposals have all patterns of zeros, some rarely.
type Walker struct {
	// Stretch scales the proposals by 1 + Stretch, as an edit to the tuner would.
	Stretch float64

	space core.Space
	seed  uint64
}

// Name implements core.Tuner.
func (Walker) Name() string { return "walker" }

// Start implements core.Tuner.
func (w Walker) Start(space core.Space, seed uint64) core.Search {
	w.space, w.seed = space, seed
	return w
}

// Propose implements core.Search.
func (w Walker) Propose(history []core.Trial) (core.Proposal, error) {
	if len(history) < 2 {
		return core.DrawRandomProposal(w.space, w.seed, history), nil
	}
	// Eight digits, so that rounding on another machine does not matter.
	last := strconv.FormatFloat(history[len(history)-1].ValidationLoss, 'g', 8, 64)
	stream := core.Stream(w.seed, len(history), last)
	lambda := make([]float64, len(w.space))
	for j, r := range w.space {
		if stream.Float64() > 0.5/float64(j+1) {
			lambda[j] = r.At(stream.Float64()) * (1 + w.Stretch)
		}
	}
	return core.Proposal{Lambda: lambda, Origin: core.FromSurrogate}, nil
}

// A Shrinker is ridge regression in closed form: its models minimise Σ (1 −
// θⱼ)² + λⱼθⱼ². Their validation loss is that objective at the Ideal λ, which
// is thus a perfect regularizer, plus an optional cubic term.
//
// A stored tuner is fingerprinted by its proposals on these models, so a change
// to this arithmetic invalidates every stored run.
type Shrinker struct {
	// Ideal has a value for each coordinate of λ, or is nil for zeros.
	Ideal []float64
	// Cubic is the weight of the term Σ θⱼ³, which no feature explains.
	Cubic float64
}

// Train returns the model of a λ.
func (s Shrinker) Train(lambda []float64) core.Observation {
	var model core.Observation
	for j, strength := range lambda {
		ideal := 0.0
		if s.Ideal != nil {
			ideal = s.Ideal[j]
		}
		theta := 1 / (1 + strength)
		loss, feature := (1-theta)*(1-theta), theta*theta
		model.TrainingLoss += loss
		model.Features = append(model.Features, feature)
		model.ValidationLoss += loss + (ideal+s.Cubic*theta)*feature
	}
	return model
}
