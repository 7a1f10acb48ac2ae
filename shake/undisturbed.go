package shake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/simulated"
)

// furtherRuns is the number of undisturbed runs after the first.
const furtherRuns = 3

// learn makes the baseline, or a finding if the operator misbehaves without any fault.
func (e *explorer) learn(ctx context.Context) error {
	e.slots = make(chan struct{}, 1)
	first, err := e.runFirst(ctx)
	if err != nil {
		return err
	}
	if len(first.forbidden) > 0 {
		e.note("the operator was forbidden to %s", strings.Join(first.forbidden, ", "))
	}
	if first.problem != nil {
		e.report.Findings = append(e.report.Findings, e.undisturbedFinding(first))
		return nil //nolint:nilerr // the problem is the operator's, and so a finding
	}
	if len(first.written()) == 0 {
		return withLog(errors.New("the operator has changed nothing in any step, so there is nothing to disturb"), first)
	}
	e.base = newBaseline(e.scenario, []*outcome{first})
	further := e.runSideBySide(ctx, first)
	for failures := 0; len(further) < furtherRuns; {
		run, err := e.run(ctx, &trial{patience: e.Patience})
		switch {
		case err != nil:
			return withLog(err, run)
		case run.problem == nil:
			further = append(further, run)
		case failures > 0:
			e.report.Findings = append(e.report.Findings, e.undisturbedFinding(run))
			return nil
		default:
			failures++
		}
	}
	e.base = newBaseline(e.scenario, append([]*outcome{first}, further...))
	return nil
}

func (e *explorer) undisturbedFinding(run *outcome) Finding {
	e.note("no fault was tried, as the operator must first get through the steps without one")
	return e.newFinding(Fault{Description: "None: the run was undisturbed."}, run, nil)
}

// runFirst returns a run without a problem, or the second that had one.
func (e *explorer) runFirst(ctx context.Context) (*outcome, error) {
	for failures := 0; ; {
		run, err := e.run(ctx, &trial{patience: e.Patience})
		switch {
		case err != nil:
			return nil, withLog(err, run)
		case e.yieldWorkloads(run):
		case run.problem == nil || failures > 0:
			return run, nil
		default:
			failures++
		}
	}
}

// yieldWorkloads turns off the simulation of each workload whose status the operator writes, as the
// two would compete. It tells whether there was one.
func (e *explorer) yieldWorkloads(run *outcome) (yielded bool) {
	for _, step := range run.steps {
		for _, w := range step.writes {
			resource, group, _ := strings.Cut(w.Resource, ".")
			isWorkload := slices.Contains(simulated.Workloads(), resource) && !strings.Contains(group, ".")
			if isWorkload && w.Subresource == "status" && !slices.Contains(e.Server.SimulateWithout, resource) {
				e.Server.SimulateWithout = append(e.Server.SimulateWithout, resource)
				e.note("the operator writes the status of %s, so the simulation leaves them to it", resource)
				yielded = true
			}
		}
	}
	return yielded
}

// runSideBySide returns further undisturbed runs, if copies of the operator work at the same time.
// Only then do the later runs get more than one slot.
func (e *explorer) runSideBySide(ctx context.Context, first *outcome) []*outcome {
	if e.Parallel == 1 {
		return nil
	}
	if e.hasWebhooks && e.WebhookPort != 0 {
		e.note("the runs took turns, as the webhooks have the fixed port %d; see {webhook-port}", e.WebhookPort)
		return nil
	}
	e.slots = make(chan struct{}, e.Parallel)
	runs, errs := make([]*outcome, furtherRuns), make([]error, furtherRuns)
	var running sync.WaitGroup
	for i := range runs {
		running.Go(func() { runs[i], errs[i] = e.run(ctx, &trial{patience: e.Patience}) })
	}
	running.Wait()
	clashed := func(run *outcome) bool { return run.problem != nil || run.crashes > first.crashes }
	if errors.Join(errs...) == nil && !slices.ContainsFunc(runs, clashed) {
		return runs
	}
	if ctx.Err() == nil {
		e.note("the runs took turns, as copies of the operator failed side by side; if it has a fixed port, see {port}")
	}
	e.slots = make(chan struct{}, 1)
	return nil
}

// control adds to the baseline an undisturbed run that waits in full after a step. What that run comes to, be
// it by chance or only after a long pause, is not a fault's doing.
func (e *explorer) control(ctx context.Context, step int) error {
	e.mu.Lock()
	if e.controls[step] == nil {
		e.controls[step] = sync.OnceValue(func() error { return e.runControl(ctx, step) })
	}
	once := e.controls[step]
	e.mu.Unlock()
	return once()
}

func (e *explorer) runControl(ctx context.Context, step int) error {
	const tries = 3
	var run *outcome
	var err error
	for range tries {
		run, err = e.run(ctx, &trial{patience: e.Patience, patientStep: &step})
		if err == nil && run.problem != nil {
			err = fmt.Errorf("an undisturbed run went wrong: %w", run.problem)
		}
		if err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	if pause := run.steps[step].pause; pause > max(e.learningQuiet(), e.baseline().first().steps[step].pause*3/2) {
		e.note("undisturbed, something still happened after %v of quiet in %q; to judge what comes so late, raise --quiet",
			pause.Round(100*time.Millisecond), e.steps[step].Name)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.base = newBaseline(e.scenario, append(slices.Clone(e.base.runs), run))
	return nil
}

// withLog adds to an error the end of what the operator printed.
func withLog(err error, run *outcome) error {
	if run == nil {
		return err
	}
	lines := lastLines(run.log, 15)
	if !slices.ContainsFunc(lines, func(line string) bool { return !strings.HasPrefix(line, markPrefix) }) {
		return err
	}
	for i, line := range lines {
		lines[i] = printable.Lines(printable.Shorten(line, 400))
	}
	return fmt.Errorf("%w\nThe end of the operator's log:\n  %s", err, strings.Join(lines, "\n  "))
}
