package resource

import (
	"context"
	"errors"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/store"
)

const undoVerb = "undo"

// Restore writes an earlier state of an object: in place of the revision that obj names, or else as a new object.
// It is validated and admitted as any write, but keeps its managedFields and, if withStatus is set, its status.
// The caller authorizes it.
func (s *Service) Restore(ctx context.Context, r Request, obj kind.Object, withStatus bool) (Result, error) {
	w, err := s.newWrite(r, undoVerb, nil, "", "")
	if err != nil {
		return Result{}, err
	}
	w.keepsStatus = withStatus
	return w.retry(ctx, func() (Result, error) {
		if obj.GetResourceVersion() != "" {
			return w.replace(ctx, false, func(kind.Object) (kind.Object, error) { return kind.Copy(obj), nil })
		}
		result, err := w.insert(ctx, kind.Copy(obj))
		if errors.Is(err, store.ErrExists) {
			return Result{}, w.alreadyExists(ctx, r.Name)
		}
		return result, err
	})
}

func (w *write) prepare(ctx context.Context, change kind.Write) error {
	if w.verb != undoVerb {
		return w.endpoint.Prepare(ctx, change)
	}
	earlier := kind.Copy(change.Object)
	if err := w.endpoint.Prepare(ctx, change); err != nil {
		return err
	}
	if w.keepsStatus {
		kind.CopyStatus(change.Object, earlier)
	}
	if change.Old == nil {
		change.Object.SetGeneration(earlier.GetGeneration()) // which its status refers to
	}
	return nil
}
