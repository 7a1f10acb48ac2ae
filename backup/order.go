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
	// implied is true if the object was not chosen itself, but chosen ones need it. It is created, and never updated.
	implied bool
	// skipReason is set if the object is not to be written.
	skipReason string
	// newUID is empty unless the object is on the target.
	newUID types.UID
	// created tells that this run has created the object, and waiting that it has failed and will be tried again.
	created, waiting bool
	// hasPendingOwners tells that the object has pending owners, and held that it is in a stash.
	hasPendingOwners, held bool
	// volume is the step of a claim's volume, and claim that of a volume's claim, if the two were bound.
	volume, claim *step
	// formerVolume names the volume that a cluster had chosen for a claim.
	formerVolume string
	// forbidden tells that the user may not write the object.
	forbidden bool
	// claimedByOther tells that the target has given the volume to another claim.
	claimedByOther bool
	// linkError is why the last attempt to link it to those owners failed.
	linkError error
	// before and after are set in a dry run, until they are reported.
	before, after []byte
}

// The levels of kinds. Whatever holds data or grants rights comes before anything that a controller acts on, even
// before its own owner. Otherwise the owner's controller would make an empty claim or a new password in its place.
const (
	definitionLevel = iota
	namespaceLevel
	registrationLevel
	accountLevel
	// Services with chosen node ports come before those that are given ports at random.
	nodePortLevel
	configurationLevel
	// A claim that finds no volume gets a new one.
	claimLevel
	// Custom objects are here, each at least one level above its owners.
	ordinaryLevel
)

const (
	// Pods come before the controllers that adopt them, and before a LimitRange that may be newer than they are.
	podLevel = 1<<24 + iota
	// The Pods that controllers make get their default limits.
	limitLevel
	replicaLevel
	workloadLevel
	apiServiceLevel
	aggregatedLevel
	// Quotas, and then admission webhooks and policies, come last, as they could refuse the other objects.
	quotaLevel
	admissionLevel
)

func baseLevel(ref Ref) int {
	switch {
	case ref.is(definitionKind):
		return definitionLevel
	case ref.is(namespaceKind):
		return namespaceLevel
	case ref.is(registrationKind):
		return registrationLevel
	case ref.is("ServiceAccount", "Role.rbac.authorization.k8s.io", clusterRoleKind, "PriorityClass.scheduling.k8s.io",
		"RuntimeClass.node.k8s.io", "StorageClass.storage.k8s.io", "VolumeAttributesClass.storage.k8s.io",
		"CSIDriver.storage.k8s.io", "IngressClass.networking.k8s.io", "DeviceClass.resource.k8s.io",
		"ServiceCIDR.networking.k8s.io"):
		return accountLevel
	case ref.is("Secret", "ConfigMap", "Service", "Endpoints", "EndpointSlice.discovery.k8s.io", volumeKind,
		"RoleBinding.rbac.authorization.k8s.io", clusterRoleBindingKind, "NetworkPolicy.networking.k8s.io",
		"ControllerRevision.apps", "ResourceClaim.resource.k8s.io", "ResourceClaimTemplate.resource.k8s.io"):
		return configurationLevel
	case ref.is(claimKind):
		return claimLevel
	case ref.is("Pod"):
		return podLevel
	case ref.is("LimitRange"):
		return limitLevel
	case ref.is("ReplicaSet.apps", "Job.batch"):
		return replicaLevel
	case ref.is("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicationController", "CronJob.batch"):
		return workloadLevel
	case ref.is(apiServiceKind):
		return apiServiceLevel
	case ref.is("ResourceQuota"):
		return quotaLevel
	case ref.Group == admissionGroup:
		return admissionLevel
	}
	return ordinaryLevel
}

// order sorts steps by level, once it has raised each ordinary one above its ordinary owners. A dependent that
// still comes first, as in a cycle, is linked to its owner afterwards.
func order(steps []*step, byUID map[types.UID]*step) {
	placed := make(map[*step]bool, len(steps))
	var place func(s *step)
	place = func(s *step) {
		if placed[s] || s.level != ordinaryLevel {
			return
		}
		placed[s] = true
		level := s.level
		for _, uid := range s.owners {
			if owner := byUID[uid]; owner != nil && owner.level < podLevel {
				place(owner)
				level = max(level, owner.level+1)
			}
		}
		s.level = level
	}
	for _, s := range steps {
		place(s)
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(a.level, b.level) })
}
