package shake

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/shake/state"
)

// cause is a problem that one fault's goroutine confirms, on behalf of all faults that have the same effects.
type cause struct {
	effects signature
	// decided is closed when the confirmation has ended. The cause is then in the list only if it is a finding.
	decided chan struct{}
	finding int
}

// attempt tries a fault in a slot that the caller has taken.
func (e *explorer) attempt(ctx, budgeted context.Context, f fault) (_ Result, reason string) {
	run, err := e.runInSlot(budgeted, &trial{fault: &f, patience: e.firstPatience()})
	// Which writes an operator makes can be a matter of chance, so a fault that did not happen gets a second run.
	if checkFired(run, err) != nil && !errors.Is(err, neverStale) && budgeted.Err() == nil {
		run, err = e.run(budgeted, &trial{fault: &f, patience: e.Patience})
	}
	if err := checkFired(run, err); err != nil {
		return NotTried, e.reasonOf(budgeted, err)
	}
	suspect := e.rejudge(run.problem, e.baseline())
	if suspect == nil {
		return Passed, ""
	}
	c, isOurs := e.claim(f, e.signatureOf(suspect))
	if !isOurs {
		return Found, ""
	}
	confirmed, err := e.confirm(ctx, f, suspect)
	e.decide(c, f, confirmed)
	switch {
	case err != nil:
		return NotTried, e.reasonOf(ctx, err)
	case confirmed != nil:
		return Found, ""
	case e.rejudge(suspect, e.baseline()) == nil:
		return Passed, ""
	default:
		return Unconfirmed, suspect.Error()
	}
}

// checkFired returns why a run says nothing about its fault, or nil.
func checkFired(run *outcome, err error) error {
	if err == nil && run.firedAt.IsZero() {
		return notTried("the run went otherwise than the undisturbed ones before its fault")
	}
	return err
}

// reasonOf says why a fault was not tried. An error that is no such reason also fails the shake.
func (e *explorer) reasonOf(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if reason, isReason := errors.AsType[notTried](err); isReason {
		return string(reason)
	}
	if ctx.Err() != nil {
		return "the shake was stopped"
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.failure == nil {
		e.failure = err
	}
	return "the run failed: " + printable.Shorten(err.Error(), 200)
}

// claim adds a fault to the finding that has all its effects. If there is none, the caller gets a new cause to decide.
func (e *explorer) claim(f fault, effects signature) (_ *cause, isOurs bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for {
		i := slices.IndexFunc(e.causes, func(c *cause) bool { return effects.within(c.effects) })
		if i < 0 {
			c := &cause{effects: effects, decided: make(chan struct{})}
			e.causes = append(e.causes, c)
			return c, true
		}
		c := e.causes[i]
		select {
		case <-c.decided:
			finding := &e.report.Findings[c.finding]
			finding.Also = append(finding.Also, e.describe(f))
			return c, false
		default:
			// A confirmation ends with the shake's context at the latest.
			e.mu.Unlock()
			<-c.decided
			e.mu.Lock()
		}
	}
}

// decide makes a finding of the run that has confirmed a cause, or without one drops the cause.
func (e *explorer) decide(c *cause, f fault, confirmed *outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer close(c.decided)
	e.causes = slices.DeleteFunc(e.causes, func(other *cause) bool { return other == c })
	if confirmed == nil {
		return
	}
	finding := e.newFinding(e.describe(f), confirmed, e.base.first())
	c.effects, c.finding = e.signatureOf(confirmed.problem), len(e.report.Findings)
	// A crash at an earlier write often loses all that one at a later write does, and more.
	for _, other := range e.causes {
		if !isClosed(other.decided) {
			continue
		}
		known := &e.report.Findings[other.finding]
		if c.effects.within(other.effects) {
			known.Also = append(known.Also, finding.Fault)
			return
		}
		if other.effects.within(c.effects) {
			finding.Also = append([]Fault{known.Fault}, known.Also...)
			*known, other.effects = finding, c.effects
			return
		}
	}
	e.causes = append(e.causes, c)
	e.report.Findings = append(e.report.Findings, finding)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// confirm runs a fault again with the full patience, beside a control. It returns a run whose problem has what both
// runs show, or nil. A race may not be lost every time, so it tries twice.
func (e *explorer) confirm(ctx context.Context, f fault, suspect *problem) (*outcome, error) {
	var controlling sync.WaitGroup
	defer controlling.Wait()
	controlling.Go(func() { _ = e.control(ctx, suspect.step) }) // the call below gets the same error
	for range 2 {
		run, err := e.run(ctx, &trial{fault: &f, patience: e.Patience})
		if _, missed := errors.AsType[notTried](checkFired(run, err)); missed {
			continue
		}
		if err != nil {
			return nil, err
		}
		if run.problem == nil {
			continue
		}
		if err := errors.Join(e.control(ctx, suspect.step), e.control(ctx, run.problem.step)); err != nil {
			return nil, err
		}
		b := e.baseline()
		first, second := e.rejudge(suspect, b), e.rejudge(run.problem, b)
		if first == nil {
			return nil, nil
		}
		if second == nil || !e.signatureOf(second).overlaps(e.signatureOf(first)) {
			continue
		}
		effects := e.signatureOf(first)
		second.differences = slices.DeleteFunc(second.differences, func(d state.Difference) bool {
			return !slices.Contains(effects, e.effectOf(d))
		})
		run.problem = second
		return run, nil
	}
	return nil, nil
}
