package builtin

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// NamespaceLabelsIn returns the value for [Environment.NamespaceLabels]. A write has already
// waited for the cache to catch up with other replicas, so the latest view is recent enough.
func NamespaceLabelsIn(objects *view.Cache) func(context.Context, string) (map[string]string, error) {
	return func(ctx context.Context, name string) (map[string]string, error) {
		namespace, err := view.Get[corev1.Namespace](ctx, objects.LatestFor(ctx), kind.Namespaces, "", name)
		if namespace == nil {
			return nil, err
		}
		return namespace.Labels, err
	}
}
