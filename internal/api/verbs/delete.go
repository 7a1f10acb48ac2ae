package verbs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/cache"
)

// Delete removes an object, or marks it for removal if something still keeps it.
func (s *Service) Delete(ctx context.Context, r Request, options metav1.DeleteOptions) (Result, error) {
	if err := invalidOptions("DeleteOptions", metav1validation.ValidateDeleteOptions(&options)); err != nil {
		return Result{}, err
	}
	if r.Cause == "" {
		r.Cause = string(uuid.NewUUID())
	}
	w, err := s.newWrite(r, "delete", options.DryRun, "", "")
	if err != nil {
		return Result{}, err
	}
	w.deleteOptions = &options
	if options.PropagationPolicy == nil && options.OrphanDependents == nil { //nolint:staticcheck // old clients still send it
		warning.AddWarning(ctx, "", w.rules.Deletion.OrphanWarning)
	}
	return w.retry(ctx, func() (Result, error) { return w.delete(ctx) })
}

func (w *write) delete(ctx context.Context) (Result, error) {
	current, err := w.service.Cache.Get(ctx, w.key())
	if err != nil {
		return Result{}, err
	}
	if current == nil {
		return Result{}, w.notFound()
	}
	if err := w.checkPreconditions(current); err != nil {
		return Result{}, err
	}
	old, loadErr := w.load(ctx, current)
	if loadErr != nil && Unreadable(ctx, w.Kind, &current.Record) {
		return w.deleteUnreadable(ctx, current)
	}
	if err := cmp.Or(w.checkProtection(ctx, current), loadErr); err != nil {
		return Result{}, err
	}
	if err := w.admitDelete(ctx, old); err != nil {
		return Result{}, err
	}
	obj := kind.Copy(old)
	stays := w.mark(obj)
	// An object with a grace period is seen to terminate, even if it then goes at once.
	if stays || w.rules.Deletion.Grace != nil {
		result, err := w.storeOver(ctx, obj, old, current)
		if result.Pending = stays; stays || w.dryRun || err != nil {
			return result, err
		}
		if current, err = w.service.Cache.Get(ctx, w.key()); err != nil || current == nil || current.UID != string(old.GetUID()) {
			return result, err
		}
	}
	last, err := w.remove(ctx, current)
	if err != nil {
		return Result{}, err
	}
	if w.rules.Deletion.ReturnsObject {
		return answer(ctx, w.Request, last)
	}
	return w.deleted(old.GetUID()), nil
}

// deleted is the answer to a completed delete that does not return the object.
func (w *write) deleted(uid types.UID) Result {
	return Result{Status: &metav1.Status{Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{
		Name: w.Name, Group: w.Kind.Group, Kind: w.Kind.Resource, UID: uid,
	}}}
}

func (w *write) admitDelete(ctx context.Context, old kind.Object) error {
	if _, err := w.mutate(ctx, admissionv1.Delete, nil, old); err != nil {
		return err
	}
	return w.admit(ctx, admissionv1.Delete, nil, old)
}

func (w *write) checkPreconditions(current *cache.Object) error {
	wanted := w.deleteOptions.Preconditions
	var what, expected, found, guess string
	switch {
	case wanted != nil && wanted.UID != nil && string(*wanted.UID) != current.UID:
		what, expected, found, guess = "UID", string(*wanted.UID), current.UID, "deleted and then recreated"
	case wanted != nil && wanted.ResourceVersion != nil && *wanted.ResourceVersion != formatRevision(current.Revision):
		what, expected, found, guess = "ResourceVersion", *wanted.ResourceVersion, formatRevision(current.Revision), "modified"
	default:
		return nil
	}
	if w.rules.Deletion.Begin != nil {
		return w.conflict(fmt.Errorf("Precondition failed: %[1]s in precondition: %[2]s, %[1]s in object meta: %[3]s", what, expected, found)) //nolint:staticcheck // the API's wording
	}
	return apierrors.NewConflict(schema.GroupResource{Group: w.Kind.Group, Resource: w.Kind.Kind}, w.Name,
		fmt.Errorf("the %[1]s in the precondition (%[2]s) does not match the %[1]s in record (%[3]s). The object might have been %[4]s", what, expected, found, guess))
}

