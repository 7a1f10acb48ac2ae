package crd

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/discovery"
)

// discoveryView reads the document from which clients learn of kinds, once for all who ask at a time.
type discoveryView struct {
	factory *Factory
	reading *semaphore.Weighted
	readAt  time.Time
	// resources is nil if the server has no aggregated discovery.
	resources map[schema.GroupVersionResource]*metav1.APIResource
}

func (f *Factory) newDiscoveryView() *discoveryView {
	return &discoveryView{factory: f, reading: semaphore.NewWeighted(1)}
}

// shows tells whether discovery has a definition's served versions under its accepted names, and no others.
func (v *discoveryView) shows(ctx context.Context, d *Definition) (bool, error) {
	found, err := v.find(ctx, d)
	if err != nil {
		return false, err
	}
	names := d.Status.AcceptedNames
	return !slices.ContainsFunc(d.Spec.Versions, func(version definedVersion) bool {
		listed := found[version.Name]
		return version.Served != (listed != nil) ||
			listed != nil && (listed.Kind != names.Kind || !slices.Equal(listed.ShortNames, names.ShortNames))
	}), nil
}

// find returns what discovery says, as of now, of each version of a definition that it lists.
func (v *discoveryView) find(ctx context.Context, d *Definition) (map[string]*metav1.APIResource, error) {
	all, err := v.current(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]*metav1.APIResource{}
	for _, version := range d.Spec.Versions {
		listed := all[resourceOf(d, version.Name)]
		if all == nil {
			if listed, err = v.factory.discover(ctx, resourceOf(d, version.Name)); err != nil {
				return nil, err
			}
		}
		if listed != nil {
			found[version.Name] = listed
		}
	}
	return found, nil
}

func (v *discoveryView) current(ctx context.Context) (map[schema.GroupVersionResource]*metav1.APIResource, error) {
	asked := time.Now()
	if err := v.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer v.reading.Release(1)
	if v.readAt.After(asked) {
		return v.resources, nil
	}
	began := time.Now()
	document, err := v.factory.getRaw(ctx, discovery.Accept, "/apis")
	if err != nil {
		return nil, err
	}
	listed, err := discovery.Parse(document)
	if errors.Is(err, discovery.ErrNotAggregated) {
		v.readAt, v.resources = began, nil
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	v.readAt, v.resources = began, map[schema.GroupVersionResource]*metav1.APIResource{}
	for _, resource := range listed {
		if resource.Kind != "" {
			v.resources[resource.GroupVersionResource] = &metav1.APIResource{Kind: resource.Kind, ShortNames: resource.ShortNames}
		}
	}
	return v.resources, nil
}

// discover returns a resource from the document of its own version, or nil if it is not there.
func (f *Factory) discover(ctx context.Context, resource schema.GroupVersionResource) (*metav1.APIResource, error) {
	document, err := f.getRaw(ctx, runtime.ContentTypeJSON, "/apis", resource.Group, resource.Version)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var list metav1.APIResourceList
	if err := json.Unmarshal(document, &list); err != nil {
		return nil, err
	}
	for _, listed := range list.APIResources {
		if listed.Name == resource.Resource {
			return &listed, nil
		}
	}
	return nil, nil
}

func (f *Factory) getRaw(ctx context.Context, accept string, path ...string) ([]byte, error) {
	return f.definitions.GetClient().Get().AbsPath(path...).SetHeader("Accept", accept).DoRaw(ctx)
}

func resourceOf(d *Definition, version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: d.Spec.Group, Version: version, Resource: d.Spec.Names.Plural}
}
