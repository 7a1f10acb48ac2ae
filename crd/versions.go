package crd

import (
	"cmp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type definedVersion = apiextensionsv1.CustomResourceDefinitionVersion

func findVersion(d *Definition, matches func(definedVersion) bool) *definedVersion {
	if i := slices.IndexFunc(d.Spec.Versions, matches); i >= 0 {
		return &d.Spec.Versions[i]
	}
	return nil
}

func versionNamed(d *Definition, name string) *definedVersion {
	return findVersion(d, func(v definedVersion) bool { return v.Name == name })
}

func storageVersion(d *Definition) *definedVersion {
	return findVersion(d, func(v definedVersion) bool { return v.Storage })
}

// servedVersion prefers the storage version, which needs no conversion.
func servedVersion(d *Definition) *definedVersion {
	return cmp.Or(
		findVersion(d, func(v definedVersion) bool { return v.Served && v.Storage }),
		findVersion(d, func(v definedVersion) bool { return v.Served }),
	)
}

func usesWebhook(d *Definition) bool {
	return d.Spec.Conversion != nil && d.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}
