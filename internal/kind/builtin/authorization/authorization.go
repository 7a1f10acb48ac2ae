// Package authorization defines the kinds of the API group authorization.k8s.io.
// They are never stored: package action answers them.
package authorization

import (
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	review := func(resource string) define.Names {
		return define.Names{Version: authorizationv1.SchemeGroupVersion, Resource: resource, Verbs: []string{"create"}}
	}
	local := review("localsubjectaccessreviews")
	local.Namespaced = true
	return []define.Row{
		define.Kind[authorizationv1.SubjectAccessReview](review("subjectaccessreviews"), nil),
		define.Kind[authorizationv1.SelfSubjectAccessReview](review("selfsubjectaccessreviews"), nil),
		define.Kind[authorizationv1.SelfSubjectRulesReview](review("selfsubjectrulesreviews"), nil),
		define.Kind[authorizationv1.LocalSubjectAccessReview](local, nil),
	}
}
