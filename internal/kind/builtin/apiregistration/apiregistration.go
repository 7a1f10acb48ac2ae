// Package apiregistration defines the kinds of the API group apiregistration.k8s.io.
package apiregistration

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type apiService = apiregistrationv1.APIService

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{
		define.Kind(define.Names{
			Version:    apiregistrationv1.SchemeGroupVersion,
			Resource:   "apiservices",
			Categories: define.CategoryExtensions(),
			Status:     true,
		}, apiServices),
	}
}

// apiServices are stored, and nothing is proxied to them.
func apiServices(define.Environment) define.Behavior[apiService] {
	return define.Behavior[apiService]{
		ValidatesMetadata:       true,
		RequiresResourceVersion: true,
		Defaults:                apiregistrationv1.SetObjectDefaults_APIService,
		Prepare:                 markLocalAvailable,
		Validate: func(ctx context.Context, check *define.Checker, s, _ *apiService) {
			if internal := toInternal(check, s); internal != nil {
				check.Add(validation.ValidateAPIService(ctx, internal)...)
			}
		},
		PrepareStatus: func(s, old *apiService) {
			s.Labels, s.Annotations = old.Labels, old.Annotations
			s.Finalizers, s.OwnerReferences = old.Finalizers, old.OwnerReferences
		},
		ValidateStatus: func(_ context.Context, check *define.Checker, s, _ *apiService) {
			if internal := toInternal(check, s); internal != nil {
				check.Add(validation.ValidateAPIServiceStatus(&internal.Status, field.NewPath("status"))...)
			}
		},
		StatusIgnores: []string{"metadata"},
		Columns: define.WithNameAndAge(
			define.TextColumn("Service", serviceCell),
			define.TextColumn("Available", availableCell),
		),
	}
}

// markLocalAvailable gives a new APIService without a Service its condition, as there is nothing to probe.
func markLocalAvailable(_ context.Context, s, old *apiService, _ user.Info) error {
	if old == nil && s.Spec.Service == nil {
		helper.SetAPIServiceCondition(s, helper.NewLocalAvailableAPIServiceCondition())
	}
	return nil
}

// toInternal returns the type that the aggregator's checks take, or reports why it cannot and returns nil.
func toInternal(check *define.Checker, s *apiService) *apiregistration.APIService {
	var internal apiregistration.APIService
	if err := apiregistrationv1.Convert_v1_APIService_To_apiregistration_APIService(s, &internal, nil); err != nil {
		check.Add(field.InternalError(field.NewPath("spec"), err))
		return nil
	}
	return &internal
}

func serviceCell(s *apiService) string {
	if s.Spec.Service == nil {
		return "Local"
	}
	return s.Spec.Service.Namespace + "/" + s.Spec.Service.Name
}

func availableCell(s *apiService) string {
	available := helper.GetAPIServiceConditionByType(s, apiregistrationv1.Available)
	switch {
	case available == nil:
		return string(apiregistrationv1.ConditionUnknown)
	case available.Status == apiregistrationv1.ConditionTrue || available.Reason == "":
		return string(available.Status)
	}
	return fmt.Sprintf("%s (%s)", available.Status, available.Reason)
}
