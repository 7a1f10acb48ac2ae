// Package history lists the changes on a Coracle server, reads the earlier states of objects, and brings them back.
// Other Kubernetes servers keep none.
//
// Reading needs the RBAC verbs "history" and "get" on the object. An undo also needs those of the writes that it makes.
package history

import (
	"encoding/json"
	"time"
)

// Ref names an object, whether or not it exists now.
type Ref struct {
	// Resource is the plural name with its group, such as "deployments.apps".
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Operation is what a change did to its object.
type Operation string

// The operations.
const (
	Created Operation = "created"
	Updated Operation = "updated"
	Deleted Operation = "deleted"
)

// Revision is one change to an object.
type Revision struct {
	// Revision is the resourceVersion that the change gave the object.
	Revision  int64     `json:"revision"`
	Time      time.Time `json:"time"`
	User      string    `json:"user"`
	Verb      string    `json:"verb"`
	Operation Operation `json:"operation"`
	// Impersonator, Manager, AuditID, Transaction and BegunBy are as in a [Change].
	Impersonator string `json:"impersonator,omitempty"`
	Manager      string `json:"manager,omitempty"`
	AuditID      string `json:"auditID,omitempty"`
	Transaction  int64  `json:"transaction,omitempty"`
	BegunBy      *Act   `json:"begunBy,omitempty"`
	// Object is the state after the change, or the last one before a deletion. It is
	// in the version in which it was stored, and has no managedFields.
	Object json.RawMessage `json:"object"`
	// Damaged is set if the store has lost that state. Object is then null.
	Damaged bool `json:"damaged,omitempty"`
}

// Page is a run of an object's revisions.
type Page struct {
	Ref
	// Revisions has the oldest first.
	Revisions []Revision `json:"revisions"`
	// More is set if the server has older ones.
	More bool `json:"more,omitempty"`
	// Since, if set, is how far back the server's history is whole.
	Since time.Time `json:"since,omitzero"`
}

// Action is what an undo does to one object.
type Action string

// The actions.
const (
	// Restore brings a deleted object back, with a new UID.
	Restore Action = "restore"
	// Revert gives an existing object an earlier content.
	Revert Action = "revert"
	// Delete undoes a create.
	Delete Action = "delete"
	// Relink points an object that outlived its owner at the restored one.
	Relink Action = "relink"
	// Keep leaves an object that has taken the name of a deleted one, or that is as it should be already.
	Keep Action = "keep"
)

// Step is one object's part in an undo.
type Step struct {
	Ref
	Action Action `json:"action"`
	// Notes tell where the result is not the earlier state.
	Notes []string `json:"notes,omitempty"`
	// Error is why the step has failed.
	Error string `json:"error,omitempty"`
}

// Plan is what an undo would do.
type Plan struct {
	Ref
	// Latest is the object's last revision, and To the one to go back to. To is 0 if the object is to go.
	Latest int64 `json:"latest"`
	To     int64 `json:"to,omitempty"`
	// Current and Wanted are the object as it is and as it would be. Either is empty if there is none.
	Current json.RawMessage `json:"current,omitempty"`
	Wanted  json.RawMessage `json:"wanted,omitempty"`
	// Steps starts with the object's own, and goes on with what its deletion took along.
	Steps []Step `json:"steps"`
	Consequences
	// Options are those that the plan was made with. Its AsOf does not move with the clock.
	Options PlanOptions `json:"options,omitzero"`
	// Resumed is set if an earlier undo has brought the object back. Steps has what that left undone, if anything.
	Resumed bool `json:"resumed,omitempty"`
	// Transaction is set if the change to take back is one of several in a transaction. See [Selection].
	Transaction int64 `json:"transaction,omitempty"`
}
