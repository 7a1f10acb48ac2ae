package shake

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/shake/admin"
	"github.com/coracle/coracle/internal/shake/proxy"
	"github.com/coracle/coracle/internal/shake/state"
)

// comparison is a settled state, with what is needed to judge it again by a later baseline.
type comparison struct {
	state state.Snapshot
	scope state.Scope
	// skippedApply is set once the operator has been kept from seeing an applied step.
	skippedApply bool
}

// readState reads the state of the current step. An undisturbed run reads all kinds, as it cannot
// know which ones a disturbed run will write. That one reads only those that can differ.
func (t *trial) readState(ctx context.Context) (err error) {
	defer t.countOwnTime(time.Now())
	if t.fault == nil {
		if t.kinds, err = t.admin.Kinds(ctx); err != nil {
			return err
		}
	}
	snapshot := state.Snapshot{}
	for _, resource := range t.resourcesToRead() {
		kind, served := t.kinds[resource]
		if !served || proxy.IsChatter(resource) {
			continue
		}
		list, err := t.admin.Get(ctx, admin.Ref{GroupVersionResource: kind.GroupVersionResource})
		if err != nil {
			return err
		}
		if err := snapshot.Add(resource, list); err != nil {
			return err
		}
	}
	t.current().state, t.stateIsCurrent = snapshot, true
	return nil
}

func (t *trial) resourcesToRead() []string {
	if t.fault == nil {
		return slices.Collect(maps.Keys(t.kinds))
	}
	return slices.Collect(maps.Keys(t.comparedResources()))
}

// comparedResources has those that the operator or the steps write, and the claims that StatefulSets leave.
func (t *trial) comparedResources() map[string]bool {
	resources := t.writtenResources()
	resources["persistentvolumeclaims"] = true
	for _, resource := range t.resourcesOf(0, len(t.scenario.steps)-1) {
		resources[resource] = true
	}
	return resources
}

func (t *trial) writtenResources() map[string]bool {
	resources := maps.Clone(t.base.written)
	for _, w := range t.proxy.Writes() {
		if w.Changed {
			resources[w.Resource] = true
		}
	}
	return resources
}

func (t *trial) comparison() comparison {
	c := comparison{
		state: maps.Clone(t.current().state),
		// That an operator has once deleted a workload's Pod does not make the workload's Pods its own.
		scope: state.Scope{Step: t.step, Before: t.settled, Since: t.settledStep, Written: t.base.written},
	}
	compared := t.comparedResources()
	maps.DeleteFunc(c.state, func(resource string, _ []state.Object) bool { return !compared[resource] })
	if f := t.fault; f != nil && f.kind == Hide && f.until > f.step && t.step > f.step {
		c.skippedApply = !t.scenario.steps[f.step].Deletes
	}
	return c
}

func (s *scenario) compare(b *baseline, c comparison) []state.Difference {
	differences := s.withoutIgnored(b.judge.Compare(c.state, c.scope))
	if !c.skippedApply {
		return differences
	}
	// An operator cannot leave traces of what it never saw, such as an old ReplicaSet or an entry in a status.
	return slices.DeleteFunc(differences, func(d state.Difference) bool {
		return d.Change == state.Missing || (d.Change == state.Different && (d.Got == "" || d.Field[0] == "status"))
	})
}

func (s *scenario) withoutIgnored(differences []state.Difference) []state.Difference {
	return slices.DeleteFunc(differences, func(d state.Difference) bool {
		return slices.ContainsFunc(s.ignored, func(rule ignoreRule) bool { return rule.covers(d) })
	})
}

// judge waits until a disturbed run has the state of the undisturbed ones, and returns the problem if it never does.
// Quiet alone proves nothing, as an operator may be backing off.
func (t *trial) judge(ctx context.Context) error {
	found := &problem{symptom: Differs}
	t.stateIsCurrent = false
	err := t.await(ctx, func(idle time.Duration) (bool, error) {
		if err := t.checkRestless(idle); err != nil || idle < t.quietBeforeJudging() {
			return false, err
		}
		if !t.stateIsCurrent {
			if err := t.readState(ctx); err != nil {
				return false, err
			}
			defer t.countOwnTime(time.Now())
			found.compared = t.comparison()
			found.differences = t.compare(t.base, found.compared)
		}
		mayHeal := slices.ContainsFunc(found.differences, func(d state.Difference) bool { return d.Change != state.Destroyed })
		return !mayHeal || idle >= max(t.patience, 2*t.quiet()), nil
	})
	if err != nil {
		return err
	}
	if len(found.differences) > 0 {
		return found
	}
	t.settled, t.settledStep = t.current().state, t.step
	return nil
}

func (t *trial) quietBeforeJudging() time.Duration {
	switch {
	case t.step < t.fault.step && t.changesInStep() > 0:
		// Before the fault, an operator that has reached the expected state is known to do no more.
		return t.Quiet / 4
	case t.fault.kind == LoseAnswer && t.step == t.fault.step && t.disturbance.attemptsAtFault.Load() == int64(t.activity.Attempts):
		// The state is right for now, but the operator may yet repeat the write. Many wait a second first.
		return max(t.quiet(), 5*t.Quiet)
	default:
		return t.quiet()
	}
}
