package resource

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func claims(env define.Environment) define.Behavior[claim] {
	admin := adminAccess{namespaceLabels: env.NamespaceLabels}
	return define.Behavior[claim]{
		Defaults: defaultClaim,
		Validate: func(ctx context.Context, check *define.Checker, c, old *claim) {
			switch {
			case old == nil:
				admin.validateRequests(ctx, check, c.Namespace, c.Spec.Devices.Requests)
			case define.Equal(c.Spec, old.Spec):
				return // without compiling its expressions again
			default:
				check.At("spec").Immutable(c.Spec, old.Spec)
			}
			validateDeviceClaim(check.At("spec", "devices"), &c.Spec.Devices)
		},
		PrepareStatus: prepareClaimStatus,
		ValidateStatus: func(ctx context.Context, check *define.Checker, c, old *claim) {
			admin.validateAllocation(ctx, check, c, old)
			validateClaimStatus(ctx, check.At("status"), c, old)
		},
		DeclaredSince: declaredSince,
		Deletion:      define.DeleteReturnsObject(),
		Columns:       define.WithNameAndAge(define.TextColumn("State", stateCell)),
	}
}

func claimTemplates(env define.Environment) define.Behavior[claimTemplate] {
	admin := adminAccess{namespaceLabels: env.NamespaceLabels}
	return define.Behavior[claimTemplate]{
		Defaults: func(t *claimTemplate) { defaultDeviceClaim(&t.Spec.Spec.Devices) },
		Validate: func(ctx context.Context, check *define.Checker, t, old *claimTemplate) {
			switch {
			case old == nil:
				admin.validateRequests(ctx, check, t.Namespace, t.Spec.Spec.Devices.Requests)
			case define.Equal(t.Spec, old.Spec):
				return
			default:
				check.At("spec").Immutable(t.Spec, old.Spec)
			}
			validateTemplateMetadata(check.At("spec", "metadata"), t.Spec.ObjectMeta)
			validateDeviceClaim(check.At("spec", "spec", "devices"), &t.Spec.Spec.Devices)
		},
		DeclaredSince: declaredSince,
		Deletion:      define.DeleteReturnsObject(),
	}
}

func defaultClaim(c *claim) {
	defaultDeviceClaim(&c.Spec.Devices)
	for _, result := range resultsOf(c) {
		defaultTolerations(result.Tolerations)
	}
}

func stateCell(c *claim) string {
	var states []string
	if c.DeletionTimestamp != nil {
		states = append(states, "deleted")
	}
	if c.Status.Allocation != nil {
		states = append(states, "allocated")
	}
	if len(c.Status.ReservedFor) > 0 {
		states = append(states, "reserved")
	}
	return cmp.Or(strings.Join(states, ","), "pending")
}

// validateTemplateMetadata allows only what is copied to the claims: labels and annotations.
func validateTemplateMetadata(check *define.Checker, metadata metav1.ObjectMeta) {
	check.At("labels").Labels(metadata.Labels)
	check.Add(metavalidation.ValidateAnnotations(metadata.Annotations, check.At("annotations").Path)...)
	for member, value := range reflect.ValueOf(metadata).Fields() {
		// Kubernetes derives the path from the name in Go, and so blames the UID as uID.
		name := strings.ToLower(member.Name[:1]) + member.Name[1:]
		if name != "labels" && name != "annotations" && !value.IsZero() {
			check.At(name).Forbidden("cannot be set in a template")
		}
	}
}
