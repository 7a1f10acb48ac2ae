package persistentvolumes

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// DefaultSharedSources takes the sources whose types a Pod and a PersistentVolume have in common.
func DefaultSharedSources(hostPath *corev1.HostPathVolumeSource, disk *corev1.AzureDiskVolumeSource) {
	if hostPath != nil {
		define.OrNew(&hostPath.Type, corev1.HostPathUnset)
	}
	if disk != nil {
		define.OrNew(&disk.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		define.OrNew(&disk.Kind, corev1.AzureSharedBlobDisk)
		define.OrNew(&disk.FSType, "ext4")
		define.OrNew(&disk.ReadOnly, false)
	}
}

// DefaultRBD sets the defaults of a Ceph RBD source, whose type differs between Pods and PersistentVolumes.
func DefaultRBD(pool, user, keyring *string) {
	define.OrDefault(pool, "rbd")
	define.OrDefault(user, "admin")
	define.OrDefault(keyring, "/etc/ceph/keyring")
}

// DefaultScaleIO sets the defaults of a ScaleIO source, whose type differs between Pods and PersistentVolumes.
func DefaultScaleIO(mode, fileSystem *string) {
	define.OrDefault(mode, "ThinProvisioned")
	define.OrDefault(fileSystem, "xfs")
}

// DefaultClaim sets the defaults of a claim's spec and status.
func DefaultClaim(c *corev1.PersistentVolumeClaim) {
	DefaultClaimSpec(&c.Spec)
	define.OrDefault(&c.Status.Phase, corev1.ClaimPending)
	define.RoundUpToMilli(c.Status.Capacity, c.Status.AllocatedResources)
}

// DefaultClaimSpec sets the defaults of a claim's spec.
func DefaultClaimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	define.OrNew(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	define.RoundUpToMilli(spec.Resources.Limits, spec.Resources.Requests)
}

func defaultVolume(v *volume) {
	define.OrDefault(&v.Status.Phase, corev1.VolumePending)
	define.OrDefault(&v.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	define.OrNew(&v.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	DefaultSources(&v.Spec)
}

// DefaultSources sets the defaults that a volume's spec has wherever it is, as in a VolumeAttachment.
func DefaultSources(spec *corev1.PersistentVolumeSpec) {
	define.RoundUpToMilli(spec.Capacity)
	DefaultSharedSources(spec.HostPath, spec.AzureDisk)
	switch {
	case spec.ISCSI != nil:
		define.OrDefault(&spec.ISCSI.ISCSIInterface, "default")
	case spec.RBD != nil:
		DefaultRBD(&spec.RBD.RBDPool, &spec.RBD.RadosUser, &spec.RBD.Keyring)
	case spec.ScaleIO != nil:
		DefaultScaleIO(&spec.ScaleIO.StorageMode, &spec.ScaleIO.FSType)
	}
}
