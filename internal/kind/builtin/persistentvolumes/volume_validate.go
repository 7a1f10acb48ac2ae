package persistentvolumes

import (
	"context"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateVolume(_ context.Context, root *define.Checker, v, old *volume) {
	check, spec := root.At("spec"), &v.Spec
	validateAccessModes(check.At("accessModes"), spec.AccessModes)
	validateSource(check, v.Name, spec)
	validateAttributesClass(check, spec)
	validateCapacity(check.At("capacity"), spec.Capacity)
	define.OneOf(check.At("persistentVolumeReclaimPolicy"), spec.PersistentVolumeReclaimPolicy,
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)
	if spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle &&
		spec.HostPath != nil && path.Clean(spec.HostPath.Path) == "/" {
		check.At("persistentVolumeReclaimPolicy").Forbidden("may not be 'Recycle' for a hostPath of '/'")
	}
	check.At("storageClassName").DNSSubdomain(spec.StorageClassName)
	ValidateVolumeMode(check.At("volumeMode"), spec.VolumeMode)
	switch affinity := spec.NodeAffinity; {
	case affinity == nil:
	case affinity.Required == nil:
		check.At("nodeAffinity", "required").Required("must specify required node constraints")
	default:
		check.At("nodeAffinity", "required").NodeSelector(affinity.Required)
	}
	if old != nil {
		validateVolumeUpdate(root, spec, &old.Spec)
	}
}

// ValidateInlineSpec checks the spec that stands for a Pod's own volume, which has no PersistentVolume.
func ValidateInlineSpec(check *define.Checker, spec *corev1.PersistentVolumeSpec) {
	validateAccessModes(check.At("accessModes"), spec.AccessModes)
	validateSource(check, "", spec)
	if spec.CSI == nil {
		check.At("csi").Required("an inline volume needs it")
	}
	forbid := func(name string, isSet bool) {
		if isSet {
			check.At(name).Forbidden("may not be chosen for an inline volume")
		}
	}
	policy := spec.PersistentVolumeReclaimPolicy
	forbid("claimRef", spec.ClaimRef != nil)
	forbid("capacity", len(spec.Capacity) > 0)
	forbid("persistentVolumeReclaimPolicy", policy != "" && policy != corev1.PersistentVolumeReclaimRetain)
	forbid("nodeAffinity", spec.NodeAffinity != nil)
	forbid("storageClassName", spec.StorageClassName != "")
	forbid("volumeMode", spec.VolumeMode != nil && *spec.VolumeMode != corev1.PersistentVolumeFilesystem)
}

func validateAttributesClass(check *define.Checker, spec *corev1.PersistentVolumeSpec) {
	class := spec.VolumeAttributesClassName
	if class == nil {
		return
	}
	if check.At("volumeAttributesClassName").NotEmpty(*class) {
		check.At("volumeAttributesClassName").DNSSubdomain(*class)
	}
	if spec.CSI == nil {
		check.At("csi").Required("`volumeAttributesClassName` needs it")
	}
}

func validateCapacity(check *define.Checker, capacity corev1.ResourceList) {
	if len(capacity) == 0 {
		check.Required("")
	}
	if _, found := capacity[corev1.ResourceStorage]; !found || len(capacity) > 1 {
		check.Add(field.NotSupported(check.Path, capacity, []corev1.ResourceName{corev1.ResourceStorage}))
	}
	for name, size := range capacity {
		validatePositive(check.Key(string(name)), size)
	}
}

// validateVolumeUpdate blames the fields under the paths that kube-apiserver gives them.
func validateVolumeUpdate(root *define.Checker, spec, old *corev1.PersistentVolumeSpec) {
	source := spec.PersistentVolumeSource.DeepCopy()
	if source.CSI != nil && old.CSI != nil && old.CSI.ControllerExpandSecretRef == nil {
		source.CSI.ControllerExpandSecretRef = nil // which may be added later
	}
	if !define.Equal(*source, old.PersistentVolumeSource) {
		root.At("spec", "persistentvolumesource").Forbidden("spec.persistentvolumesource is immutable after creation")
	}
	root.At("volumeMode").Immutable(spec.VolumeMode, old.VolumeMode)
	if old.NodeAffinity != nil && !root.API.Enabled("MutablePVNodeAffinity") &&
		!define.Equal(spec.NodeAffinity, withStableLabels(old.NodeAffinity, spec.NodeAffinity)) {
		root.At("nodeAffinity").Invalid(spec.NodeAffinity,
			"field is immutable, but for replacing a beta label by its successor")
	}
	if old.VolumeAttributesClassName != nil && spec.VolumeAttributesClassName == nil {
		root.At("spec", "volumeAttributesClassName").Forbidden("may not be removed once it is set")
	}
}

// withStableLabels returns a copy of an affinity, with each beta label replaced where the wanted one has its successor.
func withStableLabels(old, wanted *corev1.VolumeNodeAffinity) *corev1.VolumeNodeAffinity {
	if old.Required == nil || wanted == nil || wanted.Required == nil {
		return old
	}
	successors := map[string]string{
		corev1.LabelFailureDomainBetaZone:   corev1.LabelTopologyZone,
		corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
		corev1.LabelInstanceType:            corev1.LabelInstanceTypeStable,
		"beta.kubernetes.io/arch":           corev1.LabelArchStable,
		"beta.kubernetes.io/os":             corev1.LabelOSStable,
	}
	updated := old.DeepCopy()
	terms, wantedTerms := updated.Required.NodeSelectorTerms, wanted.Required.NodeSelectorTerms
	for i := range min(len(terms), len(wantedTerms)) {
		had, wants := terms[i].MatchExpressions, wantedTerms[i].MatchExpressions
		for j := range min(len(had), len(wants)) {
			if successor, isBeta := successors[had[j].Key]; isBeta && successor == wants[j].Key {
				had[j].Key = successor
			}
		}
	}
	return updated
}
