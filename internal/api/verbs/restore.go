package verbs

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

const undoVerb = "undo"

// Restored is the outcome of a Restore.
type Restored struct {
	Result
	// StatusRefused, if set, is why the object was written without all of its earlier status.
	StatusRefused error
}

// restoration is the part of a write that only an undo has.
type restoration struct {
	earlier       kind.Object
	statusRefused error
}

// Restore writes an earlier state of an object: in place of the revision that obj names, or else as a new object.
// It is validated and admitted as any write, but keeps its managedFields. The caller authorizes the write to the
// object itself. The status is stored in the same commit, as far as the user could write it through the subresources.
func (s *Service) Restore(ctx context.Context, r Request, obj kind.Object) (Restored, error) {
	w, err := s.newWrite(r, undoVerb, nil, "", "")
	if err != nil {
		return Restored{}, err
	}
	w.restoring = &restoration{earlier: obj}
	result, err := w.commit(ctx, func(ctx context.Context) (Prepared, error) {
		if obj.GetResourceVersion() != "" {
			result, err := w.replace(ctx, false, func(kind.Object) (kind.Object, error) { return kind.Copy(obj), nil })
			if isUnreadable(err) {
				return w.overwrite(ctx, kind.Copy(obj))
			}
			return result, err
		}
		return w.insert(ctx, kind.Copy(obj), func(ctx context.Context, v view.View) error { return w.alreadyExists(ctx, v, r.Name) })
	})
	return Restored{Result: result, StatusRefused: w.restoring.statusRefused}, err
}

func (w *write) prepare(ctx context.Context, change kind.Write) error {
	if err := w.endpoint.Prepare(ctx, change); err != nil {
		return err
	}
	if w.restoring != nil && change.Old == nil {
		change.Object.SetGeneration(w.restoring.earlier.GetGeneration()) // which its status refers to
	}
	return nil
}

// restoreStatus gives obj, which has passed the checks of its own path, the earlier status. Each
// subresource that writes a part of the status judges that part, as if it came in a second request.
func (w *write) restoreStatus(ctx context.Context, obj kind.Object) error {
	w.restoring.statusRefused = nil
	if w.Kind.Collection.Resource == kind.Definitions {
		return nil // the server works out the status of a CRD
	}
	// A signing request takes its certificate through the status only once it has its decision.
	for _, subresource := range []string{"approval", "status"} {
		if w.rules.Endpoints[subresource] == nil || kind.SameStatus(obj, w.restoring.earlier) {
			continue
		}
		written, err := w.writeStatus(ctx, subresource, obj)
		switch {
		case err == nil:
			kind.CopyStatus(obj, written)
		case isRefusal(err):
			w.restoring.statusRefused = cmp.Or(w.restoring.statusRefused, err)
		default:
			return err
		}
	}
	if w.restoring.statusRefused != nil && kind.SameStatus(obj, w.restoring.earlier) {
		w.restoring.statusRefused = nil // the other subresource has written all of it
	}
	return nil
}

// writeStatus returns what an update of a subresource with the earlier status would make of obj. It stores nothing.
func (w *write) writeStatus(ctx context.Context, subresource string, obj kind.Object) (kind.Object, error) {
	if err := w.authorize(ctx, "update", subresource, w.Name); err != nil {
		return nil, err
	}
	part := *w
	part.Subresource, part.endpoint, part.restoring = subresource, w.rules.Endpoints[subresource], nil
	part.verb = "update"
	old := kind.Copy(obj)
	if old.GetResourceVersion() == "" {
		old.SetResourceVersion("0") // a new object has none yet, and an update is invalid without one
	}
	wanted := kind.Copy(old)
	kind.CopyStatus(wanted, kind.Copy(w.restoring.earlier))
	wanted, err := part.mutate(ctx, admissionv1.Update, wanted, old)
	if err != nil {
		return nil, err
	}
	if err := part.prepareAndValidate(ctx, wanted, old); err != nil {
		return nil, err
	}
	return wanted, part.admit(ctx, admissionv1.Update, wanted, old)
}

// isRefusal tells a verdict on a write from a failure to reach one, such as a webhook that is down.
func isRefusal(err error) bool {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return false
	}
	code := refusal.Status().Code
	return code < http.StatusInternalServerError && code != http.StatusTooManyRequests
}
