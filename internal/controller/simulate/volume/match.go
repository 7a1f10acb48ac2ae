package volume

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// noProvisioner is that of a class whose volumes are made by hand.
const noProvisioner = "kubernetes.io/no-provisioner"

func classOf(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return c.StorageClasses.Get(cluster.Key{Name: quota.StorageClassOf(claim)})
}

// AwaitsConsumer reports whether a claim is to be bound only once a Pod that uses it has a Node.
func AwaitsConsumer(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) bool {
	class := classOf(c, claim)
	return claim.Spec.VolumeName == "" && class != nil &&
		ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// CanProvision reports whether a claim's class makes volumes.
func CanProvision(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) bool {
	class := classOf(c, claim)
	return class != nil && class.Provisioner != noProvisioner
}

// Reaches reports whether a volume can be used on a Node.
func Reaches(node *corev1.Node, volume *corev1.PersistentVolume) bool {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return true
	}
	// A term that cannot be read matches no Node.
	matches, _ := scheduling.MatchNodeSelectorTerms(node, affinity.Required)
	return matches
}

// isFor reports whether a volume is bound to a claim, or reserved for its name.
func isFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := volume.Spec.ClaimRef
	return ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID)
}

// satisfies reports whether a volume has the size, the class and the modes that a claim asks for.
func satisfies(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	lacksMode := func(mode corev1.PersistentVolumeAccessMode) bool {
		return !slices.Contains(volume.Spec.AccessModes, mode)
	}
	class := cmp.Or(volume.Annotations[corev1.BetaStorageClassAnnotation], volume.Spec.StorageClassName)
	return volume.DeletionTimestamp == nil && class == quota.StorageClassOf(claim) &&
		volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 &&
		ptr.Equal(volume.Spec.VolumeMode, claim.Spec.VolumeMode) && !slices.ContainsFunc(claim.Spec.AccessModes, lacksMode)
}

// Best returns the volume that is reserved for a claim, else the smallest free one that suits it, else nil.
// The Node is nil unless the claim has waited for one. taken, if set, tells further volumes that are not free.
func Best(
	c *cluster.Cluster, claim *corev1.PersistentVolumeClaim, node *corev1.Node, taken func(*corev1.PersistentVolume) bool,
) *corev1.PersistentVolume {
	selector := labels.Everything()
	if claim.Spec.Selector != nil {
		var err error
		if selector, err = metav1.LabelSelectorAsSelector(claim.Spec.Selector); err != nil {
			return nil
		}
	}
	var suitable []*corev1.PersistentVolume
	for _, volume := range c.Volumes.In("") {
		switch {
		case isFor(volume, claim) && volume.DeletionTimestamp == nil:
			return volume
		case volume.Spec.ClaimRef != nil || !satisfies(volume, claim) || !selector.Matches(labels.Set(volume.Labels)):
		case taken != nil && taken(volume):
		case node == nil || Reaches(node, volume):
			suitable = append(suitable, volume)
		}
	}
	if len(suitable) == 0 {
		return nil
	}
	return slices.MinFunc(suitable, func(a, b *corev1.PersistentVolume) int {
		return cmp.Or(a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), strings.Compare(a.Name, b.Name))
	})
}
