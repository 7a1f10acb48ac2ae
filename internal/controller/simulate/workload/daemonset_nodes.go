package workload

import (
	"cmp"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/podstatus"
)

// post is a Node, as one DaemonSet sees it.
type post struct {
	node string
	// wanted says that the Node is to get a Pod, and tolerated that it may keep one. A NoSchedule taint sets them apart.
	wanted, tolerated bool
	// pods are those on the Node or on their way to it: the scheduled first, and among those the oldest.
	pods []*corev1.Pod
}

// survey finds the Nodes that suit the DaemonSet, and its Pods on each.
func (f *fleet) survey() {
	byNode := map[string][]*corev1.Pod{}
	for _, pod := range f.pods {
		if node := nodeOf(pod); node != "" && (pod.DeletionTimestamp == nil || !podstatus.HasEnded(pod)) {
			byNode[node] = append(byNode[node], pod)
		}
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(f.model)
	for _, node := range f.Nodes.In("") {
		p := post{node: node.Name, pods: byNode[node.Name]}
		delete(byNode, node.Name)
		slices.SortFunc(p.pods, f.bySeniority)
		matches, _ := affinity.Match(node) // a term that cannot be parsed matches no Node
		if matches && cmp.Or(f.model.Spec.NodeName, node.Name) == node.Name {
			p.tolerated = f.tolerates(node, corev1.TaintEffectNoExecute)
			p.wanted = p.tolerated && f.tolerates(node, corev1.TaintEffectNoSchedule)
		}
		f.posts = append(f.posts, p)
	}
	slices.SortFunc(f.posts, func(a, b post) int { return cmp.Compare(a.node, b.node) })
	for _, pods := range byNode {
		f.strays = append(f.strays, slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil
		})...)
	}
}

// bySeniority takes an outdated Pod for the older of two that were created in the same second.
func (f *fleet) bySeniority(a, b *corev1.Pod) int {
	switch {
	case a.Spec.NodeName != b.Spec.NodeName:
		return cmp.Compare(b.Spec.NodeName, a.Spec.NodeName) // one of them is empty
	case !a.CreationTimestamp.Equal(&b.CreationTimestamp):
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	case f.isUpdated(a) == f.isUpdated(b):
		return cmp.Compare(a.Name, b.Name)
	case f.isUpdated(a):
		return 1
	}
	return -1
}

func (f *fleet) tolerates(node *corev1.Node, effect corev1.TaintEffect) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect == effect &&
			!scheduling.TolerationsTolerateTaint(logr.Discard(), f.model.Spec.Tolerations, &taint, f.comparesTaints)
	})
}

// nodeOf returns the Node that a Pod is on, or is meant for.
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// newModel returns a Pod that tolerates a Node's troubles, and its cordon, since a daemon may be what mends them.
func (f *fleet) newModel() *corev1.Pod {
	pod := owned.NewPod(&f.set.Spec.Template, f.set.Namespace, f.DaemonSets.ControllerRef(f.set))
	hash := f.latest.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDaemonSetUniqueLabelKey, hash)
	if generation, has := f.set.Annotations[appsv1.DeprecatedTemplateGeneration]; has {
		pod.Labels[templateGenerationLabel] = generation
	}
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			isSame := func(other corev1.Toleration) bool { return toleration.MatchToleration(&other) }
			if i := slices.IndexFunc(pod.Spec.Tolerations, isSame); i >= 0 {
				pod.Spec.Tolerations[i] = toleration
			} else {
				pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
			}
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure,
		corev1.TaintNodeUnschedulable)
	if pod.Spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return pod
}

// newPod returns a Pod that the scheduler can put only on one Node.
func (f *fleet) newPod(node string) *corev1.Pod {
	pod := f.model.DeepCopy()
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	affinity := cmp.Or(pod.Spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	byName := corev1.NodeSelectorRequirement{
		Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node},
	}
	affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
	}
	pod.Spec.Affinity.NodeAffinity = affinity
	return pod
}
