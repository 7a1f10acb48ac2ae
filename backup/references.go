package backup

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// references returns the objects that an object names, other than its owners. It goes by the names of fields, at any
// depth, and so also reads the Pod and claim templates that custom kinds embed.
func references(object *unstructured.Unstructured) []Ref {
	self := refOf(object)
	var found []Ref
	var walk func(parent, field string, value any)
	walk = func(parent, field string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for inner, child := range value {
				walk(field, inner, child)
			}
		case []any:
			for _, element := range value {
				walk(parent, field, element)
			}
		case string:
			if ref := referenceAt(self, parent, field); ref.Kind != "" && value != "" {
				ref.Name = value
				found = append(found, ref)
			}
		}
	}
	for field, value := range object.Object {
		if !slices.Contains([]string{"metadata", "status", "data"}, field) {
			walk("", field, value)
		}
	}
	if self.Group == rbacGroup && text(object, "roleRef", "kind") == "ClusterRole" {
		found = append(found, Ref{Group: rbacGroup, Kind: "ClusterRole", Name: text(object, "roleRef", "name")})
	}
	return found
}

// referenceAt returns what the name in a field of an object refers to. It has no kind if the field is no reference.
func referenceAt(self Ref, parent, field string) Ref {
	const storage, resources = "storage.k8s.io", "resource.k8s.io"
	if field == "name" || field == "driver" {
		field = parent + "." + field
	}
	switch field {
	case "serviceAccountName":
		return Ref{Kind: "ServiceAccount", Namespace: self.Namespace}
	case "claimName":
		return Ref{Kind: claimKind, Namespace: self.Namespace}
	case "secretName", "secret.name", "secretRef.name", "secretKeyRef.name", "imagePullSecrets.name":
		return Ref{Kind: "Secret", Namespace: self.Namespace}
	case "configMap.name", "configMapRef.name", "configMapKeyRef.name":
		return Ref{Kind: "ConfigMap", Namespace: self.Namespace}
	case "resourceClaimName":
		return Ref{Group: resources, Kind: "ResourceClaim", Namespace: self.Namespace}
	case "resourceClaimTemplateName":
		return Ref{Group: resources, Kind: "ResourceClaimTemplate", Namespace: self.Namespace}
	case "deviceClassName":
		return Ref{Group: resources, Kind: "DeviceClass"}
	case "priorityClassName":
		return Ref{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	case "runtimeClassName":
		return Ref{Group: "node.k8s.io", Kind: "RuntimeClass"}
	case "ingressClassName":
		return Ref{Group: "networking.k8s.io", Kind: "IngressClass"}
	case "storageClassName":
		return Ref{Group: storage, Kind: "StorageClass"}
	case "volumeAttributesClassName":
		return Ref{Group: storage, Kind: "VolumeAttributesClass"}
	case "csi.driver", "provisioner":
		return Ref{Group: storage, Kind: "CSIDriver"}
	case "volumeName":
		return Ref{Kind: volumeKind}
	}
	return Ref{}
}

// referents finds the cluster-scoped objects that belong with some chosen ones: those that they name or are owned by,
// the ClusterRoleBindings that give rights to their accounts, and the ClusterRoles that are aggregated into their roles.
type referents struct {
	// named has cluster-scoped objects, and ServiceAccounts.
	named map[Ref]bool
	// namespaces are those that were chosen as a whole.
	namespaces  []string
	aggregating []labels.Selector
}

func newReferents(selection Selection) *referents {
	r := &referents{named: map[Ref]bool{}}
	if selection.Labels == "" {
		r.namespaces = selection.Namespaces
	}
	return r
}

// add takes note of a chosen object.
func (r *referents) add(object *unstructured.Unstructured) {
	self := refOf(object)
	refs := references(object)
	for _, owner := range object.GetOwnerReferences() {
		// A reference does not tell the owner's scope. Only a cluster-scoped owner matches this.
		refs = append(refs, ownerRef(owner, ""))
	}
	for _, ref := range append(refs, self) {
		if ref.Namespace == "" || ref.is("ServiceAccount") {
			r.named[ref] = true
		}
	}
	if !self.is(clusterRoleKind) {
		return
	}
	for _, fields := range records(object, "aggregationRule", "clusterRoleSelectors") {
		var given metav1.LabelSelector
		// A server has validated the selector.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &given)
		if selector, err := metav1.LabelSelectorAsSelector(&given); err == nil {
			r.aggregating = append(r.aggregating, selector)
		}
	}
}

func (r *referents) includes(object *unstructured.Unstructured) bool {
	switch ref := refOf(object); {
	case r.named[ref]:
		return true
	case ref.is(clusterRoleBindingKind):
		return slices.ContainsFunc(records(object, "subjects"), r.includesSubject)
	case ref.is(clusterRoleKind):
		return r.aggregates(object.GetLabels())
	}
	return false
}

func (r *referents) includesSubject(subject map[string]any) bool {
	account := Ref{Kind: "ServiceAccount"}
	account.Name, _ = subject["name"].(string)
	if subject["kind"] == "ServiceAccount" {
		account.Namespace, _ = subject["namespace"].(string)
	} else if user, isAccount := strings.CutPrefix(account.Name, "system:serviceaccount:"); isAccount {
		account.Namespace, account.Name, _ = strings.Cut(user, ":")
	} else if namespace, isGroup := strings.CutPrefix(account.Name, "system:serviceaccounts:"); isGroup {
		account.Namespace = namespace
	}
	return r.named[account] || slices.Contains(r.namespaces, account.Namespace)
}

// aggregates tells whether a ClusterRole with these labels adds to a role that is referred to.
func (r *referents) aggregates(given labels.Set) bool {
	// The default roles are not among the objects, so their selectors are stated here. Each includes the next.
	bound := false
	for _, name := range []string{"admin", "edit", "view"} {
		bound = bound || r.named[Ref{Group: rbacGroup, Kind: "ClusterRole", Name: name}]
		if bound && given[rbacGroup+"/aggregate-to-"+name] == "true" {
			return true
		}
	}
	return slices.ContainsFunc(r.aggregating, func(selector labels.Selector) bool { return selector.Matches(given) })
}

// follow returns those of a snapshot's candidates that belong with the chosen objects, directly or through each other.
func (r *referents) follow(snapshot *Snapshot, candidates []*item) (map[*item]bool, error) {
	found := map[*item]bool{}
	for before := -1; len(found) > before; {
		before = len(found)
		for _, it := range candidates {
			if found[it] || !r.named[it.Ref] && it.Group != rbacGroup {
				continue
			}
			object, err := snapshot.load(it.forms[0])
			if err != nil {
				return nil, err
			}
			if r.includes(object) {
				found[it] = true
				r.add(object)
			}
		}
	}
	return found, nil
}

// mayInclude tells whether objects of a kind could belong with the chosen ones.
func (r *referents) mayInclude(kind Ref) bool {
	for ref := range r.named {
		if ref.groupKind() == kind.groupKind() {
			return true
		}
	}
	return kind.is(clusterRoleBindingKind)
}
