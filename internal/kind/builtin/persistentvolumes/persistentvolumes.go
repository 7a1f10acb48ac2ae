// Package persistentvolumes defines the volume kinds of the core group, and the defaults and validation
// of the specs that Pods, StatefulSets and VolumeAttachments embed.
package persistentvolumes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	claim  = corev1.PersistentVolumeClaim
	volume = corev1.PersistentVolume
)

// classAnnotation named the storage class before spec.storageClassName did.
const classAnnotation = corev1.BetaStorageClassAnnotation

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
		}, describeClaim),
		define.Kind(define.Names{
			Version:    core,
			Resource:   "persistentvolumes",
			ShortNames: []string{"pv"},
			Status:     true,
		}, describeVolume),
	}
}

func describeClaim(env define.Environment) define.Behavior[claim] {
	return define.Behavior[claim]{
		Defaults: DefaultClaim,
		Prepare: func(_ context.Context, c, old *claim, _ user.Info) error {
			prepareDataSources(env.API, c, old)
			return nil
		},
		Validate:       validateClaim,
		ValidateStatus: validateClaimStatus,
		Warnings:       claimWarnings,
		Deletion:       define.DeleteReturnsObject(),
		Columns:        claimColumns(),
	}
}

func describeVolume(define.Environment) define.Behavior[volume] {
	return define.Behavior[volume]{
		Defaults: defaultVolume,
		Prepare: func(_ context.Context, v, old *volume, _ user.Info) error {
			if old == nil {
				v.Status.LastPhaseTransitionTime = new(metav1.Now())
			}
			return nil
		},
		PrepareStatus: stampPhase,
		Validate:      validateVolume,
		Warnings:      volumeWarnings,
		Deletion:      define.DeleteReturnsObject(),
		Columns:       volumeColumns(),
	}
}

// stampPhase keeps lastPhaseTransitionTime at the last change of phase, unless the writer gives a time of its own.
func stampPhase(v, old *volume) {
	at, before := v.Status.LastPhaseTransitionTime, old.Status.LastPhaseTransitionTime
	switch {
	case at != nil && !at.Equal(before):
	case v.Status.Phase == old.Status.Phase:
		v.Status.LastPhaseTransitionTime = before
	default:
		v.Status.LastPhaseTransitionTime = new(metav1.Now())
	}
}
