package validate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/manifest"
)

// ClusterSchemas returns those of a cluster's CRDs whose group the documents use. All that it does there is list CRDs.
func ClusterSchemas(
	ctx context.Context, config *rest.Config, documents []manifest.Document,
) ([]manifest.Document, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // one page is asked for at a time
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	definitions := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	var schemas []manifest.Document
	// A CRD can take a megabyte, so the pages are small.
	for options := (metav1.ListOptions{Limit: 20}); ; {
		page, err := definitions.List(ctx, options)
		if err != nil {
			return nil, fmt.Errorf("cannot list the cluster's CRDs: %w", err)
		}
		for _, definition := range page.Items {
			_, group, _ := strings.Cut(definition.GetName(), ".")
			if !slices.ContainsFunc(documents, func(d manifest.Document) bool { return d.Identity().Group == group }) {
				continue
			}
			parsed, err := clusterDocument(definition.GetName(), definition.Object)
			if err != nil {
				return nil, err
			}
			schemas = append(schemas, parsed...)
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return schemas, nil
		}
	}
}

// clusterDocument reads a CRD of a cluster as it would be read from a file.
func clusterDocument(name string, definition any) ([]manifest.Document, error) {
	data, err := json.Marshal(definition)
	if err != nil {
		return nil, err
	}
	return manifest.Parse("the cluster's "+name, data)
}
