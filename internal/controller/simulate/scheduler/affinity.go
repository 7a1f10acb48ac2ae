package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/labelmatch"
)

// maxTerms bounds the terms of one Pod, as each takes a look at all the Pods that it could select.
const maxTerms = 64

// repellingTerm is followed by a namespace whose Pods some must keep away from. Alone, it stands for any namespace.
const repellingTerm = "repelling "

// repellingTerms files a Pod under the namespaces that its anti-affinity reaches, so that it costs the others nothing.
func repellingTerms(pod *corev1.Pod) (terms []string) {
	for _, term := range repulsionOf(pod) {
		if term.NamespaceSelector != nil {
			return []string{repellingTerm}
		}
		if len(term.Namespaces) == 0 {
			terms = append(terms, repellingTerm+pod.Namespace)
		}
		for _, namespace := range term.Namespaces {
			terms = append(terms, repellingTerm+namespace)
		}
	}
	return terms
}

// repulsionOf returns the anti-affinity that counts against other Pods. One that names its own Node can have too much.
func repulsionOf(pod *corev1.Pod) []corev1.PodAffinityTerm {
	terms := antiAffinityOf(pod)
	return terms[:min(len(terms), maxTerms)]
}

func affinityOf(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func antiAffinityOf(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// selectorOf treats a selector that cannot be read as one that selects nothing.
func selectorOf(stated *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(stated)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// namespacesOf returns the namespaces that a term of a Pod looks at.
func (p *pass) namespacesOf(pod *corev1.Pod, term corev1.PodAffinityTerm) []string {
	if term.NamespaceSelector == nil && len(term.Namespaces) == 0 {
		return []string{pod.Namespace}
	}
	selector := selectorOf(term.NamespaceSelector)
	var names []string
	for _, namespace := range p.Namespaces.In("") {
		if slices.Contains(term.Namespaces, namespace.Name) || selector.Matches(labels.Set(namespace.Labels)) {
			names = append(names, namespace.Name)
		}
	}
	return names
}

// selected returns the Pods of some namespaces that are on a Node and have certain labels.
func (p *pass) selected(namespaces []string, selector labels.Selector) (found []resident) {
	unwanted := func(pod *corev1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) }
	for _, namespace := range namespaces {
		found = append(found, p.residents(slices.DeleteFunc(p.Pods.In(namespace), unwanted))...)
	}
	for _, placed := range p.placed {
		if slices.Contains(namespaces, placed.pod.Namespace) && !unwanted(placed.pod) {
			found = append(found, placed)
		}
	}
	return found
}

// selects reports whether a term of one Pod selects another, or itself.
func (p *pass) selects(of *corev1.Pod, term corev1.PodAffinityTerm, other *corev1.Pod) bool {
	switch {
	case !labelmatch.Selects(term.LabelSelector, other.Labels):
		return false
	case term.NamespaceSelector == nil && len(term.Namespaces) == 0:
		return of.Namespace == other.Namespace
	case slices.Contains(term.Namespaces, other.Namespace):
		return true
	}
	namespace := p.Namespaces.Get(cluster.Key{Name: other.Namespace})
	return namespace != nil && labelmatch.Selects(term.NamespaceSelector, namespace.Labels)
}

// domains has values of labels, by their keys. Each stands for the Nodes that have it, such as those of a zone.
type domains map[string]map[string]bool

func (d domains) add(node *corev1.Node, key string) {
	if value, labelled := node.Labels[key]; labelled {
		if d[key] == nil {
			d[key] = map[string]bool{}
		}
		d[key][value] = true
	}
}

func (d domains) hold(node *corev1.Node) bool {
	for key, values := range d {
		if value, labelled := node.Labels[key]; labelled && values[value] {
			return true
		}
	}
	return false
}

// occupied returns the domains that have a Pod which a term selects.
func (p *pass) occupied(pod *corev1.Pod, term corev1.PodAffinityTerm) domains {
	found := domains{}
	for _, other := range p.selected(p.namespacesOf(pod, term), selectorOf(term.LabelSelector)) {
		found.add(other.node, term.TopologyKey)
	}
	return found
}

// affinityFilter checks the required affinity and anti-affinity between a Pod and those that are on Nodes.
func (p *pass) affinityFilter(pod *corev1.Pod) filter {
	var attracting, shunned []domains
	for _, term := range affinityOf(pod) {
		wanted := p.occupied(pod, term)
		// The first of a group of Pods that want to be together can go to any domain.
		if len(wanted) == 0 && p.selects(pod, term, pod) {
			for _, node := range p.nodes {
				wanted.add(node, term.TopologyKey)
			}
		}
		attracting = append(attracting, wanted)
	}
	for _, term := range antiAffinityOf(pod) {
		shunned = append(shunned, p.occupied(pod, term))
	}
	barred := domains{}
	repelling := slices.Concat(p.repelling, p.residentsWith(repellingTerm), p.residentsWith(repellingTerm+pod.Namespace))
	for _, other := range repelling {
		for _, term := range repulsionOf(other.pod) {
			if p.selects(other.pod, term, pod) {
				barred.add(other.node, term.TopologyKey)
			}
		}
	}
	return func(node *corev1.Node) []string {
		switch {
		case slices.ContainsFunc(attracting, func(d domains) bool { return !d.hold(node) }):
			return []string{"node(s) didn't match pod affinity rules"}
		case slices.ContainsFunc(shunned, func(d domains) bool { return d.hold(node) }):
			return []string{"node(s) didn't match pod anti-affinity rules"}
		case barred.hold(node):
			return []string{"node(s) didn't satisfy existing pods anti-affinity rules"}
		}
		return nil
	}
}

// spreadFilter checks the topology spread constraints that a Pod must meet.
func (p *pass) spreadFilter(pod *corev1.Pod) filter {
	const uneven = "node(s) didn't match pod topology spread constraints"
	var keys []string
	full := domains{}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			keys = append(keys, constraint.TopologyKey)
			p.addFullDomains(full, pod, constraint)
		}
	}
	return func(node *corev1.Node) []string {
		for _, key := range keys {
			if _, labelled := node.Labels[key]; !labelled {
				return []string{uneven + " (missing required label)"}
			}
		}
		if full.hold(node) {
			return []string{uneven}
		}
		return nil
	}
}

