package softmax

import (
	"iter"
	"math"
	"math/bits"
	"math/rand/v2"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/simd/lanes"
)

// A batch holds the current minibatch and its perturbations. All models of a population share one.
type batch struct {
	features *lanes.Masked
	labels   []int32
	// plainFeatures and oneHot are the features and labels in row-major order. Each is nil
	// until a Term uses it.
	plainFeatures, oneHot []float32
	// noise returns the random stream of the named perturbation.
	noise func(name string) *rand.Rand
	// perturbations is keyed by perturbation name.
	perturbations map[string]*perturbation
}

// A perturbation holds the random values that are resampled for each minibatch. Fields that
// its kind does not use are nil.
type perturbation struct {
	features *lanes.Masked
	// dropped holds the entries that dropout removed from features.
	dropped *lanes.Masked
	// signs assigns each example one signed row of features, if features holds additive noise.
	signs *lanes.Masked
	// values is a row-major noise matrix.
	values []float32
	// pairs holds the examples that were interpolated into features.
	pairs    *pairing
	resample func(examples design, rows []int)
}

func newBatch(rows, width int, noise func(string) *rand.Rand) *batch {
	return &batch{
		features:      lanes.NewMasked(rows, width),
		labels:        make([]int32, rows),
		noise:         noise,
		perturbations: map[string]*perturbation{},
	}
}

// newFeatures allocates a matrix with the shape of b.features.
func (b *batch) newFeatures() *lanes.Masked {
	return lanes.NewMasked(b.features.Rows, b.features.Columns)
}

// loadRows fills the batch with the given rows.
func (b *batch) loadRows(examples design, rows []int) {
	clear(b.oneHot)
	classes := len(b.oneHot) / len(rows)
	for r, row := range rows {
		b.features.SetRow(r, examples.Row(row), examples.getMask(row))
		if examples.Labels != nil {
			b.labels[r] = int32(examples.Labels[row])
		}
		if b.oneHot != nil {
			b.oneHot[r*classes+int(b.labels[r])] = 1
		}
		if b.plainFeatures != nil {
			copy(b.plainFeatures[r*examples.Width:], examples.Row(row))
		}
	}
	b.resampleNoise(examples, rows)
}

// resampleNoise resamples every perturbation for the loaded rows.
func (b *batch) resampleNoise(examples design, rows []int) {
	for _, f := range b.perturbations {
		f.resample(examples, rows)
	}
}

// hasPairs reports whether any perturbation interpolates pairs of examples.
func (b *batch) hasPairs() bool {
	for _, f := range b.perturbations {
		if f.pairs != nil {
			return true
		}
	}
	return false
}

// ensurePerturbation returns the named perturbation, and calls initialize if it does not exist yet.
func (b *batch) ensurePerturbation(name string, initialize func(f *perturbation, noise *rand.Rand)) *perturbation {
	if b.perturbations[name] == nil {
		b.perturbations[name] = new(perturbation)
		initialize(b.perturbations[name], b.noise(name))
	}
	return b.perturbations[name]
}

// ensureDropout returns a perturbation that retains each entry with probability keep.
func (b *batch) ensureDropout(name string, keep fixedPoint) *perturbation {
	return b.ensurePerturbation(name, func(f *perturbation, noise *rand.Rand) {
		f.features, f.dropped = b.features.NewView(), b.features.NewView()
		sample := func(words []uint64) { keep.sampleBits(words, noise) }
		f.resample = func(design, []int) { b.features.Split(f.features, f.dropped, sample) }
	})
}

// ensureTransform returns a perturbation that applies transform to a copy of each row.
func (b *batch) ensureTransform(name string, transform func(features []float32, noise *rand.Rand)) *perturbation {
	return b.ensurePerturbation(name, func(f *perturbation, noise *rand.Rand) {
		f.features = b.newFeatures()
		f.resample = func(examples design, rows []int) {
			f.features.Fill(func(r int, values []float32) {
				copy(values, examples.Row(rows[r]))
				transform(values, noise)
			})
		}
	})
}

