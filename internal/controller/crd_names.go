package controller

import (
	"context"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
)

// nameReviewer gives the CRDs whose names are in conflict another try, when a CRD of their API group changes.
type nameReviewer struct {
	// groups has the API groups to review. The empty name stands for all of them.
	groups *queue[string]
	api    client
}

func newNameReviewer(r *runner, api client) *nameReviewer {
	n := &nameReviewer{api: api}
	n.groups = newQueue(r, reconciler[string]{
		purpose: "review the CRDs", workers: 8, reconcile: n.reconcile,
		scan: func(ctx context.Context, _ int64) error { return n.groups.put(ctx, "", 0) },
	})
	return n
}

func (n *nameReviewer) start() { n.groups.resync() }

func (n *nameReviewer) observe(change *storage.Object) {
	if isBuiltin(change.Key, kind.Definitions) {
		n.groups.add(groupOf(change.Name), change.Revision)
	}
}

func (n *nameReviewer) reconcile(ctx context.Context, group string) (result, error) {
	kinds, err := n.api.sync(ctx)
	if err != nil {
		return result{}, err
	}
	for _, definition := range kinds.Definitions() {
		if definition.Conflicted && (group == "" || groupOf(definition.Name) == group) {
			// Every write to a CRD settles its names, so an empty one is enough.
			unchanged := func(*apiextensionsv1.CustomResourceDefinition) {}
			err = firstFailure(err, n.api.editCRD(ctx, definition.Collection, unchanged))
		}
	}
	return result{}, err
}

// groupOf returns the API group of a CRD, whose name is its plural and its group.
func groupOf(definition string) string {
	_, group, _ := strings.Cut(definition, ".")
	return group
}
