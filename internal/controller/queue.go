package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// queueCapacity bounds the keys of a queue that are ready to run, and separately those that sleep.
	queueCapacity = 8192

	firstRetry   = 5 * time.Millisecond
	slowestRetry = 10 * time.Second
)

// result says when a key is to be reconciled again. With the zero result and no error, the queue forgets the key.
type result struct {
	// again queues the key at once, and after does so when that time has passed.
	again bool
	after time.Duration
	// changeOf and removalOf queue the key once one of the objects, as they were read, has changed or has gone.
	// They must include the object that the key is about, so that the key does not outlast it.
	changeOf, removalOf []*storage.Object
	// debounce is how long after a nudge the key runs.
	debounce time.Duration
	// rest is how long a key that was queued while it ran waits before it runs again.
	rest time.Duration
}

// reconciler describes the work that a queue does.
type reconciler[K comparable] struct {
	// purpose completes "cannot ..." in the log.
	purpose string
	// workers is how many keys are reconciled at a time. One key never runs twice at once.
	workers   int
	reconcile func(ctx context.Context, key K) (result, error)
	// scan finds in the store the keys that have work, at least those of the objects changed after a revision, and
	// passes them to put. The queue relies on it to drop keys when it is full. Without scan, it drops none.
	scan func(ctx context.Context, after int64) error
	// dropped, if set, frees what is kept for a key that had no room to sleep. It must not call the queue.
	dropped func(key K)
	// expected, if set, tells further errors that are retried without a warning.
	expected func(err error) bool
}

// queue holds each key that has work once, runs it, and retries it with exponential back-off.
type queue[K comparable] struct {
	reconciler[K]
	runner *runner
	// backlog finds the keys that had no room among the ready ones, and poll those that had no room to sleep.
	backlog, poll *rescan

	mu       sync.Mutex
	tasks    map[K]*task[K]
	ready    []*task[K]
	sleeping int
	working  int
	waiters  waiters[*task[K]]
	room     store.Signal
}

type taskState int

const (
	taskReady taskState = iota
	taskRunning
	// A sleeping task waits for its timer, or for a change to an object.
	taskSleeping
	// A resting task has work, and waits for its timer only.
	taskResting
)

type task[K comparable] struct {
	key   K
	state taskState
	// revision is no later than that of the key's object, so a scan from there finds the key again.
	revision int64
	// added and nudged record the calls that came while the task ran.
	added, nudged bool
	backoff       time.Duration
	debounce      time.Duration
	timer         clock.Timer
	due           time.Time
	// awaited are the events under which the task is listed among the waiters.
	awaited []event
}

func newQueue[K comparable](r *runner, work reconciler[K]) *queue[K] {
	q := &queue[K]{reconciler: work, runner: r, tasks: map[K]*task[K]{}}
	if work.scan != nil {
		q.backlog = newRescan(r, work.purpose, work.scan)
		q.poll = newRescan(r, work.purpose, work.scan)
	}
	r.queues = append(r.queues, q)
	return q
}

// resync has all the keys that have work found in the store.
func (q *queue[K]) resync() { q.backlog.now(0) }

// add queues a key for the change at a revision. It never blocks: if the queue is full, a scan finds the key later.
func (q *queue[K]) add(key K, revision int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.scan != nil && len(q.ready) >= queueCapacity && q.tasks[key] == nil {
		q.backlog.now(revision - 1)
		return
	}
	q.enqueue(key, revision)
}

// admit is add for a key that must not be dropped. The caller has to bound the number of those.
func (q *queue[K]) admit(key K, revision int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.enqueue(key, revision)
}

// put queues a key that a scan has found, unless the queue has it. It waits while the queue is half full,
// which leaves the other half to new changes.
func (q *queue[K]) put(ctx context.Context, key K, revision int64) error {
	for {
		q.mu.Lock()
		known, fits := q.tasks[key] != nil, len(q.ready) <= queueCapacity/2
		if known || fits {
			// A task that is running may have read the store before the change that the scan has found.
			if !known || q.tasks[key].state == taskRunning {
				q.enqueue(key, revision)
			}
			q.mu.Unlock()
			return nil
		}
		room := q.room.Next()
		q.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// nudge has a key run again after the debounce time of its last result. It reports false if the queue lacks the key.
func (q *queue[K]) nudge(key K) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.tasks[key]
	switch {
	case t == nil:
		return false
	case t.state == taskRunning:
		t.nudged = true
	case t.state == taskSleeping:
		q.wakeAfter(t, t.debounce)
	}
	return true
}

func (q *queue[K]) wake(change *storage.Object) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.waiters.woken(change) {
		q.enqueue(t.key, t.revision)
	}
}

func (q *queue[K]) stopTimers() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.tasks {
		t.stopTimer()
	}
}

func (t *task[K]) stopTimer() {
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
}

