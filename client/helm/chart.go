package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"

	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/manifest"
)

// checked returns a copy of the spec that Helm may change.
func (s Spec) checked() (Spec, error) {
	if err := chartutil.ValidateReleaseName(s.Name); err != nil {
		return s, err
	}
	if s.Chart == nil || s.Chart.Metadata == nil {
		return s, errors.New("there is no chart")
	}
	if s.Chart.Metadata.Type == "library" {
		return s, fmt.Errorf("%s is a library chart", s.Chart.Name())
	}
	for _, wanted := range s.Chart.Metadata.Dependencies {
		if wanted != nil &&
			!slices.ContainsFunc(s.Chart.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
			return s, fmt.Errorf("the chart's dependency %q is not in its charts folder; run helm dependency build",
				wanted.Name)
		}
	}
	s.Chart = cloneChart(s.Chart)
	return s, nil
}

// cloneChart copies the parts that Helm changes as it settles the dependencies.
func cloneChart(original *chart.Chart) *chart.Chart {
	clone := *original
	clone.Metadata = new(*original.Metadata)
	clone.Metadata.Dependencies = slices.Clone(original.Metadata.Dependencies)
	for i, dependency := range clone.Metadata.Dependencies {
		if dependency != nil {
			clone.Metadata.Dependencies[i] = new(*dependency)
		}
	}
	clone.SetDependencies()
	for _, sub := range original.Dependencies() {
		clone.AddDependency(cloneChart(sub))
	}
	return &clone
}

// crdsFolder returns the content of the crds folders of a chart and of its enabled subcharts.
func crdsFolder(spec Spec) (definitions []*crd.Definition, others []*unstructured.Unstructured, err error) {
	enabled := cloneChart(spec.Chart)
	if err := chartutil.ProcessDependencies(enabled, spec.Values); err != nil {
		return nil, nil, err
	}
	var documents []manifest.Document
	for _, file := range enabled.CRDObjects() {
		found, err := manifest.Parse(file.Filename, file.File.Data)
		if err != nil {
			return nil, nil, err
		}
		documents = append(documents, found...)
	}
	for _, document := range documents {
		if !document.IsDefinition() {
			others = append(others, document.Object)
		}
	}
	definitions, err = manifest.Definitions(documents)
	return definitions, others, err
}

func (c *Client) installCRDs(ctx context.Context, spec Spec, options Options) error {
	if options.SkipCRDs {
		return nil
	}
	definitions, others, err := crdsFolder(spec)
	if err != nil {
		return err
	}
	factory, err := crd.NewFactory(c.bundle.RESTConfig(),
		crd.WithFieldManager(fieldManager), crd.WithTimeout(options.timeout()))
	if err != nil {
		return err
	}
	// Check all CRDs first, so that a refusal of one leaves all of them unchanged.
	quiet := options.CRDs
	quiet.Progress = nil
	if _, err := factory.Check(ctx, definitions, quiet); err != nil {
		return err
	}
	results, err := factory.Install(ctx, definitions, options.CRDs)
	for _, result := range results {
		if result.Action == crd.Created || result.Action == crd.Updated {
			err = errors.Join(err, c.markApplied(ctx, result.Name))
		}
	}
	if err != nil {
		return err
	}
	_, err = c.bundle.Apply(ctx, others, client.ApplyOptions{
		FieldManager:   fieldManager,
		Namespace:      c.config.Namespace,
		ForceConflicts: options.ForceConflicts,
	})
	return err
}

// markApplied records a CRD's fields as applied. To a server, the helm that updates and the helm that
// applies are two managers, so the command would otherwise meet a conflict when it next installs the chart.
func (c *Client) markApplied(ctx context.Context, name string) error {
	definitions := c.bundle.APIExtensions().ApiextensionsV1().CustomResourceDefinitions()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := definitions.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(fieldManager), fieldManager)
		if patch != nil {
			_, err = definitions.Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{
				FieldManager: fieldManager,
			})
		}
		return err
	})
}
