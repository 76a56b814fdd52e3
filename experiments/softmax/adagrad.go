package softmax

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/internal/settings"
	"example.org/tunereg/internal/simd/lanes"
)

// An adaGradSolver is the Solver that trains a population of models for a fixed number of epochs.
type adaGradSolver struct {
	*task
	schedule
}

// A schedule holds the hyperparameters of AdaGrad.
type schedule struct {
	epochs, batchSize int
	// averagedEpochs is the number of final epochs over which the weights are averaged.
	// With 0, the result is the last iterate.
	averagedEpochs int
	rate           float64
	// initialSquares is the initial value of the sum of squared gradients.
	initialSquares float64
}

// adaGradSettings are the settings of a schedule, which the exact solver rejects.
var adaGradSettings = []string{"epochs", "batch", "averaged_epochs", "learning_rate", "initial_accumulator"}

func readSchedule(s *settings.Reader) schedule {
	positive := settings.Limits{Max: math.Inf(1), Exclusive: true}
	return schedule{
		epochs:         s.ReadCount("epochs", 100, maxCountSetting),
		batchSize:      s.ReadCount("batch", 128, maxCountSetting),
		averagedEpochs: int(s.ReadNumber("averaged_epochs", 5, settings.Limits{Max: maxCountSetting, Integer: true})),
		rate:           s.ReadNumber("learning_rate", 0.1, positive),
		initialSquares: s.ReadNumber("initial_accumulator", 1e-4, positive),
	}
}

// ComputeLearningRate returns a rate for AdaGrad on standardised inputs. A step changes every weight by
// about the rate, so the rate decreases with the number of inputs.
func ComputeLearningRate(inputs int, hidden bool) float64 {
	rate := min(1, 4/math.Sqrt(float64(inputs)))
	if hidden {
		rate /= 4 // the steps of two layers multiply
	}
	return rate
}

func (s *adaGradSolver) Epochs() int { return s.epochs }

func (s *adaGradSolver) ComputeDataRange(int) (core.Range, bool) { return core.Range{}, false }

// choosePopulation returns enough models to amortise the preparation of each minibatch,
// and few enough that their weights take at most about 64 MiB.
func (s *adaGradSolver) choosePopulation() (blockSize, population int) {
	const maxModels, maxWeights = 128, 1 << 22
	if s.hidden > 0 {
		return 1, max(1, min(maxModels, maxWeights/len(s.newParameters())))
	}
	blockSize = lanes.ChooseBlockSize(s.classes)
	return blockSize, max(1, min(maxModels, maxWeights/(s.training.Width*s.classes))/blockSize) * blockSize
}

func (s *adaGradSolver) Checkpoints(ctx context.Context, lambdas [][]float64, count int) ([][]core.Observation, error) {
	models, err := s.trainModels(ctx, lambdas, listIndices(count), nil)
	if err != nil {
		return nil, err
	}
	observations, err := s.observeModels(ctx, models)
	return slices.Collect(slices.Chunk(observations, count)), err
}

func (s *adaGradSolver) Fit(ctx context.Context, lambda []float64, checkpoint int) (Classifier, error) {
	models, err := s.trainModels(ctx, [][]float64{lambda}, []int{checkpoint}, nil)
	if err != nil {
		return Classifier{}, err
	}
	return s.exportClassifier(models[0]), nil
}

// A probe takes milliseconds, but covers every stage of a training: several shuffles,
// several minibatches, averaging and noise.
const (
	probeExamples = 300
	probeEpochs   = 7
	// The first steps are large and amplify rounding errors, which a short training would retain.
	// A large initial accumulator damps them, so that the kernel paths agree.
	probeSquares = 1
	// A rounding error can also switch a ReLU, which changes the weights by a fraction of a step.
	hiddenProbeSquares = 16
)

