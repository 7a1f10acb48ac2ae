package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// prepareStatus keeps the metadata that a node may not change, and the fields that an older client would clear.
func prepareStatus(pod, old *corev1.Pod) {
	pod.OwnerReferences, pod.DeletionTimestamp = old.OwnerReferences, old.DeletionTimestamp
	define.OrDefault(&pod.Status.QOSClass, old.Status.QOSClass)
	define.OrDefault(&pod.Status.ObservedGeneration, old.Status.ObservedGeneration)
	// A type can have several conditions. They are paired in their order.
	generations := map[corev1.PodConditionType][]int64{}
	for _, condition := range old.Status.Conditions {
		generations[condition.Type] = append(generations[condition.Type], condition.ObservedGeneration)
	}
	for i := range pod.Status.Conditions {
		condition := &pod.Status.Conditions[i]
		if earlier := generations[condition.Type]; len(earlier) > 0 {
			define.OrDefault(&condition.ObservedGeneration, earlier[0])
			generations[condition.Type] = earlier[1:]
		}
	}
}

func validateStatus(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
	validateAnnotations(check.At("metadata", "annotations"), pod.Annotations, &pod.Spec)
	validateAnnotationUpdate(check, pod, old)
	check, status := check.At("status"), &pod.Status
	define.NonNegative(check.At("observedGeneration"), &status.ObservedGeneration)
	for i, condition := range status.Conditions {
		at := check.At("conditions").Index(i)
		at.At("Type").QualifiedName(string(condition.Type)) // in upper case, as kube-apiserver has it
		define.NonNegative(at.At("observedGeneration"), &condition.ObservedGeneration)
	}
	if node := status.NominatedNodeName; node != "" && node != old.Status.NominatedNodeName {
		check.At("nominatedNodeName").DNSSubdomain(node)
		if old.Spec.NodeName != "" && check.API.Enabled("ClearingNominatedNodeNameAfterBinding") {
			check.At("nominatedNodeName").Forbidden("may not be set once the Pod is bound to a node")
		}
	}
	check.At("qosClass").Immutable(status.QOSClass, old.Status.QOSClass)
	validateAddresses(check.At("podIPs"), podIPsOf(status))
	validateAddresses(check.At("hostIPs"), hostIPsOf(status))
	if len(status.HostIPs) > 0 && status.HostIPs[0].IP != status.HostIP {
		check.At("hostIPs").Index(0).At("ip").Invalid(status.HostIPs[0].IP, "must be equal to `hostIP`")
	}
	validateContainerStatuses(check, pod, old)
	validateClaimStatuses(check, pod)
	validateExtendedClaimStatus(check.At("extendedResourceClaimStatus"), pod)
	validateNodeAllocatableClaims(check, status.NodeAllocatableResourceClaimStatuses)
	validateVolumeHealth(check, pod)
}

func podIPsOf(status *corev1.PodStatus) (addresses []string) {
	for _, address := range status.PodIPs {
		addresses = append(addresses, address.IP)
	}
	return addresses
}

func hostIPsOf(status *corev1.PodStatus) (addresses []string) {
	for _, address := range status.HostIPs {
		addresses = append(addresses, address.IP)
	}
	return addresses
}

func validateAddresses(check *define.Checker, addresses []string) {
	for i, address := range addresses {
		check.Index(i).IP(address)
	}
	if len(addresses) < 2 {
		return
	}
	dualStack, err := netutils.IsDualStackIPStrings(addresses)
	if err != nil {
		check.Add(field.InternalError(check.Path, err))
	}
	if !dualStack || len(addresses) > 2 {
		check.Invalid(addresses, "may have at most one address of each IP family")
	}
}

func statusWarnings(pod, _ *corev1.Pod) (warnings []string) {
	warnOf := func(name string, addresses []string) {
		for i, address := range addresses {
			path := field.NewPath("status", name).Index(i).Child("ip")
			warnings = append(warnings, define.IPWarnings(path, address)...)
		}
	}
	warnOf("podIPs", podIPsOf(&pod.Status))
	warnOf("hostIPs", hostIPsOf(&pod.Status))
	return warnings
}

func validateVolumeHealth(status *define.Checker, pod *corev1.Pod) {
	if len(pod.Status.VolumeHealth) == 0 {
		return
	}
	volumes := map[string]bool{}
	for i := range pod.Spec.Volumes {
		volumes[pod.Spec.Volumes[i].Name] = true
	}
	for i, health := range pod.Status.VolumeHealth {
		if health.Name != "" && !volumes[health.Name] {
			status.Add(field.NotFound(status.At("volumeHealth").Index(i).At("name").Path, health.Name))
		}
	}
}