// noiseVectorCount is the number of noise vectors that the examples of a minibatch share.
const noiseVectorCount = 16

// ensureAdditiveNoise returns a perturbation with noiseVectorCount noise vectors, and a sign
// matrix that assigns one of them to each example.
func (b *batch) ensureAdditiveNoise(name string, sample func(noise *rand.Rand) float64) *perturbation {
	return b.ensurePerturbation(name, func(f *perturbation, noise *rand.Rand) {
		f.features = lanes.NewMasked(noiseVectorCount, b.features.Columns)
		f.signs = lanes.NewMasked(b.features.Rows, noiseVectorCount)
		f.resample = func(design, []int) {
			f.features.Fill(func(_ int, values []float32) { fillRandom(values, sample, noise) })
			f.signs.Fill(func(r int, values []float32) { values[r%noiseVectorCount] = float32(2*noise.IntN(2) - 1) })
		}
	})
}

// ensureNoiseMatrix returns a perturbation with count independent samples.
func (b *batch) ensureNoiseMatrix(name string, count int, sample func(noise *rand.Rand) float64) *perturbation {
	return b.ensurePerturbation(name, func(f *perturbation, noise *rand.Rand) {
		f.values = make([]float32, count)
		f.resample = func(design, []int) { fillRandom(f.values, sample, noise) }
	})
}

func fillRandom(values []float32, sample func(noise *rand.Rand) float64, noise *rand.Rand) {
	for i := range values {
		values[i] = float32(sample(noise))
	}
}

// A fixedPoint is a probability in units of 2⁻¹⁶, strictly between 0 and 1.
type fixedPoint uint16

func roundToFixedPoint(p float64) fixedPoint {
	return fixedPoint(min(max(math.Round(p*(1<<16)), 1), math.MaxUint16))
}

func (c fixedPoint) toFloat() float64 { return float64(c) / (1 << 16) }

// sampleBits sets each bit of words with probability c. From the lowest binary digit of c upwards, a 1
// maps the probability p to ½ + p/2 and a 0 maps it to p/2, so c = ½ costs one random number per word.
func (c fixedPoint) sampleBits(words []uint64, noise *rand.Rand) {
	lowest := bits.TrailingZeros16(uint16(c))
	for i := range words {
		word := noise.Uint64()
		for digit := lowest + 1; digit < 16; digit++ {
			if c>>digit&1 == 1 {
				word |= noise.Uint64()
			} else {
				word &= noise.Uint64()
			}
		}
		words[i] = word
	}
}

// iterateMinibatches yields each step with a queue of shuffled row indices, whose first size entries are the
// minibatch. A minibatch may span two shuffles, so that all are full and every example has the same weight.
func (t *task) iterateMinibatches(size, steps int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		shuffles := core.Stream(t.seed, "shuffles")
		var queue []int
		for step := range steps {
			if len(queue) < size {
				queue = append(queue, shuffles.Perm(t.training.Len())...)
			}
			if !yield(step, queue) {
				return
			}
			queue = queue[size:]
		}
	}
}

// A prefetcher loads the rows of the next minibatch into the cache while the current one is in
// use. It requests a few rows after each tile of a matrix product, because requesting all at
// once would stall the CPU.
type prefetcher struct {
	examples *design
	// rows is a prefix of the next minibatch, of which the first fetched have been requested.
	rows    []int
	fetched int
	// chunkSize distributes rows evenly over the callCount of the previous step.
	chunkSize, callCount int
}

// advanceBatch prefetches the remainder of minibatch, and schedules the rows that follow it.
func (l *prefetcher) advanceBatch(minibatch, following []int) {
	l.examples.prefetchRows(minibatch[l.fetched:])
	l.rows, l.fetched = following[:min(len(following), len(minibatch))], 0
	l.chunkSize, l.callCount = len(minibatch)/(l.callCount+1)+1, 0
}

func (l *prefetcher) prefetchChunk() {
	l.callCount++
	if end := min(l.fetched+l.chunkSize, len(l.rows)); end > l.fetched {
		l.examples.prefetchRows(l.rows[l.fetched:end])
		l.fetched = end
	}
}
