package backup

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/coracle/coracle/internal/toolkit/managers"
)

// isMachineBound tells whether a kind's objects stand for the nodes and devices of one cluster.
func isMachineBound(kind Ref) bool {
	return kind.is("Node", "CSINode.storage.k8s.io", "VolumeAttachment.storage.k8s.io", "ResourceSlice.resource.k8s.io")
}

// isServerRecord tells whether a kind's objects are the books that a server or its controllers keep.
func isServerRecord(kind Ref) bool {
	return kind.is("IPAddress.networking.k8s.io", "StorageVersion.internal.apiserver.k8s.io")
}

// isClusterOwn tells whether an object is one that every cluster makes for itself, with content that suits only it.
func isClusterOwn(object *unstructured.Unstructured) bool {
	ref, labels := refOf(object), object.GetLabels()
	switch {
	case isServerRecord(ref):
		return true
	case ref.is("ConfigMap"):
		return ref.Name == "kube-root-ca.crt" || ref.Namespace == metav1.NamespaceSystem && slices.Contains([]string{
			"extension-apiserver-authentication", "kube-apiserver-legacy-service-account-token-tracking",
		}, ref.Name)
	case ref.is("Service", "Endpoints", "EndpointSlice.discovery.k8s.io"):
		return ref.Namespace == metav1.NamespaceDefault && ref.Name == "kubernetes"
	case ref.is("ServiceCIDR.networking.k8s.io"):
		return ref.Name == "kubernetes"
	case ref.is("Lease.coordination.k8s.io"):
		return labels["apiserver.kubernetes.io/identity"] != ""
	case ref.is(apiServiceKind):
		return labels["kube-aggregator.kubernetes.io/automanaged"] != ""
	case ref.is("PriorityClass.scheduling.k8s.io"):
		return strings.HasPrefix(ref.Name, "system-")
	case ref.Group == "flowcontrol.apiserver.k8s.io":
		return object.GetAnnotations()["apf.kubernetes.io/autoupdate-spec"] == "true"
	case ref.Group == rbacGroup:
		return isDefaultRBAC(object)
	}
	return false
}

// isDefaultRBAC tells whether a role or a binding came with the cluster, and nobody has changed it since.
func isDefaultRBAC(object *unstructured.Unstructured) bool {
	const bootstrapLabel = "kubernetes.io/bootstrapping"
	name := object.GetName()
	if strings.HasPrefix(name, "kubeadm:") {
		return true
	}
	wellKnown := strings.HasPrefix(name, "system:") || slices.Contains([]string{
		"cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader",
	}, name)
	if !wellKnown || object.GetLabels()[bootstrapLabel] != "rbac-defaults" ||
		object.GetAnnotations()["rbac.authorization.kubernetes.io/autoupdate"] == "false" {
		return false
	}
	// The server's name as a manager differs between distributions, so it is known by the label that it owns.
	owns := func(entry managers.Entry, path ...any) bool {
		return entry.Fields.Has(fieldpath.MakePathOrDie(path...))
	}
	aggregated := object.Object["aggregationRule"] != nil
	return !slices.ContainsFunc(managers.Parse(object.GetManagedFields()), func(entry managers.Entry) bool {
		return !owns(entry, "metadata", "labels", bootstrapLabel) &&
			(owns(entry, "subjects") || owns(entry, "rules") && !aggregated)
	})
}

// isUntouchedAccount tells whether an object is the default ServiceAccount as a cluster makes it in each namespace.
func isUntouchedAccount(object *unstructured.Unstructured) bool {
	if !refOf(object).is("ServiceAccount") || object.GetName() != "default" {
		return false
	}
	return equal(portable(object, false).Object, map[string]any{
		"apiVersion": "v1", "kind": "ServiceAccount",
		"metadata": map[string]any{"name": "default", "namespace": object.GetNamespace()},
	})
}

// servingNamespaces returns the namespaces of the Services that a webhook configuration or an APIService calls.
func servingNamespaces(object *unstructured.Unstructured) []string {
	var namespaces []string
	for _, service := range calledServices(object) {
		if namespace, _ := service["namespace"].(string); namespace != "" {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

// calledServices returns the references to those Services, to read or to change.
func calledServices(object *unstructured.Unstructured) []map[string]any {
	var callers []any
	if ref := refOf(object); ref.is(apiServiceKind) {
		callers = append(callers, object.Object["spec"])
	} else if ref.Group == admissionGroup {
		for _, webhook := range records(object, "webhooks") {
			callers = append(callers, webhook["clientConfig"])
		}
	}
	var services []map[string]any
	for _, caller := range callers {
		fields, _ := caller.(map[string]any)
		if service, isMap := fields["service"].(map[string]any); isMap {
			services = append(services, service)
		}
	}
	return services
}
