package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// nodeFilter checks a Node's cordon, taints and labels.
func nodeFilter(pod *corev1.Pod) filter {
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return func(node *corev1.Node) []string {
		if node.Spec.Unschedulable && !cluster.Tolerates(pod.Spec.Tolerations, &cordon) {
			return []string{"node(s) were unschedulable"}
		}
		// The taint is not named, as a Pod's owner may have no right to read Nodes.
		if untolerated(pod, node) != nil {
			return []string{"node(s) had untolerated taint(s)"}
		}
		// A term that cannot be read matches no Node.
		if matches, _ := required.Match(node); !matches {
			return []string{"node(s) didn't match Pod's node affinity/selector"}
		}
		return nil
	}
}

// untolerated returns the first of a Node's taints that keeps a Pod off it, or nil.
func untolerated(pod *corev1.Pod, node *corev1.Node) *corev1.Taint {
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !cluster.Tolerates(pod.Spec.Tolerations, taint) {
			return taint
		}
	}
	return nil
}

// roomFilter checks a Node's free host ports and resources.
func (p *pass) roomFilter(needs demand) filter {
	return func(node *corev1.Node) (reasons []string) {
		taken := p.loadOf(node)
		if slices.ContainsFunc(needs.ports, taken.hasPort) {
			return []string{"node(s) didn't have free ports for the requested pod ports"}
		}
		for name, amount := range needs.amounts {
			switch {
			case taken.amounts[name]+amount <= amountOf(name, node.Status.Allocatable[name]):
			case name == corev1.ResourcePods:
				reasons = append(reasons, "Too many pods")
			default:
				reasons = append(reasons, "Insufficient "+string(name))
			}
		}
		return reasons
	}
}
