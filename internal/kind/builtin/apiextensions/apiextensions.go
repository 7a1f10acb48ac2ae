// Package apiextensions defines the kinds of the API group apiextensions.k8s.io.
package apiextensions

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type crd = apiextensionsv1.CustomResourceDefinition

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{definitions()}
}

func definitions() define.Row {
	return define.Kind(define.Names{
		Version:    apiextensionsv1.SchemeGroupVersion,
		Resource:   "customresourcedefinitions",
		ShortNames: []string{"crd", "crds"},
		Categories: define.CategoryExtensions(),
		Status:     true,
	}, func(env define.Environment) define.Behavior[crd] {
		return define.Behavior[crd]{
			ValidatesMetadata:       true,
			Generation:              true,
			RequiresResourceVersion: true,
			Defaults:                apiextensionsv1.SetObjectDefaults_CustomResourceDefinition,
			Prepare:                 prepareDefinition,
			Validate:                validateDefinition,
			ValidateStatus:          validateDefinitionStatus,
			Finish: func(ctx context.Context, d, old *crd) error {
				return setAcceptedStatus(ctx, env, d, old)
			},
			Claims:   acceptedClaims,
			Detach:   detachVersions,
			Columns:  definitionColumns(),
			Deletion: kind.Deletion{Begin: func(obj kind.Object) { beginCleanup(define.As[crd](obj)) }},
		}
	})
}

// detachVersions takes the schemas out of a CRD until attach is called. Its versions are an atomic list, so the field
// manager gets the same result without walking them.
func detachVersions(d *crd) (attach func()) {
	versions := d.Spec.Versions
	d.Spec.Versions = slices.Clone(versions)
	for i := range versions {
		d.Spec.Versions[i].Schema = nil
	}
	return func() { d.Spec.Versions = versions }
}

func toInternal(d *crd) (*apiextensions.CustomResourceDefinition, error) {
	internal := &apiextensions.CustomResourceDefinition{}
	return internal, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(d,
		internal, nil)
}

func prepareDefinition(_ context.Context, d, _ *crd, _ user.Info) error {
	// A round trip through the internal type gives defaults and enums one spelling, so that equal specs compare equal.
	internal, err := toInternal(d)
	if err != nil {
		return err
	}
	var regular crd
	fromInternal := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition
	if err := fromInternal(internal, &regular, nil); err != nil {
		return err
	}
	d.Spec = regular.Spec
	if storage, err := apihelpers.GetCRDStorageVersion(d); err == nil && !apihelpers.IsStoredVersion(d, storage) {
		d.Status.StoredVersions = append(d.Status.StoredVersions, storage)
	}
	return nil
}

func beginCleanup(d *crd) {
	if !apihelpers.CRDHasFinalizer(d, apiextensionsv1.CustomResourceCleanupFinalizer) {
		d.Finalizers = append(d.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer)
	}
	SetCondition(d, apiextensionsv1.Terminating, true, "InstanceDeletionPending",
		"CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon")
}
