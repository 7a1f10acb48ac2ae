package persistentvolumes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// ClaimSpecWarnings returns the warnings about the spec of a claim, or of a template for claims.
func ClaimSpecWarnings(path *field.Path, spec *corev1.PersistentVolumeClaimSpec) []string {
	return slices.Concat(
		storageWarnings(path.Child("resources", "requests"), spec.Resources.Requests),
		storageWarnings(path.Child("resources", "limits"), spec.Resources.Limits),
	)
}

func storageWarnings(path *field.Path, resources corev1.ResourceList) []string {
	return define.FractionalBytesWarnings(path.Key(string(corev1.ResourceStorage)), *resources.Storage())
}

func annotationWarnings(annotations map[string]string, key, since, successor string) []string {
	if _, found := annotations[key]; !found {
		return nil
	}
	return []string{fmt.Sprintf("metadata.annotations[%s]: deprecated since %s; use %q attribute instead", key,
		since, successor)}
}

func claimWarnings(c, _ *claim) []string {
	return slices.Concat(
		annotationWarnings(c.Annotations, classAnnotation, "v1.8", "storageClassName"),
		ClaimSpecWarnings(field.NewPath("spec"), &c.Spec),
	)
}

func volumeWarnings(v, _ *volume) []string {
	path, spec := field.NewPath("spec"), &v.Spec
	warnings := slices.Concat(
		annotationWarnings(v.Annotations, classAnnotation, "v1.8", "storageClassName"),
		annotationWarnings(v.Annotations, corev1.MountOptionAnnotation, "v1.31", "mountOptions"),
	)
	if spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle {
		warnings = append(warnings, "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. "+
			"Instead, the recommended approach is to use dynamic provisioning.")
	}
	if spec.NodeAffinity != nil && spec.NodeAffinity.Required != nil {
		terms := path.Child("nodeAffinity", "required", "nodeSelectorTerms")
		for i, term := range spec.NodeAffinity.Required.NodeSelectorTerms {
			warnings = append(warnings, define.NodeSelectorTermWarnings(terms.Index(i), term)...)
		}
	}
	return append(warnings, removedDriverWarnings(&spec.PersistentVolumeSource)...)
}

func removedDriverWarnings(source *corev1.PersistentVolumeSource) (warnings []string) {
	removed := func(isSet bool, name, deprecatedIn, removedIn string) {
		if isSet {
			warnings = append(warnings, fmt.Sprintf("spec.%s: deprecated in %s, non-functional in %s+", name,
				deprecatedIn, removedIn))
		}
	}
	removed(source.CephFS != nil, "cephfs", "v1.28", "v1.31")
	removed(source.PhotonPersistentDisk != nil, "photonPersistentDisk", "v1.11", "v1.16")
	removed(source.ScaleIO != nil, "scaleIO", "v1.16", "v1.22")
	removed(source.StorageOS != nil, "storageOS", "v1.22", "v1.25")
	removed(source.Glusterfs != nil, "glusterfs", "v1.25", "v1.26")
	removed(source.RBD != nil, "rbd", "v1.28", "v1.31")
	return warnings
}
