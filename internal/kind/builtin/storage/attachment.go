package storage

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/volumesource"
)

type attachment = storagev1.VolumeAttachment

func describeAttachment(define.Environment) define.Behavior[attachment] {
	attacher := define.TextColumn("Attacher", func(a *attachment) string { return a.Spec.Attacher })
	attacher.Format = "name"
	return define.Behavior[attachment]{
		Defaults: func(a *attachment) {
			if inline := a.Spec.Source.InlineVolumeSpec; inline != nil {
				persistentvolumes.DefaultSources(inline)
			}
		},
		Validate:                validateAttachment,
		PrepareStatus:           func(a, old *attachment) { metav1.ResetObjectMetaForStatus(a, old) },
		ValidateStatus:          validateAttachmentStatus,
		StatusIgnores:           []string{"metadata"},
		RequiresResourceVersion: true,
		Deletion:                define.DeleteReturnsObject(),
		Columns: define.WithNameAndAge(
			attacher,
			define.TextColumn("PV", func(a *attachment) string {
				return define.ValueOr(a.Spec.Source.PersistentVolumeName, "")
			}),
			define.TextColumn("Node", func(a *attachment) string { return a.Spec.NodeName }),
			define.BoolColumn("Attached", func(a *attachment) bool { return a.Status.Attached }),
		),
	}
}

func validateAttachment(_ context.Context, check *define.Checker, a, old *attachment) {
	check, spec := check.At("spec"), &a.Spec
	check.At("nodeName").NameIfSet(&spec.NodeName)
	name, inline := spec.Source.PersistentVolumeName, spec.Source.InlineVolumeSpec
	switch source := check.At("source"); {
	case name == nil && inline == nil:
		source.Required("needs one of `persistentVolumeName` and `inlineVolumeSpec`")
	case name != nil && inline != nil:
		source.Forbidden("may have only one of `persistentVolumeName` and `inlineVolumeSpec`")
	case name != nil:
		source.At("persistentVolumeName").NotEmpty(*name)
	default:
		persistentvolumes.ValidateInlineSpec(source.At("inlineVolumeSpec"), inline)
	}
	if old != nil {
		check.At("attacher").NotEmpty(spec.Attacher)
		check.Immutable(*spec, old.Spec)
		return
	}
	volumesource.CSIDriverName(check.At("attacher"), spec.Attacher)
	check.At("source", "persistentVolumeName").NameIfSet(name)
}

func validateAttachmentStatus(_ context.Context, check *define.Checker, a, _ *attachment) {
	check = check.At("status")
	atMost(check.At("attachmentMetadata"), bytesIn(a.Status.AttachmentMetadata), maxMapBytes)
	validateVolumeError(check.At("attachError"), a.Status.AttachError)
	validateVolumeError(check.At("detachError"), a.Status.DetachError)
}

func validateVolumeError(check *define.Checker, failure *storagev1.VolumeError) {
	const maxMessageBytes = 1024
	if failure != nil {
		check.At("message").MaxBytes(failure.Message, maxMessageBytes)
		define.NonNegative(check.At("errorCode"), failure.ErrorCode)
	}
}
