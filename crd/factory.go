package crd

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/toolkit/connection"
)

const definitionsResource = "customresourcedefinitions"

// Factory manages the CRDs of one cluster. It is safe for concurrent use.
type Factory struct {
	timeout time.Duration
	manager string

	// The generated clientset is not used, as it would bring the scheme of every built-in kind into the program.
	definitions *gentype.ClientWithList[*Definition, *apiextensionsv1.CustomResourceDefinitionList]
	dynamic     dynamic.Interface
	metadata    metadata.Interface
}

// Option changes a default of [NewFactory].
type Option func(*Factory)

// WithTimeout bounds each wait for a definition to be served or to be gone. The default is 60 seconds.
func WithTimeout(timeout time.Duration) Option { return func(f *Factory) { f.timeout = timeout } }

// WithFieldManager names the writer of definitions, and of objects through a [Store]. The default is "coracle".
func WithFieldManager(name string) Option { return func(f *Factory) { f.manager = name } }

// NewFactory makes no request, and limits the rate of later ones only if config does.
// To use the connection of a client bundle, pass its RESTConfig.
func NewFactory(config *rest.Config, options ...Option) (*Factory, error) {
	f := &Factory{}
	for _, option := range options {
		option(f)
	}
	f.timeout, f.manager = cmp.Or(f.timeout, time.Minute), cmp.Or(f.manager, "coracle")
	if f.timeout < 0 {
		return nil, fmt.Errorf("the timeout must be positive, not %v", f.timeout)
	}
	config, err := connection.Share(config)
	if err != nil {
		return nil, err
	}
	if f.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if f.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := apiextensionsv1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	// A large CRD takes many times longer to encode and decode as JSON.
	config.APIPath, config.ContentConfig = "/apis", rest.ContentConfig{
		GroupVersion:         new(apiextensionsv1.SchemeGroupVersion),
		NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
		ContentType:          runtime.ContentTypeProtobuf,
		AcceptContentTypes:   runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON,
	}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	f.definitions = gentype.NewClientWithList(definitionsResource, client, runtime.NewParameterCodec(scheme), "",
		func() *Definition { return &Definition{} },
		func() *apiextensionsv1.CustomResourceDefinitionList {
			return &apiextensionsv1.CustomResourceDefinitionList{}
		})
	return f, nil
}

// Get returns the installed definition with a name such as "boats.example.com".
func (f *Factory) Get(ctx context.Context, name string) (*Definition, error) {
	definition, err := f.definitions.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return definition, nil
}

// Has tells whether a definition is installed and established, and not being removed.
func (f *Factory) Has(ctx context.Context, name string) (bool, error) {
	definition, err := f.Get(ctx, name)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && isEstablished(definition) && definition.DeletionTimestamp == nil, err
}

// List returns every installed definition, by name.
func (f *Factory) List(ctx context.Context) ([]*Definition, error) {
	var all []*Definition
	for options := (metav1.ListOptions{Limit: 100}); ; {
		page, err := f.definitions.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			all = append(all, &page.Items[i])
		}
		options.Continue = page.Continue
		if page.Continue == "" {
			return all, nil
		}
	}
}

// objects returns the objects of an installed definition, in a served version.
func (f *Factory) objects(d *Definition, version *definedVersion) (dynamic.NamespaceableResourceInterface, error) {
	if version == nil || !version.Served {
		return nil, fmt.Errorf("the objects of %s cannot be read, as their version is not served", d.Name)
	}
	return f.dynamic.Resource(resourceOf(d, version.Name)), nil
}
