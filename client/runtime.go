package client

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// runtimeClient replaces its controller-runtime client after each refresh of
// discovery, as that remembers the path and the scope of a kind for ever.
type runtimeClient struct {
	bundle *Client

	mu       sync.Mutex
	inner    ctrlclient.Client
	snapshot *snapshot
}

func (r *runtimeClient) do(ctx context.Context, call func(ctrlclient.Client) error) error {
	s, err := r.bundle.cache.current(ctx)
	if err != nil {
		return err
	}
	inner, err := r.clientFor(s)
	if err != nil {
		return err
	}
	return call(inner)
}

func (r *runtimeClient) clientFor(s *snapshot) (ctrlclient.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.snapshot != nil && r.snapshot.number >= s.number {
		return r.inner, nil
	}
	// Left to its own logger, controller-runtime complains unless the program has set that up.
	config := r.bundle.RESTConfig()
	if config.WarningHandler == nil && config.WarningHandlerWithContext == nil {
		config.WarningHandlerWithContext = rest.WarningLogger{}
	}
	inner, err := ctrlclient.New(config, ctrlclient.Options{
		HTTPClient: r.bundle.http,
		Scheme:     r.Scheme(),
		Mapper:     r.RESTMapper(),
		Log:        klog.Background(),
	})
	if err == nil {
		r.inner, r.snapshot = inner, s
	}
	return inner, err
}

func (r *runtimeClient) Scheme() *runtime.Scheme     { return r.bundle.scheme }
func (r *runtimeClient) RESTMapper() meta.RESTMapper { return r.bundle.Mapper() }

func (r *runtimeClient) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, r.Scheme())
}

func (r *runtimeClient) IsObjectNamespaced(object runtime.Object) (bool, error) {
	return apiutil.IsObjectNamespaced(object, r.Scheme(), r.RESTMapper())
}

func (r *runtimeClient) Get(
	ctx context.Context, key ctrlclient.ObjectKey, object ctrlclient.Object, options ...ctrlclient.GetOption,
) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.Get(ctx, key, object, options...) })
}

func (r *runtimeClient) List(ctx context.Context, list ctrlclient.ObjectList, options ...ctrlclient.ListOption) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.List(ctx, list, options...) })
}

func (r *runtimeClient) Create(ctx context.Context, object ctrlclient.Object, options ...ctrlclient.CreateOption) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.Create(ctx, object, options...) })
}

func (r *runtimeClient) Update(ctx context.Context, object ctrlclient.Object, options ...ctrlclient.UpdateOption) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.Update(ctx, object, options...) })
}

func (r *runtimeClient) Patch(
	ctx context.Context, object ctrlclient.Object, patch ctrlclient.Patch, options ...ctrlclient.PatchOption,
) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.Patch(ctx, object, patch, options...) })
}

func (r *runtimeClient) Apply(
	ctx context.Context, object runtime.ApplyConfiguration, options ...ctrlclient.ApplyOption,
) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.Apply(ctx, object, options...) })
}

func (r *runtimeClient) Delete(ctx context.Context, object ctrlclient.Object, options ...ctrlclient.DeleteOption) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.Delete(ctx, object, options...) })
}

func (r *runtimeClient) DeleteAllOf(
	ctx context.Context, object ctrlclient.Object, options ...ctrlclient.DeleteAllOfOption,
) error {
	return r.do(ctx, func(c ctrlclient.Client) error { return c.DeleteAllOf(ctx, object, options...) })
}

func (r *runtimeClient) Status() ctrlclient.SubResourceWriter { return r.SubResource("status") }

func (r *runtimeClient) SubResource(name string) ctrlclient.SubResourceClient {
	return subresourceClient{r, name}
}

type subresourceClient struct {
	parent *runtimeClient
	name   string
}

func (s subresourceClient) do(ctx context.Context, call func(ctrlclient.SubResourceClient) error) error {
	return s.parent.do(ctx, func(c ctrlclient.Client) error { return call(c.SubResource(s.name)) })
}

func (s subresourceClient) Get(
	ctx context.Context, object, body ctrlclient.Object, options ...ctrlclient.SubResourceGetOption,
) error {
	return s.do(ctx, func(c ctrlclient.SubResourceClient) error { return c.Get(ctx, object, body, options...) })
}

func (s subresourceClient) Create(
	ctx context.Context, object, body ctrlclient.Object, options ...ctrlclient.SubResourceCreateOption,
) error {
	return s.do(ctx, func(c ctrlclient.SubResourceClient) error { return c.Create(ctx, object, body, options...) })
}

func (s subresourceClient) Update(
	ctx context.Context, object ctrlclient.Object, options ...ctrlclient.SubResourceUpdateOption,
) error {
	return s.do(ctx, func(c ctrlclient.SubResourceClient) error { return c.Update(ctx, object, options...) })
}

func (s subresourceClient) Patch(
	ctx context.Context, object ctrlclient.Object, patch ctrlclient.Patch, options ...ctrlclient.SubResourcePatchOption,
) error {
	return s.do(ctx, func(c ctrlclient.SubResourceClient) error { return c.Patch(ctx, object, patch, options...) })
}

func (s subresourceClient) Apply(
	ctx context.Context, object runtime.ApplyConfiguration, options ...ctrlclient.SubResourceApplyOption,
) error {
	return s.do(ctx, func(c ctrlclient.SubResourceClient) error { return c.Apply(ctx, object, options...) })
}
