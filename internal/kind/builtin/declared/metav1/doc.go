// +k8s:validation-gen=TypesWithField=TypeMeta
// +k8s:validation-gen-input=k8s.io/apimachinery/pkg/apis/meta/v1
// +k8s:validation-gen-scheme-registry=nil

// Package metav1 has the rules that the shared types declare. apimachinery has them too, but
// validation-gen can refer to them only in a package that it may write to.
package metav1

import (
	"context"

	"k8s.io/apimachinery/pkg/api/operation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateCustom_Condition_LastTransitionTime is apimachinery's. The generated code calls it by this name.
func ValidateCustom_Condition_LastTransitionTime( //nolint:revive,staticcheck // as above
	ctx context.Context, op operation.Operation, path *field.Path, value, old *metav1.Time,
) field.ErrorList {
	return validation.ValidateCustom_Condition_LastTransitionTime(ctx, op, path, value, old)
}
