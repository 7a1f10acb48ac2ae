package client

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// mapper asks the mapper of the current snapshot, and that of a newer one after a miss.
type mapper struct{ cache *discoveryCache }

var _ meta.ResettableRESTMapperWithContext = mapper{}

func mapWith[T any](
	ctx context.Context, m mapper, group, name string, find func(meta.RESTMapperWithContext) (T, error),
) (T, error) {
	return lookUp(ctx, m.cache, group+"/"+name, func(s *snapshot) (T, error) {
		found, err := find(s.mapper)
		if meta.IsNoMatchError(err) {
			// In a broken group the kind may well exist.
			for version, cause := range s.failed {
				if version.Group == group {
					return found, &discovery.ErrGroupDiscoveryFailed{
						Groups: map[schema.GroupVersion]error{version: cause},
					}
				}
			}
		}
		return found, err
	}, func(err error) bool {
		_, wrongScope := errors.AsType[scopeError](err)
		return wrongScope || meta.IsNoMatchError(err) || discovery.IsGroupDiscoveryFailedError(err)
	})
}

func (m mapper) KindForWithContext(
	ctx context.Context, resource schema.GroupVersionResource,
) (schema.GroupVersionKind, error) {
	return mapWith(ctx, m, resource.Group, resource.Resource,
		func(current meta.RESTMapperWithContext) (schema.GroupVersionKind, error) {
			return current.KindForWithContext(ctx, resource)
		})
}

func (m mapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return m.KindForWithContext(context.Background(), resource)
}

func (m mapper) KindsForWithContext(
	ctx context.Context, resource schema.GroupVersionResource,
) ([]schema.GroupVersionKind, error) {
	return mapWith(ctx, m, resource.Group, resource.Resource,
		func(current meta.RESTMapperWithContext) ([]schema.GroupVersionKind, error) {
			return current.KindsForWithContext(ctx, resource)
		})
}

func (m mapper) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	return m.KindsForWithContext(context.Background(), resource)
}

func (m mapper) ResourceForWithContext(
	ctx context.Context, resource schema.GroupVersionResource,
) (schema.GroupVersionResource, error) {
	return mapWith(ctx, m, resource.Group, resource.Resource,
		func(current meta.RESTMapperWithContext) (schema.GroupVersionResource, error) {
			return current.ResourceForWithContext(ctx, resource)
		})
}

func (m mapper) ResourceFor(resource schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return m.ResourceForWithContext(context.Background(), resource)
}

func (m mapper) ResourcesForWithContext(
	ctx context.Context, resource schema.GroupVersionResource,
) ([]schema.GroupVersionResource, error) {
	return mapWith(ctx, m, resource.Group, resource.Resource,
		func(current meta.RESTMapperWithContext) ([]schema.GroupVersionResource, error) {
			return current.ResourcesForWithContext(ctx, resource)
		})
}

func (m mapper) ResourcesFor(resource schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	return m.ResourcesForWithContext(context.Background(), resource)
}

func (m mapper) RESTMappingWithContext(
	ctx context.Context, kind schema.GroupKind, versions ...string,
) (*meta.RESTMapping, error) {
	return mapWith(ctx, m, kind.Group, kind.Kind, func(current meta.RESTMapperWithContext) (*meta.RESTMapping, error) {
		return current.RESTMappingWithContext(ctx, kind, versions...)
	})
}

func (m mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	return m.RESTMappingWithContext(context.Background(), kind, versions...)
}

func (m mapper) RESTMappingsWithContext(
	ctx context.Context, kind schema.GroupKind, versions ...string,
) ([]*meta.RESTMapping, error) {
	return mapWith(ctx, m, kind.Group, kind.Kind, func(current meta.RESTMapperWithContext) ([]*meta.RESTMapping, error) {
		return current.RESTMappingsWithContext(ctx, kind, versions...)
	})
}

func (m mapper) RESTMappings(kind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	return m.RESTMappingsWithContext(context.Background(), kind, versions...)
}

func (m mapper) ResourceSingularizerWithContext(ctx context.Context, resource string) (string, error) {
	return mapWith(ctx, m, "", resource, func(current meta.RESTMapperWithContext) (string, error) {
		// Its own error does not tell a miss.
		if _, err := current.ResourcesForWithContext(ctx, schema.GroupVersionResource{Resource: resource}); err != nil {
			return resource, err
		}
		return current.ResourceSingularizerWithContext(ctx, resource)
	})
}

func (m mapper) ResourceSingularizer(resource string) (string, error) {
	return m.ResourceSingularizerWithContext(context.Background(), resource)
}

func (m mapper) ResetWithContext(context.Context) { m.Reset() }
func (m mapper) Reset()                           { m.cache.invalidate() }
