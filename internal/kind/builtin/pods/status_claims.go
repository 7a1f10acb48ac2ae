package pods

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateClaimStatuses(status *define.Checker, pod *corev1.Pod) {
	claims, seen := map[string]bool{}, map[string]bool{}
	for _, claim := range pod.Spec.ResourceClaims {
		claims[claim.Name] = true
	}
	for i, claim := range pod.Status.ResourceClaimStatuses {
		at := status.At("resourceClaimStatuses").Index(i).At("name")
		if !claims[claim.Name] {
			at.Invalid(claim.Name, "must be the name of one of `spec.resourceClaims`")
		}
		define.Unique(at, seen, claim.Name)
		at.NameIfSet(claim.ResourceClaimName)
	}
}

// validateExtendedClaimStatus checks the claim that the scheduler makes for a Pod's extended resources.
func validateExtendedClaimStatus(check *define.Checker, pod *corev1.Pod) {
	claim := pod.Status.ExtendedResourceClaimStatus
	if claim == nil {
		return
	}
	if len(claim.RequestMappings) == 0 {
		check.At("requestMappings").Required("")
	}
	containers := map[string]*corev1.Container{}
	for container := range Containers(&pod.Spec) {
		containers[container.Name] = container
	}
	seen := map[[2]string]bool{}
	for i, mapping := range claim.RequestMappings {
		at := check.At("requestMappings").Index(i)
		if container := containers[mapping.ContainerName]; container == nil {
			at.At("containerName").Invalid(mapping.ContainerName, "must be the name of one of the Pod's containers")
		} else if _, requested := container.Resources.Requests[corev1.ResourceName(mapping.ResourceName)]; !requested {
			at.At("resourceName").Invalid(mapping.ResourceName, "must be a resource that the container requests")
		}
		check.At("requestName").Invalid(mapping.RequestName, validation.IsDNS1123Label(mapping.RequestName)...)
		key := [2]string{mapping.ContainerName, mapping.ResourceName}
		if seen[key] {
			at.At("containerName").Duplicate(mapping.ContainerName)
			at.At("resourceName").Duplicate(mapping.ResourceName)
		}
		seen[key] = true
	}
	check.At("resourceClaimName").NotEmpty(claim.ResourceClaimName)
	check.At("resourceClaimName").DNSSubdomain(claim.ResourceClaimName)
}

// validateNodeAllocatableClaims checks the amounts. The other rules are declared in k8s.io/api.
func validateNodeAllocatableClaims(status *define.Checker, claims []corev1.NodeAllocatableResourceClaimStatus) {
	validateAmount := func(check *define.Checker, amount *resource.Quantity) {
		if amount != nil {
			check.NonNegativeQuantity(*amount)
		}
	}
	for i, claim := range claims {
		check := status.At("nodeAllocatableResourceClaimStatuses").Index(i)
		for j, mapped := range claim.Mapping {
			validateAmount(check.At("mapping").Index(j).At("quantity"), mapped.Quantity)
		}
		for j, overhead := range claim.Overhead {
			at := check.At("overhead").Index(j)
			if overhead.PerPod == nil && overhead.PerContainer == nil {
				at.Invalid(overhead.Name, "needs at least one of `perPod` and `perContainer`")
			}
			validateAmount(at.At("perPod"), overhead.PerPod)
			validateAmount(at.At("perContainer"), overhead.PerContainer)
		}
	}
}
