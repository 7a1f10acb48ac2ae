package admission

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/panics"
)

// callMutating is the step that calls the mutating webhooks, one after the other.
func (e *Environment) callMutating(ctx context.Context, review *Review) error {
	hooks, err := e.hooksFor(ctx, review, mutatingHooks)
	if err != nil {
		return err
	}
	again := &review.reinvocation
	round := 0
	if again.secondPass {
		round = 1
	}
	for i, h := range hooks {
		if again.secondPass && !again.hookMissedChange(i) {
			continue
		}
		called, err := e.mutate(ctx, h, review, position{round: round, index: i})
		if err != nil {
			return err
		}
		if called && *h.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy {
			again.noteHook(i)
		}
	}
	return nil
}

func (e *Environment) mutate(ctx context.Context, h *hook, review *Review, at position) (called bool, err error) {
	v, err := e.convertedFor(ctx, h, review)
	if err != nil || v == nil {
		return false, err
	}
	before := review.Object
	defer func() { h.annotateMutation(ctx, at, review.Object != before) }()
	response, err := e.call(ctx, h, v, at)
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
	case *response.PatchType != admissionv1.PatchTypeJSONPatch:
		return true, h.failed(ctx, fmt.Errorf("unsupported patch type %q", *response.PatchType))
	}
	patched, err := v.patched(ctx, patch, false)
	if err != nil {
		return true, apierrors.NewInternalError(err)
	}
	h.annotatePatch(ctx, at, patch)
	review.replaceObject(patched)
	return true, nil
}

// callValidating is the step that calls the validating webhooks, all at once.
func (e *Environment) callValidating(ctx context.Context, review *Review) error {
	hooks, err := e.hooksFor(ctx, review, validatingHooks)
	if err != nil || len(hooks) == 0 {
		return err
	}
	views := make([]*converted, len(hooks))
	for i, h := range hooks {
		if views[i], err = e.convertedFor(ctx, h, review); err != nil {
			return err
		}
	}
	var calls errgroup.Group
	called := 0
	for i, v := range views {
		if v != nil {
			at := position{index: called}
			called++
			// The handler's own recovery does not reach this goroutine.
			calls.Go(func() error {
				return panics.Catch(func() error {
					_, err := e.call(ctx, hooks[i], v, at)
					return err
				})
			})
		}
	}
	return calls.Wait()
}
