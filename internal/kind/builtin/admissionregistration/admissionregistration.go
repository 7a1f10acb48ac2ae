// Package admissionregistration defines the kinds of the API group admissionregistration.k8s.io.
package admissionregistration

import (
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"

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

// nameRule keeps clients off the names that, since 1.37, belong to the manifests which a server loads from files.
func nameRule(env define.Environment) metavalidation.ValidateNameFunc {
	const reserved = ".static.k8s.io"
	return func(name string, prefix bool) []string {
		problems := metavalidation.NameIsDNSSubdomain(name, prefix)
		if env.API.Since(37) && !prefix && strings.HasSuffix(name, reserved) {
			problems = append(problems, "names that end in "+reserved+" are reserved for static manifests")
		}
		return problems
	}
}
