package console

import (
	"context"
	"encoding/json"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// follower keeps a graph up to date with one kind, or with one object if it has a name.
// Package follow will not do: it keeps whole objects, with no bound, and bridges the outages that the page shows.
type follower struct {
	call            *call
	graph           *graph
	kind            kind
	namespace, name string
	// version is the resourceVersion to watch from.
	version string
}

// start lists the objects, and leaves the watch to a goroutine of the group.
func (f *follower) start(ctx context.Context, following *errgroup.Group) error {
	if err := f.list(ctx); err != nil {
		return f.settle(err, kindOfError(err))
	}
	if f.call.point == nil {
		following.Go(func() error { return f.watch(ctx) })
	}
	return nil
}

// settle turns the failure of one kind into a gap in the graph. One of the whole connection ends the graph.
func (f *follower) settle(err error, gap failureKind) error {
	if kind := kindOfError(err); kind == unauthorized || (kind == unreachable && !apierrors.IsServiceUnavailable(err)) {
		return err
	}
	if f.name == "" {
		f.graph.noteGap(f.kind.Resource, gap)
	}
	return nil
}

// request asks for no more than the metadata of the kinds that are large or secret, and have no status.
func (f *follower) request(metadataOnly string) *rest.Request {
	request := f.kind.collection(f.call.api.Get(), f.namespace)
	if f.name != "" {
		request.Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", f.name).String())
	}
	switch f.kind.Resource {
	case "secrets", "configmaps", "controllerrevisions.apps", "customresourcedefinitions.apiextensions.k8s.io":
		request.SetHeader("Accept", metadataOnly)
	}
	return request
}

func (f *follower) list(ctx context.Context) error {
	type page struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	for next := ""; ; {
		found, err := fetchAs[page](ctx, f.request(metadataListType).Param("limit", "250").Param("continue", next))
		if err != nil {
			return err
		}
		f.version, next = found.Metadata.ResourceVersion, found.Metadata.Continue
		for _, item := range found.Items {
			if !f.put(item) {
				return nil
			}
		}
		if next == "" {
			return nil
		}
	}
}

func (f *follower) put(content map[string]any) bool {
	object := &unstructured.Unstructured{Object: content}
	// The items of a built-in kind's list leave their type to the list, and kstatus goes by it.
	object.SetGroupVersionKind(f.kind.address().GroupVersion().WithKind(f.kind.Kind))
	return f.graph.put(nodeOf(f.kind, object))
}

func (f *follower) watch(ctx context.Context) error {
	for {
		// A server that ends each watch at once is not called in a tight loop.
		paced := time.After(time.Second)
		request := f.request(metadataType).
			Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", f.version)
		switch err := fetchEach(ctx, request, f.apply); {
		case apierrors.IsForbidden(err):
			return f.settle(err, notLive)
		case err != nil:
			// Changes may have been missed, as after a 410 or the end of a CRD. The page starts a new graph.
			return cutOff(err)
		}
		select {
		case <-paced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type watchEvent struct {
	Type   watch.EventType `json:"type"`
	Object json.RawMessage `json:"object"`
}

func (f *follower) apply(event *watchEvent) error {
	var object unstructured.Unstructured
	if err := utiljson.Unmarshal(event.Object, &object.Object); err != nil {
		return err
	}
	switch event.Type {
	case watch.Error:
		return apierrors.FromObject(&object)
	case watch.Deleted:
		f.graph.remove(object.GetUID())
	case watch.Added, watch.Modified:
		f.put(object.Object)
	}
	f.version = object.GetResourceVersion()
	return nil
}
