// Package transaction makes several writes to a Coracle server as one: all of them, or none.
//
// Each step is authorized, admitted and validated as it would be alone, counts against quotas, and sees the earlier
// steps. No get or list shows a part of a transaction, and watchers get an ordinary event for each change.
// The types of this package are also the JSON of the route POST /coracle/v1/transactions.
package transaction

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MaxSteps is the most steps that a transaction may have.
const MaxSteps = 1000

// Verb is what a step does.
type Verb string

// The verbs. Apply is server-side apply, and needs the right to patch. Require writes nothing, and needs the right to get.
const (
	Create  Verb = "create"
	Update  Verb = "update"
	Patch   Verb = "patch"
	Apply   Verb = "apply"
	Delete  Verb = "delete"
	Require Verb = "require"
)

// Request is a transaction.
type Request struct {
	Steps []Step `json:"steps"`
	// Namespace is for the steps on namespaced kinds that name none.
	Namespace string `json:"namespace,omitempty"`
	// FieldManager owns the fields that the steps write. The default is the name in the client's user agent.
	FieldManager string `json:"fieldManager,omitempty"`
	// FieldValidation is Ignore, Warn or Strict, as for a single write. The default is Warn.
	FieldValidation string `json:"fieldValidation,omitempty"`
	// DryRun takes every step, and stores nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// Ref names an object.
type Ref struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// Step is one write, or one precondition.
type Step struct {
	Verb Verb `json:"verb"`
	// Ref names the object. What it leaves out is taken from Object.
	Ref
	// Subresource, such as "status" or "scale", is what an update, a patch or an apply writes.
	Subresource string `json:"subresource,omitempty"`

	// Object is the JSON of what is created, updated or applied.
	Object json.RawMessage `json:"object,omitempty"`
	// Patch is the JSON of a patch, whose PatchType is by default a merge patch.
	Patch     json.RawMessage `json:"patch,omitempty"`
	PatchType types.PatchType `json:"patchType,omitempty"`
	// Force lets an apply take fields from other managers.
	Force bool `json:"force,omitempty"`
	// LinkOwners gives each of Object's references to an owner that an earlier step has named the UID of that object.
	// The UID of an owner that the same transaction creates cannot be known in any other way.
	LinkOwners bool `json:"linkOwners,omitempty"`
	// PropagationPolicy and GracePeriodSeconds are those of a delete.
	PropagationPolicy  *metav1.DeletionPropagation `json:"propagationPolicy,omitempty"`
	GracePeriodSeconds *int64                      `json:"gracePeriodSeconds,omitempty"`

	// ResourceVersion and UID, if set, must be the object's before the step, and Absent asks that there be no object.
	// A write may have these preconditions too. A Require with none asks that the object exist.
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	UID             types.UID `json:"uid,omitempty"`
	Absent          bool      `json:"absent,omitempty"`
}

// Outcome is what a step has done.
type Outcome string

// The outcomes.
const (
	Created Outcome = "created"
	Updated Outcome = "updated"
	Deleted Outcome = "deleted"
	// Terminating is the outcome of a delete whose object stays for now, as finalizers or a grace period keep it.
	Terminating Outcome = "terminating"
	// Unchanged is the outcome of a Require, and of a write that finds the object as it wants it.
	Unchanged Outcome = "unchanged"
)

// Result is a transaction that has succeeded.
type Result struct {
	// FirstRevision and LastRevision are those of its changes. They are 0 after a dry run, or if nothing has changed.
	FirstRevision int64 `json:"firstRevision,omitempty"`
	LastRevision  int64 `json:"lastRevision,omitempty"`
	// Steps has a result for each step, in order.
	Steps []StepResult `json:"steps"`
}

// StepResult is what became of one step.
type StepResult struct {
	Ref
	Outcome Outcome `json:"outcome"`
	// Object is the answer that the step would get alone, if that is an object. A Require has none.
	// After a dry run, an object that would have been written has no resourceVersion.
	Object   json.RawMessage `json:"object,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
}

// StepCause is the type of the first cause in the Status that refuses a step. Its field is "steps[N]", counted from 0.
const StepCause metav1.CauseType = "TransactionStep"
