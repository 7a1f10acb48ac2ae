package controller

import (
	"context"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	volumes = "persistentvolumes"
	claims  = "persistentvolumeclaims"
)

// releaseVolume lets a deleted volume go once it is not bound, and a deleted claim once no Pod on a node uses it.
func (c *Controller) releaseVolume(ctx context.Context, key store.Key) error {
	obj, err := c.Cache.Latest().Get(ctx, key)
	switch {
	case err != nil || obj == nil || !obj.Terminating:
		return err
	case key.Resource == volumes && gjson.GetBytes(obj.Value, "status.phase").Str == string(corev1.VolumeBound):
		return nil
	case key.Resource == volumes:
		return c.removeFinalizer(ctx, obj, admission.VolumeProtection)
	}
	index, err := c.podsByClaim.Get()
	if err != nil {
		return err
	}
	found, err := index.Find(ctx, c.Cache.Latest(), store.Path(key.Namespace, key.Name))
	if err != nil {
		return err
	}
	if pods := found[0]; len(pods) > 0 {
		return c.await(ctx, task{job: releaseVolume, key: key}, objectChanged, []*storage.Object{obj, pods[0]})
	}
	return c.removeFinalizer(ctx, obj, admission.ClaimProtection)
}

// claimsInUse returns the paths of the claims that a Pod mounts, if it is on a node.
func claimsInUse(pod *storage.Object) (paths []string) {
	spec := gjson.GetBytes(pod.Value, "spec")
	if spec.Get("nodeName").Str == "" {
		return nil
	}
	for _, name := range spec.Get("volumes.#.persistentVolumeClaim.claimName").Array() {
		paths = append(paths, store.Path(pod.Namespace, name.Str))
	}
	return paths
}
