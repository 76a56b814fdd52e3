// Package coins is the paper's synthetic problem (§4.1): estimate the biases of
// many coins, drawn from a Beta prior, from a few flips of each.
//
// Training has a closed form and the test loss is exact. The LogitBeta
// regularizer is perfect here, and the λ to recover is the prior's parameter.
package coins

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/settings"
)

// Experiment returns the coins problem. Its regularizer "logit_beta" suits a
// symmetric prior. "logit_beta_heads" and "logit_beta_tails" are its two terms,
// which together recover any Beta prior (Corollary 1).
//
// The settings are "coins" (100000), "flips" of each (1), and the prior's
// parameters "prior_heads" and "prior_tails" (both 1). "logit_beta.range"
// (0.1:100:log) is the search range.
func Experiment() core.Experiment {
	return core.Experiment{Name: "coins", Title: "Coins", Regularizers: []string{"logit_beta"}, Open: open}
}

// A regularizer is −(heads·log θ + tails·log(1−θ)), summed over coins and
// divided by the number of training flips. Its λ acts as a pseudo-count.
type regularizer struct {
	name, title  string
	heads, tails float64
}

var regularizers = []regularizer{
	{"logit_beta", "LogitBeta", 1, 1},
	{"logit_beta_heads", "LogitBeta (heads)", 1, 0},
	{"logit_beta_tails", "LogitBeta (tails)", 0, 1},
}

// An outcome aggregates the coins with the same number of heads, as they all
// get the same estimate.
type outcome struct {
	heads float64
	// fraction is their fraction of all coins, and bias is the mean of their
	// biases.
	fraction, bias float64
}

type problem struct {
	config       config
	regularizers []regularizer
	outcomes     []outcome
}

func open(opts core.Options) (core.Problem, error) {
	if opts.Features != "" || opts.Labels != "" {
		return nil, core.Usagef("coins draws its own data, and takes no features or labels")
	}
	game, err := parseConfig(opts.Settings, opts.Regularizers)
	if err != nil {
		return nil, err
	}
	p := &problem{config: game}
	for _, name := range opts.Regularizers {
		i := slices.IndexFunc(regularizers, func(r regularizer) bool { return r.name == name })
		if i < 0 {
			const known = "logit_beta, logit_beta_heads, logit_beta_tails"
			return nil, core.Usagef("coins has no regularizer %q: choose from %s", name, known)
		}
		if slices.Contains(p.regularizers, regularizers[i]) {
			return nil, core.Usagef("regularizer %q is given twice", name)
		}
		p.regularizers = append(p.regularizers, regularizers[i])
	}
	p.outcomes = simulateFlips(game, opts.Seed)
	return p, nil
}

func simulateFlips(g config, seed uint64) []outcome {
	prior := distuv.Beta{Alpha: g.priorHeads, Beta: g.priorTails, Src: core.Stream(seed, "coin biases")}
	tosses := distuv.Binomial{N: g.flips, Src: core.Stream(seed, "coin flips")}
	counts, biases := make([]float64, int(g.flips)+1), make([]float64, int(g.flips)+1)
	for range int(g.coins) {
		tosses.P = prior.Rand()
		heads := int(tosses.Rand())
		counts[heads]++
		biases[heads] += tosses.P
	}
	var outcomes []outcome
	for heads, count := range counts {
		if count > 0 {
			outcomes = append(outcomes, outcome{float64(heads), count / g.coins, biases[heads] / count})
		}
	}
	return outcomes
}

func (p *problem) Describe() core.Description {
	description := core.Description{Settings: p.config.effective, Block: 1, Population: 64}
	for j, r := range p.regularizers {
		informed := p.config.ranges[j]
		description.Regularizers = append(description.Regularizers, core.Regularizer{
			Name: r.name, Title: r.title,
			Full:     core.Range{Min: informed.Min, Max: informed.Max},
			Informed: informed,
		})
	}
	return description
}

func (p *problem) Train(ctx context.Context, lambdas [][]float64) ([]core.Observation, error) {
	models := make([]core.Observation, len(lambdas))
	for i, lambda := range lambdas {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(lambda) != len(p.regularizers) {
			return nil, fmt.Errorf("coins: λ has %d values for %d regularizers", len(lambda), len(p.regularizers))
		}
		var heads, tails float64
		for j, r := range p.regularizers {
			heads += lambda[j] * r.heads
			tails += lambda[j] * r.tails
		}
		models[i] = p.fitModel(heads, tails)
	}
	return models, nil
}

// fitModel returns the model with the pseudo-counts heads and tails. If either
// is 0, an estimate may be 0 or 1, and the model is then not finite.
func (p *problem) fitModel(heads, tails float64) core.Observation {
	flips := p.config.flips
	total := flips + heads + tails
	model := core.Observation{Features: make([]float64, len(p.regularizers))}
	for _, o := range p.outcomes {
		headsLoss := -o.fraction * math.Log((o.heads+heads)/total)
		tailsLoss := -o.fraction * math.Log((flips-o.heads+tails)/total)
		model.ValidationLoss += o.bias*headsLoss + (1-o.bias)*tailsLoss
		model.TrainingLoss += (o.heads*headsLoss + (flips-o.heads)*tailsLoss) / flips
		for j, r := range p.regularizers {
			model.Features[j] += (r.heads*headsLoss + r.tails*tailsLoss) / flips
		}
	}
	return model
}

func (p *problem) Probe(context.Context) ([]float64, error) {
	model := p.fitModel(0.5, 3)
	return append([]float64{model.ValidationLoss, model.TrainingLoss}, model.Features...), nil
}

// A config holds the settings of the problem.
type config struct {
	coins, flips           float64
	priorHeads, priorTails float64
	// ranges holds the informed range of each regularizer.
	ranges    []core.Range
	effective map[string]string
}

// parseConfig applies overrides to the paper's settings.
func parseConfig(overrides map[string]string, regularizers []string) (config, error) {
	s := settings.NewReader(overrides)
	prior := settings.Limits{Min: 0.1, Max: 1e6}
	g := config{
		coins:      float64(s.ReadCount("coins", 1e5, 1e8)),
		flips:      float64(s.ReadCount("flips", 1, 1e6)),
		priorHeads: s.ReadNumber("prior_heads", 1, prior),
		priorTails: s.ReadNumber("prior_tails", 1, prior),
	}
	for _, name := range regularizers {
		informed, given := s.ReadRange(name)
		if !given {
			informed = core.Range{Min: 0.1, Max: 100, Log: true}
		}
		g.ranges = append(g.ranges, informed)
	}
	var err error
	g.effective, err = s.Finish()
	return g, err
}
