package validate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/manifest"
)

// PublishedSchemas returns CRDs for the custom kinds of the documents' API versions, made from a cluster's discovery
// and OpenAPI v3 documents. Every user may read those. They lack only what a CRD demands of an object's name.
func PublishedSchemas(
	ctx context.Context, config *rest.Config, documents []manifest.Document,
) ([]manifest.Document, error) {
	config = dynamic.ConfigFor(config)
	config.QPS = -1 // one document is asked for at a time
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	definitions := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, version := range customVersions(documents) {
		published, err := fetchVersion(ctx, client, version)
		if err != nil {
			return nil, fmt.Errorf("cannot read the cluster's schemas of %s: %w", version, err)
		}
		published.addTo(definitions)
	}
	var schemas []manifest.Document
	for name, definition := range definitions {
		parsed, err := clusterDocument(name, definition)
		if err != nil {
			return nil, err
		}
		schemas = append(schemas, parsed...)
	}
	return schemas, nil
}

// customVersions returns those of the documents' API versions that a CRD could define.
func customVersions(documents []manifest.Document) []schema.GroupVersion {
	var versions []schema.GroupVersion
	for _, document := range documents {
		of := document.Object.GroupVersionKind().GroupVersion()
		faults := slices.Concat(validation.IsDNS1123Subdomain(of.Group), validation.IsDNS1035Label(of.Version))
		if len(faults) == 0 && strings.Contains(of.Group, ".") && !slices.Contains(versions, of) {
			versions = append(versions, of)
		}
	}
	return versions
}

// publishedVersion is what a cluster tells of one API version.
type publishedVersion struct {
	schema.GroupVersion
	discovery metav1.APIResourceList
	openAPI   struct {
		Components struct {
			Schemas map[string]apiextensionsv1.JSONSchemaProps `json:"schemas"`
		} `json:"components"`
	}
}

// fetchVersion returns no resources for a version that the cluster lacks.
func fetchVersion(ctx context.Context, client rest.Interface, of schema.GroupVersion) (*publishedVersion, error) {
	get := func(root string, into any) error {
		result := client.Get().AbsPath(root, of.Group, of.Version).SetHeader("Accept", "application/json").Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		data, _ := result.Raw() // its error is the one above
		return json.Unmarshal(data, into)
	}
	published := &publishedVersion{GroupVersion: of}
	if err := get("/apis", &published.discovery); apierrors.IsNotFound(err) {
		return published, nil
	} else if err != nil {
		return nil, err
	}
	return published, get("/openapi/v3/apis", &published.openAPI)
}

// addTo adds the version to the CRD of each of its custom kinds.
func (p *publishedVersion) addTo(definitions map[string]*apiextensionsv1.CustomResourceDefinition) {
	// The schema of a custom kind is named by the labels of its group in reverse, and that of a built-in kind is not.
	labels := strings.Split(p.Group, ".")
	slices.Reverse(labels)
	prefix := strings.Join(labels, ".") + "." + p.Version + "."
	for _, resource := range p.discovery.APIResources {
		root, isCustom := p.openAPI.Components.Schemas[prefix+resource.Kind]
		if !isCustom || strings.Contains(resource.Name, "/") || !inlineMetadata(&root) {
			continue
		}
		name := resource.Name + "." + p.Group
		if definitions[name] == nil {
			definitions[name] = newDefinition(name, p.Group, resource)
		}
		spec := &definitions[name].Spec
		version := apiextensionsv1.CustomResourceDefinitionVersion{
			Name: p.Version, Served: true, Storage: len(spec.Versions) == 0,
			Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
		}
		isStatus := func(other metav1.APIResource) bool { return other.Name == resource.Name+"/status" }
		if slices.ContainsFunc(p.discovery.APIResources, isStatus) {
			version.Subresources = &apiextensionsv1.CustomResourceSubresources{
				Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
			}
		}
		spec.Versions = append(spec.Versions, version)
	}
}

func newDefinition(name, group string, resource metav1.APIResource) *apiextensionsv1.CustomResourceDefinition {
	definition := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{
			Name: name,
			// A group below k8s.io needs this annotation.
			Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a copy"},
		},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.ClusterScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: resource.Kind, Plural: resource.Name},
		},
	}
	definition.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if resource.Namespaced {
		definition.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	return definition
}

// inlineMetadata replaces the references to ObjectMeta, which a server adds as it publishes a CRD's schema.
// It returns false at any other reference: such a kind belongs to an aggregated server.
func inlineMetadata(node *apiextensionsv1.JSONSchemaProps) bool {
	reference := node.Ref
	if reference == nil && len(node.AllOf) == 1 {
		reference = node.AllOf[0].Ref
	}
	if reference != nil {
		*node = apiextensionsv1.JSONSchemaProps{Type: "object"}
		return strings.HasSuffix(*reference, ".ObjectMeta")
	}
	for name, property := range node.Properties {
		if !inlineMetadata(&property) {
			return false
		}
		node.Properties[name] = property
	}
	if items := node.Items; items != nil && items.Schema != nil {
		return inlineMetadata(items.Schema)
	}
	if values := node.AdditionalProperties; values != nil && values.Schema != nil {
		return inlineMetadata(values.Schema)
	}
	return true
}
