package volume

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

func isSimulated(volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI != nil && volume.Spec.CSI.Driver == driver
}

// reconcileVolume keeps a volume's phase, and reclaims it once its claim has gone.
func (b *binder) reconcileVolume(ctx context.Context, key cluster.Key) (time.Duration, error) {
	volume := b.Volumes.Get(key)
	if volume == nil {
		return 0, nil
	}
	phase := corev1.VolumeAvailable
	if ref := volume.Spec.ClaimRef; ref != nil && ref.UID != "" {
		phase = corev1.VolumeReleased
		if claim := b.Claims.Get(cluster.Key{Namespace: ref.Namespace, Name: ref.Name}); claim != nil && claim.UID == ref.UID {
			phase = corev1.VolumeBound
		}
	}
	if volume.Status.Phase != phase {
		return 0, b.Volumes.UpdateStatus(ctx, volume, func(live *corev1.PersistentVolume) { live.Status.Phase = phase })
	}
	deletes := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	if phase == corev1.VolumeReleased && deletes && volume.DeletionTimestamp == nil {
		return 0, b.Volumes.Delete(ctx, volume)
	}
	return 0, nil
}
