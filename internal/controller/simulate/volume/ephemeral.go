package volume

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// makeEphemeralClaims adds the controller that makes a claim for each ephemeral volume of a Pod, which owns it.
func makeEphemeralClaims(c *cluster.Cluster) {
	events := c.Reporter("ephemeral_volume")
	loop := c.Loop("make a Pod's claims", func(ctx context.Context, key cluster.Key) (time.Duration, error) {
		pod := c.Pods.Get(key)
		if pod == nil || pod.DeletionTimestamp != nil {
			return 0, nil
		}
		for _, volume := range pod.Spec.Volumes {
			name := cluster.ClaimName(pod, &volume)
			if volume.Ephemeral == nil || c.Claims.Get(cluster.Key{Namespace: pod.Namespace, Name: name}) != nil {
				continue
			}
			template := volume.Ephemeral.VolumeClaimTemplate
			_, err := c.Claims.Create(ctx, &corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: pod.Namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations,
					OwnerReferences: []metav1.OwnerReference{c.Pods.ControllerRef(pod)},
				},
				Spec: template.Spec,
			})
			if err != nil {
				events.Warning(pod, "FailedBinding", "ephemeral volume %s: %v", volume.Name, err)
				return 0, err
			}
		}
		return 0, nil
	})
	c.Pods.OnChange(func(old, now *corev1.Pod) {
		if old == nil && slices.ContainsFunc(now.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
			loop.Add(cluster.KeyOf(now))
		}
	})
	// A Pod that replaces one of the same name has to wait for the earlier one's claim to go.
	c.Claims.OnChange(func(old, now *corev1.PersistentVolumeClaim) {
		if now != nil {
			return
		}
		if owner := metav1.GetControllerOfNoCopy(old); owner != nil && owner.Kind == "Pod" {
			loop.Add(cluster.Key{Namespace: old.Namespace, Name: owner.Name})
		}
	})
}
