package manifest

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Order puts each object after those that it needs, and otherwise keeps the order of the files.
func Order(documents []Document) {
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	byName, byUID := map[identity]*unstructured.Unstructured{}, map[string]*unstructured.Unstructured{}
	for _, document := range documents {
		object := document.Object
		byName[identity{object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()}] = object
		if document.UID != "" {
			byUID[string(document.UID)] = object
		}
	}
	depths := map[*unstructured.Unstructured]int{}
	// depth is the length of the longest chain of owners above an object.
	var depth func(*unstructured.Unstructured) int
	depth = func(object *unstructured.Unstructured) int {
		if _, known := depths[object]; known || object == nil {
			return depths[object]
		}
		depths[object] = 0 // which ends a cycle
		deepest := 0
		for _, reference := range object.GetOwnerReferences() {
			kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
			owner := cmp.Or(byUID[string(reference.UID)],
				byName[identity{kind, object.GetNamespace(), reference.Name}], byName[identity{kind, "", reference.Name}])
			deepest = max(deepest, depth(owner)+1)
		}
		depths[object] = deepest
		return deepest
	}
	slices.SortStableFunc(documents, func(a, b Document) int {
		return cmp.Or(cmp.Compare(a.Stage(), b.Stage()),
			cmp.Compare(depth(a.Object), depth(b.Object)), cmp.Compare(a.rank(), b.rank()))
	})
}

// rank puts first the kinds that others refer to: a cluster refuses a Pod without its account, or a
// binding without its role.
func (d Document) rank() int {
	if d.choosesAddresses() {
		return 1 // before the server can give them to another Service
	}
	switch d.Object.GroupVersionKind().GroupKind().String() {
	case "ServiceAccount", "ResourceQuota", "LimitRange", "Role.rbac.authorization.k8s.io",
		"ClusterRole.rbac.authorization.k8s.io", "PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io",
		"StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io":
		return 0
	case "Secret", "ConfigMap", "Service", "PersistentVolume", "PersistentVolumeClaim",
		"RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return 2
	default:
		return 3
	}
}

// choosesAddresses tells whether the object is a Service that names its cluster IP or a node port.
func (d Document) choosesAddresses() bool {
	if !d.Is("", "Service") {
		return false
	}
	address, _, _ := unstructured.NestedString(d.Object.Object, "spec", "clusterIP")
	return (address != "" && address != "None") || len(d.NodePorts()) > 0
}

// NodePorts returns those that a Service asks for, with that of its health check.
func (d Document) NodePorts() []int {
	if !d.Is("", "Service") {
		return nil
	}
	spec, _ := d.Object.Object["spec"].(map[string]any)
	values := []any{spec["healthCheckNodePort"]}
	ports, _ := spec["ports"].([]any)
	for _, port := range ports {
		fields, _ := port.(map[string]any)
		values = append(values, fields["nodePort"])
	}
	var numbers []int
	for _, value := range values {
		if number, _ := value.(int64); number > 0 && number <= math.MaxUint16 {
			numbers = append(numbers, int(number))
		}
	}
	return numbers
}

// Is tells whether the object is of a kind, in any version.
func (d Document) Is(group, kind string) bool {
	return d.Object.GetKind() == kind && d.Object.GroupVersionKind().Group == group
}

// The stages in which documents are applied.
const (
	// Containers are the namespaces and the CRDs.
	Containers = iota
	// Contents are ordinary objects.
	Contents
	// Guards could refuse the others, as a webhook does before its server runs.
	Guards
)

// Stage tells when a document is applied.
func (d Document) Stage() int {
	switch of := d.Object.GroupVersionKind(); {
	case of.Group == "" && of.Kind == "Namespace", of.Group == "apiextensions.k8s.io":
		return Containers
	case of.Group == "admissionregistration.k8s.io":
		return Guards
	default:
		return Contents
	}
}
