package console

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
)

// mostStepsShown bounds each list of a plan that the page gets. The counts are of the whole.
const mostStepsShown = 200

// undoRequest has an object, as for "coracle undo TYPE/NAME [--to T]", or else a selection.
type undoRequest struct {
	Object    *history.Ref      `json:"object"`
	To        history.Moment    `json:"to"`
	Selection history.Selection `json:"selection"`
	Stepwise  bool              `json:"stepwise"`
}

// undoPlan is either kind of plan, as the page shows it.
type undoPlan struct {
	Steps []plannedStep `json:"steps"`
	// Tally counts all steps, by action and resource.
	Tally         map[history.Action]map[string]int `json:"tally"`
	StepCount     int                               `json:"stepCount"`
	Conflicts     []history.Conflict                `json:"conflicts,omitempty"`
	ConflictCount int                               `json:"conflictCount"`
	Unchanged     int                               `json:"unchanged"`
	Atomic        bool                              `json:"atomic"`
	Restricted    bool                              `json:"restricted"`
	// IsTransaction is set if the plan is for all of one, as it is if an object's last change was part of one.
	IsTransaction bool `json:"isTransaction"`
	history.Consequences
	// Confirmation is what the page sends back to have the plan carried out.
	Confirmation confirmation `json:"confirmation"`
}

type plannedStep struct {
	history.Ref
	Action history.Action `json:"action"`
	Fields []string       `json:"fields,omitempty"`
	Diff   *diff          `json:"diff,omitempty"`
}

// confirmation has one of the plans, with just the fields by which the server knows that it still holds.
type confirmation struct {
	One  *history.Plan     `json:"one,omitempty"`
	Bulk *history.BulkPlan `json:"bulk,omitempty"`
}

// undoProgress is a step that was taken, or else the end.
type undoProgress struct {
	Step *history.Step `json:"step,omitempty"`
	Done bool          `json:"done,omitempty"`
}

func (x *call) planUndo(ctx context.Context) (*undoPlan, error) {
	var asked undoRequest
	if err := x.readBody(&asked); err != nil {
		return nil, err
	}
	client, err := history.New(x.present)
	if err != nil {
		return nil, err
	}
	if asked.Object != nil {
		plan, err := client.Plan(ctx, *asked.Object, history.PlanOptions{AsOf: asked.To, SkipStatus: true, Resume: true})
		if err != nil {
			return nil, err
		}
		if plan.Transaction == 0 {
			return showPlan(plan)
		}
		asked.Selection = history.Selection{Transaction: plan.Transaction}
	}
	plan, err := client.PlanBulk(ctx, asked.Selection, history.BulkOptions{Stepwise: asked.Stepwise})
	if err != nil {
		return nil, err
	}
	shown, err := showSteps(plan.Steps)
	if err != nil {
		return nil, err
	}
	shown.Conflicts, shown.ConflictCount = plan.Conflicts[:min(len(plan.Conflicts), mostStepsShown)], len(plan.Conflicts)
	shown.Unchanged, shown.Atomic, shown.Restricted = plan.Unchanged, plan.Atomic, plan.Restricted
	shown.IsTransaction, shown.Consequences = asked.Selection.Transaction != 0, plan.Consequences
	shown.Confirmation.Bulk = &history.BulkPlan{Selection: plan.Selection, Atomic: plan.Atomic, Digest: plan.Digest}
	return shown, nil
}

func showPlan(plan *history.Plan) (*undoPlan, error) {
	var steps []history.PlannedStep
	for i, step := range plan.Steps {
		switch {
		case i > 0:
			steps = append(steps, history.PlannedStep{Step: step})
		case step.Action != history.Keep:
			steps = append(steps, history.PlannedStep{Step: step, Current: plan.Current, Wanted: plan.Wanted})
		}
	}
	shown, err := showSteps(steps)
	if err != nil {
		return nil, err
	}
	shown.Consequences = plan.Consequences
	shown.Confirmation.One = &history.Plan{Ref: plan.Ref, Latest: plan.Latest, To: plan.To, Options: plan.Options}
	return shown, nil
}

func showSteps(steps []history.PlannedStep) (*undoPlan, error) {
	shown := &undoPlan{Steps: []plannedStep{}, Tally: map[history.Action]map[string]int{}, StepCount: len(steps)}
	for _, step := range steps {
		if shown.Tally[step.Action] == nil {
			shown.Tally[step.Action] = map[string]int{}
		}
		shown.Tally[step.Action][step.Resource]++
	}
	for _, step := range steps[:min(len(steps), mostStepsShown)] {
		described := plannedStep{Ref: step.Ref, Action: step.Action, Fields: step.Fields}
		if len(step.Wanted) > 0 {
			changes, err := diffOf(step.Current, step.Wanted)
			if err != nil {
				return nil, err
			}
			described.Diff = &changes
		}
		shown.Steps = append(shown.Steps, described)
	}
	return shown, nil
}

func (x *call) streamUndo(ctx context.Context) error {
	var confirmed confirmation
	if err := x.readBody(&confirmed); err != nil {
		return err
	}
	client, err := history.New(x.present)
	if err != nil {
		return err
	}
	// If the page has gone, the context ends the undo.
	progress := func(step history.Step) { _ = x.send(undoProgress{Step: &step}) }
	switch {
	case confirmed.One != nil:
		_, err = client.Undo(ctx, confirmed.One, progress)
	case confirmed.Bulk != nil:
		_, err = client.UndoBulk(ctx, confirmed.Bulk, progress)
	default:
		err = apierrors.NewBadRequest("the request has no plan")
	}
	if err != nil {
		return err
	}
	return x.send(undoProgress{Done: true})
}
