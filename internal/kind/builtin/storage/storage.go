// Package storage defines the kinds of the API group storage.k8s.io.
package storage

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	type class = storagev1.StorageClass
	version := storagev1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:    version,
			Resource:   "storageclasses",
			ShortNames: []string{"sc"},
		}, func(define.Environment) define.Behavior[class] {
			return define.Behavior[class]{
				Deletion: define.DeleteReturnsObject(),
				Defaults: func(c *class) {
					define.OrNew(&c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
					define.OrNew(&c.VolumeBindingMode, storagev1.VolumeBindingImmediate)
				},
				Columns: define.WithNameAndAge(
					define.TextColumn("Provisioner", func(c *class) string { return c.Provisioner }),
					define.TextColumn("ReclaimPolicy", func(c *class) string { return string(*c.ReclaimPolicy) }),
					define.TextColumn("VolumeBindingMode", func(c *class) string { return string(*c.VolumeBindingMode) }),
					define.BoolColumn("AllowVolumeExpansion", func(c *class) bool {
						return c.AllowVolumeExpansion != nil && *c.AllowVolumeExpansion
					}).WithType("string"),
				),
			}
		}),
		define.Kind(define.Names{
			Version:  version,
			Resource: "csidrivers",
		}, func(define.Environment) define.Behavior[storagev1.CSIDriver] {
			return define.Behavior[storagev1.CSIDriver]{
				Defaults:                defaultDriver,
				RequiresResourceVersion: true,
				Deletion:                define.DeleteReturnsObject(),
			}
		}),
		define.Kind(define.Names{Version: version, Resource: "csinodes"}, versionedBehavior[storagev1.CSINode]),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "csistoragecapacities",
			Namespaced: true,
		}, func(define.Environment) define.Behavior[storagev1.CSIStorageCapacity] {
			return define.Behavior[storagev1.CSIStorageCapacity]{
				RequiresResourceVersion: true,
				Columns:                 define.NameAndCreation[storagev1.CSIStorageCapacity](),
			}
		}),
		define.Kind(define.Names{
			Version:  version,
			Resource: "volumeattachments",
			Status:   true,
		}, versionedBehavior[storagev1.VolumeAttachment]),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "volumeattributesclasses",
			ShortNames: []string{"vac"},
		}, versionedBehavior[storagev1.VolumeAttributesClass]),
	}
}

// versionedBehavior describes a kind that has no defaults, wants a resourceVersion in an update, and
// answers a delete with its object.
func versionedBehavior[T any](define.Environment) define.Behavior[T] {
	return define.Behavior[T]{RequiresResourceVersion: true, Deletion: define.DeleteReturnsObject()}
}

func defaultDriver(driver *storagev1.CSIDriver) {
	spec := &driver.Spec
	define.OrNew(&spec.AttachRequired, true)
	define.OrNew(&spec.FSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
	for _, off := range []**bool{
		&spec.PodInfoOnMount, &spec.StorageCapacity, &spec.RequiresRepublish, &spec.SELinuxMount,
	} {
		define.OrNew(off, false)
	}
	if len(spec.VolumeLifecycleModes) == 0 {
		spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
	}
}
