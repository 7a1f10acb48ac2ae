package backup

import (
	"slices"
	"strings"

	"github.com/coracle/coracle/registration"
)

// An activation writes with the caller's rights what it reads from annotations and ConfigMaps, which users with far
// fewer rights can edit. Only registrations and CRDs, which are cluster-scoped, decide what it may write.

// suspendablePaths are the fields that a suspension of one version of a kind can have changed.
type suspendablePaths map[string]bool

// suspendablePaths takes the rules of every registration, and the built-in ones,
// as others than those that come first now may have held when an object was suspended.
func (v *inventory) suspendablePaths(k *kind, version string) suspendablePaths {
	paths := suspendablePaths{}
	add := func(registrations ...registration.ApplicationRegistration) {
		rules, _ := registration.Lookup(registrations, k.ref().groupKind().WithVersion(version), k.definition)
		for _, option := range rules.Suspensions() {
			// No suspension can have followed a path that is not valid.
			if names, err := splitPath(option.Path); err == nil {
				paths[strings.Join(names, ".")] = true
			}
		}
	}
	add()
	namesKind := func(entry registration.Resource) bool { return entry.Group == k.Group && entry.Kind == k.Kind }
	for _, one := range v.registrations {
		if slices.ContainsFunc(one.Resources, namesKind) {
			add(one)
		}
	}
	return paths
}

// allow reports whether pause could have recorded a field: one of the paths, or an absent or null object above one.
func (p suspendablePaths) allow(field original) bool {
	if !field.Parent {
		return p[field.Path]
	}
	if field.Value != nil && string(field.Value) != "null" {
		return false
	}
	for path := range p {
		if strings.HasPrefix(path, field.Path+".") {
			return true
		}
	}
	return false
}
