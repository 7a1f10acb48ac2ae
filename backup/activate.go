package backup

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
)

// Activate undoes [Suspend], and a suspended [Restore], for the selected objects.
// It takes an object out of a ConfigMap only if its kind is registered with stashCR.
func Activate(ctx context.Context, config *rest.Config, selection Selection) ([]Outcome, error) {
	s, err := newSweep(ctx, config, selection)
	if err != nil {
		return nil, err
	}
	if err := s.unstashAll(ctx); err != nil {
		return s.outcomes, err
	}
	for _, k := range s.kinds {
		if err := s.activateKind(ctx, k); err != nil {
			return s.outcomes, err
		}
	}
	return s.outcomes, failures(s.outcomes)
}

const stillSuspended = "it is cluster-scoped, and stays suspended until an activation without namespaces"

func (s *sweep) unstashAll(ctx context.Context) error {
	scopes := s.scopes
	if !s.everywhere() && !slices.Contains(scopes, metav1.NamespaceDefault) {
		scopes = append(slices.Clone(scopes), metav1.NamespaceDefault)
	}
	for _, scope := range scopes {
		for stash, err := range listLatest(s.Server)(ctx, configMaps().GroupVersionResource(), scope, metav1.ListOptions{LabelSelector: stashLabel + "=true"}) {
			if apierrors.IsForbidden(err) && !slices.Contains(s.scopes, scope) {
				break
			} else if err != nil {
				return err
			}
			outcome := Outcome{Ref: refOf(stash), Action: Activated}
			held, err := heldIn(stash)
			if err == nil {
				outcome.Ref = refOf(held)
			}
			switch k := s.find(outcome.groupKind().String()); {
			case !s.takesNamespace(outcome.Namespace), err == nil && (!s.takesKind(k) || !s.labels.Matches(labels.Set(held.GetLabels()))):
				continue
			case err == nil && !s.selects(held):
				outcome.Action, outcome.Notes = Skipped, []string{stillSuspended}
			// Whoever can write a ConfigMap must not get a RoleBinding out of it.
			case err == nil && k != nil && !k.rules.StashStrategy.StashCR:
				err = objectErrorf("the ConfigMap %s holds it, but no registration says stashCR for its kind", stash.GetName())
			case err == nil:
				err = s.unstash(ctx, stash, held)
			}
			err = outcome.fail(err)
			if s.outcomes = append(s.outcomes, outcome); err != nil {
				return err
			}
		}
	}
	return nil
}

// activateKind links objects to their pending owners whether they are selected or not, as those are back.
func (s *sweep) activateKind(ctx context.Context, k *kind) error {
	found, err := s.scan(ctx, k, func(object metav1.Object) bool {
		annotations := object.GetAnnotations()
		return cmp.Or(annotations[suspendedAnnotation], annotations[pendingOwners], annotations[unstashedAnnotation]) != ""
	})
	if err != nil {
		return err
	}
	failed := map[Ref]bool{}
	for _, outcome := range s.outcomes {
		if outcome.Action == Failed {
			failed[outcome.Ref] = true
		}
	}
	return s.visit(ctx, k, found, func(outcome *Outcome, objects *collection, live *unstructured.Unstructured) error {
		if failed[outcome.Ref] {
			return nil
		}
		suspended := live.GetAnnotations()[suspendedAnnotation] != "" && s.takesKind(k) && s.labels.Matches(labels.Set(live.GetLabels()))
		if suspended && !s.selects(live) {
			outcome.Action, outcome.Notes, suspended = Skipped, []string{stillSuspended}, false
		}
		_, err := objects.change(ctx, live, func(object *unstructured.Unstructured) error {
			if annotate(object, unstashedAnnotation, ""); !suspended {
				return nil
			}
			outcome.Action = Activated
			return resume(object)
		})
		if err == nil && len(ownersPending(live)) > 0 {
			_, err = s.link(ctx, objects, outcome.Name)
		}
		return err
	})
}
