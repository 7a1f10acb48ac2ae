package controller

import (
	"context"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/admission"
	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/store"
)

const (
	volumes = "persistentvolumes"
	claims  = "persistentvolumeclaims"
)

// releaseVolume lets a deleted volume go once it is not bound, and a deleted claim once no Pod on a node uses it.
func (c *Controller) releaseVolume(ctx context.Context, key store.Key) error {
	obj, err := c.Cache.Get(ctx, key)
	switch {
	case err != nil || obj == nil || !obj.Terminating:
		return err
	case key.Resource == volumes && gjson.GetBytes(obj.Value, "status.phase").Str == string(corev1.VolumeBound):
		return nil
	case key.Resource == volumes:
		return c.removeFinalizer(ctx, obj, admission.VolumeProtection)
	}
	pods, err := c.Cache.Snapshot(ctx, store.Collection{Resource: "pods"})
	if err != nil {
		return err
	}
	for pod := range pods.Objects(key.Namespace, "") {
		if mounts(pod, key.Name) {
			return c.whenChanged(ctx, pod, task{job: releaseVolume, key: key})
		}
	}
	return c.removeFinalizer(ctx, obj, admission.ClaimProtection)
}

func mounts(pod *cache.Object, claim string) bool {
	spec := gjson.GetBytes(pod.Value, "spec")
	for _, name := range spec.Get("volumes.#.persistentVolumeClaim.claimName").Array() {
		if name.Str == claim {
			return spec.Get("nodeName").Str != ""
		}
	}
	return false
}
