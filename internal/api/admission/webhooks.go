package admission

import (
	"context"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/plainjson"
	"github.com/coracle/coracle/internal/panics"
)

// CallMutating is the step that calls the mutating webhooks, one after the other.
func (r *Registered) CallMutating(ctx context.Context, review *Review) error {
	hooks, err := hooksFor(ctx, review, mutatingHooks)
	if err != nil || len(hooks) == 0 {
		return err
	}
	// seen has the object that each webhook left, for those that want to see any later change.
	original, seen := review.Object, map[*hook]kind.Object{}
	for _, h := range hooks {
		called, err := r.mutate(ctx, h, review)
		if err != nil {
			return err
		}
		if called && *h.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy {
			seen[h] = review.Object
		}
	}
	if review.Object == original {
		return nil
	}
	if err := r.defaultAgain(ctx, review); err != nil {
		return err
	}
	for _, h := range hooks {
		if left, wants := seen[h]; wants && left != review.Object {
			if _, err := r.mutate(ctx, h, review); err != nil {
				return err
			}
		}
	}
	return nil
}

// defaultAgain, like mutate, replaces review.Object if, and only if, it changes.
func (r *Registered) defaultAgain(ctx context.Context, review *Review) error {
	before := review.Object
	review.Object = kind.Copy(before)
	err := r.Defaults(ctx, review)
	if equality.Semantic.DeepEqual(before, review.Object) {
		review.Object = before
	}
	return err
}

func (r *Registered) mutate(ctx context.Context, h *hook, review *Review) (called bool, err error) {
	v, err := r.convertedFor(ctx, h, review)
	if err != nil || v == nil {
		return false, err
	}
	response, err := r.call(ctx, h, v)
	if response == nil || len(response.Patch) == 0 {
		return true, err
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	switch {
	case err != nil:
		return true, h.failed(ctx, fmt.Errorf("received undecodable patch in webhook response: %w", err))
	case len(patch) == 0:
		return true, nil
	case v.object == nil:
		return true, apierrors.NewInternalError(
			fmt.Errorf("admission webhook %q attempted to modify the object, which is not supported for this operation", h.Name),
		)
	}
	patched, err := v.patched(ctx, patch)
	if err != nil {
		return true, apierrors.NewInternalError(err)
	}
	if !equality.Semantic.DeepEqual(patched, review.Object) {
		review.Object = patched
	}
	return true, nil
}

// patched returns the object with a patch, in the version of the request.
func (v converted) patched(ctx context.Context, patch jsonpatch.Patch) (kind.Object, error) {
	codec, err := v.codec()
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(v.object)
	if err != nil {
		return nil, err
	}
	limit, before := v.review.MaxObjectBytes, bounds.MeasureJSON(data, codec.Shape())
	data, err = plainjson.Patch(ctx, data, patch, max(limit, int64(len(data))))
	if err != nil {
		return nil, err
	}
	if err := bounds.MeasureJSON(data, codec.Shape()).Check(limit, before); err != nil {
		return nil, err
	}
	obj, _, err := codec.Decode(data, false)
	if err != nil {
		return nil, err
	}
	return v.convert(ctx, obj, v.review.Kind)
}

// CallValidating is the step that calls the validating webhooks, all at once.
func (r *Registered) CallValidating(ctx context.Context, review *Review) error {
	hooks, err := hooksFor(ctx, review, validatingHooks)
	if err != nil || len(hooks) == 0 {
		return err
	}
	views := make([]*converted, len(hooks))
	for i, h := range hooks {
		if views[i], err = r.convertedFor(ctx, h, review); err != nil {
			return err
		}
	}
	var calls errgroup.Group
	for i, v := range views {
		if v != nil {
			// The handler's own recovery does not reach this goroutine.
			calls.Go(func() error {
				return panics.Catch(func() error {
					_, err := r.call(ctx, hooks[i], v)
					return err
				})
			})
		}
	}
	return calls.Wait()
}
