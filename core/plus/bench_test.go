package plus

import (
	"fmt"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/cputime"
	"example.org/tunereg/internal/tunertest"
)

// BenchmarkPropose reports the mean time of a proposal over a run of 64.
func BenchmarkPropose(b *testing.B) {
	const steps = 64
	for _, k := range []int{1, 4, 10, 30} {
		b.Run(fmt.Sprint("k=", k), func(b *testing.B) {
			p := shrinker{ideal: core.Range{Min: 0.1, Max: 3}.Grid(k + 1)[:k], cubic: 1, featureScale: 1}
			elapsed := cputime.MeasureLoop(b, func() {
				tunertest.Run(b, Tuner{}.Start(slices.Repeat(core.Space{ranges[1]}, k), 0), steps, p.train)
			})
			b.ReportMetric(1000*elapsed.Seconds()/steps, "ms/proposal")
		})
	}
}
