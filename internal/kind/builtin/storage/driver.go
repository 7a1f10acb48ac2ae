package storage

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/release"
)

type driver = storagev1.CSIDriver

func describeDriver(env define.Environment) define.Behavior[driver] {
	return define.Behavior[driver]{
		Defaults: func(d *driver) { defaultDriver(env.API, &d.Spec) },
		// The generation counts changes, but is not set by a create.
		Prepare: func(_ context.Context, d, old *driver, _ user.Info) error {
			if old != nil && !define.Equal(d.Spec, old.Spec) {
				d.Generation = old.Generation + 1
			}
			return nil
		},
		Validate:                validateDriver,
		RequiresResourceVersion: true,
		Deletion:                define.DeleteReturnsObject(),
		Columns: define.WithNameAndAge(
			define.BoolColumn("AttachRequired", func(d *driver) bool { return *d.Spec.AttachRequired }),
			define.BoolColumn("PodInfoOnMount", func(d *driver) bool { return *d.Spec.PodInfoOnMount }),
			define.BoolColumn("StorageCapacity", func(d *driver) bool { return *d.Spec.StorageCapacity }),
			define.TextColumn("TokenRequests", func(d *driver) string {
				if len(d.Spec.TokenRequests) == 0 {
					return define.Unset
				}
				return define.JoinFunc(d.Spec.TokenRequests, func(r storagev1.TokenRequest) string { return r.Audience })
			}),
			define.BoolColumn("RequiresRepublish", func(d *driver) bool { return *d.Spec.RequiresRepublish }),
			define.TextColumn("Modes", func(d *driver) string {
				textOf := func(mode storagev1.VolumeLifecycleMode) string { return string(mode) }
				return define.OrNone(define.JoinFunc(d.Spec.VolumeLifecycleModes, textOf))
			}),
		),
	}
}

func defaultDriver(api release.API, spec *storagev1.CSIDriverSpec) {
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
	if api.Enabled("VolumeLimitScaling") && api.HasField(spec.OpenAPIModelName(), "preventPodSchedulingIfMissing") {
		define.OrNew(&spec.PreventPodSchedulingIfMissing, false)
	}
}

func validateDriver(_ context.Context, check *define.Checker, d, old *driver) {
	check, spec := check.At("spec"), &d.Spec
	define.OneOf(check.At("fsGroupPolicy"), *spec.FSGroupPolicy,
		storagev1.FileFSGroupPolicy, storagev1.NoneFSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
	for _, mode := range spec.VolumeLifecycleModes {
		define.OneOf(check.At("volumeLifecycleModes"), mode, storagev1.VolumeLifecyclePersistent,
			storagev1.VolumeLifecycleEphemeral)
	}
	if period := spec.NodeAllocatableUpdatePeriodSeconds; period != nil && *period < 10 {
		check.At("nodeAllocatableUpdatePeriodSeconds").Invalid(*period, "must be at least 10")
	}
	validateTokenRequests(check.At("tokenRequests"), spec.TokenRequests)
	if spec.ServiceAccountTokenInSecrets != nil && len(spec.TokenRequests) == 0 {
		check.At("serviceAccountTokenInSecrets").Invalid(*spec.ServiceAccountTokenInSecrets, "needs `tokenRequests`")
	}
	if old != nil {
		check.At("attachedRequired").Immutable(spec.AttachRequired, old.Spec.AttachRequired) // kube-apiserver's spelling
		check.At("volumeLifecycleModes").Immutable(spec.VolumeLifecycleModes, old.Spec.VolumeLifecycleModes)
	}
}

func validateTokenRequests(check *define.Checker, requests []storagev1.TokenRequest) {
	const shortest, longest = 10 * 60, 1 << 32
	audiences := map[string]bool{}
	for i, request := range requests {
		if audiences[request.Audience] {
			check.Index(i).At("audience").Duplicate(request.Audience)
			continue
		}
		audiences[request.Audience] = true
		if seconds := request.ExpirationSeconds; seconds != nil && (*seconds < shortest || *seconds > longest) {
			check.Index(i).At("expirationSeconds").Invalid(*seconds, "must be from 10 minutes to 2^32 seconds")
		}
	}
}