// Probe trains on a subsample of the data, with all regularizers together and with each separately.
func (s *adaGradSolver) Probe(ctx context.Context) ([]float64, error) {
	probe := adaGradSolver{task: new(*s.task), schedule: s.schedule}
	probe.epochs, probe.initialSquares = probeEpochs, probeSquares
	if s.hidden > 0 {
		probe.initialSquares = hiddenProbeSquares
	}
	probe.training, probe.validation = s.training.subsampleRows(probeExamples), s.validation.subsampleRows(probeExamples)
	probe.test = design{}

	combined := make([]float64, len(s.terms))
	lambdas := [][]float64{combined}
	for j, r := range s.terms {
		single := make([]float64, len(s.terms))
		single[j], combined[j] = r.Range.At(0.5), r.Range.At(0.25)
		lambdas = append(lambdas, single)
	}
	observations, err := probe.Checkpoints(ctx, lambdas, 1)
	var values []float64
	for _, o := range slices.Concat(observations...) {
		values = append(append(values, o.ValidationLoss, o.TrainingLoss), o.Features...)
	}
	return values, err
}

// A stepHook runs after each step. It may evaluate the models and change their proximal strengths.
type stepHook func(step int, states []*adaGradState) error

// trainModels trains one model per λ, and returns its parameters at each checkpoint, indexed
// [λ][checkpoint]. Checkpoint h is at 2⁻ʰ of the training. afterStep may be nil.
func (s *adaGradSolver) trainModels(
	ctx context.Context, lambdas [][]float64, checkpoints []int, afterStep stepHook,
) ([]parameters, error) {
	groups, err := s.groupByTerms(lambdas)
	if err != nil {
		return nil, err
	}
	size := min(s.batchSize, s.training.Len())
	noise := func(name string) *rand.Rand { return core.Stream(s.seed, "training noise", name) }
	b := newBatch(size, s.training.Width, noise)
	var states []*adaGradState
	var scratch fused.Scratch
	for _, group := range groups {
		groupStates, err := s.newStates(b, &scratch, lambdas, group)
		if err != nil {
			return nil, err
		}
		states = append(states, groupStates...)
	}
	var windows []window
	for _, checkpoint := range checkpoints {
		windows = append(windows, s.computeWindow(checkpoint))
		for _, state := range states {
			state.averages = append(state.averages, s.newBlock(len(state.members)))
		}
	}

	prefetcher := prefetcher{examples: &s.training}
	b.features.SetTileHook(prefetcher.prefetchChunk)
	for step, queue := range s.iterateMinibatches(size, s.computeWindow(slices.Min(checkpoints)).end) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		prefetcher.advanceBatch(queue[:size], queue[size:])
		b.loadRows(s.training, queue[:size])
		for _, state := range states {
			state.takeStep()
			state.updateAverages(step, windows)
		}
		if afterStep != nil {
			if err := afterStep(step, states); err != nil {
				return nil, err
			}
		}
	}

	models := make([]parameters, len(lambdas)*len(checkpoints))
	for _, state := range states {
		for lane, i := range state.members {
			for c, average := range state.averages {
				models[i*len(checkpoints)+c] = average.extractModel(lane)
			}
		}
	}
	return models, nil
}

// A window is the range of steps over which a checkpoint's weights are averaged.
type window struct{ length, end int }

func (s *adaGradSolver) computeWindow(checkpoint int) window {
	size := min(s.batchSize, s.training.Len())
	countSteps := func(epochs int) int { return max(1, (epochs*s.training.Len()+size-1)/size>>checkpoint) }
	return window{length: countSteps(min(s.averagedEpochs, s.epochs)), end: countSteps(s.epochs)}
}

// minL1 is an L1 strength that only rounds negligible weights to 0. Without it, the weights of
// an inactive hidden unit would decay to subnormal numbers, which are slow.
const minL1 = 1e-12

// An adaGradState is the optimizer state of one block of models.
type adaGradState struct {
	solver *adaGradSolver
	// members holds the index of the λ of each lane in use.
	members          []int
	current, squares block
	// averages holds the averaged weights of each checkpoint.
	averages []block
	// l1 and l2 are the proximal strengths of each lane. zeros replaces them for a bias.
	l1, l2, zeros []float32
	gradients     *fused.Program
}

