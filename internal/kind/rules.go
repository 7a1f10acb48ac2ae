package kind

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Rules are the parts of the verbs that depend on the kind.
type Rules struct {
	// Endpoints has the object's own path under "", and each subresource under its name.
	Endpoints map[string]*Endpoint
	// Load turns stored JSON into an object of this version, pruned and defaulted.
	Load func(ctx context.Context, stored []byte) (Object, error)
	// LoadSettled, if set, is Load for JSON of this version that needs no pruning or defaulting.
	LoadSettled func(stored []byte) (Object, error)
	// Save turns an object into what is stored. It may modify the object.
	Save func(ctx context.Context, obj Object) (Saved, error)
	// Marshal, if set, takes the place of MarshalJSON for a loaded object.
	Marshal func(obj Object) ([]byte, error)
	// Convert turns an object of any version into one of this. It may modify the object.
	Convert func(ctx context.Context, obj Object) (Object, error)
	// Table returns columns, and a row of cells for each object. A cell that depends on the clock is an Age.
	Table func(ctx context.Context, objects []Object) (*metav1.Table, error)

	// CreateOnUpdate lets a PUT create an object.
	CreateOnUpdate bool
	// UnconditionalUpdate lets a PUT leave out the resourceVersion.
	UnconditionalUpdate bool
	Deletion            Deletion
}

// Saved is an object in its stored form.
type Saved struct {
	JSON []byte
	// Settled is true if loading JSON in the storage version would change nothing.
	Settled bool
	// Lenient is true if the object has something that the rules treat more leniently while it is [Write.Outdated].
	// An outdated object then stays so.
	Lenient bool
	// DefaultBytes is how much loading would add. It is exact only up to the limit on an object's size.
	DefaultBytes int64
	// Claims are the values that the object alone may hold.
	Claims []string
	// Lifetime, if set, is how long the object is kept after this write.
	Lifetime time.Duration
}

// Endpoint handles the writes to a kind's own path, or to one of its subresources.
type Endpoint struct {
	Codec Codec
	// Fields returns the field manager, which maintains managedFields.
	Fields func() (*managedfields.FieldManager, error)
	// Types returns the type by which Fields tracks the endpoint's objects.
	Types func() (*typed.ParseableType, error)
	// Shortcut is tried before Fields.
	Shortcut Shortcut
	// Projection is set if the endpoint shows the object as another type.
	Projection Projection

	// Prepare sets what the server owns, and restores what this path may not change.
	Prepare func(ctx context.Context, write Write) error
	// Validate checks the prepared object, and may record warnings in ctx. It changes neither object.
	Validate func(ctx context.Context, write Write) (field.ErrorList, error)
	// Warnings, if set, returns what is doubtful about an object that is valid, in its metadata too.
	Warnings func(write Write) []string
	// Finish, if set, completes a valid object.
	Finish func(ctx context.Context, write Write) error
}

// Shortcut gives the field manager's result for the usual writes, in a fraction of its time.
// It reports false, and has changed nothing, for any other. A result may share the fieldsV1 of its entries
// with the live object, so nothing may edit those in place.
type Shortcut interface {
	// Update sets the managedFields of obj.
	Update(live, obj Object, manager string) bool
	// Apply returns the merged object.
	Apply(live, wanted Object, manager string, force bool) (Object, bool)
}

// Write is a create or an update under way.
type Write struct {
	Object Object
	// Old is nil for a create.
	Old  Object
	User user.Info
	// DryRun is set if the object will not be stored.
	DryRun bool
	// Outdated is set if Old was stored under another schema: by an earlier release, or for another Kubernetes version.
	Outdated bool
	// ValidLabels is set if the labels and the annotations of Object are known to be valid.
	ValidLabels bool
	// MetadataErrors are the changes to the metadata that no update may make. The verbs report them for every kind.
	MetadataErrors field.ErrorList
}

// Projection shows an object as another type, as the scale subresource does.
type Projection interface {
	// Project returns the view, with the managedFields that concern it.
	Project(obj Object) (Object, error)
	// Answer returns the view that a client gets.
	Answer(obj Object) (Object, error)
	// Merge returns a copy of obj that has the view's changes.
	Merge(view, obj Object) (Object, error)
}

// Deletion is a kind's delete strategy. With the zero value, only finalizers delay the removal.
type Deletion struct {
	// Refusal, if set, returns why a delete of this one name is forbidden, or nil. A deletecollection does not ask.
	Refusal func(name string) error
	// Begin, if set, takes the place of the first delete: it marks the object,
	// which stays until a controller has emptied it.
	Begin func(obj Object)
	// Held, if set, reports whether something besides its finalizers keeps the object.
	Held func(obj Object) bool
	// Grace, if set, returns the seconds that the object stays after a delete.
	Grace func(obj Object, requested *int64) int64
	// ReturnsObject makes a completed delete answer with the object, not a Status.
	ReturnsObject bool
	// OrphansByDefault makes a delete without a policy leave the object's dependents.
	OrphansByDefault bool
	// OrphanWarning, if set, goes with the answer to such a delete.
	OrphanWarning string
}
