package registration

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/remote"
)

// revision is one state of an object.
type revision struct {
	uid             types.UID
	resourceVersion string
}

// definitions returns the outlines of the CRDs, the oldest first. It fetches only those that have changed.
func (s *syncer) definitions(ctx context.Context, resource schema.GroupVersionResource) ([]*crd.Definition, error) {
	list, err := s.server.Metadata.Resource(resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	outlines := map[revision]*crd.Definition{}
	var all []*crd.Definition
	for _, item := range list.Items {
		state := revision{item.UID, item.ResourceVersion}
		outline := s.outlines[state]
		if outline == nil {
			if outline, err = s.outline(ctx, resource, item.Name); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		outlines[state], all = outline, append(all, outline)
	}
	s.outlines = outlines
	slices.SortFunc(all, func(a, b *crd.Definition) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

func (s *syncer) outline(
	ctx context.Context, resource schema.GroupVersionResource, name string,
) (*crd.Definition, error) {
	object, err := s.server.Dynamic.Resource(resource).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return remote.Outline(data)
}

// install creates or updates the CRD of the registrations.
func (s *syncer) install(ctx context.Context, resource schema.GroupVersionResource) error {
	definition, err := Definition()
	if err != nil {
		return err
	}
	if resource.Version == "v1" {
		_, err := s.server.Factory.Install(ctx, []*crd.Definition{definition}, crd.InstallOptions{})
		return err
	}
	// The factory speaks only v1.
	var neutral apiextensions.CustomResourceDefinition
	var old apiextensionsv1beta1.CustomResourceDefinition
	if err := errors.Join(
		apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(definition,
			&neutral, nil),
		apiextensionsv1beta1.Convert_apiextensions_CustomResourceDefinition_To_v1beta1_CustomResourceDefinition(&neutral,
			&old, nil),
	); err != nil {
		return err
	}
	old.APIVersion, old.Kind = resource.GroupVersion().String(), "CustomResourceDefinition"
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&old)
	if err != nil {
		return err
	}
	definitions := s.server.Dynamic.Resource(resource)
	_, err = definitions.Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, longestPause)
	defer cancel()
	return follow.Until(ctx, s.server.Metadata.Resource(resource), old.Name, func(metav1.Object) (bool, error) {
		outline, err := s.outline(ctx, resource, old.Name)
		return err == nil && isEstablished(outline), err
	})
}
