package test

// The paths that the tests of several files use.
const (
	crdsPath           = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	authenticationPath = "/apis/authentication.k8s.io/v1"
	rbacPath           = "/apis/rbac.authorization.k8s.io/v1"
	registrationPath   = "/apis/admissionregistration.k8s.io/v1"

	defaultNamespace = "/api/v1/namespaces/default"
	defaultMaps      = defaultNamespace + "/configmaps"
	defaultSecrets   = defaultNamespace + "/secrets"
	defaultPods      = defaultNamespace + "/pods"
	defaultLeases    = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
)

// Headers, in the form that a client's methods take.
const (
	mergePatch     = "Content-Type: application/merge-patch+json"
	applyPatch     = "Content-Type: application/apply-patch+yaml"
	jsonPatch      = "Content-Type: application/json-patch+json"
	strategicPatch = "Content-Type: application/strategic-merge-patch+json"
	yamlBody       = "Content-Type: application/yaml"
	protobufBody   = "Content-Type: application/vnd.kubernetes.protobuf"
	acceptTable    = "Accept: application/json;as=Table;g=meta.k8s.io;v=v1"
)
