package client

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

var _ resource.RESTClientGetter = (*Client)(nil)

// ToRESTConfig is [Client.RESTConfig], for cli-runtime's RESTClientGetter.
func (c *Client) ToRESTConfig() (*rest.Config, error) { return c.RESTConfig(), nil }

// ToDiscoveryClient is [Client.Discovery], for cli-runtime's RESTClientGetter.
func (c *Client) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.Discovery(), nil
}

// ToRESTMapper is [Client.Mapper], for cli-runtime's RESTClientGetter.
func (c *Client) ToRESTMapper() (meta.RESTMapper, error) { return c.Mapper(), nil }

// ToRawKubeConfigLoader gives the bundle's server and namespace, for cli-runtime's RESTClientGetter. It reads no file.
func (c *Client) ToRawKubeConfigLoader() clientcmd.ClientConfig { return kubeconfig{c} }

type kubeconfig struct{ bundle *Client }

func (k kubeconfig) ClientConfig() (*rest.Config, error) { return k.bundle.ToRESTConfig() }

func (k kubeconfig) Namespace() (string, bool, error) { return k.bundle.namespace, false, nil }

func (k kubeconfig) ConfigAccess() clientcmd.ConfigAccess {
	return &clientcmd.ClientConfigLoadingRules{}
}

func (k kubeconfig) RawConfig() (clientcmdapi.Config, error) {
	const name = "bundle"
	config := clientcmdapi.NewConfig()
	config.Clusters[name] = &clientcmdapi.Cluster{Server: k.bundle.config.Host}
	config.Contexts[name] = &clientcmdapi.Context{Cluster: name, Namespace: k.bundle.namespace}
	config.CurrentContext = name
	return *config, nil
}
