package builtin

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func validateVolumeSource(check *checker, source *corev1.VolumeSource) {
	check.atMostOne(*source, "volume")
	switch {
	case source.EmptyDir != nil && source.EmptyDir.SizeLimit != nil && source.EmptyDir.SizeLimit.Sign() < 0:
		check.at("emptyDir", "sizeLimit").forbidden("must not be negative")
	case source.HostPath != nil:
		check.at("hostPath", "path").present(source.HostPath.Path)
		validateRelativePath(check.at("hostPath", "path"), strings.TrimLeft(source.HostPath.Path, "/"))
		oneOf(check.at("hostPath", "type"), ptr.Deref(source.HostPath.Type, ""), corev1.HostPathUnset, corev1.HostPathBlockDev, corev1.HostPathCharDev,
			corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate, corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
	case source.NFS != nil:
		if check.at("nfs", "server").present(source.NFS.Server); check.at("nfs", "path").present(source.NFS.Path) && source.NFS.Path[0] != '/' {
			check.at("nfs", "path").invalid(source.NFS.Path, "must be an absolute path")
		}
	case source.Secret != nil:
		check.at("secret", "secretName").present(source.Secret.SecretName)
		validateKeys(check.at("secret"), source.Secret.Items, source.Secret.DefaultMode)
	case source.ConfigMap != nil:
		check.at("configMap", "name").present(source.ConfigMap.Name)
		validateKeys(check.at("configMap"), source.ConfigMap.Items, source.ConfigMap.DefaultMode)
	case source.DownwardAPI != nil:
		validateMode(check.at("downwardAPI", "defaultMode"), source.DownwardAPI.DefaultMode)
		validateDownwardFiles(check.at("downwardAPI"), source.DownwardAPI.Items)
	case source.Projected != nil:
		validateProjection(check.at("projected"), source.Projected)
	case source.PersistentVolumeClaim != nil:
		check.at("persistentVolumeClaim", "claimName").present(source.PersistentVolumeClaim.ClaimName)
	case source.CSI != nil:
		check.at("csi", "driver").present(source.CSI.Driver)
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate == nil:
		check.at("ephemeral", "volumeClaimTemplate").required("")
	case source.Ephemeral != nil:
		validateClaimSpec(check.at("ephemeral", "volumeClaimTemplate", "spec"), &source.Ephemeral.VolumeClaimTemplate.Spec)
	}
}

func validateMode(check *checker, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		check.invalid(*mode, "must be a number between 0 and 0777 (octal), both inclusive")
	}
}

func validateKeys(check *checker, items []corev1.KeyToPath, mode *int32) {
	validateMode(check.at("defaultMode"), mode)
	for i, item := range items {
		at := check.at("items").index(i)
		at.at("key").present(item.Key)
		at.at("path").present(item.Path)
		validateRelativePath(at.at("path"), item.Path)
		validateMode(at.at("mode"), item.Mode)
	}
}

func validateRelativePath(check *checker, path string) {
	if strings.HasPrefix(path, "/") {
		check.invalid(path, "must be a relative path")
	}
	if slices.Contains(strings.Split(path, "/"), "..") {
		check.invalid(path, "must not contain '..'")
	}
}

func validateDownwardFiles(check *checker, files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		check.at("path").present(file.Path)
		validateRelativePath(check.at("path"), file.Path)
		switch {
		case file.FieldRef != nil:
			whole, _, _ := strings.Cut(file.FieldRef.FieldPath, "[")
			oneOf(check.at("fieldRef", "fieldPath"), whole, "metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid")
		case file.ResourceFieldRef != nil:
			check.at("resourceFieldRef", "containerName").present(file.ResourceFieldRef.ContainerName)
		default:
			check.required("one of fieldRef and resourceFieldRef is required")
		}
	}
}

func validateProjection(check *checker, volume *corev1.ProjectedVolumeSource) {
	validateMode(check.at("defaultMode"), volume.DefaultMode)
	for i, source := range volume.Sources {
		at := check.at("sources").index(i)
		if len(chosen(source)) > 1 {
			at.forbidden("may not specify more than 1 volume type per source")
		}
		if source.Secret != nil {
			at.at("secret", "name").present(source.Secret.Name)
			validateKeys(at.at("secret"), source.Secret.Items, nil)
		}
		if source.ConfigMap != nil {
			at.at("configMap", "name").present(source.ConfigMap.Name)
			validateKeys(at.at("configMap"), source.ConfigMap.Items, nil)
		}
		if source.DownwardAPI != nil {
			validateDownwardFiles(at.at("downwardAPI"), source.DownwardAPI.Items)
		}
		if token := source.ServiceAccountToken; token != nil {
			if check.at("path").present(token.Path); ptr.Deref(token.ExpirationSeconds, 600) < 600 {
				at.at("serviceAccountToken", "expirationSeconds").invalid(*token.ExpirationSeconds, "may not specify a duration less than 10 minutes")
			}
		}
	}
}
