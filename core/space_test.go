package core_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.org/tunereg/core"
)

func TestGrid(t *testing.T) {
	for r, expected := range map[core.Range][]float64{
		{Min: 0.1, Max: 100, Log: true}: {0.1, 1, 10, 100},
		{Min: -1, Max: 0.2}:             {-1, -0.6, -0.2, 0.2},
		{Min: 3, Max: 3}:                {3, 3, 3, 3},
	} {
		if got := r.Grid(4); !floats.EqualApprox(got, expected, 1e-14) || got[0] != r.Min || got[3] != r.Max {
			t.Errorf("%+v: got %v, expected %v with exact ends", r, got, expected)
		}
	}
}

func TestUnitInvertsAt(t *testing.T) {
	rng := core.Stream(1)
	for range 100 {
		unit := sampleUniform(rng, len(paperSpace))
		if got := paperSpace.Unit(paperSpace.At(unit)); !floats.EqualApprox(got, unit, 1e-14) {
			t.Errorf("%v came back as %v", unit, got)
		}
	}
	if got := (core.Range{Min: 3, Max: 3}).Unit(3); got != 0 {
		t.Errorf("a range of one point maps it to %g, expected 0", got)
	}
}

func TestStreamsDependOnEveryKey(t *testing.T) {
	var firsts []uint64
	for _, keys := range [][]any{nil, {"a"}, {"b"}, {"ab"}, {"a", "b"}, {"b", "a"}, {"a", 1}, {"a1"}} {
		for seed := range uint64(2) {
			first := core.Stream(seed, keys...).Uint64()
			if first != core.Stream(seed, keys...).Uint64() || slices.Contains(firsts, first) {
				t.Errorf("seed %d with keys %v does not have a stream of its own", seed, keys)
			}
			firsts = append(firsts, first)
		}
	}
}

func TestRandomProposalsAreUniformOnEachScale(t *testing.T) {
	const n = 1000
	history := make([]core.Trial, 0, n)
	for range n {
		history = append(history, core.Trial{Proposal: core.DrawRandomProposal(paperSpace, 1, history)})
	}
	for j, r := range paperSpace {
		var drawn []float64
		for _, trial := range history {
			drawn = append(drawn, trial.Lambda[j])
		}
		slices.Sort(drawn)
		// The critical value of the Kolmogorov–Smirnov test at p = 0.001.
		if distance := stat.KolmogorovSmirnov(drawn, nil, r.Grid(10*n), nil); distance > 0.062 {
			t.Errorf("%+v: the draws are %g from uniform", r, distance)
		}
	}
}