// mark records the delete in the object, and reports whether the object stays for now.
func (w *write) mark(obj kind.Object) bool {
	deletion, now := w.rules.Deletion, metav1.Now()
	w.applyPolicy(obj)
	if deletion.Begin != nil {
		if obj.GetDeletionTimestamp() != nil {
			return w.held(obj)
		}
		obj.SetDeletionTimestamp(&now)
		deletion.Begin(obj)
		return true
	}
	var grace int64
	if deletion.Grace != nil {
		grace = deletion.Grace(obj, w.deleteOptions.GracePeriodSeconds)
	}
	began := now.Time
	if due := obj.GetDeletionTimestamp(); due != nil {
		// A further delete can only shorten the wait.
		var granted int64
		if seconds := obj.GetDeletionGracePeriodSeconds(); seconds != nil {
			granted = *seconds
		}
		began = due.Add(-time.Duration(granted) * time.Second)
		if w.deleteOptions.GracePeriodSeconds == nil || grace > granted {
			grace = granted
		}
	} else if obj.GetGeneration() > 0 {
		obj.SetGeneration(obj.GetGeneration() + 1)
	}
	obj.SetDeletionTimestamp(&metav1.Time{Time: began.Add(time.Duration(grace) * time.Second)})
	obj.SetDeletionGracePeriodSeconds(&grace)
	return grace > 0 || w.held(obj)
}

// applyPolicy leaves on the object the finalizer that tells the collector what becomes of its dependents.
func (w *write) applyPolicy(obj kind.Object) {
	options, finalizers := w.deleteOptions, obj.GetFinalizers()
	policy := metav1.DeletePropagationBackground
	switch {
	case options.OrphanDependents != nil: //nolint:staticcheck // old clients still send it
		if *options.OrphanDependents { //nolint:staticcheck // as above
			policy = metav1.DeletePropagationOrphan
		}
	case options.PropagationPolicy != nil:
		policy = *options.PropagationPolicy
	case slices.Contains(finalizers, metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents), w.rules.Deletion.OrphansByDefault:
		policy = metav1.DeletePropagationOrphan
	}
	if w.Kind.Collection.Resource == kind.Definitions && obj.GetDeletionTimestamp() == nil {
		return // the first delete of a CRD takes no policy
	}
	for name, wanted := range map[string]bool{
		metav1.FinalizerOrphanDependents: policy == metav1.DeletePropagationOrphan,
		metav1.FinalizerDeleteDependents: policy == metav1.DeletePropagationForeground,
	} {
		if i := slices.Index(finalizers, name); wanted && i < 0 {
			finalizers = append(finalizers, name)
		} else if !wanted && i >= 0 {
			finalizers = slices.Delete(finalizers, i, i+1)
		}
	}
	obj.SetFinalizers(finalizers)
}

// DeleteCollection deletes what a list with the same options holds, and returns that list.
// It also deletes the unreadable objects that are known to match.
func (s *Service) DeleteCollection(ctx context.Context, r Request, selection internalversion.ListOptions, options metav1.DeleteOptions) (*List, error) {
	if err := invalidOptions("DeleteOptions", metav1validation.ValidateDeleteOptions(&options)); err != nil {
		return nil, err
	}
	list, err := s.List(ctx, r, selection)
	if err != nil {
		return nil, err
	}
	matches := slices.Concat(list.objects, list.unreadableMatches)
	return list, Each(ctx, matches, func(ctx context.Context, obj *cache.Object) error {
		one := r
		one.Namespace, one.Name = obj.Namespace, obj.Name
		if _, err := s.Delete(ctx, one, options); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// Purge removes the given revisions of objects without reading them, and whatever their finalizers. The cause may be empty.
func (s *Service) Purge(ctx context.Context, cause string, objects ...*cache.Object) error {
	// No webhook is called, so enough can be under way to fill every commit.
	const atOnce = 512
	w := &write{service: s, verb: "delete", Request: Request{Cause: cause, User: &user.DefaultInfo{Name: user.APIServerUser}}}
	return eachOf(ctx, atOnce, objects, func(ctx context.Context, obj *cache.Object) error {
		if obj.Lost() {
			return w.removeUnread(ctx, obj)
		}
		_, err := w.remove(ctx, obj)
		return err
	})
}

// Each runs a write for every item, enough at a time that they share commits.
// One that fails does not stop the others; Each returns the first error.
func Each[T any](ctx context.Context, items []T, write func(context.Context, T) error) error {
	const atOnce = 128
	return eachOf(ctx, atOnce, items, write)
}

func eachOf[T any](ctx context.Context, atOnce int, items []T, write func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		if ctx.Err() != nil {
			group.Go(ctx.Err)
			break
		}
		group.Go(func() (err error) {
			defer Contain(&err)
			return write(ctx, item)
		})
	}
	return group.Wait()
}

// Contain is deferred to turn a panic into an error, so that no object can stop the server.
func Contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}
