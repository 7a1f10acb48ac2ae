// Package client gives every Kubernetes client over one connection and one discovery cache, for any API server.
//
// The cache keeps itself current. A kind that is not in it causes one refresh, however many goroutines ask, and
// refreshes that find nothing are rate-limited. It is also refreshed after a CRD is written through the bundle,
// after a request finds a kind gone, and when it is 30 seconds old.
package client

import (
	"net/http"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/coracle/coracle/internal/toolkit/connection"
)

// Client is the bundle. It is safe for concurrent use.
type Client struct {
	config    *rest.Config
	http      *http.Client
	namespace string
	scheme    *runtime.Scheme

	cache         *discoveryCache
	typed         kubernetes.Interface
	apiExtensions apiextensions.Interface
	dynamic       dynamic.Interface
	metadata      metadata.Interface
	runtime       ctrlclient.Client

	// restClients maps a restKey to a *rest.RESTClient.
	restClients sync.Map
	openAPI     openAPICache
}

// Option changes a default of [New].
type Option func(*Client)

// WithScheme names the Go types of typed objects. The default has the built-in kinds and CRDs.
func WithScheme(scheme *runtime.Scheme) Option { return func(c *Client) { c.scheme = scheme } }

// WithRuntimeClient uses the caller's controller-runtime client, such as a manager's, and by default its scheme.
func WithRuntimeClient(client ctrlclient.Client) Option {
	return func(c *Client) { c.runtime = client }
}

// WithNamespace sets the namespace for manifests that name none. The default is "default".
func WithNamespace(namespace string) Option { return func(c *Client) { c.namespace = namespace } }

// New makes no request, and does not change config. There is no rate limit unless config has a QPS or a
// RateLimiter, which then holds for all the clients together.
func New(config *rest.Config, options ...Option) (*Client, error) {
	c := &Client{}
	for _, option := range options {
		option(c)
	}
	if c.namespace == "" {
		c.namespace = metav1.NamespaceDefault
	}
	if err := c.chooseScheme(); err != nil {
		return nil, err
	}
	if err := c.connect(config); err != nil {
		return nil, err
	}
	if c.runtime == nil {
		c.runtime = &runtimeClient{bundle: c}
	}
	return c, nil
}

func (c *Client) chooseScheme() error {
	if c.scheme == nil && c.runtime != nil {
		c.scheme = c.runtime.Scheme()
	}
	if c.scheme != nil {
		return nil
	}
	c.scheme = runtime.NewScheme()
	return new(runtime.NewSchemeBuilder(scheme.AddToScheme, apiextensionsv1.AddToScheme)).AddToScheme(c.scheme)
}

func (c *Client) connect(config *rest.Config) (err error) {
	if c.config, err = connection.Share(config); err != nil {
		return err
	}
	c.cache = newDiscoveryCache()
	c.config.Transport = &observer{next: c.config.Transport, cache: c.cache}
	c.http = &http.Client{Transport: c.config.Transport, Timeout: c.config.Timeout}
	typed, err := kubernetes.NewForConfigAndClient(c.config, c.http)
	if err != nil {
		return err
	}
	c.cache.server = typed.DiscoveryClient
	extensions, err := apiextensions.NewForConfigAndClient(c.config, c.http)
	if err != nil {
		return err
	}
	c.typed, c.apiExtensions = typedClients{typed, c.cache}, extensionClients{extensions, c.cache}
	if c.dynamic, err = dynamic.NewForConfigAndClient(c.config, c.http); err != nil {
		return err
	}
	c.metadata, err = metadata.NewForConfigAndClient(c.config, c.http)
	return err
}

type typedClients struct {
	kubernetes.Interface
	cache *discoveryCache
}

func (t typedClients) Discovery() discovery.DiscoveryInterfaces { return t.cache.client() }

type extensionClients struct {
	apiextensions.Interface
	cache *discoveryCache
}

func (e extensionClients) Discovery() discovery.DiscoveryInterfaces { return e.cache.client() }

// Typed returns the clientset of the built-in kinds.
func (c *Client) Typed() kubernetes.Interface { return c.typed }

// APIExtensions returns the clientset of CRDs.
func (c *Client) APIExtensions() apiextensions.Interface { return c.apiExtensions }

// Dynamic returns the client for unstructured objects.
func (c *Client) Dynamic() dynamic.Interface { return c.dynamic }

// Metadata returns the client that reads only the metadata of objects.
func (c *Client) Metadata() metadata.Interface { return c.metadata }

// Runtime returns the controller-runtime client. Unless it is the caller's own, it reads from the server, with no cache.
func (c *Client) Runtime() ctrlclient.Client { return c.runtime }

// Discovery returns the discovery cache. If some API groups are broken, its lists have the
// others, beside an error for which discovery.IsGroupDiscoveryFailedError is true.
func (c *Client) Discovery() discovery.CachedDiscoveryInterface { return c.cache.client() }

// Mapper returns the REST mapper, which also takes short names.
func (c *Client) Mapper() meta.ResettableRESTMapper { return mapper{c.cache} }

// HTTPClient returns the one HTTP client, which adds the credentials to each request.
func (c *Client) HTTPClient() *http.Client { return c.http }

// RESTConfig returns a new configuration that carries the shared transport in place of TLS settings and
// credentials. Any client built from it uses the bundle's connection, but it will not do for exec or port-forward.
func (c *Client) RESTConfig() *rest.Config { return rest.CopyConfig(c.config) }

// CloseIdleConnections releases the connection, unless a request is using it. The next request opens another.
func (c *Client) CloseIdleConnections() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }
