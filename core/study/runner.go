package study

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/progress"
	"example.org/tunereg/internal/store"
)

// A runner schedules two kinds of task on the workers: requesting a tuner's next proposal, and
// training a population of proposals from many runs. The order of the tasks affects only the
// duration of a study, never its results.
type runner struct {
	*Study
	bar *progress.Bar

	// mu guards the Study and the fields below. A worker holds it, except during calls to a tuner
	// or a problem.
	mu           sync.Mutex
	stateChanged sync.Cond
	queues       []*queue
	unstarted    []*search // lowest run numbers first
	ready        []*search // to propose
	busyCount    int       // workers
	err          error
}

func newRunner(s *Study) *runner {
	r := &runner{Study: s}
	r.stateChanged.L = &r.mu
	return r
}

// getOrCreateQueue returns the queue of request.CollectionKey.
func (r *runner) getOrCreateQueue(instance *ProblemInstance, request *store.Request) *queue {
	for _, q := range r.queues {
		if q.request.CollectionKey == request.CollectionKey {
			return q
		}
	}
	q := newQueue(instance, request)
	r.queues = append(r.queues, q)
	return q
}

// enqueueIfMissing returns the job that will train lambda, or nil if its model is stored.
func (r *runner) enqueueIfMissing(q *queue, lambda []float64, number, stepsLeft int) *job {
	if _, stored := r.store.Model(q.request.Setup, lambda); stored {
		return nil
	}
	return q.addJob(lambda, number, stepsLeft)
}

