package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// validateSpecUpdate checks what a write to a Pod's own path changes in its spec.
func validateSpecUpdate(check *define.Checker, spec, old *corev1.PodSpec) {
	if !validateSameCounts(check, spec, old) {
		return
	}
	switch seconds, was := spec.ActiveDeadlineSeconds, old.ActiveDeadlineSeconds; {
	case was == nil:
	case seconds == nil:
		check.At("activeDeadlineSeconds").Invalid(seconds, "may not be removed once it is set")
	case *seconds > *was:
		check.At("activeDeadlineSeconds").Invalid(*seconds, "must be less than or equal to previous value")
		return
	}
	validateTolerationsKept(check, spec.Tolerations, old.Tolerations)
	validateNoNewGates(check, spec.SchedulingGates, old.SchedulingGates)

	// Reset the mutable fields in a copy, so that any remaining difference is a change to an immutable field.
	rest := *spec
	rest.ActiveDeadlineSeconds = old.ActiveDeadlineSeconds
	rest.Tolerations, rest.SchedulingGates = old.Tolerations, old.SchedulingGates
	rest.Containers = withImagesOf(spec.Containers, old.Containers)
	rest.InitContainers = withImagesOf(spec.InitContainers, old.InitContainers)
	if len(old.SchedulingGates) > 0 {
		validateNarrowedPlacement(check, spec, old)
		rest.NodeSelector, rest.Affinity = old.NodeSelector, withNodeAffinityOf(spec.Affinity, old.Affinity)
	}
	if !define.Equal(&rest, old) {
		check.Forbidden(
			"pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`," +
				"`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)")
	}
}

func validateSameCounts(check *define.Checker, spec, old *corev1.PodSpec) bool {
	const why = "pod updates may not add or remove containers"
	switch {
	case len(spec.Containers) != len(old.Containers):
		check.At(regularList).Forbidden(why)
	case len(spec.InitContainers) != len(old.InitContainers):
		check.At(initList).Forbidden(why)
	default:
		return true
	}
	return false
}

func withImagesOf(containers, old []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		containers[i].Image = old[i].Image
	}
	return containers
}

func validateTolerationsKept(spec *define.Checker, tolerations, old []corev1.Toleration) {
	kept := make(map[corev1.Toleration]bool, len(tolerations))
	for _, toleration := range tolerations {
		toleration.TolerationSeconds = nil
		kept[toleration] = true
	}
	for _, toleration := range old {
		toleration.TolerationSeconds = nil
		if !kept[toleration] {
			spec.At("tolerations").Forbidden("existing toleration can not be modified except its tolerationSeconds")
			return
		}
	}
}

func validateNoNewGates(spec *define.Checker, gates, old []corev1.PodSchedulingGate) {
	had := make(map[string]bool, len(old))
	for _, gate := range old {
		had[gate.Name] = true
	}
	for i, gate := range gates {
		if !had[gate.Name] {
			spec.At("schedulingGates").Index(i).At("name").Forbidden("a scheduling gate can be removed, but not added")
		}
	}
}

// validateNarrowedPlacement lets a Pod that waits at a scheduling gate rule out more nodes, but never fewer.
func validateNarrowedPlacement(check *define.Checker, spec, old *corev1.PodSpec) {
	for key, was := range old.NodeSelector {
		if value, kept := spec.NodeSelector[key]; !kept || value != was {
			check.At("nodeSelector").Invalid(spec.NodeSelector, "entries may be added, but not changed or removed")
			break
		}
	}
	terms, oldTerms := requiredNodeTerms(spec), requiredNodeTerms(old)
	if len(oldTerms) == 0 {
		return
	}
	check = check.At("affinity", "nodeAffinity", requiredTerms, "nodeSelectorTerms")
	if len(terms) != len(oldTerms) {
		check.Invalid(terms, "terms may not be added or removed once there is one")
		return
	}
	extends := func(list, was []corev1.NodeSelectorRequirement) bool {
		return len(list) >= len(was) && define.Equal(list[:len(was)], was)
	}
	for i, was := range oldTerms {
		if !extends(terms[i].MatchExpressions, was.MatchExpressions) || !extends(terms[i].MatchFields, was.MatchFields) {
			check.Index(i).Invalid(terms[i], "requirements may be appended, but not changed or removed")
		}
	}
}

func nodeAffinityOf(affinity *corev1.Affinity) *corev1.NodeAffinity {
	if affinity == nil {
		return nil
	}
	return affinity.NodeAffinity
}

func requiredNodeTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	nodes := nodeAffinityOf(spec.Affinity)
	if nodes == nil || nodes.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return nodes.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// withNodeAffinityOf returns an affinity as it would be had its affinity to nodes not changed.
func withNodeAffinityOf(affinity, old *corev1.Affinity) *corev1.Affinity {
	if define.Equal(nodeAffinityOf(affinity), nodeAffinityOf(old)) {
		return affinity
	}
	restored := corev1.Affinity{NodeAffinity: nodeAffinityOf(old)}
	if affinity != nil {
		restored.PodAffinity, restored.PodAntiAffinity = affinity.PodAffinity, affinity.PodAntiAffinity
	}
	if old == nil && restored == (corev1.Affinity{}) {
		return nil
	}
	return &restored
}
