package backup

import (
	"context"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/managers"
	"github.com/coracle/coracle/internal/toolkit/remote"
)

// collection is the objects of one version of a kind, in one namespace.
type collection struct {
	dynamic.ResourceInterface
	remote.Resource
	dryRun []string
	// custom is true if the kind is known to have a CRD.
	custom bool
}

// find returns nil if there is no such object.
func (c *collection) find(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	live, err := c.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// validation returns the fieldValidation option: Strict for a custom object, so that no field is pruned unnoticed.
// A built-in one gets Warn, as it can have a newer release's defaults.
func (c *collection) validation() string {
	if c.custom {
		return metav1.FieldValidationStrict
	}
	return metav1.FieldValidationWarn
}

// create leaves the managedFields, and a status that it cannot write, to [collection.finish].
func (c *collection) create(ctx context.Context, wanted *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	request, manager := withoutManagers(wanted), creator(wanted)
	if wanted.Object["status"] != nil && c.HasStatus && c.dryRun == nil && !copiesAnnotations(wanted) {
		annotate(request, pendingStatus, "true")
		manager = fieldManager
	}
	return c.Create(ctx, request, metav1.CreateOptions{
		FieldManager:    manager,
		FieldValidation: c.validation(),
		DryRun:          c.dryRun,
	})
}

// copiesAnnotations tells whether a controller copies an object's annotations to its revisions, and leaves them there.
func copiesAnnotations(object *unstructured.Unstructured) bool {
	return refOf(object).is("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps")
}

// awaitsStatus tells whether an object was created, and has not got its saved status. One that cannot be marked with
// an annotation waits for as long as nobody has written a status.
func awaitsStatus(live, wanted *unstructured.Unstructured) bool {
	if live.GetAnnotations()[pendingStatus] != "" {
		return true
	}
	status := wanted.Object["status"]
	ofStatus := func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" }
	return copiesAnnotations(live) && status != nil && !equal(status, live.Object["status"]) &&
		!slices.ContainsFunc(live.GetManagedFields(), ofStatus)
}

// finish gives an object that was created its status, if it is waiting for that, and its managers.
func (c *collection) finish(
	ctx context.Context, live, wanted *unstructured.Unstructured,
) (_ *unstructured.Unstructured, err error) {
	owners := wanted.GetManagedFields()
	if awaitsStatus(live, wanted) {
		if live, err = c.setStatus(ctx, live, wanted, !c.custom); err != nil {
			return nil, err
		}
		live, err = c.update(ctx, live, func(object *unstructured.Unstructured) error {
			annotate(object, pendingStatus, "")
			giveFields(object, othersIn(owners), fieldManager)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return c.handBack(ctx, live, owners, creator(wanted))
}

// setStatus writes the wanted status. With yield it leaves alone one that a controller has written, which is newer.
func (c *collection) setStatus(
	ctx context.Context, live, wanted *unstructured.Unstructured, yield bool,
) (*unstructured.Unstructured, error) {
	if wanted.Object["status"] == nil || !c.HasStatus {
		return live, nil
	}
	byController := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "status" && entry.Manager != fieldManager
	}
	return c.update(ctx, live, func(object *unstructured.Unstructured) error {
		if !yield || !slices.ContainsFunc(object.GetManagedFields(), byController) {
			object.Object["status"] = wanted.Object["status"]
		}
		return nil
	}, "status")
}

// change is [collection.update] after which each field has the managers that it had before.
func (c *collection) change(
	ctx context.Context, live *unstructured.Unstructured, edit func(*unstructured.Unstructured) error,
) (*unstructured.Unstructured, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The server may carry out a canceled update, so both requests outlast the caller's context by a few seconds.
	ctx, cancel := managers.FollowUp(ctx)
	defer cancel()
	var owners []metav1.ManagedFieldsEntry
	updated, err := c.update(ctx, live, func(object *unstructured.Unstructured) error {
		err := edit(object)
		owners = object.GetManagedFields()
		return err
	})
	if err != nil || updated == live {
		return updated, err
	}
	return c.handBack(ctx, updated, owners, fieldManager)
}

// update edits an object, and retries on a conflict. If nothing differs, it returns live itself.
func (c *collection) update(
	ctx context.Context, live *unstructured.Unstructured,
	edit func(*unstructured.Unstructured) error, subresource ...string,
) (*unstructured.Unstructured, error) {
	const attempts = 20
	for attempt := 1; ; attempt++ {
		next := live.DeepCopy()
		if err := edit(next); err != nil || reflect.DeepEqual(next, live) {
			return live, err
		}
		options := metav1.UpdateOptions{FieldManager: fieldManager, FieldValidation: c.validation(), DryRun: c.dryRun}
		updated, err := c.Update(ctx, next, options, subresource...)
		if !apierrors.IsConflict(err) || attempt == attempts {
			return updated, err
		}
		if live, err = c.Get(ctx, live.GetName(), metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
}

func (c *collection) awaitGone(ctx context.Context, object *unstructured.Unstructured) error {
	waiting, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	err := follow.Until(waiting, c, object.GetName(), func(now metav1.Object) (bool, error) {
		return now == nil || now.GetUID() != object.GetUID(), nil
	})
	if waiting.Err() != nil && ctx.Err() == nil {
		return objectError("its deletion has not ended; is the garbage collector running?")
	}
	return err
}
