package resource

import (
	"context"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// adminAccess allows administrative access to devices only in the namespaces that are labelled for it.
type adminAccess struct {
	namespaceLabels func(ctx context.Context, namespace string) (map[string]string, error)
}

// validateRequests takes the Checker of the whole object: Kubernetes blames a claim's path even in a template.
func (a adminAccess) validateRequests(
	ctx context.Context, check *define.Checker, namespace string, requests []resourcev1.DeviceRequest,
) {
	first := slices.IndexFunc(requests, func(request resourcev1.DeviceRequest) bool {
		return request.Exactly != nil && ptr.Deref(request.Exactly.AdminAccess, false)
	})
	if first >= 0 {
		a.requireLabel(ctx, check.At("spec", "devices", "requests").Index(first).At("adminAccess"), namespace)
	}
}

// validateAllocation checks only the write that grants the access, so a claim can be released after the label has gone.
func (a adminAccess) validateAllocation(ctx context.Context, check *define.Checker, c, old *claim) {
	isAdmin := func(result resourcev1.DeviceRequestAllocationResult) bool {
		return ptr.Deref(result.AdminAccess, false)
	}
	first := slices.IndexFunc(resultsOf(c), isAdmin)
	if first >= 0 && !slices.ContainsFunc(resultsOf(old), isAdmin) {
		at := check.At("status", "allocation", "devices", "results").Index(first).At("adminAccess")
		a.requireLabel(ctx, at, c.Namespace)
	}
}

func (a adminAccess) requireLabel(ctx context.Context, check *define.Checker, namespace string) {
	const label = resourcev1.DRAAdminNamespaceLabelKey
	labels, err := a.namespaceLabels(ctx, namespace)
	if err != nil {
		check.Add(field.InternalError(check.Path, fmt.Errorf("read namespace %s: %w", namespace, err)))
	} else if labels[label] != "true" {
		check.Forbidden(fmt.Sprintf("admin access to devices needs the label %s=true on namespace %s", label, namespace))
	}
}
