package softmax

import (
	"context"
	"math/rand/v2"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/internal/simd/lanes"
)

// evaluationBatchSize is the batch size of an evaluator.
const evaluationBatchSize = 128

// An evaluator runs compiled programs on every batch of a set of examples. It can run repeatedly:
// the programs read the blocks in place, and each run uses the same noise.
type evaluator struct {
	task     *task
	examples design
	blocks   []block
	// order is the order in which the examples are batched.
	order []int
	// bySize is keyed by batch size. The last batch may be smaller than the others.
	bySize map[int]*compiledBatch
}

// A compiledBatch holds a batch of one size, and the program of each block for it.
type compiledBatch struct {
	batch    *batch
	programs []*fused.Program
	// streams holds the random stream of each perturbation, by name.
	streams map[string]*rand.Rand
}

// A batchResult is the output of one block's program, on one batch and one sample of noise.
type batchResult struct {
	blockIndex int
	// outputs and labels are valid until the next program runs.
	outputs [][]float32
	labels  []int32
	// weight is the weight of the result in a mean over all examples and noise samples.
	weight float64
}

func (t *task) newEvaluator(
	examples design, terms []term, blocks []block, buildOutputs outputBuilder,
) (*evaluator, error) {
	e := &evaluator{task: t, examples: examples, blocks: blocks, bySize: map[int]*compiledBatch{}}
	e.order = listIndices(examples.Len())
	// Data is often sorted by class, so a term that mixes examples gets them shuffled, as in training.
	if slices.ContainsFunc(terms, func(r term) bool { return r.mixesExamples }) {
		e.order = core.Stream(t.seed, "measuring order").Perm(examples.Len())
	}
	var scratch fused.Scratch
	for rows := range slices.Chunk(e.order, evaluationBatchSize) {
		size := len(rows)
		if e.bySize[size] != nil {
			continue
		}
		c := &compiledBatch{streams: map[string]*rand.Rand{}}
		c.batch = newBatch(size, t.training.Width, func(name string) *rand.Rand {
			c.streams[name] = new(rand.Rand) // runBatches seeds it
			return c.streams[name]
		})
		var err error
		if c.programs, err = t.compilePrograms(c.batch, terms, blocks, &scratch, buildOutputs); err != nil {
			return nil, err
		}
		e.bySize[size] = c
	}
	return e, nil
}

// runBatches calls visit with the result of each block on each batch. If a term has noise, it
// repeats each batch for noisePasses samples. Its only error is that of ctx.
func (e *evaluator) runBatches(ctx context.Context, visit func(batchResult)) error {
	for size, c := range e.bySize {
		for name, stream := range c.streams {
			*stream = *core.Stream(e.task.seed, "measuring noise", name, size)
		}
	}
	for rows := range slices.Chunk(e.order, evaluationBatchSize) {
		c, passes := e.bySize[len(rows)], 1
		if len(c.streams) > 0 {
			passes = e.task.noisePasses
		}
		weight := float64(len(rows)) / float64(e.examples.Len()*passes)
		c.batch.loadRows(e.examples, rows)
		for pass := range passes {
			if err := ctx.Err(); err != nil {
				return err
			}
			if pass > 0 {
				c.batch.resampleNoise(e.examples, rows)
			}
			for i, program := range c.programs {
				program.Run()
				visit(batchResult{blockIndex: i, outputs: program.Outputs, labels: c.batch.labels, weight: weight})
			}
		}
	}
	return nil
}

// metrics selects what to evaluate in addition to the loss.
type metrics struct {
	terms    []term
	accuracy bool
}

// An evaluation is the result of one model on a set of examples.
type evaluation struct {
	// loss and terms are means over the examples.
	loss  float64
	terms []float64
	// correctCount is the number of correctly classified examples, if accuracy was requested.
	correctCount int
}

// buildLossOutputs is the outputBuilder for computeMetrics: the logits, the loss and each term.
func buildLossOutputs(m *Model, termValues []fused.Node) []fused.Node {
	logits := m.Logits()
	return append([]fused.Node{logits, m.Loss(logits)}, termValues...)
}

