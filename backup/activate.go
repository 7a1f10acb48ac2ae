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
// It takes an object out of a ConfigMap only if its kind is registered with stashCR,
// and puts a field back only if a rule for the kind suspends it. While the webhook of an operator that it has
// started does not answer, it tries again, for up to [DefaultWebhookTimeout].
func Activate(ctx context.Context, config *rest.Config, selection Selection) ([]Outcome, error) {
	s, err := newSweep(ctx, config, selection)
	if err != nil {
		return nil, err
	}
	var activated []Outcome
	err = untilSettled(ctx, DefaultWebhookTimeout, func() (left int, err error) {
		// A round finds again all that is still suspended, so only the successes of earlier ones are kept.
		activated = append(activated, slices.DeleteFunc(s.outcomes, func(o Outcome) bool { return o.Action != Activated })...)
		s.outcomes = nil
		err = s.activateAll(ctx)
		started := len(activated) > 0
		for _, outcome := range s.outcomes {
			started = started || outcome.Action == Activated
			if isTransient(outcome.Error) {
				left++
			}
		}
		// If nothing was started, no webhook is on its way up.
		if !started {
			return 0, err
		}
		return left, err
	})
	outcomes := slices.Concat(activated, s.outcomes)
	return outcomes, cmp.Or(err, failures(outcomes))
}

func (s *sweep) activateAll(ctx context.Context) error {
	if err := s.unstashAll(ctx); err != nil {
		return err
	}
	for _, k := range s.kinds {
		if err := s.activateKind(ctx, k); err != nil {
			return err
		}
	}
	return nil
}

const stillSuspended = "it is cluster-scoped, and stays suspended until an activation without namespaces"

func (s *sweep) unstashAll(ctx context.Context) error {
	scopes := s.scopes
	if !s.everywhere() && !slices.Contains(scopes, metav1.NamespaceDefault) {
		scopes = append(slices.Clone(scopes), metav1.NamespaceDefault)
	}
	for _, scope := range scopes {
		labelled := metav1.ListOptions{LabelSelector: stashLabel + "=true"}
		for stash, err := range listLatest(s.Server)(ctx, configMaps().GroupVersionResource(), scope, labelled) {
			if apierrors.IsForbidden(err) && !slices.Contains(s.scopes, scope) {
				break
			} else if err != nil {
				return err
			}
			outcome, err := s.activateStash(ctx, stash)
			err = outcome.fail(err)
			if outcome.Action != "" {
				s.outcomes = append(s.outcomes, outcome)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// activateStash takes an object out of its ConfigMap. The outcome has no action if the object is not selected.
func (s *sweep) activateStash(ctx context.Context, stash *unstructured.Unstructured) (Outcome, error) {
	held, err := stashedObject(stash)
	if err != nil {
		if !s.takesNamespace(stash.GetNamespace()) {
			return Outcome{}, nil
		}
		return Outcome{Ref: refOf(stash)}, err
	}
	k := s.find(refOf(held).groupKind().String())
	// The selection must go by where the object will be, and not by where its manifest says that it is.
	if k != nil && k.Namespaced {
		held.SetNamespace(stash.GetNamespace())
	} else if k != nil {
		held.SetNamespace("")
	}
	outcome := Outcome{Ref: refOf(held), Action: Activated}
	switch {
	case !s.takesNamespace(outcome.Namespace) || !s.takesKind(k) || !s.labels.Matches(labels.Set(held.GetLabels())):
		return Outcome{}, nil
	case !s.selects(held):
		outcome.Action, outcome.Notes = Skipped, []string{stillSuspended}
		return outcome, nil
	// Whoever can write a ConfigMap must not get a RoleBinding out of it, nor an object of a kind outside the inventory.
	case k == nil:
		return outcome, objectErrorf("the ConfigMap %s holds it, but the server has no such kind that can be suspended, "+
			"so no registration says stashCR for it", stash.GetName())
	case !k.rules.StashStrategy.StashCR:
		return outcome, objectErrorf("the ConfigMap %s holds it, but no registration says stashCR for its kind",
			stash.GetName())
	}
	version := held.GroupVersionKind().Version
	if rules, _ := s.rulesFor(k, version); !rules.KeepStatus && held.Object["status"] != nil {
		delete(held.Object, "status")
		outcome.note("left out its status, as no registration says keepStatus for its kind")
	}
	if err := resume(held, s.suspendablePaths(k, version)); err != nil {
		return outcome, err
	}
	err = s.unstash(ctx, &outcome, stash, held)
	return outcome, err
}

// activateKind links objects to their pending owners whether they are selected or not, as those are back.
func (s *sweep) activateKind(ctx context.Context, k *kind) error {
	found, err := s.scan(ctx, k, func(object metav1.Object) bool {
		annotations := object.GetAnnotations()
		return cmp.Or(annotations[suspendedAnnotation],
			annotations[pendingOwners], annotations[unstashedAnnotation]) != ""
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
		// A workload's controller copies its annotations to its revisions, where they must not be acted on.
		if outcome.is("ReplicaSet.apps", "ControllerRevision.apps") && isDerived(outcome.Ref, live) {
			_, err := objects.update(ctx, live, func(object *unstructured.Unstructured) error {
				drop(object, []string{"metadata", "annotations"}, suspendedAnnotation, pendingOwners, unstashedAnnotation)
				return nil
			})
			return err
		}
		suspended := live.GetAnnotations()[suspendedAnnotation] != "" && s.takesKind(k) &&
			s.labels.Matches(labels.Set(live.GetLabels()))
		if suspended && !s.selects(live) {
			outcome.Action, outcome.Notes, suspended = Skipped, []string{stillSuspended}, false
		}
		// An operator may copy the annotations of its object to a Service or the like, which nothing suspends.
		copied := suspended && k.definition == nil && metav1.GetControllerOf(live) != nil &&
			len(s.suspendablePaths(k, objects.Version)) == 0
		_, err := objects.change(ctx, live, func(object *unstructured.Unstructured) error {
			annotate(object, unstashedAnnotation, "")
			if copied {
				annotate(object, suspendedAnnotation, "")
				return nil
			}
			if !suspended {
				return nil
			}
			outcome.Action = Activated
			return resume(object, s.suspendablePaths(k, objects.Version))
		})
		err = outcome.tolerate(err)
		if err == nil && len(ownersPending(live)) > 0 {
			_, err = s.link(ctx, objects, outcome.Name)
		}
		return err
	})
}
