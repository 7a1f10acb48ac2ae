package shake

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/shake/proxy"
)

// disturbance is a fault as it happens.
type disturbance struct {
	fired atomic.Pointer[time.Time]
	// hold has the events that are being held back.
	hold atomic.Pointer[proxy.Hold]
	// attemptsAtFault is the number of the operator's writes when a trap fired.
	attemptsAtFault atomic.Int64
}

func (d *disturbance) hasFired() bool { return d.fired.Load() != nil }

func (d *disturbance) firedAt() time.Time {
	if at := d.fired.Load(); at != nil {
		return *at
	}
	return time.Time{}
}

// markFault notes the fault in the operator's log.
func (t *trial) markFault() { t.logs.mark("%s", t.describe(*t.fault).Description) }

func (t *trial) takeDisturbedStep(ctx context.Context) error {
	f := t.fault
	if f.showsPast() || t.step < f.step || t.step > f.lastStep() {
		if err := t.actAndJudge(ctx); err != nil || !f.showsPast() || t.step != f.until {
			return err
		}
		return t.visitPast(ctx)
	}
	if f.hasWrite() {
		trap := t.newTrap()
		t.proxy.Arm(trap)
		defer t.proxy.Disarm(trap)
	}
	if f.kind == Lag || f.kind == Hide {
		return t.takeHeldStep(ctx)
	}
	return t.actAndJudge(ctx)
}

func (t *trial) actAndJudge(ctx context.Context) error {
	if err := t.act(ctx); err != nil {
		return err
	}
	return t.judge(ctx)
}

func (t *trial) newTrap() *proxy.Trap {
	f, sort := t.fault, t.fault.write
	sort.earlier = 0
	actions := map[FaultKind]proxy.Action{
		Kill: proxy.Sever, LoseAnswer: proxy.LoseAnswer, Fail: proxy.Fail, Conflict: proxy.Conflict, Lag: proxy.Notice,
	}
	return &proxy.Trap{
		Action: actions[f.kind], Skip: f.write.earlier,
		Match: func(w proxy.Write) bool { return sortOf(w, t.names) == sort },
		OnFire: func() {
			t.markFault()
			if f.kind == Lag {
				t.disturbance.hold.Store(t.proxy.Hold(f.write.resource))
				return
			}
			t.disturbance.attemptsAtFault.Store(int64(t.proxy.Activity().Attempts))
			t.disturbance.fired.Store(new(time.Now()))
			if f.kind == Kill {
				t.life.Load().kill()
			}
		},
	}
}

// takeHeldStep takes a step while the operator does not get some events.
func (t *trial) takeHeldStep(ctx context.Context) error {
	f := t.fault
	if !f.hasWrite() && t.step == f.step {
		t.markFault()
		t.disturbance.hold.Store(t.proxy.Hold(f.resource))
	}
	began := time.Now()
	if t.step == f.step {
		if err := t.act(ctx); err != nil {
			return err
		}
	} else if t.actOnce(ctx) != nil {
		return notTried("a step was refused while the operator had not seen the one before")
	}
	if err := t.endure(ctx); err != nil {
		return err
	}
	if t.step < f.until {
		stuck, err := t.undeleted(ctx)
		if err == nil && len(stuck) > 0 {
			return notTried("a finalizer kept the deletion from passing unseen")
		}
		return err
	}
	hold := t.disturbance.hold.Load()
	if hold == nil || !hold.Took() {
		return notTried("there was no event to hold back")
	}
	t.disturbance.fired.Store(&began)
	t.logs.mark("no longer holding events")
	if f.kind == Hide {
		t.waking = &waking{since: time.Now(), watches: t.activity.Watches}
		hold.Expire()
	} else {
		hold.Release()
	}
	return t.judge(ctx)
}

// visitPast restarts the operator against a view of the past, and lets that catch up once the operator is quiet.
func (t *trial) visitPast(ctx context.Context) error {
	revision, known := t.pastRevision()
	if !known {
		return notRepeated
	}
	if err := t.stopOperator(); err != nil {
		return err
	}
	t.markFault()
	var only []string
	if t.fault.terminating {
		only = t.records()[t.fault.step].lingered
	} else if t.fault.kind == Skew {
		only = t.resourcesOf(0, t.step)
	}
	began, hold := time.Now(), t.proxy.ServePast(revision, only...)
	if err := t.endure(ctx); err != nil {
		return err
	}
	if !hold.Took() {
		return neverStale
	}
	t.disturbance.fired.Store(&began)
	t.logs.mark("catching up")
	// The owners catch up first. The other order makes nearly every operator hand a live object to a dead
	// owner, which no check of a resourceVersion prevents.
	hold.ReleaseOnly(t.resourcesOf(0, t.step))
	err := t.await(ctx, func(idle time.Duration) (bool, error) {
		return idle >= t.Quiet/4 || time.Since(t.busySince) > 4*t.Quiet, nil
	})
	hold.Release()
	if err != nil {
		return err
	}
	t.beginWork()
	return t.judge(ctx)
}

func (t *trial) pastRevision() (int64, bool) {
	record := t.records()[t.fault.step]
	if t.fault.terminating {
		return record.markedAt, record.markedAt > 0
	}
	if !t.fault.hasWrite() {
		return record.revision, true
	}
	if t.fault.step == t.step {
		record.writes = t.proxy.Writes()[t.recorded:]
	}
	changes := record.changes()
	i := slices.Index(identify(changes, t.names), t.fault.write)
	if i < 0 {
		return 0, false
	}
	return changes[i].Before, true
}
