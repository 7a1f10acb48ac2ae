package builtin

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

func storageKinds() []row {
	type class = storagev1.StorageClass
	version := storagev1.SchemeGroupVersion
	return []row{
		define(names{version: version, resource: "storageclasses", short: []string{"sc"}}, func(Environment) behavior[class] {
			return behavior[class]{
				deletion: answersWithObject(),
				defaults: func(c *class) {
					orNew(&c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
					orNew(&c.VolumeBindingMode, storagev1.VolumeBindingImmediate)
				},
				columns: aged(
					text("Provisioner", func(c *class) string { return c.Provisioner }),
					text("ReclaimPolicy", func(c *class) string { return string(*c.ReclaimPolicy) }),
					text("VolumeBindingMode", func(c *class) string { return string(*c.VolumeBindingMode) }),
					flag("AllowVolumeExpansion", func(c *class) bool { return c.AllowVolumeExpansion != nil && *c.AllowVolumeExpansion }).typed("string")),
			}
		}),
		define(names{version: version, resource: "csidrivers"}, func(Environment) behavior[storagev1.CSIDriver] {
			return behavior[storagev1.CSIDriver]{defaults: defaultDriver, needsVersion: true, deletion: answersWithObject()}
		}),
		define(names{version: version, resource: "csinodes"}, guarded[storagev1.CSINode]),
		define(names{version: version, resource: "csistoragecapacities", namespaced: true}, func(Environment) behavior[storagev1.CSIStorageCapacity] {
			return behavior[storagev1.CSIStorageCapacity]{needsVersion: true, columns: dated[storagev1.CSIStorageCapacity]()}
		}),
		define(names{version: version, resource: "volumeattachments", status: true}, guarded[storagev1.VolumeAttachment]),
		define(names{version: version, resource: "volumeattributesclasses", short: []string{"vac"}}, guarded[storagev1.VolumeAttributesClass]),
	}
}

// guarded describes a kind that has no defaults, wants a resourceVersion in an update, and answers a delete with its object.
func guarded[T any](Environment) behavior[T] {
	return behavior[T]{needsVersion: true, deletion: answersWithObject()}
}

func defaultDriver(driver *storagev1.CSIDriver) {
	spec := &driver.Spec
	orNew(&spec.AttachRequired, true)
	orNew(&spec.FSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
	for _, off := range []**bool{&spec.PodInfoOnMount, &spec.StorageCapacity, &spec.RequiresRepublish, &spec.SELinuxMount} {
		orNew(off, false)
	}
	if len(spec.VolumeLifecycleModes) == 0 {
		spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
	}
}
