package shake

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/shake/state"
)

// Run shakes an operator. A finding is no error. An error means that the shake could not be done or
// finished: the configuration is wrong, the operator never connects or never writes, no fault could be
// tried, or the context has ended. The report, unless it is nil, then has what was done so far.
// When Run returns, every server has been closed and every call of the operator has returned.
func Run(ctx context.Context, config Config) (*Report, error) {
	s, warnings, err := newScenario(config)
	if err != nil {
		return nil, err
	}
	e := &explorer{scenario: s, began: time.Now(), controls: map[int]func() error{}}
	e.report = Report{Findings: []Finding{}, Attempts: []Attempt{}, Notes: append([]string{}, warnings...)}
	for _, step := range s.steps {
		e.report.Steps = append(e.report.Steps, step.Name)
	}
	err = e.learn(ctx)
	if err == nil && len(e.report.Findings) == 0 {
		err = e.explore(ctx)
	}
	e.report.Parallel, e.report.Elapsed = cap(e.slots), time.Since(e.began)
	if ctx.Err() != nil {
		err = fmt.Errorf("the shake was stopped: %w", context.Cause(ctx))
	}
	return &e.report, err
}

// explorer is the state of one shake.
type explorer struct {
	*scenario
	began time.Time
	// slots has an element for each run under way.
	slots chan struct{}
	// names are those by which the faults were planned.
	names state.Names

	mu     sync.Mutex
	report Report
	base   *baseline
	done   int
	// failure is the first error that kept a fault from being judged.
	failure error
	// causes has the confirmed problems, and those that are being confirmed.
	causes []*cause
	// controls runs, once for a step, the undisturbed run that waits there in full.
	controls map[int]func() error
}

func (e *explorer) baseline() *baseline {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.base
}

func (e *explorer) note(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.Notes = append(e.report.Notes, fmt.Sprintf(format, args...))
}

func (e *explorer) takeSlot(ctx context.Context) error {
	select {
	case e.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// run runs a trial when a slot is free.
func (e *explorer) run(ctx context.Context, t *trial) (*outcome, error) {
	if err := e.takeSlot(ctx); err != nil {
		return nil, err
	}
	return e.runInSlot(ctx, t)
}

// runInSlot runs a trial in a slot that the caller has taken, and frees that.
func (e *explorer) runInSlot(ctx context.Context, t *trial) (*outcome, error) {
	defer func() { <-e.slots }()
	t.scenario, t.base, t.names = e.scenario, e.baseline(), e.names
	if t.base != nil {
		t.kinds = t.base.first().kinds
	}
	result, err := t.run(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.Runs++
	e.report.RunTime += result.total
	e.report.OwnTime += result.own
	e.tellProgress()
	return result, err
}

// tellProgress is called with the mutex held.
func (e *explorer) tellProgress() {
	if e.Progress != nil {
		e.Progress(Progress{Runs: e.report.Runs, Done: e.done, Possible: e.report.Possible, Findings: len(e.report.Findings)})
	}
}

// explore tries the faults, as far as the budget goes. That stops a fault's first run, but not a confirmation.
func (e *explorer) explore(ctx context.Context) error {
	faults, err := e.chooseFaults()
	if err != nil {
		return err
	}
	const outOfTime = notTried("the time budget ran out")
	e.report.Possible = len(faults)
	for _, f := range faults {
		e.report.Attempts = append(e.report.Attempts, Attempt{Fault: e.describe(f), Result: NotTried})
	}
	budgeted := ctx
	if e.Budget > 0 {
		var cancel context.CancelFunc
		budgeted, cancel = context.WithDeadlineCause(ctx, e.began.Add(e.Budget), outOfTime)
		defer cancel()
	}
	var attempts sync.WaitGroup
	for i, f := range faults {
		if e.MaxFaults > 0 && i >= e.MaxFaults {
			e.conclude(i, NotTried, fmt.Sprintf("the limit of %s was reached", plural.Count(e.MaxFaults, "fault")))
			continue
		}
		if budgeted.Err() != nil || e.takeSlot(budgeted) != nil {
			e.conclude(i, NotTried, e.reasonOf(budgeted, nil))
			continue
		}
		attempts.Go(func() {
			result, reason := e.attempt(ctx, budgeted, f)
			e.conclude(i, result, reason)
		})
	}
	attempts.Wait()
	return e.checkCoverage()
}

func (e *explorer) chooseFaults() ([]fault, error) {
	e.names = e.base.names
	faults := e.plan(e.base)
	if len(faults) == 0 {
		return nil, fmt.Errorf("no fault of the kinds %v is possible for this operator", e.Faults)
	}
	if e.Replay == "" {
		return faults, nil
	}
	faults = slices.DeleteFunc(faults, func(f fault) bool { return e.describe(f).ID != e.Replay })
	if len(faults) == 0 {
		return nil, fmt.Errorf("there is no fault %q: the steps have changed, or the operator no longer makes that write", e.Replay)
	}
	return faults, nil
}

// checkCoverage returns an error if nothing was tried, or if runs failed for a reason that is not the operator's.
func (e *explorer) checkCoverage() error {
	if e.failure != nil {
		return fmt.Errorf("a run could not be finished: %w", e.failure)
	}
	if e.report.Tried == 0 {
		return fmt.Errorf("no fault was tried, as %s", e.report.Attempts[0].Reason)
	}
	return nil
}

func (e *explorer) conclude(attempt int, result Result, reason string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.Attempts[attempt].Result, e.report.Attempts[attempt].Reason = result, reason
	e.done++
	if result != NotTried {
		e.report.Tried++
		e.tellProgress()
	}
}
