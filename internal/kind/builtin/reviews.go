package builtin

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// reviewKinds are questions to the server. Package action answers them.
func reviewKinds() []row {
	asked := func(version schema.GroupVersion, resource string) names {
		return names{version: version, resource: resource, verbs: []string{"create"}}
	}
	authentication, authorization := authenticationv1.SchemeGroupVersion, authorizationv1.SchemeGroupVersion
	local := asked(authorization, "localsubjectaccessreviews")
	local.namespaced = true
	return []row{
		define[authenticationv1.TokenReview](asked(authentication, "tokenreviews"), nil),
		define[authenticationv1.SelfSubjectReview](asked(authentication, "selfsubjectreviews"), nil),
		define[authorizationv1.SubjectAccessReview](asked(authorization, "subjectaccessreviews"), nil),
		define[authorizationv1.SelfSubjectAccessReview](asked(authorization, "selfsubjectaccessreviews"), nil),
		define[authorizationv1.SelfSubjectRulesReview](asked(authorization, "selfsubjectrulesreviews"), nil),
		define[authorizationv1.LocalSubjectAccessReview](local, nil),
	}
}
