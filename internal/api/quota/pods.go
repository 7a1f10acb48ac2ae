package quota

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/podstatus"
)

const (
	requestsPrefix = corev1.DefaultResourceRequestsPrefix
	limitsPrefix   = "limits."
)

// IsExtendedResource reports whether a container's resource is one of a vendor's, such as a GPU.
func IsExtendedResource(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// isCompute reports whether a quota can bound both the requests and the limits of a resource.
func isCompute(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// isPodName reports whether Pods use one of a quota's names, other than by their count.
func isPodName(name corev1.ResourceName) bool {
	if limited, isLimit := strings.CutPrefix(string(name), limitsPrefix); isLimit {
		return isCompute(corev1.ResourceName(limited))
	}
	text, isRequest := strings.CutPrefix(string(name), requestsPrefix)
	requested := corev1.ResourceName(text)
	return name == corev1.ResourcePods || isCompute(requested) || isHugePages(requested) ||
		(isRequest && IsExtendedResource(requested))
}

func podUsage(pod *corev1.Pod) corev1.ResourceList {
	used := corev1.ResourceList{}
	if hasEnded(pod) {
		return used
	}
	used[corev1.ResourcePods] = units(1)
	// While a resize is under way, a container holds the larger of what it has and what it asks for.
	options := resourcehelper.PodResourcesOptions{
		UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}
	for name, amount := range resourcehelper.PodRequests(pod, options) {
		used[requestsPrefix+name] = amount
		if isCompute(name) || isHugePages(name) {
			used[name] = amount
		}
	}
	for name, amount := range resourcehelper.PodLimits(pod, options) {
		used[limitsPrefix+name] = amount
	}
	return used
}

// hasEnded is also true of a Pod that has outstayed its grace period, so that a lost node does not hold a quota.
func hasEnded(pod *corev1.Pod) bool {
	if deleted, grace := pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds; deleted != nil && grace != nil &&
		time.Since(deleted.Time).Seconds() > float64(*grace) {
		return true
	}
	return podstatus.HasEnded(pod)
}

// unspecified lists the containers of a Pod that leave out a request or a limit for CPU or memory which a quota
// bounds. They could use any amount of it. A Pod with resources of its own needs none on its containers.
func unspecified(names []corev1.ResourceName, obj kind.Object) string {
	pod, isPod := obj.(*corev1.Pod)
	if !isPod || resourcehelper.IsPodLevelResourcesSet(pod) {
		return ""
	}
	var clauses []string
	for _, name := range names {
		if lacking := containersWithout(pod, name); len(lacking) > 0 {
			clauses = append(clauses, string(name)+" for: "+strings.Join(lacking, ","))
		}
	}
	return strings.Join(clauses, "; ")
}

func containersWithout(pod *corev1.Pod, name corev1.ResourceName) (lacking []string) {
	text, isLimit := strings.CutPrefix(string(name), limitsPrefix)
	if !isLimit {
		text = strings.TrimPrefix(text, requestsPrefix)
	}
	wanted := corev1.ResourceName(text)
	if wanted != corev1.ResourceCPU && wanted != corev1.ResourceMemory {
		return nil
	}
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		stated := container.Resources.Requests
		if isLimit {
			stated = container.Resources.Limits
		}
		if _, has := stated[wanted]; !has {
			lacking = append(lacking, container.Name)
		}
	}
	slices.Sort(lacking)
	return lacking
}
