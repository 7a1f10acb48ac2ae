package controller

import (
	"context"
	"time"

	"k8s.io/utils/clock"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// expirer periodically removes the objects whose lifetime has ended, which are Events.
type expirer struct {
	job    job
	clock  clock.PassiveClock
	find   finder
	purger purger
	period time.Duration
}

func newExpirer(r *runner, find finder, purger purger, period time.Duration) *expirer {
	e := &expirer{clock: r.clock, find: find, purger: purger, period: period}
	e.job = newJob(r, "remove the expired objects", e.run)
	return e
}

func (e *expirer) start() { e.job.trigger() }

func (e *expirer) observe(*storage.Object) {}

func (e *expirer) run(ctx context.Context) (result, error) {
	var failed error
	for batch, err := range batches(e.find.objects(ctx, store.Filter{ExpiredAt: e.clock.Now()}, 0, anyKey)) {
		if err != nil {
			return result{}, err
		}
		failed = firstFailure(failed, e.purger.Purge(ctx, "", batch...))
	}
	return result{after: e.period}, failed
}
