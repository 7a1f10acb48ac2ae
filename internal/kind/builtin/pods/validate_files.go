package pods

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/volumesource"
)

// This file has the rules of the volumes whose files the kubelet writes.

func validateRelativePath(check *define.Checker, path string) {
	if strings.HasPrefix(path, "/") {
		check.Invalid(path, "must be a relative path")
	}
	volumesource.NoBacksteps(check, path)
}

// validateFilePath requires the path of a file in a volume. The kubelet's own names there start with two dots.
func validateFilePath(check *define.Checker, path string) {
	check.NotEmpty(path)
	validateRelativePath(check, path)
	if strings.HasPrefix(path, "..") && !strings.HasPrefix(path, "../") {
		check.Invalid(path, "must not start with '..'")
	}
}

func validateMode(parent *define.Checker, name string, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		parent.At(name).Invalid(*mode, "must be a number between 0 and 0777 (octal), both inclusive")
	}
}

func validateFileDefaults(volume *define.Checker, mode *int32, user *int64) {
	validateMode(volume, "defaultMode", mode)
	validateID(volume, "defaultUser", user)
}

func validateSecretVolume(check *define.Checker, source *corev1.SecretVolumeSource) {
	check.At("secretName").NotEmpty(source.SecretName)
	validateFileDefaults(check, source.DefaultMode, source.DefaultUser)
	validateItems(check, source.Items)
}

func validateConfigMapVolume(check *define.Checker, source *corev1.ConfigMapVolumeSource) {
	check.At("name").NotEmpty(source.Name)
	validateFileDefaults(check, source.DefaultMode, source.DefaultUser)
	validateItems(check, source.Items)
}

func validateItems(source *define.Checker, items []corev1.KeyToPath) {
	for i, item := range items {
		at := source.At("items").Index(i)
		at.At("key").NotEmpty(item.Key)
		validateFilePath(at.At("path"), item.Path)
		validateMode(at, "mode", item.Mode)
		validateID(at, "user", item.User)
	}
}

func validateDownwardVolume(check *define.Checker, source *corev1.DownwardAPIVolumeSource) {
	validateFileDefaults(check, source.DefaultMode, source.DefaultUser)
	validateDownwardFiles(check, source.Items)
}

// validateDownwardFiles reports at the source, as kube-apiserver's paths leave out the item.
func validateDownwardFiles(check *define.Checker, files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		validateFilePath(check.At("path"), file.Path)
		switch {
		case file.FieldRef != nil:
			validateFieldRef(check.At("fieldRef"), file.FieldRef,
				"metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid")
			if file.ResourceFieldRef != nil {
				check.Invalid(file.Path, "an item may have only one of `fieldRef` and `resourceFieldRef`")
			}
		case file.ResourceFieldRef != nil:
			validateResourceFieldRef(check.At("resourceFieldRef"), file.ResourceFieldRef, true)
		default:
			check.Required("an item needs one of `fieldRef` and `resourceFieldRef`")
		}
		validateMode(check, "mode", file.Mode)
		validateID(check, "user", file.User)
	}
}
