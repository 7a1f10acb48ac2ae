// Package remote reaches objects of any kind on an API server. It reads discovery by itself, as client-go's
// package for that would bring the scheme of every built-in kind into the program.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/connection"
)

// Server holds the clients of one server, over one connection.
type Server struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Factory  *crd.Factory
	raw      rest.Interface
	config   *rest.Config
}

// New makes no request.
func New(config *rest.Config) (*Server, error) {
	config, err := connection.Share(config)
	if err != nil {
		return nil, err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return quietReads{next} })
	s := &Server{config: config}
	if s.raw, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(config)); err != nil {
		return nil, err
	}
	if s.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if s.Metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	s.Factory, err = crd.NewFactory(config)
	return s, err
}

// FactoryAs returns a factory on the same connection that writes as a field manager.
func (s *Server) FactoryAs(manager string) (*crd.Factory, error) {
	return crd.NewFactory(s.config, crd.WithFieldManager(manager))
}

// quietReads drops the warnings of reads. To go through every kind is to be told of each deprecated one, used or not.
// It fails a list from which Coracle has left damaged objects out, as whoever reads it would take them for absent.
type quietReads struct{ next http.RoundTripper }

func (q quietReads) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := q.next.RoundTrip(request)
	if err != nil || request.Method != http.MethodGet {
		return response, err
	}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning")) // a malformed one is not Coracle's
	response.Header.Del("Warning")
	for _, warning := range warnings {
		if strings.HasPrefix(warning.Text, "damaged objects were left out") {
			return nil, errors.Join(fmt.Errorf("%s; replace or delete them first", printable.Text(warning.Text)),
				response.Body.Close())
		}
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connection, to close it.
func (q quietReads) WrappedRoundTripper() http.RoundTripper { return q.next }

// Resource is one version of a kind, as discovery lists it.
type Resource struct {
	metav1.APIResource
	// HasStatus tells that the status is written through a subresource.
	HasStatus bool
}

// GroupVersionResource returns the address of the objects.
func (r Resource) GroupVersionResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Name}
}

// Groups returns the API groups, the core group first.
func (s *Server) Groups(ctx context.Context) ([]metav1.APIGroup, error) {
	var list metav1.APIGroupList
	if err := s.get(ctx, &list, "/apis"); err != nil {
		return nil, err
	}
	core := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: "v1", Version: "v1"}}}
	return slices.Insert(list.Groups, 0, core), nil
}

// Resources returns the kinds of a group's version. There are none if it is not served.
func (s *Server) Resources(ctx context.Context, of schema.GroupVersion) ([]Resource, error) {
	path := []string{"/apis", of.Group, of.Version}
	if of.Group == "" {
		path = []string{"/api", of.Version}
	}
	var list metav1.APIResourceList
	if err := s.get(ctx, &list, path...); err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("discover %s: %w", of, err)
	}
	var resources []Resource
	for _, listed := range list.APIResources {
		if !strings.Contains(listed.Name, "/") {
			listed.Group, listed.Version = of.Group, of.Version
			hasStatus := slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool {
				return other.Name == listed.Name+"/status"
			})
			resources = append(resources, Resource{listed, hasStatus})
		}
	}
	return resources, nil
}

// Definitions returns the address of the CRDs: v1, or v1beta1 if the server has only that.
func (s *Server) Definitions(ctx context.Context) (schema.GroupVersionResource, error) {
	for _, version := range []string{"v1", "v1beta1"} {
		of := schema.GroupVersion{Group: "apiextensions.k8s.io", Version: version}
		if resources, err := s.Resources(ctx, of); err != nil || len(resources) > 0 {
			return of.WithResource("customresourcedefinitions"), err
		}
	}
	return schema.GroupVersionResource{}, errors.New("the server does not serve CRDs")
}

// Release returns the server's release of Kubernetes, such as "1.34".
func (s *Server) Release(ctx context.Context) (string, error) {
	var info version.Info
	if err := s.get(ctx, &info, "/version"); err != nil {
		return "", fmt.Errorf("read the server's version: %w", err)
	}
	// Hosted clusters add a plus sign.
	return info.Major + "." + strings.TrimSuffix(info.Minor, "+"), nil
}

func (s *Server) get(ctx context.Context, into any, path ...string) error {
	result := s.raw.Get().AbsPath(path...).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	data, _ := result.Raw()
	return json.Unmarshal(data, into)
}
