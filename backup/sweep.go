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

// sweep is one call of Suspend or Activate.
type sweep struct {
	*target
	*inventory
	*selector
	outcomes []Outcome
}

func newSweep(ctx context.Context, config *rest.Config, selection Selection) (s *sweep, err error) {
	if _, err := selection.check(); err != nil {
		return nil, err
	}
	s = &sweep{}
	if s.target, err = newTarget(config); err != nil {
		return nil, err
	}
	for _, namespace := range selection.Namespaces {
		if _, err := s.Metadata.Resource(namespacesAddress()).Get(ctx, namespace, metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
	if s.inventory, err = takeInventory(ctx, s.Server, listLatest(s.Server), false); err != nil {
		return nil, err
	}
	s.selector, err = selection.resolve(s.kinds)
	s.kinds = slices.DeleteFunc(s.kinds, func(k *kind) bool { return isEphemeral(k.ref()) })
	return s, err
}

// selects matches the labels, and leaves out cluster-scoped objects if namespaces were named. It ignores the kind.
func (s *sweep) selects(object metav1.Object) bool {
	return s.labels.Matches(labels.Set(object.GetLabels())) && (s.everywhere() || object.GetNamespace() != "")
}

// scan returns the metadata of those objects in the selected namespaces that are wanted, and not being deleted.
func (s *sweep) scan(
	ctx context.Context, k *kind, wanted func(metav1.Object) bool,
) (found []*metav1.PartialObjectMetadata, err error) {
	for _, scope := range s.scopesOf(k) {
		for options := (metav1.ListOptions{Limit: objectsPage}); !s.excluded[k]; {
			page, err := s.Metadata.Resource(k.address()).Namespace(scope).List(ctx, options)
			if apierrors.IsNotFound(err) {
				break
			} else if err != nil {
				// One kind that cannot be read must not keep the others from being paused or put back.
				s.outcomes = append(s.outcomes, Outcome{
					Ref: Ref{Group: k.Group, Kind: k.Kind, Namespace: scope, Name: "*"},
				})
				return found, s.outcomes[len(s.outcomes)-1].fail(err)
			}
			for _, object := range page.Items {
				object.ManagedFields = nil
				if s.takesNamespace(object.Namespace) && object.DeletionTimestamp == nil && wanted(&object) {
					found = append(found, &object)
				}
			}
			options.Continue = page.Continue
			if page.Continue == "" {
				break
			}
		}
	}
	return found, nil
}

// visit reads each object in the version of its suspension, if it has one. An outcome without an action is left out.
func (s *sweep) visit(
	ctx context.Context, k *kind, found []*metav1.PartialObjectMetadata,
	act func(*Outcome, *collection, *unstructured.Unstructured) error,
) error {
	outcomes := make([]Outcome, len(found))
	err := concurrently(ctx, len(found), func(ctx context.Context, i int) error {
		outcome := &outcomes[i]
		outcome.Ref = Ref{Group: k.Group, Kind: k.Kind, Namespace: found[i].Namespace, Name: found[i].Name}
		before, _ := suspensionOf(found[i].Annotations) // pause and resume report it
		objects, err := s.locate(ctx, outcome.Ref, cmp.Or(before.Version, k.Version))
		if objects == nil {
			return outcome.fail(err)
		}
		objects.custom = k.definition != nil
		live, err := objects.find(ctx, outcome.Name)
		if live != nil {
			err = act(outcome, objects, live)
		}
		return outcome.fail(outcome.tolerate(err))
	})
	s.outcomes = append(s.outcomes, slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Action == "" })...)
	return err
}
