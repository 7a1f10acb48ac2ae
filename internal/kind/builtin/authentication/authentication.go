// Package authentication defines the kinds of the API group authentication.k8s.io.
// They are never stored: package action answers them.
package authentication

import (
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	review := func(resource string) define.Names {
		return define.Names{Version: authenticationv1.SchemeGroupVersion, Resource: resource, Verbs: []string{"create"}}
	}
	return []define.Row{
		define.Kind[authenticationv1.TokenReview](review("tokenreviews"), nil),
		define.Kind[authenticationv1.SelfSubjectReview](review("selfsubjectreviews"), nil),
	}
}
