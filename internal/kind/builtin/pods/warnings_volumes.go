package pods

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
)

func (w *warner) warnOfVolumes() {
	for i := range w.spec.Volumes {
		volume := &w.spec.Volumes[i]
		if name, deprecation := deprecatedSource(&volume.VolumeSource); name != "" {
			w.addf("%s: %s", w.specPath.Child("volumes").Index(i).Child(name), deprecation)
		}
		switch {
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			path := w.specPath.Child("volumes").Index(i).Child("ephemeral", "volumeClaimTemplate", "spec")
			w.add(persistentvolumes.ClaimSpecWarnings(path, &volume.Ephemeral.VolumeClaimTemplate.Spec)...)
		case volume.ConfigMap != nil && len(volume.ConfigMap.Items) > 1:
			w.warnOfOverlaps(volume.Name, named("ConfigMap", volume.ConfigMap.Name), keyFiles(volume.ConfigMap.Items, ""))
		case volume.Secret != nil && len(volume.Secret.Items) > 1:
			w.warnOfOverlaps(volume.Name, named("Secret", volume.Secret.SecretName), keyFiles(volume.Secret.Items, ""))
		case volume.DownwardAPI != nil:
			w.warnOfOverlaps(volume.Name, "DownwardAPI", downwardFiles(volume.DownwardAPI.Items, ""))
		case volume.Projected != nil:
			w.warnOfProjection(volume.Name, volume.Projected)
		}
	}
}

// deprecatedSource returns the field of a volume's source and what to say of it, if the source is deprecated.
func deprecatedSource(source *corev1.VolumeSource) (name, deprecation string) {
	removed := func(deprecatedIn, removedIn int) string {
		return fmt.Sprintf("deprecated in v1.%d, non-functional in v1.%d+", deprecatedIn, removedIn)
	}
	switch {
	case source.GitRepo != nil:
		return "gitRepo", "deprecated in v1.11, and disabled by default in v1.33+"
	case source.PhotonPersistentDisk != nil:
		return "photonPersistentDisk", removed(11, 16)
	case source.ScaleIO != nil:
		return "scaleIO", removed(16, 22)
	case source.Flocker != nil:
		return "flocker", removed(22, 25)
	case source.StorageOS != nil:
		return "storageOS", removed(22, 25)
	case source.Quobyte != nil:
		return "quobyte", removed(22, 25)
	case source.Glusterfs != nil:
		return "glusterfs", removed(25, 26)
	case source.CephFS != nil:
		return "cephfs", removed(28, 31)
	case source.RBD != nil:
		return "rbd", removed(28, 31)
	}
	return "", ""
}

// volumeFile is a file that the kubelet writes. In a projected volume, source says where it comes from.
type volumeFile struct {
	path, source string
}

// String quotes no more of a path than the headers of an answer can hold, as a path can be in many warnings.
func (f volumeFile) String() string {
	if f.source == "" {
		return fmt.Sprintf("%.4096q", f.path)
	}
	return fmt.Sprintf("%.4096q (%s)", f.path, f.source)
}

func named(kind, name string) string { return fmt.Sprintf("%s %.4096q", kind, name) }

func keyFiles(items []corev1.KeyToPath, source string) (files []volumeFile) {
	for _, item := range items {
		files = append(files, volumeFile{item.Path, source})
	}
	return files
}

func downwardFiles(items []corev1.DownwardAPIVolumeFile, source string) (files []volumeFile) {
	for _, item := range items {
		files = append(files, volumeFile{item.Path, source})
	}
	return files
}

func (w *warner) warnOfProjection(volume string, projected *corev1.ProjectedVolumeSource) {
	var files []volumeFile
	for _, source := range projected.Sources {
		if source == (corev1.VolumeProjection{}) {
			w.addf("volume %q (Projected) has no sources provided", volume)
		}
		files = append(files, projectedFiles(source)...)
	}
	w.warnOfOverlaps(volume, "Projected", files)
}

func projectedFiles(source corev1.VolumeProjection) (files []volumeFile) {
	switch {
	case source.ConfigMap != nil:
		return keyFiles(source.ConfigMap.Items, named("ConfigMap", source.ConfigMap.Name))
	case source.Secret != nil:
		return keyFiles(source.Secret.Items, named("Secret", source.Secret.Name))
	case source.DownwardAPI != nil:
		return downwardFiles(source.DownwardAPI.Items, "DownwardAPI")
	case source.ServiceAccountToken != nil:
		return []volumeFile{{source.ServiceAccountToken.Path, "ServiceAccountToken"}}
	case source.ClusterTrustBundle != nil:
		bundle := source.ClusterTrustBundle
		name := ptr.Deref(cmp.Or(bundle.Name, bundle.SignerName), "")
		return []volumeFile{{bundle.Path, named("ClusterTrustBundle", name)}}
	case source.PodCertificate != nil:
		for _, file := range certificateFiles(source.PodCertificate) {
			files = append(files, volumeFile{file.path, "PodCertificate " + file.content})
		}
	}
	return files
}

func (w *warner) warnOfOverlaps(volume, description string, files []volumeFile) {
	if len(files) < 2 {
		return
	}
	paths := make([]string, len(files))
	for i := range files {
		files[i].path = strings.TrimRight(files[i].path, "/")
		paths[i] = files[i].path + "/"
	}
	for _, pair := range prefixPairs(paths, mostWarnings-len(w.texts)) {
		w.addf("volume %q (%s): overlapping paths: %s with %s", volume, description, files[pair[0]], files[pair[1]])
	}
}

// prefixPairs returns the indexes, the later one first, of up to a number of pairs in which one text starts the other.
// In sorted order, the texts that start with a given one follow it directly, so a stack can hold the open prefixes.
func prefixPairs(texts []string, most int) (pairs [][2]int) {
	order := make([]int, len(texts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(texts[a], texts[b]) })
	var prefixes []int
	for _, i := range order {
		for len(prefixes) > 0 && !strings.HasPrefix(texts[i], texts[prefixes[len(prefixes)-1]]) {
			prefixes = prefixes[:len(prefixes)-1]
		}
		for _, prefix := range prefixes {
			pairs = append(pairs, [2]int{max(i, prefix), min(i, prefix)})
		}
		if len(pairs) >= most {
			break
		}
		prefixes = append(prefixes, i)
	}
	slices.SortFunc(pairs, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return pairs
}