// addFullDomains adds the domains in which a Pod would make the skew greater than a constraint allows.
func (p *pass) addFullDomains(full domains, pod *corev1.Pod, constraint corev1.TopologySpreadConstraint) {
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	counts, eligible := map[string]int32{}, map[string]bool{}
	for _, node := range p.nodes {
		value, labelled := node.Labels[constraint.TopologyKey]
		matches, _ := required.Match(node)
		matches = matches || ptr.Deref(constraint.NodeAffinityPolicy, "") == corev1.NodeInclusionPolicyIgnore
		tainted := ptr.Deref(constraint.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor && untolerated(pod, node) != nil
		if labelled && matches && !tainted {
			counts[value], eligible[node.Name] = 0, true
		}
	}
	selector := selectorOf(constraint.LabelSelector)
	for _, other := range p.selected([]string{pod.Namespace}, selector) {
		if eligible[other.node.Name] && other.pod.DeletionTimestamp == nil {
			counts[other.node.Labels[constraint.TopologyKey]]++
		}
	}
	var least, added int32
	if len(counts) >= max(int(ptr.Deref(constraint.MinDomains, 1)), 1) {
		least = slices.Min(slices.Collect(maps.Values(counts)))
	}
	if selector.Matches(labels.Set(pod.Labels)) {
		added = 1
	}
	for _, node := range p.nodes {
		if counts[node.Labels[constraint.TopologyKey]]+added-least > constraint.MaxSkew {
			full.add(node, constraint.TopologyKey)
		}
	}
}
