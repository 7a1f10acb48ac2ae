package pods

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/volumesource"
)

// uses is where a container has volumes in one way: as mounts, or as devices.
type uses struct {
	// pathOf has the last path of each volume, and paths has the same paths.
	pathOf map[string]string
	paths  map[string]bool
}

func usesOf[T any](items []T, use func(T) (volume, path string)) uses {
	u := uses{pathOf: map[string]string{}, paths: map[string]bool{}}
	for _, item := range items {
		volume, path := use(item)
		u.pathOf[volume] = path
	}
	for _, path := range u.pathOf {
		u.paths[path] = true
	}
	return u
}

// exclude refuses a volume or a path that is used in this way too.
func (u uses) exclude(check *define.Checker, volume, pathField, path string) {
	const why = "must not be in both `volumeMounts` and `volumeDevices`"
	if _, used := u.pathOf[volume]; used {
		check.At("name").Invalid(volume, why)
	}
	if u.paths[path] {
		check.At(pathField).Invalid(path, why)
	}
}

func (r *specRules) validateMountsAndDevices(check *define.Checker, container *corev1.Container) {
	var mounts, devices uses
	if len(container.VolumeDevices) > 0 {
		mounts = usesOf(container.VolumeMounts, func(m corev1.VolumeMount) (string, string) { return m.Name, m.MountPath })
		devices = usesOf(container.VolumeDevices,
			func(d corev1.VolumeDevice) (string, string) { return d.Name, d.DevicePath })
		r.validateDevices(check.At("volumeDevices"), container.VolumeDevices, mounts)
	}
	if len(container.VolumeMounts) > 0 {
		r.validateMounts(check.At("volumeMounts"), container, devices)
	}
}

// validateMounts checks a container's mounts. For most of their fields, kube-apiserver's paths have no index.
func (r *specRules) validateMounts(check *define.Checker, container *corev1.Container, devices uses) {
	paths := map[string]bool{}
	for i, mount := range container.VolumeMounts {
		at := check.Index(i)
		volume := r.findVolume(at.At("name"), mount.Name)
		at.At("mountPath").NotEmpty(mount.MountPath)
		if paths[mount.MountPath] {
			at.At("mountPath").Invalid(mount.MountPath, "must be unique")
		}
		paths[mount.MountPath] = true
		devices.exclude(at, mount.Name, "mountPath", mount.MountPath)
		if mount.SubPath != "" {
			validateRelativePath(check.At("subPath"), mount.SubPath)
		}
		if mount.SubPathExpr != "" {
			validateRelativePath(check.At("subPathExpr"), mount.SubPathExpr)
			if mount.SubPath != "" {
				at.At("subPathExpr").Invalid(mount.SubPathExpr, "may not be set together with `subPath`")
			}
		}
		if mount.MountPropagation != nil {
			validatePropagation(check.At("mountPropagation"), *mount.MountPropagation, container.SecurityContext)
		}
		if mount.RecursiveReadOnly != nil {
			validateRecursiveReadOnly(check.At("recursiveReadOnly"), mount)
		}
		if len(mount.BindMountOptions) > 0 {
			validateBindOptions(at.At("bindMountOptions"), mount.BindMountOptions, volume)
		}
	}
}

// findVolume requires the name of a valid volume, and returns that volume or nil.
func (r *specRules) findVolume(check *define.Checker, name string) *corev1.VolumeSource {
	check.NotEmpty(name)
	volume := r.volumes[name]
	if volume == nil {
		check.Add(field.NotFound(check.Path, name))
	}
	return volume
}

func validatePropagation(check *define.Checker, mode corev1.MountPropagationMode, security *corev1.SecurityContext) {
	define.OneOf(check, mode,
		corev1.MountPropagationBidirectional, corev1.MountPropagationHostToContainer, corev1.MountPropagationNone)
	privileged := security != nil && ptr.Deref(security.Privileged, false)
	if mode == corev1.MountPropagationBidirectional && !privileged {
		check.Forbidden("only a privileged container may use Bidirectional")
	}
}

func validateRecursiveReadOnly(check *define.Checker, mount corev1.VolumeMount) {
	mode := *mount.RecursiveReadOnly
	define.OneOf(check, mode,
		corev1.RecursiveReadOnlyDisabled, corev1.RecursiveReadOnlyEnabled, corev1.RecursiveReadOnlyIfPossible)
	if mode != corev1.RecursiveReadOnlyEnabled && mode != corev1.RecursiveReadOnlyIfPossible {
		return
	}
	if !mount.ReadOnly {
		check.Forbidden("needs `readOnly` to be true")
	}
	if ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone) != corev1.MountPropagationNone {
		check.Forbidden("needs `mountPropagation` to be None or unset")
	}
}

func validateBindOptions(check *define.Checker, options []string, volume *corev1.VolumeSource) {
	if volume != nil && volume.Image != nil {
		check.Forbidden("may not be set for an image volume")
	}
	seen := map[string]bool{}
	for i, option := range options {
		define.OneOf(check.Index(i), corev1.BindMountOption(option),
			corev1.BindMountOptionNoDev, corev1.BindMountOptionNoExec, corev1.BindMountOptionNoSUID)
		define.Unique(check.Index(i), seen, option)
	}
}

func (r *specRules) validateDevices(check *define.Checker, devices []corev1.VolumeDevice, mounts uses) {
	if hasUserNamespace(r.spec) {
		check.Forbidden("may not be set when `hostUsers` is false")
	}
	names, paths := map[string]bool{}, map[string]bool{}
	for i, device := range devices {
		at := check.Index(i)
		volume := r.findVolume(at.At("name"), device.Name)
		if volume != nil && volume.PersistentVolumeClaim == nil && volume.Ephemeral == nil {
			at.At("name").Invalid(device.Name, "only a persistentVolumeClaim or an ephemeral volume can be a block device")
		}
		if names[device.Name] {
			at.At("name").Invalid(device.Name, "must be unique")
		}
		at.At("devicePath").NotEmpty(device.DevicePath)
		if paths[device.DevicePath] {
			at.At("devicePath").Invalid(device.DevicePath, "must be unique")
		}
		volumesource.NoBacksteps(at.At("devicePath"), device.DevicePath)
		mounts.exclude(at, device.Name, "devicePath", device.DevicePath)
		names[device.Name], paths[device.DevicePath] = true, true
	}
}
