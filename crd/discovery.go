package crd

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"
	var document apidiscoveryv2.APIGroupDiscoveryList
	if err := v.factory.getJSON(ctx, aggregated, &document, "/apis"); err != nil {
		return nil, err
	}
	v.readAt, v.resources = began, nil
	if document.Kind == "APIGroupDiscoveryList" {
		v.resources = index(document)
	}
	return v.resources, nil
}

func index(document apidiscoveryv2.APIGroupDiscoveryList) map[schema.GroupVersionResource]*metav1.APIResource {
	resources := map[schema.GroupVersionResource]*metav1.APIResource{}
	for _, group := range document.Items {
		for _, version := range group.Versions {
			for _, resource := range version.Resources {
				if resource.ResponseKind != nil {
					key := schema.GroupVersionResource{
						Group:    group.Name,
						Version:  version.Version,
						Resource: resource.Resource,
					}
					resources[key] = &metav1.APIResource{
						Kind:       resource.ResponseKind.Kind,
						ShortNames: resource.ShortNames,
					}
				}
			}
		}
	}
	return resources
}

// discover returns a resource from the document of its own version, or nil if it is not there.
func (f *Factory) discover(ctx context.Context, resource schema.GroupVersionResource) (*metav1.APIResource, error) {
	var list metav1.APIResourceList
	err := f.getJSON(ctx, runtime.ContentTypeJSON, &list, "/apis", resource.Group, resource.Version)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, listed := range list.APIResources {
		if listed.Name == resource.Resource {
			return &listed, nil
		}
	}
	return nil, nil
}

func (f *Factory) getJSON(ctx context.Context, accept string, into runtime.Object, path ...string) error {
	data, err := f.definitions.GetClient().Get().AbsPath(path...).SetHeader("Accept", accept).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func resourceOf(d *Definition, version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: d.Spec.Group, Version: version, Resource: d.Spec.Names.Plural}
}
