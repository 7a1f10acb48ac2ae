package persistentvolumes

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/release"
)

const claimKind = "PersistentVolumeClaim"

// prepareDataSources drops the sources that a claim may not have, and copies dataSource and dataSourceRef to each other.
func prepareDataSources(api release.API, c, old *claim) {
	spec, previous := &c.Spec, &corev1.PersistentVolumeClaimSpec{}
	if old != nil {
		previous = &old.Spec
	}
	if isForeign(spec.DataSourceRef) && previous.DataSourceRef == nil && !api.Enabled("CrossNamespaceVolumeDataSource") {
		spec.DataSourceRef = nil
	}
	// The older field ignores the kinds that it never supported.
	if spec.DataSource != nil && spec.DataSourceRef == nil && previous.DataSource == nil &&
		!isClaimOrSnapshot(spec.DataSource) {
		spec.DataSource = nil
	}
	switch source, ref := spec.DataSource, spec.DataSourceRef; {
	case source != nil && ref == nil:
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	case source == nil && ref != nil && !isForeign(ref):
		spec.DataSource = localPart(ref)
	}
}

func isForeign(ref *corev1.TypedObjectReference) bool {
	return ref != nil && ptr.Deref(ref.Namespace, "") != ""
}

func localPart(ref *corev1.TypedObjectReference) *corev1.TypedLocalObjectReference {
	return &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
}

func isClaimOrSnapshot(source *corev1.TypedLocalObjectReference) bool {
	group := ptr.Deref(source.APIGroup, "")
	return (group == "" && source.Kind == claimKind) ||
		(group == "snapshot.storage.k8s.io" && source.Kind == "VolumeSnapshot")
}

func validateDataSources(check *define.Checker, spec *corev1.PersistentVolumeClaimSpec) {
	source, ref := spec.DataSource, spec.DataSourceRef
	if source != nil {
		validateDataSource(check.At("dataSource"), source)
	}
	if ref == nil {
		return
	}
	validateDataSource(check.At("dataSourceRef"), localPart(ref))
	if isForeign(ref) {
		check.At("dataSourceRef", "namespace").DNSLabel(*ref.Namespace)
	}
	switch {
	case source == nil:
	case isForeign(ref):
		check.Invalid(source, "may not have a dataSource when dataSourceRef has a namespace")
	case !define.Equal(source, localPart(ref)):
		check.Invalid(source, "dataSource must match dataSourceRef")
	}
}

func validateSourceGroups(check *define.Checker, spec *corev1.PersistentVolumeClaimSpec) {
	if spec.DataSource != nil {
		check.At("dataSource", "apiGroup").DNSSubdomain(ptr.Deref(spec.DataSource.APIGroup, ""))
	}
	if spec.DataSourceRef != nil {
		check.At("dataSourceRef", "apiGroup").DNSSubdomain(ptr.Deref(spec.DataSourceRef.APIGroup, ""))
	}
}

func validateDataSource(check *define.Checker, source *corev1.TypedLocalObjectReference) {
	check.At("name").NotEmpty(source.Name)
	check.At("kind").NotEmpty(source.Kind)
	if ptr.Deref(source.APIGroup, "") == "" && source.Kind != claimKind {
		check.Invalid(source.Kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup")
	}
}
