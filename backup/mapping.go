package backup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// mapping takes the namespaces of a snapshot to those of a restore.
type mapping map[string]string

func (m mapping) namespace(old string) string { return cmp.Or(m[old], old) }

func (m mapping) ref(ref Ref) Ref {
	ref.Namespace = m.namespace(ref.Namespace)
	if ref.is(namespaceKind) {
		ref.Name = m.namespace(ref.Name)
	}
	return ref
}

// check refuses a mapping that names an unknown namespace, or that merges two. If some are chosen, the
// unmapped others do not count.
func (m mapping) check(snapshot *Snapshot, chosen []string) error {
	sources := map[string]string{}
	for _, it := range snapshot.items {
		if !it.is(namespaceKind) || len(chosen) > 0 && !slices.Contains(chosen, it.Name) && m[it.Name] == "" {
			continue
		}
		target := m.namespace(it.Name)
		if other, taken := sources[target]; taken {
			return fmt.Errorf("the namespaces %q and %q would both become %q", other, it.Name, target)
		}
		sources[target] = it.Name
	}
	for _, old := range slices.Sorted(maps.Keys(m)) {
		if err := checkNamespace(m[old]); err != nil {
			return err
		}
		if sources[m[old]] != old {
			return fmt.Errorf("the backup has no namespace %q; it has %q", old, slices.Sorted(maps.Values(sources)))
		}
	}
	return nil
}

// apply moves an object, and the references to namespaces that built-in kinds have.
func (m mapping) apply(object *unstructured.Unstructured) {
	ref := m.ref(refOf(object))
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	move := func(path ...string) {
		if target := m[text(object, path...)]; target != "" {
			_ = unstructured.SetNestedField(object.Object, target, path...) // the field is there
		}
	}
	for _, service := range calledServices(object) {
		if old, _ := service["namespace"].(string); m[old] != "" {
			service["namespace"] = m[old]
		}
	}
	switch {
	case ref.is("Event", "Event.events.k8s.io"):
		move("involvedObject", "namespace")
		move("regarding", "namespace")
	case ref.is(definitionKind):
		move("spec", "conversion", "webhook", "clientConfig", "service", "namespace")
	case ref.is(volumeKind):
		move("spec", "claimRef", "namespace")
	case ref.is("RoleBinding.rbac.authorization.k8s.io", clusterRoleBindingKind):
		for _, subject := range records(object, "subjects") {
			if old, _ := subject["namespace"].(string); m[old] != "" {
				subject["namespace"] = m[old]
			}
			name, _ := subject["name"].(string)
			parts := strings.Split(name, ":")
			if len(parts) > 2 && parts[0] == "system" && (parts[1] == "serviceaccount" || parts[1] == "serviceaccounts") {
				parts[2] = m.namespace(parts[2])
				subject["name"] = strings.Join(parts, ":")
			}
		}
	}
}