// runTasks trains the queued models, and completes the added searches.
func (r *runner) runTasks(ctx context.Context, label string) error {
	total := 0
	var requests []*store.Request
	for _, q := range r.queues {
		if err := r.checkModels(ctx, q.instance, q.request.Setup); err != nil {
			return err
		}
		q.request.Files = r.computeNewChecksums(q.instance, q.request.Setup)
		requests = append(requests, q.request)
		total += len(q.jobs)
	}
	for _, s := range r.unstarted {
		total += s.countRemainingSteps() + s.retries
	}
	if err := r.store.AddRequests(requests...); err != nil || total == 0 {
		return err
	}
	r.bar = progress.New(r.config.Log, label, total)
	defer r.bar.Close()

	group, ctx := errgroup.WithContext(ctx)
	for range r.config.Workers {
		group.Go(func() error { return r.runWorker(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return r.checkFilesAfterTraining()
}

// runWorker executes tasks until none is left. A worker waits only while another is busy, and is
// woken by it, so an error or a cancellation reaches all workers.
func (r *runner) runWorker(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ctx.Err() == nil && r.err == nil {
		if len(r.ready) > 0 {
			r.recordError(r.runNextProposal())
			continue
		}
		switch q, blocks := r.selectNextCall(); {
		case q != nil:
			r.recordError(r.trainBlocks(ctx, q, blocks))
		case len(r.unstarted) > 0:
			r.recordError(r.startNextSearches())
		case r.busyCount > 0:
			r.stateChanged.Wait()
		default:
			return nil
		}
	}
	return cmp.Or(r.err, ctx.Err())
}

// recordError keeps the first error, after which no worker starts another task.
func (r *runner) recordError(err error) {
	r.err = cmp.Or(r.err, err)
}

// runUnlocked calls work without holding mu, and returns the elapsed seconds.
func (r *runner) runUnlocked(work func()) float64 {
	r.busyCount++
	r.mu.Unlock()
	started := time.Now()
	work()
	seconds := time.Since(started).Seconds()
	r.mu.Lock()
	r.busyCount--
	r.stateChanged.Broadcast()
	return seconds
}

// selectNextCall selects the blocks to train next. While there are unstarted runs, it selects only
// a full call. Afterwards it selects the blocks of highest priority, up to one worker's fraction of
// the queued blocks.
func (r *runner) selectNextCall() (selected *queue, blocks []block) {
	if len(r.unstarted) > 0 {
		for _, q := range r.queues {
			call := q.selectFullCall()
			if call != nil && (selected == nil || call[0][0].runNumber < blocks[0][0].runNumber) {
				selected, blocks = q, call
			}
		}
		return selected, blocks
	}
	waiting := 0
	for _, q := range r.queues {
		prioritized := q.listBlocksByPriority()
		waiting += len(prioritized)
		if len(prioritized) == 0 {
			continue
		}
		// Priorities are divided by blockSize, which differs between queues.
		priority := prioritized[0].computePriority()
		if selected == nil || priority*selected.blockSize > blocks[0].computePriority()*q.blockSize {
			selected, blocks = q, prioritized
		}
	}
	if selected == nil {
		return nil, nil
	}
	maxBlocks := (waiting-1)/r.config.Workers + 1
	return selected, selected.trimToCall(blocks, maxBlocks)
}

// startNextSearches starts the runs with the lowest number. The last few start together, as they
// could not fill blocks separately.
func (r *runner) startNextSearches() error {
	lowest := r.unstarted[0].key.Number
	count := slices.IndexFunc(r.unstarted, func(s *search) bool { return s.key.Number != lowest })
	minOpenCount := 0
	for _, q := range r.queues {
		minOpenCount += 2 * q.callSize * q.blockSize
	}
	if count < 0 || len(r.unstarted) <= minOpenCount {
		count = len(r.unstarted)
	}
	opened := r.unstarted[:count]
	r.unstarted = r.unstarted[count:]
	for _, s := range opened {
		if err := r.startSearch(s); err != nil {
			return err
		}
	}
	return nil
}

// trainBlocks makes one call of Train, and completes the trials that wait for its models.
func (r *runner) trainBlocks(ctx context.Context, q *queue, blocks []block) error {
	jobs := q.dequeueBlocks(blocks)
	lambdas := make([][]float64, len(jobs))
	for i, j := range jobs {
		lambdas[i] = j.lambda
	}
	var trained core.History
	var err error
	seconds := r.runUnlocked(func() { trained, err = q.instance.trainTrials(ctx, lambdas...) })
	if err != nil {
		return err
	}
	q.request.Trainings += len(jobs)
	q.request.Capacity += len(blocks) * q.blockSize
	q.request.TrainingSeconds += seconds
	if err := r.store.AddModels(q.request.Setup, trained); err != nil {
		return err
	}

	if q.request.Budget == 0 { // runs count their trials instead
		r.bar.Add(len(jobs))
	}
	for _, j := range jobs {
		delete(q.jobs, store.NewModelKey(j.lambda))
		for _, w := range j.waiters {
			if err := r.completeTrial(w); err != nil {
				return err
			}
		}
	}
	return r.checkFailures(ctx, q, trained)
}

const (
	// maxConsecutiveFailures is the number of consecutive failures that triggers a control
	// training.
	maxConsecutiveFailures = 3
	// maxInitialFailures is the number of trials without a finite result after which a study stops,
	// if none has succeeded.
	maxInitialFailures = 5
)

// A TrainerError reports that a study stopped because its trainer fails consistently. The failed
// trials are retried when the study resumes.
type TrainerError struct {
	// FailureCount is the number of consecutive trials without a result.
	FailureCount int
	// Last is the observation of the last of them.
	Last core.Observation
	// ControlFailed is true if a previously successful trial also failed when it was retrained.
	ControlFailed bool
}

func (e *TrainerError) Error() string {
	last := cmp.Or(e.Last.Failure, "diverged")
	if e.ControlFailed {
		return fmt.Sprintf("%d trials in a row failed, and so did one that had worked before: it %s",
			e.FailureCount, last)
	}
	return fmt.Sprintf("none of the first %d trials gave a result; the last %s", e.FailureCount, last)
}

// checkFailures returns a TrainerError if the trainer fails consistently. Consecutive failures may
// also come from one region of the space, so it retrains a successful trial as a control.
func (r *runner) checkFailures(ctx context.Context, q *queue, trained core.History) error {
	for _, trial := range trained {
		if trial.Failure == "" {
			q.consecutiveFailures = 0
		} else {
			q.consecutiveFailures++
		}
	}
	failures := q.consecutiveFailures
	if failures < maxConsecutiveFailures {
		return nil
	}
	models := r.store.Models(q.request.Setup)
	best := models.Best()
	if best < 0 {
		if failures < maxInitialFailures {
			return nil
		}
		return &TrainerError{FailureCount: failures, Last: trained[len(trained)-1].Observation}
	}

	q.consecutiveFailures = 0
	var control core.History
	var err error
	r.runUnlocked(func() { control, err = q.instance.trainTrials(ctx, models[best].Lambda) })
	if err == nil && control[0].Failure != "" {
		return &TrainerError{FailureCount: failures, Last: control[0].Observation, ControlFailed: true}
	}
	return err
}
