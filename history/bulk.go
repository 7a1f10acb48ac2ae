package history

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/client-go/rest"
)

// Selection names the changes that a bulk undo takes back. It needs Since, Objects or Transaction.
// All that followed from a selected delete is selected with it.
type Selection struct {
	// Since and Until leave the changes after the one, and up to the other. Until defaults to the present.
	Since Moment `json:"since,omitempty"`
	Until Moment `json:"until,omitempty"`
	// By, if set, is the user or the impersonator who made them, and Manager the tool.
	By      string `json:"by,omitempty"`
	Manager string `json:"manager,omitempty"`
	// Namespace, if set, holds the objects, or is one of them.
	Namespace string `json:"namespace,omitempty"`
	// Objects, if set, are the only ones. Without Since, the span is then that of their last apply.
	Objects []Ref `json:"objects,omitempty"`
	// Ordered says that Objects are in the order in which kubectl applies them, which helps to tell two applies apart.
	Ordered bool `json:"ordered,omitempty"`
	// Transaction is the revision of any change of one transaction. It goes with no other field but Status, which it
	// implies. If one of its objects has a conflict, the plan has no steps, unless it is Stepwise.
	Transaction int64 `json:"transaction,omitempty"`
	// Status takes back the status-only writes too. Otherwise an object that exists keeps its status.
	Status bool `json:"status,omitempty"`
}

// BulkOptions are those of [Client.PlanBulk].
type BulkOptions struct {
	// Stepwise writes each object by itself, so that one which is refused does not stop the others.
	Stepwise bool `json:"stepwise,omitempty"`
	// ShowSecrets gives the values of Secrets, which are masked otherwise.
	ShowSecrets bool `json:"showSecrets,omitempty"`
}

// BulkRequest is the body of the routes of a bulk undo.
type BulkRequest struct {
	Selection Selection `json:"selection"`
	BulkOptions
	// Digest is that of the plan to carry out.
	Digest string `json:"digest,omitempty"`
}

// BulkPlan is what a bulk undo would do.
type BulkPlan struct {
	// Selection is the one that was asked for, with a span that does not move with the clock.
	Selection Selection `json:"selection"`
	// Act is the last change of the apply or the transaction, if the plan is for one.
	Act *Act `json:"act,omitempty"`
	// Atomic is set if the steps will be one transaction. Otherwise each is a write of its own, and after an
	// interruption a new plan for the same Selection has those that are left.
	Atomic bool          `json:"atomic"`
	Steps  []PlannedStep `json:"steps"`
	// Conflicts are the objects that have a selected change, and will be left as they are.
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Unchanged counts the objects that have nothing to take back.
	Unchanged int `json:"unchanged,omitempty"`
	Consequences
	// Restricted is set if the caller's rights do not cover all of the span, so that it may hold other changes.
	Restricted bool `json:"restricted,omitempty"`
	// Digest stands for the steps.
	Digest string `json:"digest"`
}

// PlannedStep is a step of a [BulkPlan].
type PlannedStep struct {
	Step
	// To is the revision whose state the object gets back.
	To int64 `json:"to,omitempty"`
	// Fields has the paths that a revert changes, as in [Change].
	Fields []string `json:"fields,omitempty"`
	// Current and Wanted are the object as it is and as it would be. Only the first 50 reverts have them, within 4 MB.
	Current json.RawMessage `json:"current,omitempty"`
	Wanted  json.RawMessage `json:"wanted,omitempty"`
}

// Conflict is an object that an undo leaves as it is.
type Conflict struct {
	Ref
	Reason string `json:"reason"`
	// Change is the later change that the undo would overwrite, if that is the reason.
	Change *Act `json:"change,omitempty"`
}

// Consequences are what an undo does besides its steps.
type Consequences struct {
	// Dependents names objects that will go with those that are deleted: up to 1,000 whose history the caller may read.
	Dependents []Ref `json:"dependents,omitempty"`
	// DependentCount counts them all, up to 100,000.
	DependentCount int `json:"dependentCount,omitempty"`
	// Warnings tell what will not be as it was.
	Warnings []string `json:"warnings,omitempty"`
}

func (c *Client) bulkRequest(path string, body BulkRequest) (*rest.Request, error) {
	data, err := json.Marshal(body)
	return c.rest.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(data), err
}

// PlanBulk tells what it takes to undo a selection of changes, and changes nothing.
// If the span begins before what history holds, the error is IsResourceExpired.
func (c *Client) PlanBulk(ctx context.Context, selection Selection, options BulkOptions) (*BulkPlan, error) {
	request, err := c.bulkRequest("/coracle/v1/undo/plan", BulkRequest{Selection: selection, BulkOptions: options})
	if err != nil {
		return nil, err
	}
	return decode[BulkPlan](request.Do(ctx))
}

// UndoBulk carries out a plan. If its steps are no longer the right ones, the error is IsConflict and nothing changes.
// It returns the steps taken, even with an error, and tells progress of each if that is not nil. A plan that has
// conflicts ends with an error too, once its steps are taken.
func (c *Client) UndoBulk(ctx context.Context, plan *BulkPlan, progress func(Step)) ([]Step, error) {
	request, err := c.bulkRequest("/coracle/v1/undo", BulkRequest{
		Selection: plan.Selection, BulkOptions: BulkOptions{Stepwise: !plan.Atomic}, Digest: plan.Digest,
	})
	if err != nil {
		return nil, err
	}
	steps, err := readSteps(ctx, request, progress)
	if err == nil && len(plan.Conflicts) > 0 {
		err = fmt.Errorf("conflicts have left %d of %d objects as they are",
			len(plan.Conflicts), len(plan.Conflicts)+len(steps))
	}
	return steps, err
}
