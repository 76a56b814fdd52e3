package study

import (
	"cmp"
	"maps"
	"slices"

	"example.org/tunereg/internal/store"
)

// A Grouper is a core.Problem that defines which models can share a block. Models of other problems
// share a block only if their λs are 0 at the same indices.
type Grouper interface {
	// Group returns equal keys for the λs that train efficiently together.
	Group(lambda []float64) string
}

// A job is a model that is queued or in training.
type job struct {
	lambda []float64
	// runNumber is the lowest number of a run that needs the model, and remainingSteps the maximum
	// number of trials that those runs have left, including this one.
	runNumber, remainingSteps int
	// queuedAt is the queue's callCount when the job was added.
	queuedAt int
	waiters  []waiter
}

// A queue groups the jobs of one problem instance into blocks.
type queue struct {
	instance *ProblemInstance
	request  *store.Request
	// A block of blockSize models of one group costs as much as one model, and a call of Train
	// takes up to callSize blocks.
	group               func(lambda []float64) string
	blockSize, callSize int

	jobs      map[store.ModelKey]*job
	waiting   map[string][]*job // by group
	callCount int
	// consecutiveFailures counts the failed trainings since the last successful one.
	consecutiveFailures int
}

func newQueue(instance *ProblemInstance, request *store.Request) *queue {
	description := instance.Describe()
	blockSize := max(1, description.Block)
	group := encodeZeroPattern
	if grouper, ok := instance.Problem.(Grouper); ok {
		group = grouper.Group
	}
	return &queue{
		instance:  instance,
		request:   request,
		group:     group,
		blockSize: blockSize,
		callSize:  max(1, description.Population/blockSize),
		jobs:      map[store.ModelKey]*job{},
		waiting:   map[string][]*job{},
	}
}

func encodeZeroPattern(lambda []float64) string {
	pattern := make([]byte, len(lambda))
	for j, x := range lambda {
		if x == 0 {
			pattern[j] = 1
		}
	}
	return string(pattern)
}

// addJob returns the job for lambda, creating it if needed.
func (q *queue) addJob(lambda []float64, number, stepsLeft int) *job {
	j := q.jobs[store.NewModelKey(lambda)]
	if j == nil {
		j = &job{lambda: lambda, runNumber: number, queuedAt: q.callCount}
		q.jobs[store.NewModelKey(lambda)] = j
		group := q.group(lambda)
		q.waiting[group] = append(q.waiting[group], j)
	}
	j.runNumber, j.remainingSteps = min(j.runNumber, number), max(j.remainingSteps, stepsLeft)
	return j
}

// A block is up to blockSize jobs of one group.
type block []*job

// computePriority sums the remaining steps of the block's jobs. Training high priorities first
// keeps blocks full, and makes the runs finish together.
func (b block) computePriority() (sum int) {
	for _, j := range b {
		sum += j.remainingSteps
	}
	return sum
}

func (q *queue) listBlocks(order func(a, b *job) int) []block {
	var blocks []block
	for _, group := range slices.Sorted(maps.Keys(q.waiting)) {
		slices.SortStableFunc(q.waiting[group], order)
		blocks = slices.AppendSeq(blocks, slices.Chunk(block(q.waiting[group]), q.blockSize))
	}
	return blocks
}

// maxWaitCalls is the number of calls of Train after which a partial block is trained.
const maxWaitCalls = 32

// selectFullCall returns callSize blocks that are full or have waited for maxWaitCalls, lowest run
// numbers first, or nil if there are fewer.
func (q *queue) selectFullCall() []block {
	byNumber := func(a, b *job) int { return a.runNumber - b.runNumber }
	blocks := slices.DeleteFunc(q.listBlocks(byNumber), func(b block) bool {
		return len(b) < q.blockSize && q.callCount-b[0].queuedAt < maxWaitCalls
	})
	if len(blocks) < q.callSize {
		return nil
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return byNumber(a[0], b[0]) })
	return blocks[:q.callSize]
}

// listBlocksByPriority returns all blocks, highest priority first.
func (q *queue) listBlocksByPriority() []block {
	blocks := q.listBlocks(func(a, b *job) int { return b.remainingSteps - a.remainingSteps })
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(b.computePriority(), a.computePriority()) })
	return blocks
}

// trimToCall reduces blocks, which are sorted by priority, to one call of at most limit blocks.
// During a search, a partial block below 3/4 of the top priority stays queued.
func (q *queue) trimToCall(blocks []block, limit int) []block {
	blocks = blocks[:min(len(blocks), limit, q.callSize)]
	best := blocks[0].computePriority()
	return slices.DeleteFunc(blocks, func(b block) bool {
		return q.request.Budget > 0 && len(b) < q.blockSize && 4*b.computePriority() < 3*best
	})
}

// dequeueBlocks removes blocks from the queue, and returns their jobs.
func (q *queue) dequeueBlocks(blocks []block) []*job {
	taken := slices.Concat(blocks...)
	for group, jobs := range q.waiting {
		q.waiting[group] = slices.DeleteFunc(jobs, func(j *job) bool { return slices.Contains(taken, j) })
	}
	q.callCount++
	return taken
}