// newStates creates the blocks for a group of indices of lambdas that differentiate the same terms.
func (s *adaGradSolver) newStates(
	b *batch, scratch *fused.Scratch, lambdas [][]float64, group []int,
) ([]*adaGradState, error) {
	termIndices := s.listDifferentiatedTerms(lambdas[group[0]])
	var terms []term
	for _, j := range termIndices {
		terms = append(terms, s.terms[j])
	}
	initial := s.newInitialParameters()
	var states []*adaGradState
	var blocks []block
	for _, members := range s.partitionModels(group) {
		state := s.newState(initial, members)
		state.setStrengths(lambdas, termIndices)
		state.setProximal(lambdas)
		states = append(states, state)
		blocks = append(blocks, state.current)
	}
	programs, err := s.compilePrograms(b, terms, blocks, scratch, func(m *Model, values []fused.Node) []fused.Node {
		return m.differentiateObjective(m.Loss(m.Logits()), values)
	})
	if err != nil {
		return nil, err
	}
	for i, state := range states {
		state.gradients = programs[i]
	}
	return states, nil
}

func (s *adaGradSolver) newState(initial parameters, members []int) *adaGradState {
	current := s.newBlock(len(members))
	// The members repeat to fill the lanes. In the single-model layout, one model has all of them.
	laneCount := lanes.Layout{Rows: 1, Columns: 1, Models: current.width()}.Len()
	d := &adaGradState{
		solver:  s,
		members: members,
		current: current,
		squares: s.newBlock(len(members)),
		l1:      lanes.MakeAligned(laneCount),
		l2:      lanes.MakeAligned(laneCount),
		zeros:   lanes.MakeAligned(laneCount),
	}
	if s.hidden > 0 {
		d.current.setModel(0, initial)
	}
	for i := range d.squares.values {
		d.squares.values[i] = float32(s.initialSquares)
	}
	return d
}

// selectLambda returns the λ of the model in a lane.
func (d *adaGradState) selectLambda(lambdas [][]float64, lane int) []float64 {
	return lambdas[d.members[lane%len(d.members)]]
}

// setStrengths stores the λ of each of the given terms in every lane.
func (d *adaGradState) setStrengths(lambdas [][]float64, termIndices []int) {
	for _, j := range termIndices {
		strength := lanes.MakeAligned(len(d.l1))
		for lane := range strength {
			strength[lane] = float32(d.selectLambda(lambdas, lane)[j])
		}
		d.current.strengths = append(d.current.strengths, strength)
	}
}

// setProximal computes l1 and l2 of each lane from its λ.
func (d *adaGradState) setProximal(lambdas [][]float64) {
	t := d.solver.task
	clear(d.l1)
	clear(d.l2)
	for lane := range d.l1 {
		lambda := d.selectLambda(lambdas, lane)
		for j, r := range t.terms {
			perExample := lambda[j] / float64(t.training.Len())
			d.l1[lane] += float32(perExample * r.Proximal.L1)
			d.l2[lane] += float32(2 * perExample * r.Proximal.L2)
		}
		if t.hidden > 0 {
			d.l1[lane] = max(d.l1[lane], minL1)
		}
	}
}

func (d *adaGradState) takeStep() {
	d.gradients.Run()
	rate := float32(d.solver.rate)
	for i, p := range d.current.parts {
		l1, l2 := d.l1, d.l2
		if p.isBias {
			l1, l2 = d.zeros, d.zeros
		}
		lanes.ApplyAdaGrad(p.values, d.squares.parts[i].values, d.gradients.Outputs[i], l1, l2, rate)
	}
}

// updateAverages adds the current weights to each checkpoint whose window contains step.
func (d *adaGradState) updateAverages(step int, windows []window) {
	for c, w := range windows {
		if w.end-w.length <= step && step < w.end {
			average := d.averages[c].values
			lanes.Combine(average, 1/float32(w.length), d.current.values, 1, average)
		}
	}
}
