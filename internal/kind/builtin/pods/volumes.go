package pods

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
)

func validateVolumeSource(check *define.Checker, source *corev1.VolumeSource) {
	check.AtMostOne(*source, "volume")
	switch {
	case source.EmptyDir != nil && source.EmptyDir.SizeLimit != nil && source.EmptyDir.SizeLimit.Sign() < 0:
		check.At("emptyDir", "sizeLimit").Forbidden("must not be negative")
	case source.HostPath != nil:
		check.At("hostPath", "path").NotEmpty(source.HostPath.Path)
		validateRelativePath(check.At("hostPath", "path"), strings.TrimLeft(source.HostPath.Path, "/"))
		define.OneOf(check.At("hostPath", "type"), ptr.Deref(source.HostPath.Type, ""), corev1.HostPathUnset,
			corev1.HostPathBlockDev, corev1.HostPathCharDev, corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate,
			corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
	case source.NFS != nil:
		check.At("nfs", "server").NotEmpty(source.NFS.Server)
		if check.At("nfs", "path").NotEmpty(source.NFS.Path) && source.NFS.Path[0] != '/' {
			check.At("nfs", "path").Invalid(source.NFS.Path, "must be an absolute path")
		}
	case source.Secret != nil:
		check.At("secret", "secretName").NotEmpty(source.Secret.SecretName)
		validateKeys(check.At("secret"), source.Secret.Items, source.Secret.DefaultMode)
	case source.ConfigMap != nil:
		check.At("configMap", "name").NotEmpty(source.ConfigMap.Name)
		validateKeys(check.At("configMap"), source.ConfigMap.Items, source.ConfigMap.DefaultMode)
	case source.DownwardAPI != nil:
		validateMode(check.At("downwardAPI", "defaultMode"), source.DownwardAPI.DefaultMode)
		validateDownwardFiles(check.At("downwardAPI"), source.DownwardAPI.Items)
	case source.Projected != nil:
		validateProjection(check.At("projected"), source.Projected)
	case source.PersistentVolumeClaim != nil:
		check.At("persistentVolumeClaim", "claimName").NotEmpty(source.PersistentVolumeClaim.ClaimName)
	case source.CSI != nil:
		check.At("csi", "driver").NotEmpty(source.CSI.Driver)
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate == nil:
		check.At("ephemeral", "volumeClaimTemplate").Required("")
	case source.Ephemeral != nil:
		persistentvolumes.ValidateClaimSpec(check.At("ephemeral", "volumeClaimTemplate", "spec"),
			&source.Ephemeral.VolumeClaimTemplate.Spec)
	}
}

func validateMode(check *define.Checker, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		check.Invalid(*mode, "must be a number between 0 and 0777 (octal), both inclusive")
	}
}

func validateKeys(check *define.Checker, items []corev1.KeyToPath, mode *int32) {
	validateMode(check.At("defaultMode"), mode)
	for i, item := range items {
		at := check.At("items").Index(i)
		at.At("key").NotEmpty(item.Key)
		at.At("path").NotEmpty(item.Path)
		validateRelativePath(at.At("path"), item.Path)
		validateMode(at.At("mode"), item.Mode)
	}
}

func validateRelativePath(check *define.Checker, path string) {
	if strings.HasPrefix(path, "/") {
		check.Invalid(path, "must be a relative path")
	}
	if slices.Contains(strings.Split(path, "/"), "..") {
		check.Invalid(path, "must not contain '..'")
	}
}

func validateDownwardFiles(check *define.Checker, files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		check.At("path").NotEmpty(file.Path)
		validateRelativePath(check.At("path"), file.Path)
		switch {
		case file.FieldRef != nil:
			whole, _, _ := strings.Cut(file.FieldRef.FieldPath, "[")
			define.OneOf(check.At("fieldRef", "fieldPath"), whole, "metadata.annotations", "metadata.labels",
				"metadata.name", "metadata.namespace", "metadata.uid")
		case file.ResourceFieldRef != nil:
			check.At("resourceFieldRef", "containerName").NotEmpty(file.ResourceFieldRef.ContainerName)
		default:
			check.Required("one of fieldRef and resourceFieldRef is required")
		}
	}
}

func validateProjection(check *define.Checker, volume *corev1.ProjectedVolumeSource) {
	validateMode(check.At("defaultMode"), volume.DefaultMode)
	for i, source := range volume.Sources {
		at := check.At("sources").Index(i)
		if len(define.SetMembers(source)) > 1 {
			at.Forbidden("may not specify more than 1 volume type per source")
		}
		if source.Secret != nil {
			at.At("secret", "name").NotEmpty(source.Secret.Name)
			validateKeys(at.At("secret"), source.Secret.Items, nil)
		}
		if source.ConfigMap != nil {
			at.At("configMap", "name").NotEmpty(source.ConfigMap.Name)
			validateKeys(at.At("configMap"), source.ConfigMap.Items, nil)
		}
		if source.DownwardAPI != nil {
			validateDownwardFiles(at.At("downwardAPI"), source.DownwardAPI.Items)
		}
		if token := source.ServiceAccountToken; token != nil {
			check.At("path").NotEmpty(token.Path)
			if ptr.Deref(token.ExpirationSeconds, 600) < 600 {
				at.At("serviceAccountToken", "expirationSeconds").Invalid(*token.ExpirationSeconds,
					"may not specify a duration less than 10 minutes")
			}
		}
	}
}
