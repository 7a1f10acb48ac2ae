package quota

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
)

// The resources whose objects use more than their count.
const (
	pods           = "pods"
	services       = "services"
	volumeClaims   = "persistentvolumeclaims"
	resourceClaims = "resourceclaims." + resourcev1.GroupName
)

const countPrefix = "count/"

// meter measures what the objects of one kind use.
type meter struct{ kind *kind.Kind }

// meterOf returns nil for a kind that no quota counts.
func meterOf(k *kind.Kind) *meter {
	if k == nil || !k.Namespaced || !k.Stored() || k.Collection.Resource == "events" {
		return nil
	}
	return &meter{k}
}

// VariesInUsage reports whether an update can change what an object of a resource uses.
func VariesInUsage(resource string) bool {
	return resource == pods || resource == services || resource == volumeClaims || resource == resourceClaims
}

// resourceCharged returns the resource, named with its group, whose objects use one of a quota's names, or nothing.
func resourceCharged(name corev1.ResourceName) string {
	text := string(name)
	if counted, isCount := strings.CutPrefix(text, countPrefix); isCount {
		return counted
	}
	switch name {
	case corev1.ResourceConfigMaps, corev1.ResourceSecrets, corev1.ResourceReplicationControllers, corev1.ResourceQuotas:
		return text
	case corev1.ResourceServices, corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers:
		return services
	}
	switch {
	case isStorageName(name):
		return volumeClaims
	case strings.HasSuffix(text, corev1.ResourceClaimsPerClass):
		return resourceClaims
	case isPodName(name):
		return pods
	}
	return ""
}

func (m *meter) tracks(name corev1.ResourceName) bool {
	return resourceCharged(name) == m.kind.Collection.Resource
}

// charges reports whether a write can add to what its object uses. Whatever else changes that is found by a recount.
func (m *meter) charges(w Write) bool {
	if w.Old == nil {
		return true
	}
	switch obj := w.Object.(type) {
	case *corev1.Pod:
		return w.Subresource == "resize" || (w.Subresource == "" && hasDeadline(obj) != hasDeadline(w.Old.(*corev1.Pod)))
	case *corev1.PersistentVolumeClaim:
		return w.Subresource == "" || statusChangesUsage(obj, w.Old.(*corev1.PersistentVolumeClaim))
	case *corev1.Service, *resourcev1.ResourceClaim:
		return w.Subresource == ""
	}
	return false
}

// usage returns a new list of all that an object uses. The object is nil if only its count is known.
func (m *meter) usage(obj kind.Object) corev1.ResourceList {
	var used corev1.ResourceList
	switch obj := obj.(type) {
	case *corev1.Pod:
		used = podUsage(obj)
	case *corev1.Service:
		used = serviceUsage(obj)
	case *corev1.PersistentVolumeClaim:
		used = volumeClaimUsage(obj)
	case *resourcev1.ResourceClaim:
		used = deviceUsage(obj)
	default:
		used = corev1.ResourceList{}
	}
	resource := m.kind.Collection.Resource
	used[corev1.ResourceName(countPrefix+resource)] = units(1)
	// Some core resources are also counted under their bare names. A Pod that has ended is not.
	if bare := corev1.ResourceName(resource); m.tracks(bare) && (resource != pods || obj == nil) {
		used[bare] = units(1)
	}
	return used
}

// needsObjects reports whether the usage of some names depends on more than the number of objects.
func (m *meter) needsObjects(names []corev1.ResourceName) bool {
	return VariesInUsage(m.kind.Collection.Resource) && slices.ContainsFunc(names, func(name corev1.ResourceName) bool {
		return !strings.HasPrefix(string(name), countPrefix)
	})
}

// parse returns a stored object of a resource that VariesInUsage, or nil if it is damaged.
func parse(stored *storage.Object) kind.Object {
	switch stored.Resource {
	case pods:
		return orNil(storage.Parse[corev1.Pod](stored))
	case services:
		return orNil(storage.Parse[corev1.Service](stored))
	case volumeClaims:
		return orNil(storage.Parse[corev1.PersistentVolumeClaim](stored))
	}
	return orNil(storage.Parse[resourcev1.ResourceClaim](stored))
}

func orNil(obj kind.Object, err error) kind.Object {
	if err != nil {
		return nil
	}
	return obj
}
