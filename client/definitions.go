package client

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/manifest"
)

// checkDefinition runs the upgrade check on a CRD that is about to be applied.
func (a *applier) checkDefinition(
	ctx context.Context, e *entry, document manifest.Document, live *unstructured.Unstructured,
) (err error) {
	if e.definition, err = document.Definition(); err != nil || live == nil || a.ForceCRDs {
		return err
	}
	results, err := a.factory.Check(ctx, []*crd.Definition{e.definition}, crd.InstallOptions{})
	if len(results) == 1 {
		return results[0].Err
	}
	return err
}

// awaitDefinitions waits until the applied CRDs are served.
func (a *applier) awaitDefinitions(ctx context.Context) {
	var applied []*entry
	var definitions []*crd.Definition
	for _, e := range a.entries {
		if e.definition != nil && e.Err == nil && !a.DryRun {
			applied, definitions = append(applied, e), append(definitions, e.definition)
		}
	}
	// They exist, so this only waits.
	results, _ := a.factory.Install(ctx, definitions, crd.InstallOptions{CreateOnly: true})
	for i, result := range results {
		applied[i].Err = result.Err
	}
	if len(results) > 0 {
		a.client.cache.invalidate()
	}
}

// defines tells whether a CRD among the objects serves a kind.
func (a *applier) defines(kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(a.entries, func(e *entry) bool {
		return e.definition != nil && e.Err == nil && e.definition.Spec.Group == kind.Group &&
			e.definition.Spec.Names.Kind == kind.Kind &&
			slices.ContainsFunc(e.definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
				return v.Served && v.Name == kind.Version
			})
	})
}
