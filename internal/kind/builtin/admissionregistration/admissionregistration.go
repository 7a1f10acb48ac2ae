// Package admissionregistration defines the kinds of the API group admissionregistration.k8s.io.
package admissionregistration

import (
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	mutatingHooks   = registrationv1.MutatingWebhookConfiguration
	validatingHooks = registrationv1.ValidatingWebhookConfiguration

	validatingPolicy  = registrationv1.ValidatingAdmissionPolicy
	validatingBinding = registrationv1.ValidatingAdmissionPolicyBinding
	mutatingPolicy    = registrationv1.MutatingAdmissionPolicy
	mutatingBinding   = registrationv1.MutatingAdmissionPolicyBinding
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
		define.Kind(named("validatingadmissionpolicies", true), validatingPolicies),
		define.Kind(named("validatingadmissionpolicybindings", false), validatingBindings),
		define.Kind(named("mutatingadmissionpolicies", false), mutatingPolicies),
		define.Kind(named("mutatingadmissionpolicybindings", false), mutatingBindings),
	}
}
