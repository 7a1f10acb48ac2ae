package shake

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/shake/proxy"
	"github.com/coracle/coracle/internal/shake/state"
)

// trial is one run. Its goroutine owns it; a trap, which fires in the proxy's, uses only the atomic fields and the log.
type trial struct {
	*scenario
	bed
	outcome
	// base is nil in the first run, and fault in every undisturbed one.
	base  *baseline
	fault *fault
	// names are those by which the fault names its write.
	names state.Names
	// patience is how long the run waits for a state that differs to heal.
	patience time.Duration
	// patientStep, if set, is the step after which an undisturbed run waits in full, to see whether more is to come.
	patientStep *int

	life   atomic.Pointer[life]
	waking *waking
	logs   tail

	step int
	// revision, activity and progress are as of the last poll, and atStep is the activity before this step.
	revision         int64
	activity, atStep proxy.Activity
	progress         progress
	// busySince is when the operator began its work on this step, and changesBefore its count of changes then.
	busySince     time.Time
	changesBefore int
	stepCrashes   int
	// recorded counts the proxy's writes that belong to earlier steps.
	recorded int
	// stateIsCurrent is set while nothing has happened since this step's state was read.
	stateIsCurrent bool
	// settled is the last state that was accepted, after the step settledStep.
	settled     state.Snapshot
	settledStep int
	// deleted has the objects that steps have deleted.
	deleted []deletion

	disturbance disturbance
}

// notTried is the error of a run whose fault did not happen. It is the reason.
type notTried string

func (reason notTried) Error() string { return string(reason) }

const (
	notRepeated = notTried("the operator did not make that write, or that read, again")
	neverStale  = notTried("the operator makes no list that accepts a stale answer")
)

func (t *trial) records() []stepRecord { return t.outcome.steps }
func (t *trial) current() *stepRecord  { return &t.outcome.steps[t.step] }

func (t *trial) countOwnTime(began time.Time) { t.own += time.Since(began) }

// run takes all steps. A problem is no error, but part of the outcome.
func (t *trial) run(ctx context.Context) (*outcome, error) {
	t.began = time.Now()
	err := t.open(ctx, t.scenario)
	t.countOwnTime(t.began)
	if err == nil {
		err = t.takeSteps(ctx)
		t.closeStep()
		t.forbidden = t.proxy.Forbidden()
		t.own += t.proxy.Activity().Serving
	}
	// What the operator prints as it is stopped would push the cause out of the log's end.
	t.log, t.firedAt = t.logs.String(), t.disturbance.firedAt()
	if found, isProblem := errors.AsType[*problem](err); isProblem {
		found.step = t.step
		t.problem, err = found, nil
		if !t.proxy.Activity().EverConnected {
			err = fmt.Errorf("%w, and has made no request", found)
		}
	}
	err = errors.Join(err, t.stopOperator())
	closing := time.Now()
	err = errors.Join(err, t.close())
	t.countOwnTime(closing)
	t.total = time.Since(t.began)
	result := t.outcome
	return &result, err
}

func (t *trial) takeSteps(ctx context.Context) error {
	for step := range t.scenario.steps {
		t.openStep(step)
		if err := t.takeStep(ctx); err != nil {
			return err
		}
		if t.fault != nil && step >= t.fault.lastStep() && !t.hasFired() {
			return notRepeated
		}
	}
	if t.fault == nil {
		return t.checkDeleted(ctx)
	}
	return nil
}

func (t *trial) openStep(step int) {
	if step > 0 {
		t.closeStep()
	}
	t.step, t.stepCrashes = step, 0
	t.outcome.steps = append(t.outcome.steps, stepRecord{})
	t.atStep, t.stateIsCurrent = t.proxy.Activity(), false
	t.activity = t.atStep
	t.beginWork()
	t.logs.mark("%s", t.scenario.steps[step].Name)
}

func (t *trial) closeStep() {
	writes, record := t.proxy.Writes(), t.current()
	record.writes, t.recorded = writes[t.recorded:], len(writes)
	record.watches, record.delivered = t.activity.Watches, t.proxy.NextStep()
	record.revision, record.took = t.revision, time.Since(t.busySince)
}

func (t *trial) takeStep(ctx context.Context) error {
	if t.fault != nil {
		return t.takeDisturbedStep(ctx)
	}
	if err := t.act(ctx); err != nil {
		return err
	}
	return t.learn(ctx)
}
