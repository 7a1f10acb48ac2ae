package admission

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/bounds"
)

// authorizeClaimStatus asks for a further right to each part of a ResourceClaim's status that a write changes:
// resourceclaims/binding for the allocation and its consumers, and resourceclaims/driver for a driver's devices.
func (e *Environment) authorizeClaimStatus(ctx context.Context, review *Review) error {
	claim, old := written[*resourcev1.ResourceClaim](review, "status")
	if old == nil || !e.API.Enabled("DRAResourceClaimGranularStatusAuthorization") {
		return nil
	}
	status := field.NewPath("status")
	if !equality.Semantic.DeepEqual(claim.Status.Allocation, old.Status.Allocation) ||
		!equality.Semantic.DeepEqual(claim.Status.ReservedFor, old.Status.ReservedFor) {
		err := e.requireOnClaims(ctx, review, status.Child("allocation"), resourcev1.SubresourceBinding, "", review.Verb)
		if err != nil {
			return err
		}
	}
	// Releasing a claim drops the status of all its devices, whichever drivers they have.
	if claim.Status.Allocation == nil {
		return nil
	}
	verbs := []string{resourcev1.VerbPrefixArbitraryNode + review.Verb}
	if runsOnAllocatedNode(review.User, claim.Status.Allocation) {
		verbs = append(verbs, resourcev1.VerbPrefixAssociatedNode+review.Verb)
	}
	for _, driver := range changedDrivers(claim, old) {
		err := e.requireOnClaims(ctx, review, status.Child("devices"), resourcev1.SubresourceDriver, driver, verbs...)
		if err != nil {
			return err
		}
	}
	return nil
}

// requireOnClaims blames a field unless the user has one of the verbs on a subresource of claims.
func (e *Environment) requireOnClaims(
	ctx context.Context, review *Review, blamed *field.Path, subresource, name string, verbs ...string,
) error {
	actions := make([]authorizer.AttributesRecord, len(verbs))
	for i, verb := range verbs {
		actions[i] = authorizer.AttributesRecord{
			Verb: verb, APIGroup: resourcev1.GroupName, APIVersion: review.Kind.Version,
			Resource: review.Kind.Resource, Subresource: subresource, Namespace: review.Namespace, Name: name,
		}
	}
	slices.Reverse(actions) // the last verb is the narrowest
	if allowed, err := e.allows(ctx, review, actions...); allowed || err != nil {
		return err
	}
	reason := fmt.Sprintf("user %q needs one of the verbs %q on resourceclaims/%s", review.User.GetName(), verbs, subresource)
	if name != "" {
		reason += fmt.Sprintf(" named %q", name)
	}
	return bounds.Invalid(review.Kind.GroupKind(), review.Name, field.ErrorList{field.Forbidden(blamed, reason)})
}

// changedDrivers returns the drivers whose entries in status.devices differ, in order.
func changedDrivers(claim, old *resourcev1.ResourceClaim) []string {
	now, before := devicesByDriver(claim), devicesByDriver(old)
	drivers := sets.List(sets.KeySet(now).Union(sets.KeySet(before)))
	return slices.DeleteFunc(drivers, func(driver string) bool {
		return equality.Semantic.DeepEqual(now[driver], before[driver])
	})
}

func devicesByDriver(claim *resourcev1.ResourceClaim) map[string][]resourcev1.AllocatedDeviceStatus {
	devices := map[string][]resourcev1.AllocatedDeviceStatus{}
	for _, device := range claim.Status.Devices {
		devices[device.Driver] = append(devices[device.Driver], device)
	}
	return devices
}

// runsOnAllocatedNode reports whether a user is a service account whose token is for the allocation's only node.
func runsOnAllocatedNode(caller user.Info, allocation *resourcev1.AllocationResult) bool {
	nodes := caller.GetExtra()[serviceaccount.NodeNameKey]
	if _, _, err := serviceaccount.SplitUsername(caller.GetName()); err != nil || len(nodes) != 1 {
		return false
	}
	byName := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: nodes}
	onlyThatNode := &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
	}
	return equality.Semantic.DeepEqual(allocation.NodeSelector, onlyThatNode)
}
