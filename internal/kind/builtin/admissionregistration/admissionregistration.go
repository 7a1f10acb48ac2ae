// Package admissionregistration defines the kinds of the API group admissionregistration.k8s.io.
package admissionregistration

import (
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	mutatingHooks   = registrationv1.MutatingWebhookConfiguration
	validatingHooks = registrationv1.ValidatingWebhookConfiguration
	policy          = registrationv1.ValidatingAdmissionPolicy
	policyBinding   = registrationv1.ValidatingAdmissionPolicyBinding
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	named := func(resource string, status bool) define.Names {
		return define.Names{
			Version:    registrationv1.SchemeGroupVersion,
			Resource:   resource,
			Categories: define.CategoryExtensions(),
			Status:     status,
		}
	}
	return []define.Row{
		define.Kind(named("mutatingwebhookconfigurations", false), mutatingConfiguration),
		define.Kind(named("validatingwebhookconfigurations", false), validatingConfiguration),
		define.Kind(named("validatingadmissionpolicies", true), admissionPolicy),
		define.Kind(named("validatingadmissionpolicybindings", false), admissionPolicyBinding),
	}
}
