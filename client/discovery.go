package client

import (
	"context"
	"maps"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi"
)

// cachedDiscovery presents the cache as client-go's discovery client. The version always comes from the server.
type cachedDiscovery struct {
	discovery.DiscoveryInterfaces
	cache *discoveryCache
}

func (d *discoveryCache) client() cachedDiscovery { return cachedDiscovery{d.server, d} }

func (s *snapshot) listOf(groupVersion string) *metav1.APIResourceList {
	for _, list := range s.resources {
		if list.GroupVersion == groupVersion {
			return list
		}
	}
	return nil
}

func (d cachedDiscovery) ServerGroupsAndResourcesWithContext(
	ctx context.Context,
) (groups []*metav1.APIGroup, lists []*metav1.APIResourceList, err error) {
	s, err := d.cache.current(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, group := range s.groups {
		groups = append(groups, group.DeepCopy())
	}
	for _, list := range s.resources {
		lists = append(lists, list.DeepCopy())
	}
	if len(s.failed) > 0 {
		err = &discovery.ErrGroupDiscoveryFailed{Groups: maps.Clone(s.failed)}
	}
	return groups, lists, err
}

func (d cachedDiscovery) ServerGroupsWithContext(ctx context.Context) (*metav1.APIGroupList, error) {
	groups, _, _, err := d.GroupsAndMaybeResourcesWithContext(ctx)
	return groups, err
}

// GroupsAndMaybeResourcesWithContext gives client-go's helpers all of one snapshot.
func (d cachedDiscovery) GroupsAndMaybeResourcesWithContext(
	ctx context.Context,
) (*metav1.APIGroupList, map[schema.GroupVersion]*metav1.APIResourceList, map[schema.GroupVersion]error, error) {
	groups, lists, err := d.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, nil, nil, err
	}
	all, byVersion := &metav1.APIGroupList{}, map[schema.GroupVersion]*metav1.APIResourceList{}
	for _, group := range groups {
		all.Groups = append(all.Groups, *group)
	}
	for _, list := range lists {
		byVersion[schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()] = list
	}
	return all, byVersion, failed, nil
}

func (d cachedDiscovery) ServerResourcesForGroupVersionWithContext(
	ctx context.Context, groupVersion string,
) (*metav1.APIResourceList, error) {
	return lookUp(ctx, d.cache, groupVersion, func(s *snapshot) (*metav1.APIResourceList, error) {
		if list := s.listOf(groupVersion); list != nil {
			return list.DeepCopy(), nil
		}
		if err := s.failed[schema.FromAPIVersionAndKind(groupVersion, "").GroupVersion()]; err != nil {
			return nil, err
		}
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "API version"}, groupVersion)
	}, func(err error) bool { return err != nil })
}

func (d cachedDiscovery) ServerPreferredResourcesWithContext(ctx context.Context) ([]*metav1.APIResourceList, error) {
	return discovery.ServerPreferredResourcesWithContext(ctx, d)
}

func (d cachedDiscovery) ServerPreferredNamespacedResourcesWithContext(
	ctx context.Context,
) ([]*metav1.APIResourceList, error) {
	return discovery.ServerPreferredNamespacedResourcesWithContext(ctx, d)
}

func (d cachedDiscovery) OpenAPISchema() (*openapiv2.Document, error) {
	s, err := d.cache.current(context.Background())
	if err != nil {
		return nil, err
	}
	return s.openAPIV2.Get()
}

func (d cachedDiscovery) OpenAPIV3() openapi.Client { return openAPIPaths{d.cache} }

type openAPIPaths struct{ cache *discoveryCache }

func (p openAPIPaths) Paths() (map[string]openapi.GroupVersion, error) {
	s, err := p.cache.current(context.Background())
	if err != nil {
		return nil, err
	}
	return s.openAPIV3.Paths()
}

func (d cachedDiscovery) ServerGroups() (*metav1.APIGroupList, error) {
	return d.ServerGroupsWithContext(context.Background())
}

func (d cachedDiscovery) ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	return d.ServerGroupsAndResourcesWithContext(context.Background())
}

func (d cachedDiscovery) ServerResourcesForGroupVersion(groupVersion string) (*metav1.APIResourceList, error) {
	return d.ServerResourcesForGroupVersionWithContext(context.Background(), groupVersion)
}

func (d cachedDiscovery) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	return d.ServerPreferredResourcesWithContext(context.Background())
}

func (d cachedDiscovery) ServerPreferredNamespacedResources() ([]*metav1.APIResourceList, error) {
	return d.ServerPreferredNamespacedResourcesWithContext(context.Background())
}

func (d cachedDiscovery) Fresh() bool                           { return d.cache.fresh() != nil }
func (d cachedDiscovery) FreshWithContext(context.Context) bool { return d.Fresh() }
func (d cachedDiscovery) Invalidate()                           { d.cache.invalidate() }
func (d cachedDiscovery) InvalidateWithContext(context.Context) { d.Invalidate() }
