package client

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Resource returns the dynamic client for an object's kind, in its namespace. The object is
// typed or unstructured. A missing namespace is an error, and so is one on a cluster-scoped object.
func (c *Client) Resource(ctx context.Context, object ctrlclient.Object) (dynamic.ResourceInterface, error) {
	mapping, err := c.mappingOf(ctx, object)
	if err != nil {
		return nil, err
	}
	return c.dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace()), nil
}

// Info returns an object as cli-runtime's helpers take it, with the errors of [Client.Resource].
// Its client decodes to the same form as the object's: typed or unstructured.
func (c *Client) Info(ctx context.Context, object ctrlclient.Object) (*resource.Info, error) {
	mapping, err := c.mappingOf(ctx, object)
	if err != nil {
		return nil, err
	}
	_, isUnstructured := object.(runtime.Unstructured)
	kind := mapping.GroupVersionKind
	client, err := c.restClient(restKey{
		version: kind.GroupVersion(),
		typed:   !isUnstructured && c.scheme.Recognizes(kind),
	})
	if err != nil {
		return nil, err
	}
	return &resource.Info{
		Client: client, Mapping: mapping, Object: object,
		Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion(),
	}, nil
}

type scopeError struct{ kind, name, namespace string }

func (e scopeError) Error() string {
	if e.namespace == "" {
		return fmt.Sprintf("%s %q has no namespace, but its kind is namespaced", e.kind, e.name)
	}
	return fmt.Sprintf("%s %q has the namespace %q, but its kind is cluster-scoped", e.kind, e.name, e.namespace)
}

func isNamespaced(mapping *meta.RESTMapping) bool {
	return mapping.Scope.Name() == meta.RESTScopeNameNamespace
}

// mappingOf treats the wrong scope as a miss, as the kind may have been defined anew.
func (c *Client) mappingOf(ctx context.Context, object ctrlclient.Object) (*meta.RESTMapping, error) {
	if object == nil {
		return nil, errors.New("the object is nil")
	}
	kind := object.GetObjectKind().GroupVersionKind()
	if kind.Kind == "" || kind.Version == "" {
		var err error
		if kind, err = apiutil.GVKForObject(object, c.scheme); err != nil {
			return nil, err
		}
	}
	return mapWith(ctx, mapper{c.cache}, kind.Group, kind.Kind,
		func(current meta.RESTMapperWithContext) (*meta.RESTMapping, error) {
			mapping, err := current.RESTMappingWithContext(ctx, kind.GroupKind(), kind.Version)
			if err == nil && isNamespaced(mapping) != (object.GetNamespace() != "") {
				return nil, scopeError{kind: kind.Kind, name: object.GetName(), namespace: object.GetNamespace()}
			}
			return mapping, err
		})
}

// restKey has no kind, as a client serves all those of its version alike.
type restKey struct {
	version schema.GroupVersion
	typed   bool
}

func (c *Client) restClient(key restKey) (*rest.RESTClient, error) {
	cached, known := c.restClients.Load(key)
	if !known {
		config := c.RESTConfig()
		config.ContentConfig = resource.UnstructuredPlusDefaultContentConfig()
		if key.typed {
			config.NegotiatedSerializer = serializer.NewCodecFactory(c.scheme).WithoutConversion()
		}
		config.GroupVersion, config.APIPath = &key.version, "/apis"
		if key.version.Group == "" {
			config.APIPath = "/api"
		}
		client, err := rest.RESTClientForConfigAndClient(config, c.http)
		if err != nil {
			return nil, err
		}
		cached, _ = c.restClients.LoadOrStore(key, client)
	}
	return cached.(*rest.RESTClient), nil
}