// computeMetrics returns an evaluation for each model. e must have been built with
// requested.terms and buildLossOutputs.
func (e *evaluator) computeMetrics(ctx context.Context, requested metrics) ([]evaluation, error) {
	byBlock := make([][]evaluation, len(e.blocks))
	for i, b := range e.blocks {
		for range b.modelCount {
			byBlock[i] = append(byBlock[i], evaluation{terms: make([]float64, len(requested.terms))})
		}
	}
	err := e.runBatches(ctx, func(r batchResult) {
		logits, losses, terms := r.outputs[0], r.outputs[1], r.outputs[2:]
		layout := lanes.Layout{Rows: len(r.labels), Columns: e.task.classes, Models: e.blocks[r.blockIndex].width()}
		for lane := range byBlock[r.blockIndex] {
			result := &byBlock[r.blockIndex][lane]
			result.loss += r.weight * float64(losses[lane])
			for j, values := range terms {
				result.terms[j] += r.weight * float64(values[lane])
			}
			if requested.accuracy {
				result.correctCount += countCorrect(logits, layout, lane, r.labels)
			}
		}
	})
	return slices.Concat(byBlock...), err
}

// countCorrect counts the examples whose label is the argmax of their logits. A tie goes to the first class.
func countCorrect(logits []float32, layout lanes.Layout, lane int, labels []int32) (count int) {
	for row, label := range labels {
		predicted, maxLogit := 0, logits[layout.Index(row, 0, lane)]
		for class := 1; class < layout.Columns; class++ {
			if logit := logits[layout.Index(row, class, lane)]; logit > maxLogit {
				predicted, maxLogit = class, logit
			}
		}
		if predicted == int(label) {
			count++
		}
	}
	return count
}

// evaluateBlocks computes the requested metrics once, for each model of blocks.
func (t *task) evaluateBlocks(
	ctx context.Context, examples design, blocks []block, requested metrics,
) ([]evaluation, error) {
	e, err := t.newEvaluator(examples, requested.terms, blocks, buildLossOutputs)
	if err != nil {
		return nil, err
	}
	return e.computeMetrics(ctx, requested)
}

// evaluateTerms evaluates the loss and every term on the training set. Terms that mix
// examples use a different order, so each has a separate pass.
func (t *task) evaluateTerms(ctx context.Context, blocks []block) ([]evaluation, error) {
	unmixed := slices.DeleteFunc(slices.Clone(t.terms), func(r term) bool { return r.mixesExamples })
	results, err := t.evaluateBlocks(ctx, t.training, blocks, metrics{terms: unmixed})
	if err != nil {
		return nil, err
	}
	for j, r := range t.terms {
		if !r.mixesExamples {
			continue
		}
		mixed, err := t.evaluateBlocks(ctx, t.training, blocks, metrics{terms: []term{r}})
		if err != nil {
			return nil, err
		}
		for i := range results {
			results[i].terms = slices.Insert(results[i].terms, j, mixed[i].terms[0])
		}
	}
	return results, nil
}

// observeModels evaluates trained models on the training, validation and test sets.
func (t *task) observeModels(ctx context.Context, models []parameters) ([]core.Observation, error) {
	var blocks []block
	for _, members := range t.partitionModels(models) {
		b := t.newBlock(len(members))
		b.frozen = true
		for lane, model := range members {
			b.setModel(lane, model)
		}
		blocks = append(blocks, b)
	}
	training, err := t.evaluateTerms(ctx, blocks)
	if err != nil {
		return nil, err
	}
	validation, err := t.evaluateBlocks(ctx, t.validation, blocks, metrics{accuracy: true})
	if err != nil {
		return nil, err
	}
	test, err := t.evaluateBlocks(ctx, t.test, blocks, metrics{})
	if err != nil {
		return nil, err
	}

	observations := make([]core.Observation, len(models))
	for i := range observations {
		accuracy := float64(validation[i].correctCount) / float64(t.validation.Len())
		observations[i] = core.Observation{
			ValidationLoss: validation[i].loss,
			TrainingLoss:   training[i].loss,
			Features:       training[i].terms,
			Metrics:        map[string]float64{core.AccuracyMetric: accuracy},
		}
		if t.test.Len() > 0 {
			observations[i].Metrics[core.TestLossMetric] = test[i].loss
		}
	}
	return observations, nil
}
