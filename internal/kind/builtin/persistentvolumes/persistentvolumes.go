// Package persistentvolumes defines the volume kinds of the core group, and the defaults and validation
// of the claim template that Pods and StatefulSets embed.
package persistentvolumes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	claim  = corev1.PersistentVolumeClaim
	volume = corev1.PersistentVolume
)

// Kinds returns PersistentVolumeClaim and PersistentVolume.
func Kinds() []define.Row {
	core := corev1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:    core,
			Resource:   "persistentvolumeclaims",
			ShortNames: []string{"pvc"},
			Namespaced: true,
			Status:     true,
		}, func(define.Environment) define.Behavior[claim] {
			return define.Behavior[claim]{
				Defaults:       DefaultClaim,
				Validate:       validateClaim,
				ValidateStatus: validateClaimStatus,
				Deletion:       define.DeleteReturnsObject(),
				Columns: define.WithNameAndAge(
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
						return define.ValueOr(c.Spec.StorageClassName, "")
					}),
					define.TextColumn("VolumeAttributesClass", func(c *claim) string {
						return define.ValueOr(c.Spec.VolumeAttributesClassName, define.Unset)
					}),
					define.TextColumn("VolumeMode", func(c *claim) string {
						return define.ValueOr(c.Spec.VolumeMode, define.Unset)
					}).Wide(),
				),
			}
		}),
		define.Kind(define.Names{
			Version:    core,
			Resource:   "persistentvolumes",
			ShortNames: []string{"pv"},
			Status:     true,
		}, func(define.Environment) define.Behavior[volume] {
			return define.Behavior[volume]{
				Defaults: defaultPersistentVolume,
				Deletion: define.DeleteReturnsObject(),
				Prepare: func(_ context.Context, v, old *volume, _ user.Info) error {
					if old == nil {
						v.Status.LastPhaseTransitionTime = new(metav1.Now())
					}
					return nil
				},
				Columns: define.WithNameAndAge(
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
						bound := cmp.Or(v.Spec.ClaimRef, &corev1.ObjectReference{})
						return strings.Trim(bound.Namespace+"/"+bound.Name, "/")
					}),
					define.TextColumn("StorageClass", func(v *volume) string { return v.Spec.StorageClassName }),
					define.TextColumn("VolumeAttributesClass", func(v *volume) string {
						return define.ValueOr(v.Spec.VolumeAttributesClassName, define.Unset)
					}),
					define.TextColumn("Reason", func(v *volume) string { return v.Status.Reason }),
					define.TextColumn("VolumeMode", func(v *volume) string {
						return define.ValueOr(v.Spec.VolumeMode, define.Unset)
					}).Wide(),
				),
			}
		}),
	}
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
