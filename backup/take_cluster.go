package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// narrowed tells whether the selection is a part of the cluster, by namespace or by label.
func (s *selector) narrowed() bool { return !s.everywhere() || !s.labels.Empty() }

// choosesClusterScoped tells whether the selection takes a cluster-scoped object that nothing refers to.
func (s *selector) choosesClusterScoped(object metav1.Object) bool {
	return s.everywhere() && s.labels.Matches(labels.Set(object.GetLabels()))
}

// takeClusterScoped takes the objects that people made of some built-in kinds. If the selection is narrowed, it takes
// only those that it chooses or that chosen objects refer to.
func (t *snapshotter) takeClusterScoped(ctx context.Context, kinds []*kind) (err error) {
	candidates := newSnapshot()
	defer func() { err = errors.Join(err, candidates.Close()) }()
	var forbidden []*kind
	for _, k := range kinds {
		// Whoever may back up a namespace need not have these rights.
		if err := t.readCandidates(ctx, k, candidates); apierrors.IsForbidden(err) {
			forbidden = append(forbidden, k)
		} else if err != nil {
			return fmt.Errorf("read %s: %w", k, err)
		}
	}
	referred, err := t.referents.follow(candidates, candidates.items)
	if err != nil {
		return err
	}
	for _, it := range candidates.items {
		if !referred[it] {
			t.omit(t.find(it.groupKind().String()), unreferenced)
			continue
		}
		object, err := candidates.load(it.forms[0])
		if err == nil {
			err = t.keep(object)
		}
		if err != nil {
			return err
		}
	}
	for _, k := range kinds {
		switch {
		case !slices.Contains(forbidden, k):
			if err := t.takeOtherVersions(ctx, k); err != nil {
				return fmt.Errorf("read %s: %w", k, err)
			}
		case t.everywhere() || t.referents.mayInclude(k.ref()):
			t.omit(k, unreadable)
		default:
			t.omit(k, unneeded)
		}
	}
	return nil
}

// readCandidates keeps the objects that are chosen, and sets aside those that may be referred to.
func (t *snapshotter) readCandidates(ctx context.Context, k *kind, candidates *Snapshot) error {
	options := metav1.ListOptions{Limit: objectsPage}
	return t.each(ctx, t.list, k, options, func(object *unstructured.Unstructured) (bool, error) {
		chosen := t.choosesClusterScoped(object)
		switch why := t.notByPeople(object); {
		case why == clusterOwn, why != "" && (chosen || t.referents.includes(object)):
			t.omit(k, why)
		case why != "":
			t.omit(k, unreferenced)
		case chosen:
			return true, t.keep(object)
		default:
			return true, candidates.add(object)
		}
		return true, nil
	})
}

// notByPeople returns why a cluster-scoped built-in object is left out even if it is chosen, or "".
func (t *snapshotter) notByPeople(object *unstructured.Unstructured) reason {
	switch {
	case isClusterOwn(object):
		return clusterOwn
	case t.options.All:
		return ""
	case refOf(object).is(volumeKind) && object.GetAnnotations()["pv.kubernetes.io/provisioned-by"] != "":
		return machineBound
	// A webhook that is restored without its server would refuse every write.
	case slices.ContainsFunc(servingNamespaces(object), isSystemNamespace),
		object.GetLabels()["addonmanager.kubernetes.io/mode"] != "":
		return inSystem
	}
	return ""
}
