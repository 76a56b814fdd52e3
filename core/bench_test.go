package core_test

import (
	"fmt"
	"math"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/cputime"
)

// makeBenchmarkModels returns models that each minimise L̂ + λ·q for some λ, as
// trained ones do. scripts/bench_lp.py builds the same ones.
func makeBenchmarkModels(m, k int) []core.Observation {
	models := make([]core.Observation, m)
	for i := range models {
		o := newModel(0.3, 0.1, make([]float64, k)...)
		for j := range k {
			_, u := math.Modf(float64(i+1) * math.Sqrt(float64(j*j+2*j+2)+0.1))
			truth := 0.3 + 0.4*float64(j)/float64(k)
			o.ValidationLoss += math.Pow(math.Abs(u-truth), 1.5) / float64(k)
			o.TrainingLoss += (1 - u) * (1 - u) / float64(k)
			o.Features[j] = u * u
		}
		models[i] = o
	}
	return models
}

func benchmarkLearn(b *testing.B, name string, models []core.Observation) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		var bound core.Bound
		cputime.MeasureLoop(b, func() {
			var err error
			if bound, err = core.LearnLinReg(models, core.LearnOptions{}); err != nil {
				b.Fatal(err)
			}
		})
		b.ReportMetric(bound.TotalSlack, "slack")
	})
}

func BenchmarkLearnLinReg(b *testing.B) {
	for _, size := range [][2]int{{100, 4}, {10_000, 4}, {100, 10}, {100, 50}, {1000, 50}} {
		benchmarkLearn(b, fmt.Sprintf("m=%d/k=%d", size[0], size[1]), makeBenchmarkModels(size[0], size[1]))
	}
}

// In the worst case nearly every candidate's linear program is infeasible.
func BenchmarkLearnLinRegInfeasibleCandidates(b *testing.B) {
	for _, m := range []int{1000, 10_000} {
		benchmarkLearn(b, fmt.Sprintf("m=%d/k=4", m), makeModelsWithInfeasibleBest(m, 4))
	}
}

// makeModelsWithInfeasibleBest returns m models, of which the 90% with the
// lowest validation loss cannot minimise f at any λ ≥ 0.
func makeModelsWithInfeasibleBest(m, k int) []core.Observation {
	models := makeBenchmarkModels(m, k)
	for i := range m * 9 / 10 {
		models[i].ValidationLoss /= 10
		models[i].TrainingLoss += 0.5
		for j := range k {
			models[i].Features[j] += 0.2
		}
	}
	return models
}
