package client

import (
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/printable"
)

// Action is what [Client.Apply] does to an object.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
	Pruned    Action = "pruned"
	// Kept is for a namespace or a CRD that has left the set, but that would take other objects with it.
	Kept Action = "kept"
	// Failed means that the object was not written, or not deleted.
	Failed Action = "failed"
)

// Outcome is what became of one object.
type Outcome struct {
	// Object is the server's answer, or what was to be sent if there is none.
	Object *unstructured.Unstructured
	Action Action
	// Note tells why an object is kept, or why a dry run could not try it.
	Note string
	// Err is why it failed, or why it did not become ready or go away.
	Err error
}

// String names the object and the action, as in "Deployment.apps shop/web created".
func (o Outcome) String() string {
	text := describe(o.Object) + " " + string(o.Action)
	if o.Note != "" {
		text += " (" + o.Note + ")"
	}
	return text
}

func describe(object *unstructured.Unstructured) string {
	return printable.Text(object.GroupVersionKind().GroupKind().String() + " " +
		path.Join(object.GetNamespace(), object.GetName()))
}
