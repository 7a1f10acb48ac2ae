package admission

import "slices"

// Known reports whether Coracle has one of kube-apiserver's admission plugins, or the plugin would change nothing here.
func Known(name string) bool {
	return slices.Contains([]string{
		"AlwaysAdmit", "NamespaceLifecycle", "NamespaceExists", "TaintNodesByCondition", "Priority",
		"DefaultTolerationSeconds", "DefaultStorageClass", "StorageObjectInUseProtection", "DefaultIngressClass",
		"MutatingAdmissionWebhook", "ValidatingAdmissionPolicy", "ValidatingAdmissionWebhook",
	}, name)
}
