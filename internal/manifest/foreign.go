package manifest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// isForeign tells whether a file is plainly not a manifest. One that may be a manifest with a mistake is not.
func (f decodedFile) isForeign() bool {
	isValues := strings.Contains(strings.ToLower(filepath.Base(f.name)), "values")
	if slices.ContainsFunc(f.documents, func(document decodedDocument) bool { return document.err != nil }) {
		// Values can hold whole objects below their keys.
		if isValues {
			return !regexp.MustCompile(`(?im)^[{"']*apiVersion`).Match(f.text)
		}
		return !regexp.MustCompile(`(?im)apiVersion|^["']?(kind|metadata)\W`).Match(f.text)
	}
	return !slices.ContainsFunc(f.documents, func(document decodedDocument) bool {
		return resemblesObject(document.value, isValues)
	})
}

// resemblesObject tells whether a value has enough of the fields of an object, or is a list with such an item.
func resemblesObject(value any, inValuesFile bool) bool {
	if items, isList := value.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return resemblesObject(item, inValuesFile) })
	}
	if text, isText := value.(string); isText {
		return strings.Contains(text, "apiVersion") // YAML whose colons have no space after them
	}
	fields, _ := value.(map[string]any)
	has := func(names ...string) bool {
		for key, value := range fields {
			if value != nil && slices.Contains(names, strings.ToLower(key)) {
				return true
			}
		}
		return false
	}
	_, isNumbered := fields["apiVersion"].(int64) // as in Grafana's provisioning files
	version, kind, metadata := has("apiversion") && !isNumbered, has("kind"), has("metadata")
	body := has("spec", "data", "items")
	switch {
	case version && kind:
		return !isForTool(&unstructured.Unstructured{Object: fields}, metadata || body)
	case inValuesFile:
		// Charts have values named kind and metadata, but a ConfigMap that holds values is often named for them too.
		name, _, _ := unstructured.NestedString(fields, "metadata", "name")
		return (version && (metadata || body)) || (kind && name != "")
	case version:
		return !has("entries") // the index of a Helm repository
	default:
		return (kind && (metadata || body)) || (metadata && has("spec", "data"))
	}
}

// isForTool tells whether something in the form of an object is a patch, or the configuration of a program.
func isForTool(object *unstructured.Unstructured, hasMetadataOrBody bool) bool {
	if object.Object["$patch"] != nil || object.GetAnnotations()["config.kubernetes.io/local-config"] == "true" {
		return true
	}
	group, _, _ := strings.Cut(object.GetAPIVersion(), "/")
	switch group {
	case "builtin", "kustomize.config.k8s.io", "kind.x-k8s.io", "k3d.io", "skaffold", "eksctl.io", "kpt.dev",
		"backstage.io", "kubeadm.k8s.io", "audit.k8s.io", "apiserver.config.k8s.io", "kubelet.config.k8s.io",
		"kubeproxy.config.k8s.io", "kubescheduler.config.k8s.io":
		return true
	}
	isConfig := strings.HasSuffix(object.GetKind(), "Config") || strings.HasSuffix(object.GetKind(), "Configuration")
	// No version of the core group but v1 has been served, so the others belong to programs such as Talos.
	hasNoGroup := group == object.GetAPIVersion() && strings.HasPrefix(group, "v1alpha")
	return !hasMetadataOrBody && (hasNoGroup || (isConfig && group != "admissionregistration.k8s.io"))
}
