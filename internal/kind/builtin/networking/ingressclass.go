package networking

import (
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type ingressClass = networkingv1.IngressClass

const (
	clusterScope   = networkingv1.IngressClassParametersReferenceScopeCluster
	namespaceScope = networkingv1.IngressClassParametersReferenceScopeNamespace
)

func describeIngressClass(define.Environment) define.Behavior[ingressClass] {
	return define.Behavior[ingressClass]{
		Generation: true,
		Defaults: func(c *ingressClass) {
			if c.Spec.Parameters != nil {
				define.OrNew(&c.Spec.Parameters.Scope, clusterScope)
			}
		},
		Validate: validateIngressClass,
		Columns: define.WithNameAndAge(
			define.TextColumn("Controller", func(c *ingressClass) string { return c.Spec.Controller }),
			define.TextColumn("Parameters", describeParameters),
		),
	}
}

func describeParameters(c *ingressClass) string {
	switch to := c.Spec.Parameters; {
	case to == nil:
		return define.None
	case to.APIGroup == nil:
		return to.Kind + "/" + to.Name
	default:
		return to.Kind + "." + *to.APIGroup + "/" + to.Name
	}
}

func validateIngressClass(_ context.Context, check *define.Checker, c, old *ingressClass) {
	const maxControllerLength = 250
	controller := check.At("spec", "controller")
	controller.MaxBytes(c.Spec.Controller, maxControllerLength)
	controller.Add(validation.IsDomainPrefixedPath(controller.Path, c.Spec.Controller)...)
	if old != nil {
		controller.Immutable(c.Spec.Controller, old.Spec.Controller)
	}
	if c.Spec.Parameters != nil {
		validateParameters(check.At("spec", "parameters"), c.Spec.Parameters)
	}
}

func validateParameters(check *define.Checker, to *networkingv1.IngressClassParametersReference) {
	validateReference(check, to.APIGroup, to.Kind, to.Name)
	define.OneOf(check.At("scope"), *to.Scope, clusterScope, namespaceScope)
	switch namespace := check.At("namespace"); {
	case *to.Scope == namespaceScope && to.Namespace == nil:
		namespace.Required("the scope 'Namespace' needs one")
	case *to.Scope == namespaceScope:
		namespace.Invalid(*to.Namespace, validation.IsDNS1123Label(*to.Namespace)...)
	case *to.Scope == clusterScope && to.Namespace != nil:
		namespace.Forbidden("may not be set in the scope 'Cluster'")
	}
}
