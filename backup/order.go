package backup

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// step is the restoring of one object.
type step struct {
	*item
	// outcome has the name that the object gets.
	outcome *Outcome
	// level is the step's place in the order. Steps of one level do not need each other.
	level int
	// newUID is empty unless the object is on the target.
	newUID types.UID
	// hasPendingOwners tells that the object has pending owners, and held that it is in a stash.
	hasPendingOwners, held bool
	// before and after are set in a dry run, until they are reported.
	before, after []byte
}

// The levels at which kinds start. A dependent is at least one above its owners.
const (
	definitionLevel = iota
	namespaceLevel
	registrationLevel
	accountLevel
	configurationLevel
	ordinaryLevel
	// A Pod is refused without its ServiceAccount, however deep that is among the owners.
	podLevel = 1 << 24
	// Admission webhooks and policies come last, as they could refuse the other objects.
	guardLevel = 1 << 25
)

func baseLevel(ref Ref) int {
	switch {
	case ref.is(definitionKind):
		return definitionLevel
	case ref.is(namespaceKind):
		return namespaceLevel
	case ref.is(registrationKind):
		return registrationLevel
	case ref.is("ServiceAccount", "Role.rbac.authorization.k8s.io", "ClusterRole.rbac.authorization.k8s.io",
		"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "StorageClass.storage.k8s.io"):
		return accountLevel
	case ref.is("Secret", "ConfigMap", "Service", "PersistentVolume", "PersistentVolumeClaim",
		"RoleBinding.rbac.authorization.k8s.io"):
		return configurationLevel
	case ref.is("Pod"):
		return podLevel
	case ref.is("ResourceQuota", "LimitRange"), ref.Group == "admissionregistration.k8s.io":
		return guardLevel
	}
	return ordinaryLevel
}

// order returns the steps, level by level, and by the UIDs that their objects had. Where owners form a cycle,
// or own a CRD or a namespace, a dependent comes first and is linked afterwards.
func order(items []*item) ([]*step, map[types.UID]*step) {
	const unseen, open = -2, -1
	steps, byUID := make([]*step, len(items)), make(map[types.UID]*step, len(items))
	for i, it := range items {
		steps[i] = (&step{item: it, level: unseen})
		if it.uid != "" {
			byUID[it.uid] = steps[i]
		}
	}
	var place func(s *step) int
	place = func(s *step) int {
		if s.level != unseen {
			return s.level
		}
		level := baseLevel(s.Ref)
		s.level = open
		for _, uid := range s.owners {
			if owner := byUID[uid]; owner != nil && level > registrationLevel {
				level = max(level, place(owner)+1)
			}
		}
		s.level = level
		return level
	}
	for _, s := range steps {
		place(s)
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(a.level, b.level) })
	return steps, byUID
}
