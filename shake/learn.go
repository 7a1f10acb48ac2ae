package shake

import (
	"context"
	"slices"
	"time"
)

// learn waits for an undisturbed step to settle, and keeps its state.
func (t *trial) learn(ctx context.Context) error {
	var differs bool
	err := t.await(ctx, func(idle time.Duration) (bool, error) {
		if err := t.checkRestless(idle); err != nil || idle < t.quiet() {
			return false, err
		}
		if idle < t.Patience {
			if due, err := t.isMoreDue(ctx); due || err != nil {
				return false, err
			}
		}
		if !t.stateIsCurrent {
			if err := t.readState(ctx); err != nil {
				return false, err
			}
			differs = t.base != nil && len(t.compare(t.base, t.comparison())) > 0
		}
		// A state that differs from the first run's is either what varies by itself, or not yet the last.
		return !differs || idle >= t.learningQuiet(), nil
	})
	if t.step == 0 && len(t.activity.Watches) == 0 {
		t.period = t.activity.Period
	}
	t.settled, t.settledStep = t.current().state, t.step
	return err
}

// isMoreDue tells whether there is a reason to wait for a quiet operator.
func (t *trial) isMoreDue(ctx context.Context) (bool, error) {
	switch {
	case t.patientStep != nil && *t.patientStep == t.step:
		return true, nil
	case t.step == 0:
		return t.base == nil && !hasPolled(t.activity), nil
	case t.base == nil && t.activity.Changes == 0 && slices.ContainsFunc(t.resourcesOf(t.step, t.step), t.proxy.HasRead):
		// The operator is interested in these objects, and may poll for them.
		return true, nil
	case t.scenario.steps[t.step].Deletes:
		stuck, err := t.undeleted(ctx)
		return len(stuck) > 0, err
	default:
		return false, nil
	}
}