// enqueue makes a key ready, or has it run again if it is running. The caller holds mu.
func (q *queue[K]) enqueue(key K, revision int64) {
	t := q.tasks[key]
	switch {
	case t == nil:
		t = &task[K]{key: key, revision: revision}
		q.tasks[key] = t
	case t.state == taskReady, t.state == taskResting:
		return
	case t.state == taskRunning:
		t.added = true
		return
	default:
		q.sleeping--
		q.setAwaited(t, nil)
		t.stopTimer()
	}
	t.state = taskReady
	q.ready = append(q.ready, t)
	if q.working < q.workers {
		q.working++
		q.runner.spawn(q.work)
	}
}

// setAwaited replaces the events that a task waits for. The caller holds mu.
func (q *queue[K]) setAwaited(t *task[K], events []event) {
	if len(t.awaited) > 0 {
		q.waiters.remove(t, t.awaited)
		q.runner.awaiting.Add(-1)
	}
	t.awaited = events
	if len(events) > 0 {
		q.waiters.add(t, events)
		q.runner.awaiting.Add(1)
	}
}

// wakeAfter sets the timer of a sleeping task, unless that is due sooner already. The caller holds mu.
func (q *queue[K]) wakeAfter(t *task[K], delay time.Duration) {
	due := q.runner.clock.Now().Add(delay)
	if t.timer != nil && !due.Before(t.due) {
		return
	}
	t.stopTimer()
	t.due = due
	t.timer = q.runner.clock.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if t.timer != nil && t.due.Equal(due) {
			t.state = taskSleeping
			q.enqueue(t.key, t.revision)
		}
	})
}

func (q *queue[K]) work() {
	for t := q.take(); t != nil; t = q.take() {
		next := q.attempt(t)
		if !q.finish(t, next) {
			continue
		}
		// An awaited change may have come before the task was among the waiters.
		err := panics.Catch(func() error { return next.stillPending(q.runner.ctx, q.runner.views.Latest()) })
		if err != nil {
			q.admit(t.key, t.revision)
		}
	}
}

// take returns the next ready task, or nil, with which a worker ends.
func (q *queue[K]) take() *task[K] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.ready) == 0 || q.runner.ctx.Err() != nil {
		q.working--
		return nil
	}
	t := q.ready[0]
	q.ready[0] = nil
	q.ready = q.ready[1:]
	t.state, t.added, t.nudged = taskRunning, false, false
	if len(q.ready) == queueCapacity/4 {
		q.room.Raise()
	}
	return t
}

// attempt reconciles a key, and turns a failure into a result that retries it.
func (q *queue[K]) attempt(t *task[K]) (next result) {
	ctx, began := q.runner.ctx, q.runner.clock.Now()
	raced := false
	err := panics.Catch(func() (err error) {
		next, err = q.reconcile(ctx, t.key)
		raced = lostRace(err) || (q.expected != nil && q.expected(err)) // in here, as an error's methods can panic too
		return err
	})
	if ctx.Err() != nil {
		return result{}
	}
	if err == nil {
		t.backoff = 0
		return next
	}
	t.backoff = min(max(2*t.backoff, firstRetry), slowestRetry)
	retry := result{after: t.backoff, debounce: next.debounce}
	if !raced {
		q.runner.warn("cannot "+q.purpose+"; will try again", append(logAttributes(t.key), "error", err)...)
		// A long pass that fails is followed by as long a pause, so that it does not keep the server busy.
		retry.after = max(retry.after, min(q.runner.clock.Since(began), time.Minute))
	}
	return retry
}

func logAttributes(key any) []any {
	switch key := key.(type) {
	case store.Key:
		return []any{"resource", key.Resource, "namespace", key.Namespace, "name", key.Name}
	case store.Removal:
		return []any{"owner", key.UID}
	default:
		return nil
	}
}

// finish does with a task what its result asks for, and reports whether it now waits for objects.
func (q *queue[K]) finish(t *task[K], next result) (waits bool) {
	awaited := next.events()
	sleeps := len(awaited) > 0 || next.after > 0

	q.mu.Lock()
	defer q.mu.Unlock()
	again := next.again || t.added || (t.nudged && !sleeps)
	if !again && !sleeps {
		delete(q.tasks, t.key)
		return false
	}
	if !again && q.scan != nil && q.sleeping >= queueCapacity {
		delete(q.tasks, t.key)
		if q.dropped != nil {
			q.dropped(t.key)
		}
		q.poll.later(t.revision - 1)
		return false
	}
	t.state, t.debounce = taskSleeping, next.debounce
	q.sleeping++
	if again && next.rest > 0 {
		t.state = taskResting
		q.wakeAfter(t, next.rest)
		return false
	}
	if again {
		q.enqueue(t.key, t.revision)
		return false
	}
	q.setAwaited(t, awaited)
	if next.after > 0 {
		q.wakeAfter(t, next.after)
	}
	if t.nudged {
		q.wakeAfter(t, t.debounce)
	}
	return len(awaited) > 0
}
