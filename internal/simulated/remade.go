package simulated

import (
	"slices"

	"github.com/tidwall/gjson"
)

// The objects that every namespace gets, and the label on the Endpoints that are kept for a Service.
const (
	DefaultAccount        = "default"
	RootAuthority         = "kube-root-ca.crt"
	EndpointsManagerLabel = "endpoints.kubernetes.io/managed-by"
	EndpointsManager      = "endpoint-controller"
)

// IsDerived reports whether the simulation makes an object, given as JSON, from another that it belongs to.
func IsDerived(resource string, object []byte) bool {
	var controllers []string
	switch resource {
	case "pods":
		controllers = []string{
			"apps/v1 ReplicaSet", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "batch/v1 Job", "v1 ReplicationController",
		}
	case "replicasets.apps":
		controllers = []string{"apps/v1 Deployment"}
	case "controllerrevisions.apps":
		controllers = []string{"apps/v1 StatefulSet", "apps/v1 DaemonSet"}
	case "endpointslices.discovery.k8s.io":
		return gjson.GetBytes(object, "metadata.annotations."+gjson.Escape(EndpointsAnnotation)).Exists()
	case "endpoints":
		return gjson.GetBytes(object, "metadata.labels."+gjson.Escape(EndpointsManagerLabel)).Str == EndpointsManager
	case "serviceaccounts":
		return isBare(object) && gjson.GetBytes(object, "metadata.name").Str == DefaultAccount
	case "configmaps":
		return gjson.GetBytes(object, "metadata.name").Str == RootAuthority
	default:
		return false
	}
	owner := gjson.GetBytes(object, "metadata.ownerReferences.#(controller==true)")
	return slices.Contains(controllers, owner.Get("apiVersion").Str+" "+owner.Get("kind").Str)
}

// isBare reports whether a ServiceAccount has nothing but its name.
func isBare(account []byte) bool {
	return !slices.ContainsFunc(gjson.GetManyBytes(account,
		"metadata.labels", "metadata.annotations", "secrets", "imagePullSecrets", "automountServiceAccountToken",
	), gjson.Result.Exists)
}
