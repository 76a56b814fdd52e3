package study

import (
	"cmp"
	"testing"

	"example.org/tunereg/baselines"
	"example.org/tunereg/core"
	"example.org/tunereg/internal/store"
	"example.org/tunereg/internal/toy"
)

// storeFullProtocol stores as many trials as one problem has in the full protocol.
// Training and tuning cost next to nothing, which leaves the runner and the store.
func storeFullProtocol(b *testing.B) (dir string) {
	b.Helper()
	dir = b.TempDir()
	instance := must(Open(b.Context(), toy.Config{Block: 8, Population: 128}.Experiment(), core.Options{Regularizers: []string{"a", "b", "c", "d"}}))(b)
	s := must(New(dir, Config{Workers: 2}))(b)
	err := s.RunSearches(b.Context(), "", SearchPlan{
		Instances: []*ProblemInstance{instance}, Tuners: []core.Tuner{baselines.Random{}, toy.Walker{}},
		Spaces: []string{FullSpace, InformedSpace}, Runs: 150, Budget: 64,
	})
	must(0, cmp.Or(err, s.Close()))(b)
	return dir
}

func BenchmarkSearch(b *testing.B) {
	for b.Loop() {
		storeFullProtocol(b)
	}
}

func BenchmarkLoad(b *testing.B) {
	dir := storeFullProtocol(b)
	load := func(b *testing.B) {
		b.Helper()
		b.ReportAllocs()
		for b.Loop() {
			must(Load(dir))(b)
		}
	}
	b.Run("journal", load)
	must(store.Merge(dir))(b)
	b.Run("merged", load)
}
