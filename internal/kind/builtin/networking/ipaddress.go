package networking

import (
	"context"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type ipAddress = networkingv1.IPAddress

func describeIPAddress(define.Environment) define.Behavior[ipAddress] {
	return define.Behavior[ipAddress]{
		ValidateName: nameIsAddress,
		Validate:     validateIPAddress,
		Columns: []define.Column[ipAddress]{
			define.NameColumn[ipAddress](),
			define.TextColumn("ParentRef", describeParent),
		},
	}
}

func nameIsAddress(name string, prefix bool) (problems []string) {
	if prefix {
		return []string{"the name is an IP address, and cannot be generated"}
	}
	for _, err := range validation.IsValidIP(nil, name) {
		problems = append(problems, err.Detail)
	}
	return problems
}

func validateIPAddress(_ context.Context, check *define.Checker, address, old *ipAddress) {
	check, parent := check.At("spec", "parentRef"), address.Spec.ParentRef
	if old != nil {
		check.Immutable(parent, old.Spec.ParentRef)
	}
	if parent == nil {
		check.Required("")
		return
	}
	check.At("group").DNSSubdomain(parent.Group)
	check.At("resource").PathSegment(parent.Resource)
	check.At("name").PathSegment(parent.Name)
	if parent.Namespace != "" {
		check.At("namespace").PathSegment(parent.Namespace)
	}
}

func describeParent(address *ipAddress) string {
	parent := address.Spec.ParentRef
	if parent == nil {
		return define.None
	}
	text := strings.ToLower(schema.GroupResource{Group: parent.Group, Resource: parent.Resource}.String())
	if parent.Namespace != "" {
		text += "/" + parent.Namespace
	}
	return text + "/" + parent.Name
}
