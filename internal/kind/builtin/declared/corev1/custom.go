// Package corev1 has the two rules that k8s.io/api leaves to custom functions, which the generated rules call.
package corev1

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateCustom_EvictionResponder_Name keeps Kubernetes' own domains from users. The generated code calls it by this name.
func ValidateCustom_EvictionResponder_Name( //nolint:revive,staticcheck // as above
	_ context.Context, _ operation.Operation, path *field.Path, name, _ *string,
) field.ErrorList {
	domain, _, _ := strings.Cut("."+*name, "/")
	if strings.HasSuffix(domain, ".k8s.io") || strings.HasSuffix(domain, ".kubernetes.io") {
		return field.ErrorList{field.Invalid(path, *name, "must not be in the domain k8s.io or kubernetes.io")}
	}
	return nil
}

// ValidateCustom_EvictionResponder_Priority does the same for the priorities of Kubernetes' own responders.
func ValidateCustom_EvictionResponder_Priority( //nolint:revive,staticcheck // as above
	_ context.Context, _ operation.Operation, path *field.Path, priority, _ *int32,
) field.ErrorList {
	if priority != nil && *priority >= 0 && *priority < 1000 {
		return field.ErrorList{field.Invalid(path, *priority, "must be at least 1000, as lower priorities are reserved")}
	}
	return nil
}
