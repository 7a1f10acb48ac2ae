package backup

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Suspend pauses the selected objects by their kinds' rules, and keeps what it changes in an annotation.
// It deletes the Pods at a podsPath, and moves each stashCR object into a ConfigMap. It can be run again.
// A selection with namespaces leaves cluster-scoped objects alone.
func Suspend(ctx context.Context, config *rest.Config, selection Selection) ([]Outcome, error) {
	s, err := newSweep(ctx, config, selection)
	if err != nil {
		return nil, err
	}
	// An operator that is still running would undo the change to its workloads, so the custom kinds come first.
	for _, k := range slices.Backward(s.kinds) {
		if s.takesKind(k) && (k.rules.StashStrategy.StashCR || k.rules.PodsPath != "" || len(k.rules.Suspensions()) > 0) {
			if err := s.suspendKind(ctx, k); err != nil {
				return s.outcomes, err
			}
		}
	}
	return s.outcomes, failures(s.outcomes)
}

func (s *sweep) suspendKind(ctx context.Context, k *kind) error {
	found, err := s.scan(ctx, k, func(object metav1.Object) bool {
		return s.selects(object) && !isDerived(k.ref(), object)
	})
	if err != nil || len(found) == 0 {
		return err
	}
	if k.rules.StashStrategy.StashCR {
		if err := s.releaseDependents(ctx, found); err != nil {
			return err
		}
	}
	return s.visit(ctx, k, found, func(outcome *Outcome, objects *collection, live *unstructured.Unstructured) error {
		if reasonToSkip(live) != "" {
			return nil
		}
		rules := k.rules
		if objects.Version != k.Version {
			rules, _ = s.rulesFor(k, objects.Version)
		}
		pods, err := podsOf(live, rules)
		outcome.Action = Stashed
		if err != nil {
			return err
		}
		if rules.StashStrategy.StashCR {
			err = s.stash(ctx, objects, live, rules.KeepStatus)
		} else {
			var paused *unstructured.Unstructured
			paused, err = objects.change(ctx, live, func(object *unstructured.Unstructured) error {
				return pause(object, rules)
			})
			err = outcome.tolerate(err)
			outcome.Action = Suspended
			if paused == live {
				outcome.Action = Unchanged
			}
		}
		if err != nil {
			return err
		}
		return s.deletePods(ctx, outcome, pods)
	})
}

func (s *sweep) deletePods(ctx context.Context, outcome *Outcome, names []string) error {
	pods := s.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"}).Namespace(outcome.Namespace)
	for _, name := range names {
		if name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
			return objectErrorf("its podsPath holds %q, which is not the name of a Pod", name)
		}
		if err := pods.Delete(ctx, name, metav1.DeleteOptions{}); err == nil {
			outcome.note("deleted the Pod %s", name)
		} else if !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete the Pod %s: %w", name, err)
		}
	}
	return nil
}

// releaseDependents makes the references to objects pending, so that they can be linked again after a stash.
func (s *sweep) releaseDependents(ctx context.Context, owners []*metav1.PartialObjectMetadata) error {
	leaving := map[types.UID]bool{}
	for _, owner := range owners {
		leaving[owner.UID] = true
	}
	leaves := func(owner metav1.OwnerReference) bool { return leaving[owner.UID] }
	for _, k := range s.kinds {
		found, err := s.scan(ctx, k, func(object metav1.Object) bool {
			return slices.ContainsFunc(object.GetOwnerReferences(), leaves)
		})
		if err == nil {
			err = s.visit(ctx, k, found, func(_ *Outcome, objects *collection, live *unstructured.Unstructured) error {
				_, err := objects.change(ctx, live, func(object *unstructured.Unstructured) error {
					staying := func(owner metav1.OwnerReference) bool { return !leaves(owner) }
					setOwnersPending(object,
						append(ownersPending(object), slices.DeleteFunc(object.GetOwnerReferences(), staying)...))
					object.SetOwnerReferences(slices.DeleteFunc(object.GetOwnerReferences(), leaves))
					return nil
				})
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
