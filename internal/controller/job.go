package controller

import (
	"context"
	"time"
)

// job is work that has no key. Triggers that come before it starts are served by one run.
type job struct{ queue *queue[struct{}] }

func newJob(r *runner, purpose string, run func(context.Context) (result, error)) job {
	return job{newQueue(r, reconciler[struct{}]{
		purpose: purpose, workers: 1,
		reconcile: func(ctx context.Context, _ struct{}) (result, error) { return run(ctx) },
	})}
}

// trigger runs the job as soon as it is not running.
func (j job) trigger() { j.queue.add(struct{}{}, 0) }

// triggerAfter runs the job when a time has passed, unless it is due to run sooner.
func (j job) triggerAfter(delay time.Duration) {
	q := j.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.tasks[struct{}{}]
	if t == nil {
		t = &task[struct{}]{state: taskSleeping}
		q.tasks[t.key] = t
		q.sleeping++
	}
	switch t.state {
	case taskSleeping:
		q.wakeAfter(t, delay)
	case taskRunning:
		t.nudged = true
	case taskReady, taskResting:
	}
}
