package backup

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Selection chooses objects. The zero value takes all, other than those in the namespaces kube-system,
// kube-public and kube-node-lease.
type Selection struct {
	// Namespaces must exist.
	Namespaces []string
	// Labels is a selector, such as "app=shop,tier!=cache".
	Labels string
	// Kinds are the only ones to take, and ExcludeKinds those to leave out. Each is a kind, a plural or a
	// short name, with or without its group: "Deployment", "deploy", "boats.example.com".
	Kinds, ExcludeKinds []string
}

// selector is a selection that fits a server.
type selector struct {
	// scopes are the namespaces to list in, or "" for all.
	scopes          []string
	labels          labels.Selector
	named, excluded map[*kind]bool
	// system is true if the system's namespaces need not be named to be taken.
	system bool
}

func (s Selection) check() (labels.Selector, error) {
	for _, namespace := range s.Namespaces {
		if err := checkNamespace(namespace); err != nil {
			return nil, err
		}
	}
	selector, err := labels.Parse(s.Labels)
	if err != nil {
		return nil, fmt.Errorf("the label selector %q: %w", s.Labels, err)
	}
	return selector, nil
}

func checkNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not the name of a namespace, which has up to 63 lower-case letters, digits and hyphens",
			name)
	}
	return nil
}

func (s Selection) resolve(kinds []*kind) (resolved *selector, err error) {
	resolved = &selector{scopes: slices.Compact(slices.Sorted(slices.Values(s.Namespaces)))}
	if len(s.Namespaces) == 0 {
		resolved.scopes = []string{metav1.NamespaceAll}
	}
	if resolved.labels, err = s.check(); err != nil {
		return nil, err
	}
	if resolved.named, err = matchKinds(kinds, s.Kinds); err != nil {
		return nil, err
	}
	resolved.excluded, err = matchKinds(kinds, s.ExcludeKinds)
	return resolved, err
}

func matchKinds(kinds []*kind, names []string) (map[*kind]bool, error) {
	matched := map[*kind]bool{}
	for _, given := range names {
		name, group, qualified := strings.Cut(strings.ToLower(strings.TrimSpace(given)), ".")
		found := false
		for _, k := range kinds {
			answersTo := append([]string{strings.ToLower(k.Kind), k.Name, k.SingularName}, k.ShortNames...)
			if name != "" && slices.Contains(answersTo, name) && (!qualified || group == k.Group) {
				matched[k], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("the server has no kind %q; kubectl api-resources lists them", given)
		}
	}
	return matched, nil
}

func (s *selector) takesKind(k *kind) bool {
	return !s.excluded[k] && (len(s.named) == 0 || s.named[k])
}

func (s *selector) everywhere() bool { return s.scopes[0] == metav1.NamespaceAll }

// takesNamespace is true for "", which is that of cluster-scoped objects.
func (s *selector) takesNamespace(name string) bool {
	if s.everywhere() {
		return s.system || !isSystemNamespace(name)
	}
	return name == "" || slices.Contains(s.scopes, name)
}

func (s *selector) scopesOf(k *kind) []string {
	if k.Namespaced {
		return s.scopes
	}
	return []string{metav1.NamespaceAll}
}

func isSystemNamespace(name string) bool {
	return name == metav1.NamespaceSystem || name == metav1.NamespacePublic || name == "kube-node-lease"
}
