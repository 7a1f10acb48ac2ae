package shake

import (
	"context"
	"fmt"
	"time"

	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/shake/proxy"
)

const shortestTick, longestTick = 10 * time.Millisecond, 200 * time.Millisecond

// progress is what rises whenever the operator or the cluster does something new.
type progress struct {
	// revisions leaves out the operator's noise.
	revisions          int64
	changes, novelties int
}

// await keeps the operator running until done says so. done gets the time for which nothing new has happened.
// That time is a sum of ticks, each with a request to the server, so it passes more slowly on a busy machine.
func (t *trial) await(ctx context.Context, done func(idle time.Duration) (bool, error)) error {
	var idle time.Duration
	for {
		tick := min(max(idle/10, shortestTick), longestTick)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(tick):
		}
		if err := t.revive(ctx); err != nil {
			return err
		}
		moved, err := t.poll(ctx)
		if err != nil {
			return err
		}
		awake, err := t.isAwake(ctx, t.activity)
		if err != nil {
			return err
		}
		if !awake {
			idle = 0
			t.beginWork()
			continue
		}
		idle += tick
		if moved {
			t.current().pause = max(t.current().pause, idle)
			idle = 0
		}
		if finished, err := done(idle); finished || err != nil {
			return err
		}
	}
}

// poll tells whether anything new has happened.
func (t *trial) poll(ctx context.Context) (moved bool, _ error) {
	defer t.countOwnTime(time.Now())
	revision, err := t.admin.Revision(ctx)
	if err != nil {
		return false, err
	}
	// The noise is read second, so that it covers all of it that the revision does.
	t.revision, t.activity = revision, t.proxy.Activity()
	now := progress{max(revision-t.activity.Noise, t.progress.revisions), t.activity.Changes, t.activity.Novelties}
	moved = now != t.progress
	t.progress = now
	t.stateIsCurrent = t.stateIsCurrent && !moved
	return moved, nil
}

// quiet is how long the operator must be idle in this step, given the pauses that it has been seen to make.
func (t *trial) quiet() time.Duration {
	if t.base == nil {
		longest := time.Duration(0)
		for _, step := range t.records() {
			longest = max(longest, step.pause)
		}
		return max(t.learningQuiet(), min(longest*3/2, t.Patience), 2*t.period)
	}
	first := t.base.first()
	return max(t.Quiet, first.steps[t.step].pause*3/2, 2*first.period)
}

func (t *trial) changesInStep() int { return t.activity.Changes - t.atStep.Changes }

// beginWork starts the time and the count of changes that checkRestless judges. What came before
// does not count: an operator may rightly go round in circles until each of its caches is current.
func (t *trial) beginWork() { t.busySince, t.changesBefore = time.Now(), t.activity.Changes }

// checkRestless returns the problem of an operator that goes on far beyond what the step takes undisturbed.
func (t *trial) checkRestless(idle time.Duration) error {
	mostChanges, longest := 5000, 2*t.Patience
	if t.base != nil {
		usual := t.base.first().steps[t.step]
		mostChanges, longest = 200+20*len(usual.writes), 2*t.patience+3*usual.took
	}
	// The least time allows for a slow machine, which a short patience does not.
	const leastTime = 30 * time.Second
	busy, changes := time.Since(t.busySince), t.activity.Changes-t.changesBefore
	if idle > 0 || (changes < mostChanges && busy < max(longest, leastTime)) {
		return nil
	}
	return &problem{symptom: Restless, summary: fmt.Sprintf("the operator never settles: it has made %s in %v",
		plural.Count(changes, "change"), busy.Round(100*time.Millisecond))}
}

// endure waits while events are held. An operator may rightly go round in circles, or crash, until its cache
// catches up, so that ends the wait too.
func (t *trial) endure(ctx context.Context) error {
	began, before, crashes := time.Now(), t.activity, t.crashes
	usual := t.base.first().steps[t.step]
	err := t.await(ctx, func(idle time.Duration) (bool, error) {
		circles := t.activity.Changes-before.Changes > 10+2*len(usual.writes)
		tooLong := time.Since(began) > t.Patience+usual.took && idle == 0
		return idle >= t.quiet() || circles || tooLong || t.crashes > crashes, nil
	})
	t.stepCrashes = 0
	t.beginWork()
	return err
}

// hasPolled tells whether an operator without watches has been seen to repeat a read.
func hasPolled(now proxy.Activity) bool { return len(now.Watches) > 0 || now.Period > 0 }
