package standin

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
)

// Provisioner stands in for the provisioners of all StorageClasses until the context ends. It makes a volume for each
// claim that the real volume binder hands over. The volumes have no storage behind them, and are never reclaimed.
func Provisioner(ctx context.Context, config *rest.Config) error {
	client, err := newClient(config)
	if err != nil {
		return err
	}
	provision := func(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
		driver := claim.Annotations["volume.kubernetes.io/storage-provisioner"]
		if driver == "" || claim.Spec.VolumeName != "" {
			return nil
		}
		_, err := client.CoreV1().PersistentVolumes().Create(ctx, volumeFor(claim), metav1.CreateOptions{})
		return err
	}
	return follow(ctx, client, "persistentvolumeclaims", fields.Everything(), &corev1.PersistentVolumeClaim{}, provision)
}

func volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:         claim.Spec.Resources.Requests,
			AccessModes:      claim.Spec.AccessModes,
			VolumeMode:       claim.Spec.VolumeMode,
			StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef:         &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "stand-in.coracle.dev", VolumeHandle: name},
			},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		},
	}
}
