package persistentvolumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func claimColumns() []define.Column[claim] {
	return define.WithNameAndAge(
		define.TextColumn("Status", func(c *claim) string {
			return define.PhaseOrTerminating(c, string(c.Status.Phase))
		}),
		define.TextColumn("Volume", func(c *claim) string { return c.Spec.VolumeName }),
		define.TextColumn("Capacity", func(c *claim) string {
			return onceBound(c, c.Status.Capacity.Storage().String())
		}),
		define.TextColumn("Access Modes", func(c *claim) string {
			return onceBound(c, abbreviateModes(c.Status.AccessModes))
		}),
		define.TextColumn("StorageClass", func(c *claim) string {
			return storageClassOf(c.Annotations, define.ValueOr(c.Spec.StorageClassName, ""))
		}),
		define.TextColumn("VolumeAttributesClass", func(c *claim) string {
			return define.ValueOr(c.Spec.VolumeAttributesClassName, define.Unset)
		}),
		define.TextColumn("VolumeMode", func(c *claim) string {
			return define.ValueOr(c.Spec.VolumeMode, define.Unset)
		}).Wide(),
	)
}

func volumeColumns() []define.Column[volume] {
	return define.WithNameAndAge(
		define.TextColumn("Capacity", func(v *volume) string { return v.Spec.Capacity.Storage().String() }),
		define.TextColumn("Access Modes", func(v *volume) string {
			return abbreviateModes(v.Spec.AccessModes)
		}),
		define.TextColumn("Reclaim Policy", func(v *volume) string {
			return string(v.Spec.PersistentVolumeReclaimPolicy)
		}),
		define.TextColumn("Status", func(v *volume) string {
			return define.PhaseOrTerminating(v, string(v.Status.Phase))
		}),
		define.TextColumn("Claim", func(v *volume) string {
			if v.Spec.ClaimRef == nil {
				return ""
			}
			return v.Spec.ClaimRef.Namespace + "/" + v.Spec.ClaimRef.Name
		}),
		define.TextColumn("StorageClass", func(v *volume) string {
			return storageClassOf(v.Annotations, v.Spec.StorageClassName)
		}),
		define.TextColumn("VolumeAttributesClass", func(v *volume) string {
			return define.ValueOr(v.Spec.VolumeAttributesClassName, define.Unset)
		}),
		define.TextColumn("Reason", func(v *volume) string { return v.Status.Reason }),
		define.TextColumn("VolumeMode", func(v *volume) string {
			return define.ValueOr(v.Spec.VolumeMode, define.Unset)
		}).Wide(),
	)
}

// storageClassOf prefers the annotation that came before the field.
func storageClassOf(annotations map[string]string, field string) string {
	if name, found := annotations[classAnnotation]; found {
		return name
	}
	return field
}

func onceBound(c *claim, text string) string {
	if c.Spec.VolumeName == "" {
		return ""
	}
	return text
}

func abbreviateModes(modes []corev1.PersistentVolumeAccessMode) string {
	var short []string
	for _, known := range [][2]string{
		{"ReadWriteOnce", "RWO"}, {"ReadOnlyMany", "ROX"}, {"ReadWriteMany", "RWX"}, {"ReadWriteOncePod", "RWOP"},
	} {
		if slices.Contains(modes, corev1.PersistentVolumeAccessMode(known[0])) {
			short = append(short, known[1])
		}
	}
	return strings.Join(short, ",")
}
