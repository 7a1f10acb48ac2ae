// Package services defines the Service kind of the core group, and allocates its cluster IPs and node ports.
package services

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/release"
)

// Kinds returns Service.
func Kinds() []define.Row {
	return []define.Row{define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "services",
		ShortNames: []string{"svc"},
		Categories: define.CategoryAll(),
		Namespaced: true,
		Status:     true,
		Fields:     map[string]string{"spec.clusterIP": "", "spec.type": ""},
	}, describeService)}
}

func describeService(env define.Environment) define.Behavior[corev1.Service] {
	return define.Behavior[corev1.Service]{
		ValidateName: NameRule(env.API),
		Defaults:     defaultService,
		Prepare:      prepareService,
		Allocate: func(ctx context.Context, service, old *corev1.Service, dryRun bool) error {
			return newAllocator(env, service, old, dryRun).allocate(ctx)
		},
		Validate:       validateService,
		ValidateStatus: validateServiceStatus,
		Warnings:       serviceWarnings,
		StatusWarnings: statusWarnings,
		Finish:         dropInternalPolicy,
		Claims:         Claims,
		CreateOnUpdate: true,
		Deletion:       define.DeleteReturnsObject(),
		Columns:        columns(),
	}
}

// NameRule returns the check of a Service's name, which later versions allow to start with a digit.
func NameRule(api release.API) metavalidation.ValidateNameFunc {
	if api.Enabled("RelaxedServiceNameValidation") {
		return metavalidation.NameIsDNSLabel
	}
	return metavalidation.NameIsDNS1035Label
}

// hasClusterIP reports whether the fields for cluster IPs apply to a Service, as they do to a headless one.
func hasClusterIP(spec *corev1.ServiceSpec) bool { return spec.Type != corev1.ServiceTypeExternalName }

func isHeadless(spec *corev1.ServiceSpec) bool {
	return len(spec.ClusterIPs) > 0 && spec.ClusterIPs[0] == corev1.ClusterIPNone
}

func isLoadBalancer(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer
}

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || isLoadBalancer(spec)
}

// picksNodePorts reports whether each port that states no node port gets one.
func picksNodePorts(spec *corev1.ServiceSpec) bool {
	declines := spec.AllocateLoadBalancerNodePorts != nil && !*spec.AllocateLoadBalancerNodePorts
	return spec.Type == corev1.ServiceTypeNodePort || (isLoadBalancer(spec) && !declines)
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return isLoadBalancer(spec) && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func isExternal(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) || (spec.Type == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0)
}
