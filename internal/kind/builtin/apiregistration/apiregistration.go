// Package apiregistration defines the kinds of the API group apiregistration.k8s.io.
package apiregistration

import (
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{apiServices()}
}

// apiServices are stored, and nothing is proxied to them.
func apiServices() define.Row {
	type service = apiregistrationv1.APIService
	return define.Kind(define.Names{
		Version:    apiregistrationv1.SchemeGroupVersion,
		Resource:   "apiservices",
		Categories: define.CategoryExtensions(),
		Status:     true,
	}, func(define.Environment) define.Behavior[service] {
		return define.Behavior[service]{
			ValidateName:            define.PathSegmentName,
			RequiresResourceVersion: true,
			Defaults:                apiregistrationv1.SetObjectDefaults_APIService,
		}
	})
}
